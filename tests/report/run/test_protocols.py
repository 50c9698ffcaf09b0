"""What the report says of hold-outs, given folds and learning curves."""

import re
from dataclasses import replace

import numpy as np
import pytest

from mcges.report.kit.charts import paper_figure, series_styles
from mcges.report.run.analysis import Analysis
from mcges.report.run.cautions import describe_errors
from mcges.report.run.charts import charts_of
from mcges.report.run.page import page_and_figures
from tests.experiment.support import words_of
from tests.report.made_up import fold, run_of


def with_facts(results, dataset, **facts):
    datasets = results.record.datasets
    datasets = datasets | {dataset: datasets[dataset].model_copy(update=facts)}
    return replace(results, record=results.record.model_copy(update={"datasets": datasets}))


@pytest.mark.parametrize(
    ("split", "folds", "repeats", "rows", "words"),
    [
        ("folds", 2, 2, 2000, "1,000 “a” rows"),
        ("given", 2, 2, 2000, "1,000 “a” rows"),
        ("given", 2, 1, 3000, "1,000 “a” rows tested"),
        ("given", 2, 2, 3000, "“a” rows tested, on average 1,000 in each repeat"),
        ("holdout", 1, 4, 3000, "“a” rows tested, on average 500 in each repeat"),
        ("holdout", 1, 1, 3000, "500 “a” rows tested"),
        ("test", 1, 1, 3000, "500 “a” rows tested"),
        ("time", 2, 1, 3000, "1,000 “a” rows tested"),
    ],
)
def test_a_count_of_part_of_the_rows_says_so(split, folds, repeats, rows, words):
    results = run_of({"set": {"A": [0.9] * 4}}, folds=2, rows=rows)
    finished = {("set", "A", r, f): fold(0.9) for r in range(repeats) for f in range(folds)}
    results = with_facts(results, "set", split=split, folds=folds, repeats=repeats, positive="a")
    told = describe_errors(Analysis(replace(results, finished=finished)), "set", "A")
    assert told[0] == f"A misses 10% of the {words}."


@pytest.mark.parametrize("others", [[], ["dealt"]])
def test_the_page_says_why_a_set_has_no_bias_and_variance(others):
    cells = {name: {"A": [0.8, 0.9] * 2} for name in ["given", *others]}
    results = run_of(cells | {"broken": {"A": [None] * 4}}, folds=2)
    results = with_facts(results, "given", split="given", repeats=1, folds_from="the column 'f'")
    page = words_of(page_and_figures(Analysis(results))[0])
    assert re.findall(r"(\w+) has no bias and variance: (.*?)\.", page) == [
        (
            "given",
            "it is split only once (the 2 folds of the column 'f'), so no row is tested twice",
        ),
        ("broken", "every method failed on it"),
    ]
    assert ("Bias, over variance" in page) == bool(others)


def test_a_run_without_repeats_excuses_nothing():
    assert not Analysis(run_of({"set": {"A": [0.9] * 2}}, folds=2)).undecomposed


def test_every_curve_has_its_own_look_even_without_colour():
    def run(rows):
        cells = {f"M{at}": [0.5 + at / 50 + rows / 1000] * 2 for at in range(11)}
        return with_facts(run_of({"set": cells}, folds=2), "set", train_rows=rows)

    analysis = Analysis(run(100).with_curve({0.1: run(10)}))
    page = page_and_figures(analysis)[0]
    dashes = dict(re.findall(r"\.(d\d) \{ stroke-dasharray: (.*?);", page))
    lines = dict.fromkeys(re.findall(r'class="line (c\d) (d\d)"', page))
    dots = dict.fromkeys(re.findall(r'class="knot (c\d) m\d"(?: points="(.*?)")?', page))
    assert (
        len({(dashes.get(d), shape) for (_, d), (_, shape) in zip(lines, dots, strict=True)}) == 11
    )
    drawn = paper_figure(charts_of(analysis)["curve-1"]).axes[0].lines
    marked = [line for line in drawn if line.get_linestyle() == "None"]
    assert len({(line.get_color(), str(np.array(line.get_marker()))) for line in marked}) == 11
    assert len({tuple(s.split()[-1] for s in series_styles(at)) for at in range(35)}) == 35
