"""Each kind of check gives each of the three verdicts, on folds made to deserve it."""

import numpy as np
import pytest

from mcges.experiment.config.schema import Evaluation
from mcges.experiment.results.record import Published, Reference
from mcges.report.run.analysis import Analysis
from mcges.report.run.findings import findings_text
from mcges.report.run.published import starts_like
from tests.report.made_up import WOBBLE, fold, run_of

HOLDS, FAILS, UNCLEAR = "holds", "does not hold", "cannot tell"
FLAT = np.full(10, 0.8)


def judged(cells, rows=10_000, published=None, **check):
    check = {"method": "a", "datasets": list(cells), **check}
    claims = [{"says": "So it is.", "checks": [check]}]
    (claim,) = Analysis(run_of(cells, rows=rows, claims=claims, published=published)).judgements
    return claim


def published(**figures):
    quoted = [name for name in figures if name.isupper()]
    return Published(source="Them", note="", decimals=2, quoted=quoted, figures={"d": figures})


@pytest.mark.parametrize(
    ("a", "better", "no_difference"),
    [
        (0.85 + WOBBLE, HOLDS, FAILS),
        (0.75 + WOBBLE, FAILS, FAILS),
        (0.801 + WOBBLE, FAILS, HOLDS),  # no gain, and one of 0.01 is ruled out
        (0.81 + 20 * WOBBLE, UNCLEAR, UNCLEAR),  # no gap is found, and none is ruled out
        (FLAT, FAILS, HOLDS),
        (FLAT + 0.1, UNCLEAR, UNCLEAR),
        ([None, *FLAT[1:]], UNCLEAR, UNCLEAR),
    ],
)
def test_comparisons_within_a_data_set(a, better, no_difference):
    cells = {"d": {"a": a, "b": FLAT}}
    assert judged(cells, test="better", against="b").verdict == better
    assert judged(cells, test="no_difference", against="b").verdict == no_difference


def test_agreeing_on_few_rows_refutes_nothing():
    cells = {"d": {"a": FLAT, "b": FLAT}}
    assert judged(cells, rows=150, test="better", against="b").verdict == UNCLEAR
    assert judged(cells, rows=150, test="no_difference", against="b").verdict == UNCLEAR


def test_a_verdict_comes_with_its_margin_and_the_test_that_decided_it():
    claim = judged(
        {"d": {"a": 0.8005 + WOBBLE, "b": FLAT}}, test="better", against="b", margin=0.02
    )
    assert claim.verdict == FAILS
    assert claim.evidence[0].figures.endswith("a lead of 0.02 is ruled out, Holm's p < 0.001)")
    assert "refuted if a lead of 0.02 or more is ruled out" in claim.rules[0]


def test_no_difference_takes_a_margin():
    cells = {"d": {"a": 0.81 + 20 * WOBBLE, "b": FLAT}}
    assert judged(cells, test="no_difference", against="b", margin=0.06).verdict == HOLDS


def test_one_refuted_comparison_sinks_a_claim_and_comes_first():
    cells = {"won": {"a": 0.9 + WOBBLE, "b": FLAT}, "lost": {"a": 0.7 + WOBBLE, "b": FLAT}}
    claim = judged(cells, test="better", against="b")
    assert (claim.verdict, claim.n_holding) == (FAILS, 1)
    assert claim.evidence[0].subject == "a against b on lost"


def test_the_best_of_several_methods_stands_for_them():
    cells = {"d": {"a": FLAT - 0.1, "c": 0.9 + WOBBLE, "b": FLAT}}
    claim = judged(cells, test="better", method=["a", "c"], against="b")
    assert (claim.verdict, claim.evidence[0].subject) == (HOLDS, "c against b on d")


@pytest.mark.parametrize(("ours", "verdict"), [(0.82, HOLDS), (0.805, UNCLEAR), (0.78, FAILS)])
def test_a_quoted_figure_gets_the_benefit_of_its_rounding(ours, verdict):
    cells = {"d": {"a": ours + WOBBLE}}
    assert judged(cells, published=published(Q=0.8), test="better", against="Q").verdict == verdict


@pytest.mark.parametrize(
    ("gaps", "verdict"), [(WOBBLE, HOLDS), (0.03 + WOBBLE, FAILS), (20 * WOBBLE, UNCLEAR)]
)
def test_no_advantage_must_rule_out_the_margin(gaps, verdict):
    cells = {f"d{at}": {"a": FLAT + gap, "b": FLAT} for at, gap in enumerate(gaps)}
    assert judged(cells, test="no_advantage", against="b").verdict == verdict


