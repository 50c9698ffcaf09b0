"""Paired differences, group disparities and net benefit, against slow or outside computations."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import expit
from scipy.stats import binomtest, ttest_rel

from mcges.assessment.intervals import Z
from mcges.assessment.net_benefit import decision_curve
from mcges.assessment.paired import differences
from mcges.assessment.parity import disparities
from mcges.assessment.predictions import Predictions
from mcges.assessment.quality import Quality


def quality(truth, chances, weights=None, are_counts=False):
    both, predicted = np.c_[1 - chances, chances], (chances > 0.5).astype(int)
    return Quality(Predictions(truth, predicted, both, weights, None, are_counts), 1)


def rivals(rows, seed=0):
    """Two equally good, correlated scores with ties."""
    random = np.random.default_rng(seed)
    truth = (random.random(rows) < 0.35).astype(int)
    shared = truth + random.normal(size=rows) - 0.7
    a, b = (expit((shared + random.normal(0, 0.6, rows)).round(1)) for _ in "ab")
    return truth, a, b


def slow_delong(truth, a, b, weights):
    """From every pair of rows, as in the paper."""
    wins = [(np.sign(s[truth == 1][:, None] - s[truth == 0]) + 1) / 2 for s in (a, b)]
    u, v = (weights[truth == c] / weights[truth == c].sum() for c in (1, 0))
    gaps = wins[0] - wins[1]
    gap = u @ gaps @ v
    if np.ptp(weights) == 0:
        s10, s01 = np.cov([w.mean(1) for w in wins]), np.cov([w.mean(0) for w in wins])
        variance = np.array([1, -1]) @ (s10 / len(u) + s01 / len(v)) @ [1, -1]
    else:
        sides = (u, gaps @ v), (v, u @ gaps)
        variance = sum(len(w) / (len(w) - 1) * ((w * (d - gap)) ** 2).sum() for w, d in sides)
    return gap, gap - Z * variance**0.5, gap + Z * variance**0.5


@pytest.mark.parametrize("is_weighted", [False, True])
def test_the_difference_in_auc_is_delongs(is_weighted):
    truth, a, b = rivals(150)
    weights = np.random.default_rng(1).uniform(0.2, 5, 150) if is_weighted else None
    found = differences(quality(truth, a, weights), quality(truth, b, weights))["auc"]
    assert found == pytest.approx(
        slow_delong(truth, a, b, weights if is_weighted else np.ones(150))
    )


def test_counts_are_repeated_rows_and_each_difference_is_that_of_the_measures():
    truth, a, b = rivals(80)
    counts = np.random.default_rng(2).integers(1, 5, 80)
    own, other = (quality(truth, s, counts.astype(float), True) for s in (a, b))
    repeated = differences(*(quality(truth.repeat(counts), s.repeat(counts)) for s in (a, b)))
    for name, gap in differences(own, other).items():
        assert gap == pytest.approx(repeated[name])
        assert gap.value == pytest.approx(own.measures[name].value - other.measures[name].value)


def test_the_difference_in_log_loss_has_the_paired_standard_error():
    truth, a, b = rivals(200)
    test = ttest_rel(*(-np.log(np.where(truth, s, 1 - s)) for s in (a, b)))
    gap = differences(quality(truth, a), quality(truth, b))["log_loss"]
    assert Z * gap.value / (gap.high - gap.value) == pytest.approx(test.statistic)


@pytest.mark.parametrize("is_weighted", [False, True])
def test_equal_models_are_told_apart_about_one_time_in_twenty(is_weighted):
    told = []
    for seed in range(400):
        truth, a, b = rivals(200, seed)
        weights = np.random.default_rng([seed, 1]).uniform(0.2, 3, 200) if is_weighted else None
        found = differences(quality(truth, a, weights), quality(truth, b, weights))
        told.append([not gap.low <= 0 <= gap.high for gap in found.values()])
    assert all(0.015 < rate < 0.085 for rate in np.mean(told, axis=0))


def group(found, missed, false_alarms, cleared):
    sizes = [found, missed, false_alarms, cleared]
    return quality(np.repeat([1, 1, 0, 0], sizes), np.repeat([0.9, 0.1, 0.9, 0.1], sizes))


def test_gaps_and_ratios_agree_with_statsmodels():
    """The figures are from its `confint_proportions_2indep`, version 0.15."""
    found = {
        d.measure: d.figure for d in disparities(group(30, 20, 15, 85), group(90, 30, 50, 130))
    }
    assert found["false_negative_gap"] == pytest.approx((0.15, 6.5e-05, 0.304411), abs=1e-6)
    assert found["false_positive_gap"] == pytest.approx((-0.127778, -0.217667, -0.025337), abs=1e-6)
    assert found["error_gap"] == pytest.approx((-0.033333, -0.113613, 0.054108), abs=1e-6)
    # Its score interval is another method, so the two are only close.
    assert found["selection_ratio"] == pytest.approx((0.642857, 0.485465, 0.836486), abs=0.005)


@pytest.mark.parametrize("flagged", [0, 3, 20])
def test_a_ratios_limits_are_where_the_gap_just_reaches_zero(flagged):
    p, q = flagged / 40, 6 / 50
    a, b = (binomtest(*c).proportion_ci(method="wilson") for c in ((flagged, 40), (6, 50)))
    high = brentq(lambda r: p - r * q + np.hypot(a.high - p, r * (q - b.low)), 0, 99)
    low = brentq(lambda r: p - r * q - np.hypot(p - a.low, r * (b.high - q)), 0, 99) if p else 0
    ratio = next(disparities(group(0, 10, flagged, 30 - flagged), group(3, 7, 3, 37)))
    assert ratio.figure == pytest.approx((p / q, low, high))


def test_a_rate_among_under_five_rows_is_not_given():
    found = {d.measure: d for d in disparities(group(3, 1, 5, 20), group(9, 9, 9, 9))}
    assert np.isnan([found["false_negative_gap"].rate, *found["false_negative_gap"].figure]).all()
    assert found["false_positive_gap"].rate == 0.2


def test_net_benefit_is_the_mean_gain_of_a_row():
    truth, a, _ = rivals(300)
    plain, weights = quality(truth, a), np.random.default_rng(0).uniform(0.2, 3, 300)
    weighted = replace(plain, given=replace(plain.given, weights=weights))
    curves = (decision_curve(q, 1, np.array([0.1, 0.3, 0.6, 1])) for q in (plain, weighted))
    for row, weighed in zip(*(curve.itertuples() for curve in curves), strict=True):
        gains = np.where(truth, 1, -row.threshold / (1 - row.threshold))
        own = gains * (a >= row.threshold)
        assert (row.net_benefit, row.treat_all) == pytest.approx((own.mean(), gains.mean()))
        assert row.high - row.net_benefit == pytest.approx(Z * own.std() / 300**0.5)
        assert weighed.net_benefit == pytest.approx(np.average(own, weights=weights))
