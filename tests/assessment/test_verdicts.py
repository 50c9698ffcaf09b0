"""Each verdict on simulated tables: a false alarm, and a false all-clear, are both rare.

`python -m tests.assessment.test_verdicts` prints the rates, from many more tables.
"""

import math

import pytest

from mcges.assessment.calibration import Calibrations
from mcges.assessment.intervals import Verdict
from mcges.assessment.subgroups import MARGINS
from tests.assessment import simulated
from tests.assessment.simulated import DRIFTS, MISCALIBRATIONS, drawn, rates, stated_for

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

ALLOWED = 0.05


def calibration(random, rows, rate, weighted=False, fault=None):
    stated = stated_for(random, rows, rate)
    true = MISCALIBRATIONS[fault](stated) if fault else stated
    return Calibrations(drawn(random, stated, true, weighted)).verdict


def four_classes(random, rows, weighted=False, times=1.0):
    return Calibrations(simulated.several_classes(random, rows, weighted, times)).verdict


def groups(random, rows, rate, n_groups, weighted=False, fault=None, margins=1.0):
    stated = stated_for(random, rows, rate)
    given = drawn(random, stated, stated, weighted, threshold=rate)
    if fault:
        given = simulated.with_weak_group(random, given, n_groups, fault, margins)
    found = simulated.evenness(given, n_groups)
    is_wrongly_named = margins > 1 and found.worst.group != "0"
    return None if is_wrongly_named else found.verdict


def drift(random, training, new, fault):
    then, now = DRIFTS[fault]
    return simulated.number_counter(then(random, training), now(random, new)).result().verdict


def case(function, tables, *settings, **named):
    name = " ".join(map(str, [function.__name__, *settings, *(f"{k}={named[k]}" for k in named)]))
    return pytest.param(lambda random: function(random, *settings, **named), tables, id=name)


NO_FAULT = [
    case(calibration, 150, 60, 0.3),
    case(calibration, 150, 600, 0.3, weighted=True),
    case(calibration, 100, 3_000, 0.02),
    case(calibration, 100, 3_000, 0.02, weighted=True),
    case(four_classes, 80, 1_000),
    case(groups, 60, 600, 0.3, 2),
    case(groups, 40, 1_500, 0.3, 5, weighted=True),
    case(groups, 40, 3_000, 0.03, 5),
    case(groups, 15, 1_500, 0.3, 40),
    case(simulated.drift_verdict, 100, 100, 30),
    case(simulated.drift_verdict, 100, 600, 400),
    case(simulated.drift_verdict, 100, 200, 5_000),
]
# With rows enough that a table without the fault is mostly found sound.
ON_THE_MARGIN = [
    *(case(calibration, 50, 4_000, 0.3, fault=fault) for fault in MISCALIBRATIONS),
    case(calibration, 40, 6_000, 0.3, weighted=True, fault="too low"),
    case(calibration, 20, 30_000, 0.04, fault="too high"),
    case(four_classes, 20, 15_000, times=1.1),
    *(case(groups, 30, 6_000, 0.3, 2, fault=fault) for fault in MARGINS),
    case(groups, 30, 9_000, 0.3, 2, weighted=True, fault="recall"),
    *(case(drift, 200, *rows, fault) for fault in DRIFTS for rows in [(600, 400), (3_000, 150)]),
]
CLEAR_CUT = [
    (case(calibration, 10, 8_000, 0.3), Verdict.SOUND),
    (case(four_classes, 10, 2_000, times=1.6), Verdict.FAULT),
    (case(groups, 5, 20_000, 0.3, 4), Verdict.SOUND),
    *((case(groups, 5, 9_000, 0.3, 3, fault=f, margins=2), Verdict.FAULT) for f in MARGINS),
    (case(simulated.drift_verdict, 20, 3_000, 1_500), Verdict.SOUND),
    *((case(drift, 20, 3_000, 1_500, f), Verdict.FAULT) for f in list(DRIFTS)[2:]),
]


def at_most_allowed(rate, tables):
    """With two standard errors for the luck of so few tables."""
    return rate <= ALLOWED + 2 * math.sqrt(ALLOWED * (1 - ALLOWED) / tables)


@pytest.mark.variants
@pytest.mark.parametrize(("verdict_of", "tables"), NO_FAULT)
def test_a_false_alarm_is_rare(verdict_of, tables):
    assert at_most_allowed(rates(verdict_of, tables)[Verdict.FAULT], tables)


@pytest.mark.variants
@pytest.mark.parametrize(("verdict_of", "tables"), ON_THE_MARGIN)
def test_a_false_all_clear_is_rare(verdict_of, tables):
    assert at_most_allowed(rates(verdict_of, tables)[Verdict.SOUND], tables)


@pytest.mark.parametrize(
    ("verdict_of", "tables", "right"),
    [pytest.param(*each.values, right, id=each.id) for each, right in CLEAR_CUT],
)
def test_enough_rows_give_the_right_verdict(verdict_of, tables, right):
    assert rates(verdict_of, tables)[right] >= 0.8


if __name__ == "__main__":
    for cases, wrong in ((NO_FAULT, Verdict.FAULT), (ON_THE_MARGIN, Verdict.SOUND)):
        for each in cases:
            verdict_of, tables = each.values
            print(f"{rates(verdict_of, 20 * tables)[wrong]:6.1%} {wrong}: {each.id}", flush=True)
