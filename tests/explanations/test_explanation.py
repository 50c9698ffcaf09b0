import math

import numpy as np
import pandas as pd
import pytest

from mcges import AODE, ChowLiuTAN, MCGESClassifier, NaiveBayes, load_dataset
from mcges.api.inspection import explain
from mcges.counts.smoothing import Smoothing
from mcges.errors import InputError
from mcges.explanations.explanation import explain_row
from mcges.explanations.waterfall import MAX_BARS, draw_explanation
from mcges.model.counting import fit_network
from mcges.model.mixture import Mixture
from mcges.tables.encoding.training import prepare

LOANS = pd.DataFrame({"home": list("oooorrrrrr"), "debt": [1, 2, 1, 2, 2, 1, 8, 9, 8, 9]})
PAID = pd.Series(list("yyyyyynnnn"), name="paid")


def fitted(classifier, name):
    table = load_dataset(name, missing="category")
    return classifier.fit(table.features, table.labels), table.features


def test_contributions_equal_a_count_by_hand():
    explanation = explain(NaiveBayes(alpha=1).fit(LOANS, PAID), LOANS, 6)
    assert (explanation.label, explanation.against) == ("n", "y")
    assert [(c.finding, c.log_odds) for c in explanation.contributions] == [
        ("prior", pytest.approx(math.log(5 / 7))),
        ("debt = 8 (> 5)", pytest.approx(math.log((5 / 6) / (1 / 8)))),
        ("home = r", pytest.approx(math.log((5 / 6) / (3 / 8)))),
    ]
    assert "+2.359  total: odds of 10.6 to 1" in str(explanation)


def test_a_contribution_names_the_other_features_of_its_tables():
    classifier, X = fitted(ChowLiuTAN(), "car")
    for contribution in explain(classifier, X, 1500).contributions[1:]:
        [name] = contribution.features
        others = [x for x in X if (x, name) in classifier.arcs_ or (name, x) in classifier.arcs_]
        assert contribution.given == ", ".join(f"{x} = {X[x][1500]}" for x in others)


@pytest.mark.parametrize("name", ["crx", "glass"])
@pytest.mark.parametrize("learner", [NaiveBayes, ChowLiuTAN, AODE, MCGESClassifier])
def test_contributions_add_up_to_the_prediction_whatever_is_unseen(learner, name):
    classifier, X = fitted(learner(), name)
    rows = X.sample(6, random_state=0)
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < np.c_[[0, 0, 0.1, 0.3, 0.6, 1]])
    log_posteriors = classifier.predict_log_proba(rows)
    for row, prediction in enumerate(classifier.predict(rows)):
        explanation = explain(classifier, rows, row)
        second, first = np.sort(log_posteriors[row])[-2:]
        assert explanation.label == explanation.prediction == prediction
        assert explanation.to_frame().log_odds.sum() == pytest.approx(first - second, abs=1e-9)


def test_in_an_average_a_feature_of_no_member_has_no_part():
    data, dags = prepare(LOANS, PAID), np.zeros((2, 3, 3), bool)
    dags[0, 1, 2] = True
    model = Mixture([fit_network(data, dag, Smoothing(1.0, bdeu=False)) for dag in dags])
    explanation = explain_row(model, LOANS[6:7])
    assert [c.features for c in explanation.contributions] == [(), ("debt",)]
    assert explanation.to_frame().log_odds.sum() == pytest.approx(explanation.log_odds)
    assert explanation.unused == ("home",)


def test_the_neighbours_of_an_unseen_value_say_so():
    classifier, X = fitted(ChowLiuTAN(), "crx")
    explanation = explain(classifier, X.assign(A6="new"))
    beside = {c.features[0] for c in explanation.contributions if "A6 unknown" in c.given}
    assert beside == {x for arc in classifier.arcs_ if "A6" in arc for x in arc} - {"A6"}
    assert explanation.unknown == ("A6 = new",)


def test_a_prediction_that_costs_decide_says_so():
    classifier = NaiveBayes(costs={"y": {"n": 100}}).fit(LOANS, PAID)
    explanation = explain(classifier, LOANS, 6)
    assert explanation.label == "y" and explanation.log_odds < 0
    assert "least expected cost" in explanation.verdict


def test_arrays_and_labels_of_any_type():
    X, y = LOANS[["debt"]].to_numpy(), (PAID == "y").to_numpy()
    explanation = explain(NaiveBayes().fit(X, y), X, -1, against=False)
    assert explanation.label and not explanation.prediction
    assert explanation.contributions[1].finding == "x0 = 9 (> 5)"


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ({"row": 10}, "from 0 to 9"),
        ({"label": "Y"}, "Did you mean 'y'"),
        ({"label": "y", "against": "y"}, "itself"),
    ],
)
def test_a_bad_request_is_refused(arguments, fault):
    with pytest.raises(InputError, match=fault):
        explain(NaiveBayes().fit(LOANS, PAID), LOANS, **arguments)


def test_the_pictures_bars_join_up_and_end_at_the_total():
    explanation = explain(*fitted(NaiveBayes(), "molecular"))
    *steps, total = draw_explanation(explanation).axes[0].patches
    ends = [bar.get_x() + bar.get_width() for bar in steps]
    assert len(steps) == MAX_BARS
    assert [bar.get_x() for bar in steps] == pytest.approx([0, *ends[:-1]])
    assert [ends[-1], total.get_width()] == pytest.approx([explanation.log_odds] * 2)
