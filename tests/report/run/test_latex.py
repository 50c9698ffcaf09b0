"""table.tex, and methods' names as a paper sets them."""

import os
import re
import shutil
import subprocess

import numpy as np
import pytest

from mcges.errors import InputError
from mcges.outputs.kinds import EXPERIMENT
from mcges.report.kit.names import SetName
from mcges.report.run.analysis import Analysis
from mcges.report.run.latex import BETTER, WORSE, latex_table
from mcges.report.run.page import page_and_figures
from tests.experiment.support import mcges, write_config
from tests.report.made_up import WOBBLE, run_of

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
    cells = ([c.strip() for c in line.removesuffix(r"\\").split(" & ")] for line in lines[2:])
    return {row[0]: row[1:-3] for row in cells if len(row) > 1}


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


def test_the_table_compiles_without_packages_whatever_the_names(tmp_path):
    if not shutil.which("pdflatex"):
        (pytest.fail if os.environ.get("REQUIRE_LATEX") else pytest.skip)("no pdflatex on PATH")
    table = latex_table(Analysis(awkward().compared_with(AWKWARD[3])))
    assert r"MG$_{\mathrm{NB}}^{1}$" in table
    assert r"50\% \& \$x\textasciicircum{}2\$ \#1 \textbackslash{}end\{tabular\}" in table
    (tmp_path / "table.tex").write_text(table, "utf-8")
    usage = table.splitlines()[0].partition(": ")[2]
    body = rf"\listoftables\begin{{table}}{usage}\end{{table}}"
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    for _ in range(2):  # the second pass reads the caption back
        done = subprocess.run(command, cwd=tmp_path, capture_output=True)
        assert done.returncode == 0, done.stdout[-800:]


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