@pytest.mark.parametrize(
    ("measure", "value", "verdict"),
    [
        ("arcs", 4, HOLDS),
        ("arcs", 7, UNCLEAR),
        ("arcs", 12, FAILS),
        ("features_used", 7, HOLDS),
        ("all_arcs", 12, HOLDS),
        ("states", 12, "not run"),
    ],
)
def test_a_single_fits_figure(measure, value, verdict):
    cells = {"d": {"a": [fold(arcs=count) for count in (3, 4, 5, 6, 4, 6, 3, 5, 6, 6)]}}
    assert judged(cells, test="typical", measure=measure, value=value).verdict == verdict


@pytest.mark.parametrize(
    ("between", "verdict"), [([1, 1.2], HOLDS), ([1.1, 1.2], UNCLEAR), ([2, 3], FAILS)]
)
def test_a_ratio_uses_the_folds_that_took_enough_steps(between, verdict):
    ours = [fold(states=(100, 120 + at % 3 - 1, 999)) for at in range(9)] + [fold(states=(5,))]
    cells = {"d": {"a": ours, "b": [fold(states=(100, 100))] * 10}}
    claim = judged(cells, test="ratio", against="b", measure="states", steps=2, between=between)
    assert claim.verdict == verdict
    assert "220 against 200 in the 9 of 10 folds" in claim.evidence[0].figures


def test_a_claim_about_what_was_not_run_has_no_verdict():
    claim = judged({"d": {"a": FLAT}}, test="better", against="b", datasets=["d", "e"])
    assert [part.figures for part in claim.evidence] == [
        "b is not in this run",
        "e is not in this run",
    ]
    assert (claim.verdict, claim.rules) == ("not run", [])


@pytest.mark.parametrize(("ours", "verdict"), [(0.9, "run in part"), (0.7, FAILS)])
def test_part_of_a_claim_can_refute_it_and_cannot_bear_it_out(ours, verdict):
    cells = {"d": {"a": ours + WOBBLE, "b": FLAT}}
    assert judged(cells, test="better", against="b", datasets=["d", "e"]).verdict == verdict


def reference(repeats, discretize="per_fold"):
    evaluation = Evaluation(repeats=3, discretize=discretize)
    return Reference(name="long", evaluation=evaluation, repeats={"d": repeats}, verdicts={})


def test_published_cells_are_judged_by_the_spread_of_the_longer_run():
    longer = reference({"a": [0.8, 0.81, 0.82], "b": [0.8, 0.801, 0.802]})
    cells = {"d": {"a": FLAT, "b": FLAT, "c": FLAT}}
    figures = published(a=0.83, b=0.83, c=0.79, Q=0.5)
    analysis = Analysis(run_of(cells, published=figures, reference=longer))
    a, b, c = (column.cells[0] for column in analysis.columns)
    assert (a.difference, a.seed_sd, a.beyond_noise) == pytest.approx((-0.03, 0.01, False))
    assert (b.beyond_noise, c.seed_sd, c.beyond_noise) == (True, None, None)
    assert "1 of 3 methods is shown to be within 0.02" in " ".join(findings_text(analysis).split())
    assert starts_like(analysis.repeats, longer)
    assert not starts_like(analysis.repeats, reference({"a": [0.81, 0.8, 0.82]}))


def test_a_run_with_other_cuts_lends_no_spread_and_is_contrasted_repeat_by_repeat():
    other = reference({"a": [0.82, 0.74, 0.1]}, discretize="upfront")
    cells = {"d": {"a": [*FLAT, *(FLAT - 0.1)]}}
    analysis = Analysis(run_of(cells, published=published(a=0.8), reference=other))
    (contrast,) = analysis.contrasts
    assert (contrast.here, contrast.reference) == pytest.approx((0.75, 0.78))
    assert contrast.sd_between_repeats == pytest.approx(np.std([0.02, 0.04], ddof=1))
    assert analysis.columns[0].cells[0].seed_sd == pytest.approx(np.std([0.8, 0.7], ddof=1))
    assert "0.030 lower than in the run “long”" in findings_text(analysis)


def test_no_advantage_says_when_there_are_too_few_sets():
    cells = {name: {"a": FLAT - 0.1, "b": FLAT} for name in "defghi"}
    assert judged(cells, test="no_advantage", against="b").verdict == HOLDS
    claim = judged(cells, test="no_advantage", against="b", datasets=list("defgh"))
    assert claim.verdict == UNCLEAR
    assert "needs at least six data sets" in claim.evidence[0].figures


def test_a_cell_that_the_longer_run_lacks_takes_its_own_spread():
    cells = {"d": {"a": [0.8] * 20, "b": [0.8] * 10 + [0.9] * 10}}
    longer = Reference(
        name="long", evaluation=Evaluation(repeats=3), repeats={"d": {"a": [0.8] * 3}}, verdicts={}
    )
    analysis = Analysis(run_of(cells, published=published(a=0.8, b=0.8), reference=longer))
    assert analysis.columns[1].cells[0].seed_sd == pytest.approx(0.1 / 2**0.5)
