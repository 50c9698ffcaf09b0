"""table.tex, and methods' names as a paper sets them."""

import os
import re
import shutil
import subprocess

import numpy as np
import pytest

from mcges.errors import InputError
from mcges.outputs.kinds import EXPERIMENT
from mcges.report.kit.findings import escape_latex
from mcges.report.kit.names import SetName
from mcges.report.run.analysis import Analysis
from mcges.report.run.latex import BETTER, TOO_LARGE, WORSE, latex_table
from mcges.report.run.page import page_and_figures
from tests.experiment.support import mcges, write_config
from tests.report.made_up import WOBBLE, fold, run_of

AWKWARD = ["MG_NB^1", "a|b", "*a* _b_", r"50% & $x^2$ #1 \end{tabular}", "[é]~{", "MY_NB^1"]


def planted():
    """B is surely ahead of A on two sets, and C surely behind on one, and level on another."""
    a, noise = 0.8 + WOBBLE, np.roll(WOBBLE, 3)
    return run_of(
        {
            "one": {"A": a, "B": 0.9 + noise, "C": 0.7 - noise},
            "two": {"A": a, "B": 0.9 + noise, "C": a},
            "three": {"A": a, "B": 0.799 + 5 * noise, "C": [None, *a[1:]]},
        }
    )


def awkward():
    row = {name: 0.6 + at / 20 + np.roll(WOBBLE, at) for at, name in enumerate(AWKWARD)}
    return run_of({"[a]_1": row, "*b% #": row, "mean": row | {"a|b": [None] * 10}})


def rows_of(results):
    lines = latex_table(Analysis(results)).splitlines()
    cells = ([c.strip() for c in line.removesuffix(r"\\").split("&")] for line in lines[2:])
    rows = {}
    for name, *row in cells:  # each block adds its methods
        rows.setdefault(name, []).extend(filter(None, row[:-3]))
    return rows


def marks(cells):
    return "".join("+" if BETTER in cell else "-" if WORSE in cell else "." for cell in cells)


def test_marks_tallies_and_ranks_are_those_planted():
    rows = rows_of(planted())
    assert [marks(rows[name]) for name in ("one", "two", "three")] == [".+-", ".+.", "..."]
    assert rows["one"][0] == rf"0.800{{\scriptsize$\pm${WOBBLE.std(ddof=1):.3f}}}"
    assert rows["three"][2] == "failed"
    assert rows["W/D/L"] == ["-", "2/0/1", "0/1/1"]
    assert rows["significant W/D/L"] == ["-", "2/1/0", "0/1/1"]
    assert rows["mean rank"] == ["2.25", r"\textbf{1.00}", "2.75"]


def test_a_loss_has_the_marks_of_its_score_and_another_method_turns_them_round():
    assert marks(rows_of(planted().by("error"))["one"]) == ".+-"
    results = planted().compared_with("b")
    assert marks(rows_of(results)["one"]) == "-.-"
    assert rows_of(results)["W/D/L"] == ["1/0/2", "-", "0/0/2"]
    caption = latex_table(Analysis(results)).splitlines()[1]
    assert re.search("better than B,.*Nadeau and Bengio.*Holm", caption)
    with pytest.raises(InputError, match=r"no method 'Z' to compare against. Choose from A, B, C"):
        results.compared_with("Z")


def test_the_method_is_chosen_by_the_config_or_a_flag(tmp_path):
    def chosen(*arguments):
        assert mcges(*arguments).exit_code == 0
        return re.search(r"better than (\w+)", (out / "table.tex").read_text())[1]

    config, out = write_config(tmp_path, against="TAN", folds=2), tmp_path / "out"
    run = "run", config, "--out", out, "--no-report", "--jobs", 1
    assert (chosen(*run), chosen(*run, "--against", "NB")) == ("TAN", "NB")
    assert chosen("report", out, "--against", "TAN") == "TAN"
    assert EXPERIMENT.files["table.tex"](out / "table.tex")
    assert mcges(*run, "--methods", "NB").exit_code == 0
    refused = mcges("run", write_config(tmp_path, against="TAM"), "--out", out).output
    assert re.search(r"tiny.yaml, line \d+.*no method 'TAM'.*Did you mean 'TAN'", refused)


