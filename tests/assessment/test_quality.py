"""Figures against scikit-learn's and SciPy's, and intervals against the truth of a simulation."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binomtest, ks_2samp
from sklearn import metrics

from mcges.assessment.intervals import of_share
from mcges.assessment.predictions import Predictions
from mcges.assessment.quality import Quality
from mcges.assessment.thresholds import costs_by_threshold
from tests.assessment.made_up import predictions


def simulated(rows, random, weighted=False):
    """The probabilities are true."""
    log_odds = random.normal(-1, 1.5, rows)
    truth, stated = (random.random(rows) < expit(log_odds)).astype(int), expit(log_odds)
    weights = random.lognormal(0, 0.6, rows) if weighted else None
    return Quality(Predictions(truth, (stated > 0.5) * 1, np.c_[1 - stated, stated], weights), 1)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("n_classes", "positive"), [(2, 0), (2, 1), (4, 2)])
def test_the_positive_classs_figures_are_scikit_learns(n_classes, positive, weighted):
    given = predictions(n_classes, weighted)
    truth, flagged = given.truth == positive, given.predicted == positive
    scores, weights = given.probabilities[:, positive], {"sample_weight": given.weights}
    false_alarms, found, cuts = metrics.roc_curve(truth, scores, drop_intermediate=False, **weights)
    expected = {
        "auc": metrics.roc_auc_score(truth, scores, **weights),
        "average_precision": metrics.average_precision_score(truth, scores, **weights),
        "ks": abs(found - false_alarms).max(),
        "recall": metrics.recall_score(truth, flagged, **weights),
        "precision": metrics.precision_score(truth, flagged, **weights),
        "accuracy": metrics.accuracy_score(given.truth, given.predicted, **weights),
        "balanced_accuracy": metrics.balanced_accuracy_score(
            given.truth, given.predicted, **weights
        ),
    }
    quality = Quality(given, positive)
    assert {name: quality.measures[name].value for name in expected} == pytest.approx(expected)
    assert all(low <= value <= high for value, low, high in quality.measures.values())
    curves = quality.curves(positive)
    shown = np.isin(cuts, curves["threshold"])
    assert curves["recall"].tolist() == pytest.approx(found[shown].tolist())
    assert curves["false_alarm_rate"].tolist() == pytest.approx(false_alarms[shown].tolist())
    flagged = [0, *((scores >= cut).sum() for cut in curves["threshold"])]
    assert (np.diff(flagged).min() >= 5, flagged[-1], len(curves) > 8) == (True, len(scores), True)
    if not weighted:
        assert expected["ks"] == pytest.approx(ks_2samp(scores[truth], scores[~truth]).statistic)


def test_without_a_positive_class_the_classes_are_averaged():
    given = predictions(4)
    found = Quality(given, None).measures
    auc = metrics.roc_auc_score(given.truth, given.probabilities, multi_class="ovr")
    precision = metrics.average_precision_score(given.truth, given.probabilities)
    assert (found["auc"].value, found["average_precision"].value) == pytest.approx((auc, precision))


def test_the_threshold_table_counts_the_rows_that_reach_each():
    given = predictions(2, weighted=True)
    scores, thresholds = given.probabilities[:, 1], np.array([0, 0.25, 0.5, 0.75, 1])
    table = Quality(given, 1).threshold_curve(1).table(thresholds, given.costs)
    for row in table.itertuples():
        counts = metrics.confusion_matrix(
            given.truth, scores >= row.threshold, sample_weight=given.weights
        )
        ours = [row.true_negatives, row.false_positives, row.false_negatives, row.true_positives]
        assert ours == pytest.approx(counts.ravel().tolist(), abs=1e-9)
        assert row.cost == pytest.approx((counts * given.costs).sum() / counts.sum())


def test_a_rare_class_gets_thresholds_that_reach_it():
    scores = np.random.default_rng(0).beta(1, 500, 5_000)
    given = Predictions(np.arange(5_000) % 2, np.zeros(5_000, int), np.c_[1 - scores, scores])
    assert (Quality(given, 1).threshold_curve(1).round_thresholds() < scores.max()).sum() >= 5


def test_a_shares_interval_is_wilsons():
    assert of_share(7, 20, 20)[1:] == pytest.approx(binomtest(7, 20).proportion_ci(method="wilson"))


@pytest.mark.parametrize("weighted", [False, True])
def test_intervals_cover_the_truth_about_95_times_in_100(weighted):
    random = np.random.default_rng(0)
    truth = simulated(500_000, random).measures
    trials = [simulated(400, random, weighted=weighted).measures for _ in range(400)]
    for name, (value, _, _) in truth.items():
        coverage = np.mean([trial[name].low <= value <= trial[name].high for trial in trials])
        assert 0.91 <= coverage <= 0.99, name


def test_the_trivial_model_has_the_accuracy_of_the_commonest_class_and_the_least_cost():
    truth = np.array([0, 0, 0, 1])
    given = Predictions(truth, truth, np.eye(2)[truth], costs=np.array([[0, 1], [9, 0]]))
    found = Quality(given, 1).trivial(np.array([0.8, 0.2]))
    expected = {"accuracy": 0.75, "cost": 0.75, "auc": 0.5, "ks": 0, "average_precision": 0.25}
    expected |= {"log_loss": -np.log([0.8, 0.8, 0.8, 0.2]).mean(), "brier": 0.19}
    assert {name: found[name] for name in expected} == pytest.approx(expected)


def test_a_class_that_is_never_predicted_has_no_precision_to_add_to_the_mean():
    given = predictions(4)
    given = replace(given, predicted=np.maximum(given.predicted, 1))
    mean = metrics.precision_score(given.truth, given.predicted, average="macro", zero_division=0)
    quality = Quality(given, None)
    assert (quality.measures["precision"].value, quality.never_predicted) == (
        pytest.approx(mean),
        [0],
    )


def test_the_cost_at_a_threshold_counts_every_kind_of_error():
    given, thresholds = predictions(4, weighted=True), np.array([0, 0.2, 0.3, 0.9])
    likeliest_other = np.array([0, 1, 3])[given.probabilities[:, [0, 1, 3]].argmax(axis=1)]
    decided = [np.where(given.probabilities[:, 2] >= t, 2, likeliest_other) for t in thresholds]
    expected = [given.mean(given.costs[given.truth, each]) for each in decided]
    assert costs_by_threshold(given, 2, thresholds) == pytest.approx(expected)
