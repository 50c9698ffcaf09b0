"""Queries, against pgmpy on the exported network and against enumeration."""

import warnings

import numpy as np
import pandas as pd
import pytest
from pgmpy.inference import VariableElimination
from pgmpy.readwrite import XMLBIFReader
from scipy.stats import entropy

import mcges
from mcges import InputError, McgesWarning, query, query_next, query_spread
from mcges.presets import build_preset

pytestmark = pytest.mark.filterwarnings("ignore:This model was built to predict")
COSTS = {"ill": {"well": 5}}


def patients(n=600):
    random = np.random.default_rng(0)
    ill, smokes = random.random((2, n)) < [[0.3], [0.4]]
    cough = random.random(n) < 0.1 + 0.4 * ill + 0.4 * smokes
    scan = np.where(random.random(n) < 0.1 + 0.7 * ill, "spot", "clear").astype(object)
    scan[random.random(n) < 0.3 * ~ill] = None
    columns = {
        "smokes": np.where(smokes, "yes", "no"),
        "cough": np.where(cough, "yes", "no"),
        "scan": scan,
        "fever": (37 + 1.5 * ill + random.normal(size=n)).round(1),
    }
    return pd.DataFrame(columns), pd.Series(np.where(ill, "ill", "well"), name="state")


X, Y = patients()


@pytest.fixture(scope="module", params=["TAN", "MG_NB", "CDAG", "auto"])
def exported(request, tmp_path_factory):
    classifier = build_preset(request.param, costs=COSTS).fit(X, Y)
    path = tmp_path_factory.mktemp("query") / "network.xml"
    with pytest.warns(McgesWarning, match="not the costs"):
        mcges.export(classifier, path)
    return classifier, VariableElimination(XMLBIFReader(path).get_model())


@pytest.mark.parametrize(
    ("given", "about"),
    [
        ({}, "state"),
        ({"cough": "yes"}, "state"),
        ({"cough": "yes", "scan": "(missing)"}, "smokes"),
        ({"state": "ill", "smokes": "no"}, "cough"),
        ({"scan": "spot"}, "fever"),
    ],
)
def test_a_distribution_is_pgmpys(exported, given, about):
    classifier, pgmpy = exported
    expected = pgmpy.query([about], given, show_progress=False).values
    np.testing.assert_allclose(query(classifier, given, about), expected, atol=1e-12)


def test_the_ranking_is_that_of_pgmpys_joint_distributions(exported):
    classifier, pgmpy = exported
    ranking = query_next(classifier, {"cough": "yes"})
    assert set(ranking.index) == {"smokes", "scan", "fever"}
    assert ranking["expected_saving"].is_monotonic_decreasing
    for name, worth in ranking.iterrows():
        factor = pgmpy.query([name, "state"], {"cough": "yes"}, show_progress=False)
        joint = factor.values if factor.variables[0] == name else factor.values.T
        after = sum(row.sum() * entropy(row, base=2) for row in joint)
        assert worth["information_bits"] == pytest.approx(entropy(joint.sum(0), base=2) - after)
        now, later = (sum(min(5 * ill, well) for ill, well in j) for j in ([joint.sum(0)], joint))
        assert worth["expected_saving"] == pytest.approx(now - later, abs=1e-12)


def test_missing_is_a_finding_and_not_observed_is_none():
    classifier = mcges.ChowLiuTAN().fit(X, Y)
    row = {"smokes": "no", "cough": "yes", "fever": 38.0}
    blank = pd.DataFrame([{**row, "scan": None}])[X.columns]
    missing, unobserved = query(classifier, {**row, "scan": None}), query(classifier, row)
    np.testing.assert_allclose(missing, classifier.predict_proba(blank)[0])
    summed = mcges.predictions(classifier, blank, proba=True, unobserved=["scan"])
    np.testing.assert_allclose(unobserved, summed[["p_ill", "p_well"]].iloc[0])
    assert missing["ill"] < unobserved["ill"] / 5


def test_an_average_answers_as_it_predicts_and_tells_its_spread():
    classifier = mcges.AODE().fit(X, Y)
    np.testing.assert_allclose(query(classifier, X.iloc[0]), classifier.predict_proba(X[:1])[0])
    spread = query_spread(classifier, {"cough": "yes"}, "smokes")
    codes = np.array([[0, 1], [1, 1], [-1, -1], [-1, -1]], np.int32)
    members = classifier.model_.members
    joints = np.exp([m.scores(codes, whole_joint=True) for m in members]).sum(axis=2)
    answers, weights = joints[:, 1] / joints.sum(axis=1), joints.sum(axis=1)
    mean, sd = (
        np.average(answers, weights=weights),
        np.cov(answers, ddof=0, aweights=weights) ** 0.5,
    )
    np.testing.assert_allclose(spread.loc["yes"], [mean, sd, answers.min(), answers.max()])


@pytest.mark.parametrize(
    ("given", "about", "message"),
    [
        ({"smoke": "yes"}, None, "Did you mean 'smokes'"),
        ({"scan": "spots"}, None, "'scan' has no value 'spots'. Did you mean 'spot'"),
        ({"fever": "high"}, None, "'fever' is a number"),
        ({"cough": None}, None, "never recorded as missing"),
        ({"cough": "yes", "Cough": "no"}, None, "two different values"),
        ({"cough": ["yes", "no"]}, None, "Give one value"),
        ({"state": "ill"}, None, "'state' is given"),
        ({"state": "dead"}, "scan", "'state' has no value 'dead'"),
        ({}, "feverr", "no column 'feverr' for about="),
    ],
)
def test_a_bad_question_is_refused(given, about, message):
    with pytest.raises(InputError, match=message):
        query(mcges.NaiveBayes().fit(X, Y), given, about)


def test_a_model_that_cannot_answer_well_says_so():
    with pytest.warns(McgesWarning, match="may be far from the data"):
        query(mcges.NaiveBayes().fit(X, Y), {"cough": "yes"}, "smokes")
    with warnings.catch_warnings(action="error"):
        query(build_preset("MGD").fit(X, Y), {"cough": "yes"}, "smokes")
    pool = mcges.MCEnsembleClassifier(n_members=10).fit(X, Y)
    with pytest.warns(McgesWarning, match="approximate"):
        assert query(pool, {"scan": "spot"})["ill"] > 0.3
    with pytest.raises(InputError, match="no distribution of the features"):
        query_next(pool)
