"""What a report says in words, of runs whose right summary is known."""

from dataclasses import replace

import numpy as np
import pytest

from mcges import cross_validate, load_dataset
from mcges.experiment.config.methods import resolve_method
from mcges.experiment.config.schema import Evaluation, MethodSpec
from mcges.experiment.results.record import Published
from mcges.experiment.results.store import FoldResult
from mcges.presets import AUTO, PRESETS
from mcges.report.run import cautions, findings
from mcges.report.run.analysis import Analysis
from mcges.report.run.cautions import breakdowns
from mcges.report.run.findings import findings_markdown, findings_of
from mcges.report.run.page import panels_of
from tests.report.made_up import WOBBLE, fold, run_of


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


def against_paper(cells, figures, **facts):
    paper = Published(source="Them", note="", decimals=2, quoted=[], figures=figures, **facts)
    return findings_of(Analysis(run_of(cells, published=paper)))[0]


@pytest.mark.parametrize(
    ("figures", "wobble", "headline"),
    [
        ((0.8, 0.9), 1, "The published table reproduces: 2 of 2"),
        ((0.8, 0.7), 1, "The published table reproduces in part: 1 of 2"),
        ((0.5, 0.5), 1, "The published table does not reproduce: 0 of 2"),
        ((0.8, 0.9), 30, "There are too few repeats to tell if the published table reproduces"),
    ],
)
def test_whether_a_table_reproduces_comes_first(figures, wobble, headline):
    cells = {"d": {"a": 0.8 + wobble * WOBBLE, "b": 0.9 + wobble * WOBBLE}}
    row = dict(zip("ab", figures, strict=True))
    assert against_paper(cells, {"d": row}).headline.startswith(headline)


@pytest.mark.parametrize(
    ("figures", "other_rows", "part"),
    [
        ({"d": {"a": 0.8}, "e": {"a": 0.8}}, 0, "1 of the published table's 2 rows"),
        ({"d": {"a": 0.8}}, 17, "1 of the published table's 18 rows"),
        ({"d": {"a": 0.8, "b": 0.1}}, 0, "1 of the published table's 2 methods"),
    ],
)
def test_part_of_a_table_gets_no_verdict(figures, other_rows, part):
    finding = against_paper({"d": {"a": 0.8 + WOBBLE}}, figures, other_rows=other_rows)
    assert finding.headline == f"This run has {part}, and so gives no verdict on the table."
    assert "reproduce" not in finding.detail


@pytest.mark.parametrize("other_rows", [0, 17])
def test_the_note_on_a_published_table_opens_its_finding(other_rows):
    note, figures = "This run is our inference.", {"d": {"a": 0.8}}
    paper = Published(
        source="Them", note=note, decimals=2, quoted=[], figures=figures, other_rows=other_rows
    )
    analysis = Analysis(run_of({"d": {"a": 0.8 + WOBBLE}}, published=paper))
    assert findings_of(analysis)[0].detail.startswith(note)
    assert note in findings_markdown(analysis)


def loans_run(counts=(15, 15, 5, 65), sets="d", **facts):
    """`counts` are the bad loans found and missed, then the good ones flagged and passed."""
    truth, predicted = np.repeat([[0, 0, 1, 1], [0, 1, 0, 1]], counts, axis=1)
    results = run_of(
        {d: {"a": [FoldResult(truth, truth, predicted, None, 0.1)] * 10} for d in sets}
    )
    for name, value in {"classes": ["bad", "good"], "class_rows": [300, 700], **facts}.items():
        setattr(results.record.datasets["d"], name, value)
    return Analysis(results)


ERRORS = "a misses {} “{c}” rows. When it says “{c}”, it is right {} of the time. “{c}” is"
BAD = ERRORS.format("50% of the 300", "75%", c="bad")
GOOD = ERRORS.format("7% of the 700", "81%", c="good")


@pytest.mark.parametrize(
    ("facts", "told"),
    [
        ({"positive": "bad"}, f"{BAD} the positive class."),
        ({}, f"{BAD} taken as the positive class, as none was named."),
        ({"positive": "good"}, f"{GOOD} the positive class. {BAD} the class that it misses most."),
        (
            {"costs": [[0, 1], [5, 0]]},
            f"{GOOD} the dearest class to miss. {BAD} the class that it misses most.",
        ),
        (
            {"costs": [[0, 5], [1, 0]], "positive": "good"},
            f"{BAD} the dearest class to miss. {GOOD} the positive class.",
        ),
    ],
)
def test_each_sentence_on_errors_is_about_one_class_and_names_it(facts, told):
    finding = cautions.missed_rows(loans_run(**facts))
    assert f"{finding.headline} {finding.detail}" == told


