"""The figures of calibration, against scikit-learn's and against planted faults."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from mcges.assessment.calibration import Calibrations
from mcges.assessment.intervals import Verdict
from mcges.assessment.predictions import Predictions
from tests.assessment.simulated import drawn, several_classes, stated_for

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def calibration(given):
    return Calibrations(given).classes[1]


def table(rows, true_of=lambda stated: stated, weighted=False):
    random = np.random.default_rng(0)
    stated = stated_for(random, rows, 0.3)
    return drawn(random, stated, true_of(stated), weighted)


@pytest.mark.parametrize("weighted", [False, True])
def test_the_level_and_the_slope_are_the_usual_ones(weighted):
    given = table(2_000, lambda stated: expit(0.3 + 0.6 * logit(stated)), weighted)
    stated, checks = given.probabilities[:, 1], calibration(given).checks
    fitted = LogisticRegression(C=1e9, tol=1e-9).fit(
        logit(np.c_[stated]), given.truth, given.weights
    )
    assert checks["slope"].figure.value == pytest.approx(fitted.coef_[0, 0], abs=1e-3)
    assert checks["level"].figure.value == pytest.approx(
        given.mean(given.truth) / given.mean(stated)
    )
    assert {check.verdict for check in checks.values()} == {Verdict.FAULT}


def test_bins_are_of_equal_size():
    given = table(1_000)
    order, bins = np.argsort(given.probabilities[:, 1]).reshape(10, 100), calibration(given).table()
    assert bins["stated"].tolist() == pytest.approx(given.probabilities[order, 1].mean(axis=1))
    assert bins["observed"].tolist() == pytest.approx(given.truth[order].mean(axis=1))


def test_weights_undo_a_sample_that_kept_few_of_one_class():
    given = table(20_000)
    kept = given.of_rows(np.flatnonzero((given.truth == 1) | (np.arange(20_000) % 4 == 0)))
    weighted = replace(kept, weights=np.where(kept.truth, 1.0, 4.0))
    assert calibration(kept).error > 0.2 > 0.02 > calibration(weighted).error
    rescaled = calibration(replace(weighted, weights=weighted.weights * 1e6)).checks
    for name, check in calibration(weighted).checks.items():
        assert rescaled[name].figure == pytest.approx(check.figure)


def test_counts_give_the_figures_of_the_rows_written_out():
    given, counts = table(300), np.arange(300) % 4 + 1
    written_out = calibration(given.of_rows(np.repeat(np.arange(300), counts)))
    counted = calibration(replace(given, weights=counts * 1.0, are_counts=True))
    for name, check in written_out.checks.items():
        assert counted.checks[name].figure == pytest.approx(check.figure)


def test_a_rare_class_that_is_understated_is_the_one_at_fault():
    found = Calibrations(several_classes(np.random.default_rng(0), 2_000, rare_times=1.6))
    assert found.classes[0].checks["level"].verdict == Verdict.FAULT
    assert found.likeliest.verdict != Verdict.FAULT


def test_a_fault_in_the_highest_few_scores_alone_is_found():
    given = table(50_000, lambda p: np.where(p > np.quantile(p, 0.98), 0.6, p))
    found = calibration(given)
    assert (found.checks["level"].verdict, found.verdict) == (Verdict.SOUND, Verdict.FAULT)
    assert (found.gap.stated, found.gap.observed) == pytest.approx((0.88, 0.6), abs=0.04)


@pytest.mark.parametrize(
    ("stated", "verdict"),
    [
        (np.full(4_000, 0.25), Verdict.SOUND),
        (np.tile([1.0, 0, 0, 0], 1_000), Verdict.UNDECIDED),
        (np.tile([1.0, 0, 0, 0, 1], 800), Verdict.FAULT),
        (np.zeros(4_000), Verdict.FAULT),
    ],
)
def test_constant_and_certain_probabilities(stated, verdict):
    truth = np.tile([1, 0, 0, 0], 1_000)
    assert Calibrations(Predictions(truth, truth, np.c_[1 - stated, stated])).verdict == verdict


def test_no_bin_holds_under_five_rows_however_heavy_they_are():
    given = replace(table(400), weights=np.where(np.arange(400) < 3, 40.0, 1.0))
    ends = np.cumsum(calibration(given).table()["rows"])
    running = np.cumsum(given.weights[np.argsort(given.probabilities[:, 1])])
    assert np.diff(np.searchsorted(running, ends - 1e-6), prepend=-1).min() >= 5
