import pandas as pd
import pytest
from markdown_it import MarkdownIt

from mcges.api import cross_validate
from mcges.report.kit.findings import escape_latex, escape_markdown
from mcges.report.run.tables import Row, markdown_table, terminal_table
from tests.experiment.support import table_of

NAMES = ["MG_NB^1", "a|b", "*a* _b_", r"50% & $x^2$ #1 \end{tabular}", "<b>[c](d)", "=1+1", "007"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    labels = ["a", "b"] * 6
    methods = [{"name": name, "learner": "naive_bayes"} for name in NAMES]
    methods.append({"name": "dummy", "estimator": "sklearn.dummy.DummyClassifier"})
    out = tmp_path_factory.mktemp("tables")
    return cross_validate(
        table_of(labels, x=labels), methods, folds=2, jobs=1, out=out, report=False
    )


def test_figures_that_read_alike_are_marked_alike():
    row = Row("set", [0.9504, 0.9496, 0.9494, float("nan")], ["9"], ["failed"] * 4)
    assert row.cells(str, "{}*") == ["set", "0.950*", "0.950*", "0.949", "failed", "9"]


def test_the_terminal_table_marks_the_best_and_gives_the_sizes(results):
    row = terminal_table(results).splitlines()[2].split()
    assert row == ["toy", *["1.000*"] * len(NAMES), "0.500", "12", "1", "2"]


def test_names_stay_text_in_markdown(results):
    tokens = MarkdownIt().enable("table").parse(markdown_table(results))
    cells = [token.children for token in tokens if token.type == "inline"]
    headers = [[(part.type, part.content) for part in cell] for cell in cells[1 : len(NAMES) + 1]]
    assert headers == [[("text", name)] for name in NAMES]
    assert escape_markdown("MG_NB") == "MG_NB"


def test_names_are_no_formulas_in_csv(results):
    assert "'=1+1" in pd.read_csv(results.folder / "accuracy.csv").columns


def test_no_letters_of_a_name_merge_in_latex():
    assert escape_latex("a-b---c!`d''") == "a-b-{}-{}-c!{}`d'{}'"