def test_holms_family_is_the_comparisons_that_are_shown():
    others = {f"M{at}": 0.8 + np.roll(WOBBLE, at) for at in range(1, 10)}
    results = run_of({"one": {"A": [0.8] * 10, "B": 0.804 + WOBBLE, **others}})
    test = Analysis(results).best_against("one")["A"]
    assert 10 * test.p < 0.05 < test.p_holm
    assert marks(rows_of(results)["one"]) == ".+" + "." * 9
    assert "correction for the comparisons with A on each" in latex_table(Analysis(results))
    weaker = run_of({"one": {"A": [0.8] * 10, "B": 0.803 + WOBBLE, **others}})
    assert 0.005 < Analysis(weaker).best_against("one")["A"].p < 0.05
    assert marks(rows_of(weaker)["one"]) == "." * 11


def test_quotes_open_and_close():
    assert escape_latex("Bengio's column 'fold'.") == "Bengio's column `fold'."
    assert escape_latex('"it\'s"') == r"\textquotedblleft{}it's\textquotedblright{}"


def compile_on_a_page(table, folder, options=""):
    if not shutil.which("pdflatex"):
        (pytest.fail if os.environ.get("REQUIRE_LATEX") else pytest.skip)("no pdflatex on PATH")
    (folder / "table.tex").write_text(table, "utf-8")
    assert EXPERIMENT.files["table.tex"](folder / "table.tex")
    usage = table.splitlines()[0].partition(": ")[2]
    body = rf"\listoftables\begin{{table}}{usage}\end{{table}}"
    (folder / "paper.tex").write_text(
        rf"\documentclass[{options}]{{article}}\begin{{document}}{body}\end{{document}}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    runs = [subprocess.run(command, cwd=folder, capture_output=True) for _ in range(2)]
    for done in runs:  # the second pass reads the caption back
        assert done.returncode == 0, done.stdout[-800:]
    assert not re.findall(rb"Overfull.*|Float too large.*", runs[0].stdout)


def test_the_table_compiles_without_packages_whatever_the_names(tmp_path):
    table = latex_table(Analysis(awkward().compared_with(AWKWARD[3])))
    assert r"MG$_{\mathrm{NB}}^{1}$" in table
    assert r"50\% \& \$x\textasciicircum{}2\$ \#1 \textbackslash{}end\{tabular\}" in table
    compile_on_a_page(table, tmp_path)


def grid(methods, datasets, name="M"):
    folds = [fold(0.7 + at / 100) for at in range(methods + 1)]
    row = {f"{name}{at}": folds[at : at + 2] for at in range(methods)}
    return run_of({f"breast-cancer-{at}": row for at in range(datasets)}, folds=2)


@pytest.mark.parametrize(
    ("methods", "datasets", "name", "options", "has_spreads"),
    [
        (2, 3, "M", "12pt", True),
        (15, 1, "M", "", True),
        (15, 3, "M", "", True),
        (15, 3, "WANBIA_", "12pt", True),
        (15, 3, "HistGradientBoostingClassifier", "", True),
        (15, 12, "M", "", True),
        (15, 25, "M", "", False),
    ],
)
def test_a_large_table_fits_a_page(tmp_path, methods, datasets, name, options, has_spreads):
    results = grid(methods, datasets, name)
    table, rows = latex_table(Analysis(results)), rows_of(results)
    assert rows["dataset"] == list(map(escape_latex, results.methods))
    figures = [re.search(r"0\.\d+", cell)[0] for cell in rows["breast-cancer-0"]]
    assert figures == [f"{score:.3f}" for score in results.scores.iloc[0]]
    assert (r"\pm" in table, "no room" in table) == (has_spreads, not has_spreads)
    assert TOO_LARGE not in table
    compile_on_a_page(table, tmp_path, options)


def test_a_table_that_no_page_can_hold_says_so():
    assert TOO_LARGE in latex_table(Analysis(grid(1, 100)))


@pytest.mark.parametrize("name", ["NB", "my_model", "MY_NB^1", "MG_NB^1 tuned", "MG_$x$"])
def test_other_names_have_no_scripts(name):
    assert SetName.of(name) is None


@pytest.mark.slow
def test_the_diagram_sets_our_names_and_leaves_the_others_as_text():
    row = {"MG_NB^1": 0.9 + WOBBLE, "a_$b^2$": 0.8 + WOBBLE, "DB^2": 0.7 + WOBBLE}
    page, figures = page_and_figures(Analysis(run_of({"one": row, "two": row})))
    diagram = re.search(r'(?s)aria-label="Mean ranks".*?</figure>', page)[0]
    assert re.findall(r'class="script"[^>]*>(\w+)<', diagram) == ["1", "NB", "2"]
    for drawing in (diagram, figures["ranks.svg"]):
        assert "a_$b^2$ 2.00" in drawing
        assert not re.search(r">[^<]*(MG_NB|DB\^2|mathrm)", re.sub("<!--.*?-->", "", drawing))
