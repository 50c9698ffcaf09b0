"""WANBIA and MANB: against bnclassify, against their definitions, and as networks."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from mcges import MANB, WANBIA, NaiveBayes, export, fit_network, load_dataset
from mcges.counts.family_scores import bdeu_score
from mcges.tables.encoding.training import prepare
from tests.baselines.small_tables import table, with_unseen
from tests.exports.engines import engine_named
from tests.exports.test_same_answers import answered

# bnclassify 0.4.8, with 1 added to every cell. The posteriors are those of the first rows.
REFERENCE = json.loads((Path(__file__).parent / "bnclassify_adjusted.json").read_text())


def answers(classifier, name):
    """The first rows' posteriors, and the conditional log-likelihood of all."""
    data = load_dataset(name)
    log_p = classifier.fit(data.features, data.labels).predict_log_proba(data.features)
    return np.exp(log_p[:5]), log_p[data.labels.to_numpy()[:, None] == classifier.classes_].sum()


@pytest.mark.parametrize("name", REFERENCE)
def test_manb_equals_bnclassifys(name):
    expected, classifier = REFERENCE[name]["manb"], MANB()
    posteriors, log_likelihood = answers(classifier, name)
    np.testing.assert_allclose(posteriors, expected["posteriors"], rtol=1e-9)
    assert log_likelihood == pytest.approx(expected["conditional_loglik"], rel=1e-9)
    assert classifier.arc_probabilities_ == pytest.approx(expected["arc_posteriors"], rel=1e-9)


def weighted_naive_bayes(name, weights, rescaled=False):
    """`answers` by the paper's formula or, if the tables are `rescaled`, by bnclassify's."""
    table = load_dataset(name)
    data = prepare(table.features, table.labels)
    plain = NaiveBayes()._fit_encoded(data).model_
    joint = plain.full_table(data.class_node)
    for x, states in enumerate(data.codes):
        powers = plain.full_table(x).T ** weights[data.names[x]]
        joint = joint * powers[states] / (powers.sum(axis=0) if rescaled else 1)
    posteriors = joint / joint.sum(axis=1, keepdims=True)
    return posteriors[:5], np.log(posteriors[np.arange(len(joint)), data.y]).sum()


@pytest.mark.parametrize("name", REFERENCE)
def test_wanbia_follows_the_papers_formula_with_weights_as_good_as_bnclassifys(name):
    classifier = WANBIA()
    posteriors, log_likelihood = answers(classifier, name)
    expected = weighted_naive_bayes(name, classifier.feature_weights_)
    np.testing.assert_allclose(posteriors, expected[0], rtol=1e-9)
    assert log_likelihood == pytest.approx(expected[1])
    theirs = weighted_naive_bayes(name, REFERENCE[name]["wanbia"]["weights"])[1]
    assert theirs - 1e-6 < log_likelihood < theirs + 0.1
    assert all(0 <= weight <= 1 for weight in classifier.feature_weights_.values())


@pytest.mark.parametrize("name", REFERENCE)
def test_bnclassifys_wanbia_differs_from_that_formula_only_by_rescaling_its_tables(name):
    expected = REFERENCE[name]["wanbia"]
    posteriors, log_likelihood = weighted_naive_bayes(name, expected["weights"], rescaled=True)
    np.testing.assert_allclose(posteriors, expected["posteriors"], rtol=1e-8)
    assert log_likelihood == pytest.approx(expected["conditional_loglik"], rel=1e-9)


def test_manb_is_the_average_of_all_subsets_of_the_features():
    X, y, counts = table(4)
    data, joint = prepare(X, y, weights=counts.astype(float)), 0
    counted = data.node_codes, data.sizes, data.weights
    for has_arc in product([False, True], repeat=4):
        dag = np.zeros((5, 5), bool)
        dag[4, :4] = has_arc
        log_weight = sum(
            np.log(0.3 if has_arc[x] else 0.7)
            + bdeu_score(*counted, x, dag[:, x].nonzero()[0], 2.0)
            for x in range(4)
        )
        network = fit_network(data, dag, MANB(2.0, smoothing="bdeu")._smoothing)
        joint += np.exp(log_weight + network.scores(data.codes, whole_joint=True))
    found = MANB(2.0, 0.3, smoothing="bdeu").fit(X, y, counts=counts).predict_proba(X)
    np.testing.assert_allclose(found, joint / joint.sum(axis=1, keepdims=True), atol=1e-12)


def test_manb_that_is_sure_of_every_arc_is_naive_bayes():
    X, y, _ = table()
    expected = NaiveBayes().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(MANB(arc_prior=1).fit(X, y).predict_proba(X), expected)


def test_wanbia_does_not_count_a_repeated_feature_again():
    y = np.arange(600) % 2 == 0
    noisy = y ^ (np.random.default_rng(0).random(600) < 0.2)
    weights = WANBIA().fit(np.column_stack([noisy] * 3), y).feature_weights_
    assert sum(weights.values()) == pytest.approx(1, abs=0.02)


def test_a_feature_without_weight_is_not_used():
    voting = load_dataset("voting")
    fitted = WANBIA().fit(voting.features, voting.labels)
    assert "el-salvador-aid" not in fitted.features_used_
    assert fitted.features_used_ == [x for x, w in fitted.feature_weights_.items() if w > 0]


@pytest.mark.parametrize("method", [WANBIA, MANB])
@pytest.mark.parametrize("engine", ["sqlite", "onnx"])
def test_an_export_gives_the_same_answers(method, engine, tmp_path):
    voting = load_dataset("voting")
    rows = with_unseen(voting.features.astype(object))
    with engine_named(engine) as started:
        assert answered(started, method().fit(voting.features, voting.labels), rows, tmp_path).all()


@pytest.mark.parametrize("method", [WANBIA, MANB])
def test_it_is_a_network_with_a_scorecard_and_a_bif(method, tmp_path):
    voting = load_dataset("voting")
    fitted = method().fit(voting.features, voting.labels)
    for name in fitted.dag_:
        np.testing.assert_allclose(fitted.table(name).sum(axis=1), 1)
    for path in (tmp_path / "card.csv", tmp_path / "network.bif"):
        export(fitted, path)
        assert "physician" in path.read_text()
