"""How often a verdict is wrong, over tables simulated with the truth planted and absent.

Run it with `-s` to see the rates.
"""

import numpy as np
import pytest

from mcges.experiment.results.record import Published
from mcges.experiment.results.store import FoldResult
from mcges.report.run.analysis import MARGIN, Analysis
from mcges.report.run.cautions import symptoms, weak_winners
from mcges.report.run.findings import standing
from mcges.report.run.published import CLOSE
from tests.report.made_up import run_of

TABLES = 200
AT_MOST = 0.05


def simulated(random, accuracies, rows, folds=10, **comparisons):
    """Each method's true accuracy is one figure, or one for each fold, of `rows` test rows.

    The methods find mostly the same rows hard, as real ones do.
    """
    truth, shared = np.arange(rows) % 2, random.random((folds, rows))
    cells = {}
    for name, accuracy in accuracies.items():
        hardness = np.where(random.random(shared.shape) < 0.1, random.random(shared.shape), shared)
        answers = np.where(hardness < np.reshape(accuracy, (-1, 1)), truth, 1 - truth)
        cells[name] = [FoldResult(truth, truth, answer, None, 0.1) for answer in answers]
    return Analysis(run_of({"d": cells}, folds, folds * rows, **comparisons))


def rate(is_said, accuracies, rows, **comparisons):
    random = np.random.default_rng(0)
    tables = (simulated(random, accuracies, rows, **comparisons) for _ in range(TABLES))
    print(f" {(found := np.mean([bool(is_said(table)) for table in tables])):.1%}", end=" ")
    return found


def says(words):
    return lambda analysis: words in " ".join(standing(analysis, "d"))


@pytest.mark.slow
@pytest.mark.parametrize("rows", [15, 300])
def test_no_winner_is_declared_among_equals(rows):
    assert rate(says("significantly better"), dict.fromkeys("abcd", 0.8), rows) <= AT_MOST


@pytest.mark.variants
@pytest.mark.parametrize("rows", [15, 100, 1_000])
def test_a_method_that_is_behind_by_the_margin_is_not_called_level(rows):
    assert rate(says("is within"), {"a": 0.9, "b": 0.9 - MARGIN}, rows) <= AT_MOST


def test_with_rows_enough_equals_are_called_level_and_a_better_method_wins():
    assert rate(says("is within"), {"a": 0.9, "b": 0.9}, 2_000) >= 1 - AT_MOST
    assert rate(says("a is significantly better"), {"a": 0.9, "b": 0.85}, 100) >= 1 - AT_MOST


@pytest.mark.slow
@pytest.mark.parametrize("folds", [2, 10])
def test_a_winner_that_only_guesses_is_warned_of_and_a_sound_one_is_not(folds):
    rows = 1_200 // folds
    assert rate(weak_winners, dict.fromkeys("abcd", 0.5), rows, folds=folds) >= 1 - AT_MOST
    assert rate(weak_winners, dict.fromkeys("abcd", 0.62), rows, folds=folds) <= AT_MOST


@pytest.mark.variants
@pytest.mark.parametrize(
    ("accuracy", "rows"),
    [(0.9, 5), (0.7, 15), (0.6, 100), ([0.9, 0.7] * 5, 100)],
    ids=["tiny folds", "worse", "weak", "uneven"],
)
def test_a_method_that_is_only_worse_has_not_broken_down(accuracy, rows):
    others = {"a": 0.9, "b": 0.75, "c": 0.65}
    assert rate(lambda table: symptoms(table, "d"), others | {"d": accuracy}, rows) <= AT_MOST


@pytest.mark.parametrize("accuracy", [[0.9] * 9 + [0.5], 0.5], ids=["one fold", "every fold"])
def test_a_fall_to_guessing_is_a_breakdown(accuracy):
    methods = {"a": 0.9, "b": 0.85, "c": accuracy}
    assert rate(lambda table: "c" in symptoms(table, "d"), methods, 100) >= 1 - AT_MOST


@pytest.mark.parametrize(("gap", "wrong"), [(CLOSE, "holds"), (0, "does not hold")])
def test_whether_a_published_figure_reproduces(gap, wrong):
    paper = Published(source="", note="", decimals=3, quoted=[], figures={"d": {"a": 0.8 + gap}})

    def is_said(analysis):
        return analysis.columns[0].long_run.verdict == wrong

    assert rate(is_said, {"a": 0.8}, 1_000, published=paper) <= AT_MOST
