"""What a report says in words, of runs whose right summary is known."""

import numpy as np
import pytest

from mcges.experiment.config.methods import resolve_method
from mcges.experiment.config.schema import Evaluation, MethodSpec
from mcges.experiment.results.comparisons import Published
from mcges.experiment.results.outcome import FoldResult
from mcges.presets import AUTO, PRESETS
from mcges.report.run import cautions
from mcges.report.run.analysis import Analysis
from mcges.report.run.findings import findings_markdown, findings_of
from tests.report.made_up import WOBBLE, run_of


def line_for(name, **entry):
    return resolve_method(MethodSpec(name=name, **entry), Evaluation()).description


def test_every_preset_has_a_line_in_words_of_its_own():
    kinds = {line_for(name): PRESETS[name] for name in PRESETS}
    assert all(kinds[line_for(name)] == preset for name, preset in PRESETS.items())
    assert not any("Classifier" in line for line in kinds)
    assert line_for("MG_NB^1").endswith(
        "from naive Bayes. A feature may depend on at most 1 other."
    )
    assert line_for("auto") == f"The default method, here {AUTO}. {line_for(AUTO)}"
    assert line_for("TAN", params={"alpha": 2}).endswith("It has alpha=2.")
    assert line_for("TAN", description="Mine.") == "Mine."


@pytest.mark.parametrize(
    ("figures", "verdict"),
    [
        ((0.8, 0.9), "reproduces: 2"),
        ((0.8, 0.7), "reproduces in part: 1"),
        ((0.5, 0.5), "does not reproduce: 0"),
    ],
)
def test_whether_a_table_reproduces_comes_first(figures, verdict):
    row = dict(zip("ab", figures, strict=True))
    paper = Published(source="Them", note="", decimals=2, quoted=[], figures={"d": row})
    results = run_of({"d": {"a": 0.8 + WOBBLE, "b": 0.9 + WOBBLE}}, published=paper)
    assert findings_of(Analysis(results))[0].headline.startswith(
        f"The published table {verdict} of 2"
    )


@pytest.mark.parametrize(
    ("positive", "detail"),
    [
        ("bad", "That is the positive class. When it says “bad”, it is right 75% of the time."),
        (
            None,
            "The positive class is “good”, as none was chosen. a finds 93% of those rows. "
            "When it says “good”, it is right 81% of the time.",
        ),
    ],
)
def test_the_missed_half_of_the_bad_loans_is_told(positive, detail):
    truth, predicted = np.repeat([[0, 0, 1, 1], [0, 1, 0, 1]], [15, 15, 5, 65], axis=1)
    results = run_of({"d": {"a": [FoldResult(truth, truth, predicted, None, 0.1)] * 10}})
    facts = results.record.datasets["d"]
    facts.classes, facts.positive = ["bad", "good"], positive
    finding = cautions.missed_rows(Analysis(results))
    assert (finding.headline, finding.detail) == ("a misses 50% of the 300 “bad” rows.", detail)


@pytest.mark.parametrize(
    ("accuracies", "symptom"),
    [
        ([0.95, 0.45] * 5, "its accuracy swings from 0.450 to 0.950 between folds"),
        (0.5 + WOBBLE, "it is no more accurate than always giving the commonest class"),
        (0.75 + WOBBLE, None),
    ],
)
def test_a_method_that_broke_down_is_told_from_one_that_is_only_worse(accuracies, symptom):
    results = run_of({"d": {"sound": 0.95 + WOBBLE, "boosting": accuracies}})
    finding = cautions.breakdowns(Analysis(results))
    assert (finding and finding.points[0].text) == (symptom and f"boosting on d: {symptom}.")


def test_the_markdown_has_no_times_and_keeps_names_as_text():
    text = findings_markdown(Analysis(run_of({"d": {"*a*": 0.8 + WOBBLE, "b": 0.7 - WOBBLE}})))
    assert r"On d, \*a\* has the highest accuracy" in text
    assert " ms" not in text
