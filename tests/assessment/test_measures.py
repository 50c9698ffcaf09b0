"""Our measures against scikit-learn's, with and without weights."""

import numpy as np
import pytest
from sklearn import metrics

from mcges.assessment.measures import MEASURES
from mcges.assessment.predictions import Predictions
from tests.assessment.made_up import predictions


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_measures_are_scikit_learns(n_classes, weighted):
    given = predictions(n_classes, weighted)
    truth, weights = given.truth, {"sample_weight": given.weights}
    scores = given.probabilities[:, 1] if n_classes == 2 else given.probabilities
    confusion = metrics.confusion_matrix(truth, given.predicted, **weights)
    assert given.confusion(n_classes) == pytest.approx(confusion)
    assert {name: measure.of(given) for name, measure in MEASURES.items()} == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(truth, given.predicted, **weights),
            "log_loss": metrics.log_loss(truth, scores, **weights),
            "auc": metrics.roc_auc_score(truth, scores, multi_class="ovr", **weights),
            "brier": metrics.brier_score_loss(truth, scores, **weights),
            "balanced_accuracy": metrics.balanced_accuracy_score(truth, given.predicted, **weights),
            "error": metrics.zero_one_loss(truth, given.predicted, **weights),
            "rmse": metrics.mean_squared_error(
                np.eye(n_classes)[truth], given.probabilities, **weights
            )
            ** 0.5,
            "cost": (confusion * given.costs).sum() / confusion.sum(),
        }
    )


def test_a_measure_that_lacks_what_it_needs_is_none():
    labels = np.array([0, 1])
    known = [name for name, m in MEASURES.items() if m.of(Predictions(labels, labels)) is not None]
    assert sorted(known) == ["accuracy", "balanced_accuracy", "error"]
    assert MEASURES["auc"].of(Predictions(labels * 0, labels, np.eye(2))) is None


@pytest.mark.parametrize("n_classes", [2, 3, 6])
def test_the_auc_of_few_rows_equals_that_found_by_sorting(n_classes, monkeypatch):
    rng = np.random.default_rng(0)
    chances = rng.dirichlet([1] * n_classes, 40).round(1)  # with ties
    truth = rng.integers(min(n_classes, 4), size=40)
    given = Predictions(truth, chances.argmax(axis=1), chances)
    by_pairs = MEASURES["auc"].of(given)
    monkeypatch.setattr("mcges.assessment.measures.FEW_ROWS", 0)
    assert by_pairs == pytest.approx(MEASURES["auc"].of(given), abs=1e-12)