def test_a_benchmark_speaks_only_of_classes_that_its_config_names():
    assert len(cautions.missed_rows(loans_run(sets="def")).points) == 3
    assert cautions.missed_rows(loans_run(sets="defg")) is None
    assert not panels_of(loans_run(sets="defg"), "d")[0].remark
    assert len(cautions.missed_rows(loans_run(sets="defg", positive="bad")).points) == 4


@pytest.mark.parametrize(
    ("counts", "told"),
    [
        ((0, 30, 0, 70), "a is no better than the trivial model. Its accuracy is 0.700 against"),
        ((0, 30, 0, 70), "a never predicts “bad”."),
        ((0, 30, 2, 68), "0.680 against 0.700. a finds none of the “bad” rows."),
    ],
)
def test_a_winner_of_no_use_is_said_first(counts, told):
    first = findings_of(loans_run(counts))[0]
    assert first.alert
    assert told in f"{first.headline} {first.detail}"
    assert told in findings_of(loans_run(counts, sets="defg"))[0].points[3].text


def test_a_method_that_weighs_the_classes_is_not_blamed_for_its_accuracy():
    analysis = loans_run((27, 3, 30, 40))
    assert "no better than the trivial model" in cautions.weak_winners(analysis).headline
    analysis.results.record.config["methods"][0]["params"] = {"class_weight": "balanced"}
    assert cautions.weak_winners(analysis) is None


def test_a_sound_winner_raises_no_alert():
    assert not any(finding.alert for finding in findings_of(loans_run()))


@pytest.mark.parametrize(
    ("accuracies", "symptom"),
    [
        (
            [0.95, 0.45] * 5,
            "its accuracy falls as low as 0.450 in 5 of 10 folds, and reaches 0.950 in another",
        ),
        (0.5 + WOBBLE, "it gains next to nothing over always giving the commonest class"),
        (0.75 + WOBBLE, None),
        ([0.95, 0.75] * 5, None),
    ],
)
def test_a_method_that_broke_down_is_told_from_one_that_is_only_worse(accuracies, symptom):
    results = run_of({"d": {"sound": 0.95 + WOBBLE, "boosting": accuracies}})
    finding = breakdowns(Analysis(results))
    assert (finding and finding.points[0].text) == (symptom and f"boosting on d: {symptom}.")


def test_a_fold_that_is_hard_for_every_method_is_no_breakdown():
    hard = [0.95] * 9 + [0.5]
    assert breakdowns(Analysis(run_of({"d": {"a": hard, "b": hard}}))) is None


def test_a_search_that_varies_between_folds_has_not_broken_down():
    methods = ["NB", "TAN", "MG_NB", "DB_HC^2"]
    results = cross_validate(load_dataset("tictac"), methods, folds=2, repeats=5, jobs=1)
    assert np.ptp(results.by_fold("tictac", "MG_NB", "accuracy")) > 0.15
    assert breakdowns(Analysis(results)) is None


@pytest.mark.parametrize(
    ("seconds", "headline"),
    [
        ([9] + [1] * 9, "b leads a, the quickest to fit"),
        ([1.9] * 10, "a and b are too close in time"),
        ([3] * 10, "b is the quickest to fit"),
    ],
)
def test_the_quickest_is_so_by_most_folds_and_by_a_clear_gap(seconds, headline):
    a = [replace(fold(0.8), fit_seconds=each) for each in seconds]
    cells = {"d": {"a": a, "b": [replace(fold(0.9), fit_seconds=2)] * 10}}
    assert findings.time(Analysis(run_of(cells))).headline.startswith(headline)


def test_the_markdown_has_no_times_and_keeps_names_as_text():
    text = findings_markdown(Analysis(run_of({"d": {"*a*": 0.8 + WOBBLE, "b": 0.7 - WOBBLE}})))
    assert r"On d, \*a\* has the highest accuracy" in text
    assert " ms" not in text
