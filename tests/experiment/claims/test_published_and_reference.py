"""A user's own published figures and earlier run: what is read, and what is said of the rest."""

import pandas as pd
import pytest

from mcges.errors import InputError, McgesWarning
from mcges.experiment.claims.reading import read_comparisons
from mcges.experiment.config.file import read_config
from mcges.report.run.analysis import Analysis
from mcges.report.run.folder import statistics_files
from tests.experiment.support import invoke
from tests.report.made_up import WOBBLE, run_of

CHECK = {"test": "better", "method": "TAN", "against": "NB", "datasets": "iris"}


def comparisons(folder, text, methods="NB, TAN"):
    config = f"datasets: [iris, wine]\nmethods: [{methods}]\n{text}"
    (folder / "mine.yaml").write_text(config, encoding="utf-8")
    return read_comparisons(read_config(folder / "mine.yaml"))


def published(folder, text):
    (folder / "paper.csv").write_text(text, encoding="utf-8")
    return comparisons(folder, "published: {file: paper.csv}").published


def test_a_run_prints_the_note_under_its_table(tmp_path):
    (tmp_path / "paper.csv").write_text("dataset,NB\niris,0.9")
    comparisons(tmp_path, "published: {file: paper.csv, note: As described.}", "NB")
    done = invoke(tmp_path / "mine.yaml", "--datasets", "iris", "--out", tmp_path / "out")
    assert done.stdout.endswith("\n\nAs described.\n")


def test_names_match_whatever_their_letter_case(tmp_path):
    read = published(tmp_path, "Data set,nb,TAN,Tan\nIris,0.9,0.8,0.7\nwine,0.6,,")
    assert read.figures == {"iris": {"NB": 0.9, "TAN": 0.8, "Tan": 0.7}, "wine": {"NB": 0.6}}
    assert read.quoted == ["Tan"]


@pytest.mark.parametrize(
    "text",
    [
        "dataset;NB;Theirs\niris;0,9;0,8\nwine;0,7;0,6",
        "dataset\tNB\tTheirs\niris\t0.9\t0.8\nwine\t0.7\t0.6",
        "Table 2,,\ndataset,NB,Theirs\niris,0.9,0.8\nwine,0.7,0.6",
        "Table 2\n\n,NB,Theirs\niris,0.9,0.8\nwine,0.7,0.6",
    ],
)
def test_other_separators_and_a_title_change_nothing(tmp_path, text):
    figures = {"iris": {"NB": 0.9, "Theirs": 0.8}, "wine": {"NB": 0.7, "Theirs": 0.6}}
    assert published(tmp_path, text).figures == figures


def test_a_row_that_may_be_misspelt_is_named(tmp_path):
    with pytest.warns(McgesWarning, match="no row for wine, and its rows wines name no data set"):
        published(tmp_path, "dataset,NB\niris,0.9\nwines,0.8")


@pytest.mark.parametrize(
    ("cell", "figure", "decimals"),
    [
        ("93.1%", 0.931, 3),
        ("100 %", 1, 2),
        ("0.930 ± 0.02", 0.93, 3),
        ("93.1 +/- 2.25%", 0.931, 3),
        ('"0,93"', 0.93, 2),
    ],
)
def test_figures_as_papers_print_them(tmp_path, cell, figure, decimals):
    read = published(tmp_path, f"dataset,NB,TAN\niris,{cell},\N{EN DASH}\nwine,N/A,NA")
    assert (read.figures, read.decimals) == ({"iris": {"NB": figure}, "wine": {}}, decimals)


def test_empty_columns_and_unnamed_rows_are_passed_over(tmp_path):
    read = published(tmp_path, "dataset,NB,,\niris,0.9,,\n,0.8,,\n,0.7,,")
    assert (read.figures, read.quoted) == ({"iris": {"NB": 0.9}}, [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("iris,0.9\nwine,0.8", "first row .* must name each column"),
        ("dataset,NB\niris,101%", "'101%' is not an accuracy"),
        ("dataset,NB\nIris,0.9\nIRIS,0.8", "'iris' is listed 2 times"),
    ],
)
def test_tables_that_would_be_misread(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        published(tmp_path, text)


def store_run(folder, results):
    (folder / "statistics").mkdir(parents=True)
    (folder / "run.json").write_text(results.record.to_json(), encoding="utf-8")
    for name, text in statistics_files(Analysis(results)).items():
        (folder / "statistics" / name).write_text(text, encoding="utf-8")


@pytest.fixture
def earlier(tmp_path):
    cells = {"iris": {"NB": [0.8] * 20, "TAN": [*(0.9 + WOBBLE)] * 2}}
    store_run(
        tmp_path / "earlier", run_of(cells, claims=[{"says": "TAN wins.", "checks": [CHECK]}])
    )
    return tmp_path / "earlier"


def test_an_edited_claim_takes_no_stored_verdict(earlier):
    def verdicts(check):
        text = f"reference: earlier\nclaims: [{{says: TAN wins., checks: [{check}]}}]"
        return comparisons(earlier.parent, text).reference.verdicts

    assert verdicts(CHECK) == {"TAN wins.": "holds"}
    assert verdicts(CHECK | {"datasets": "wine"}) == {}


def test_a_reference_that_was_cut_short_is_refused(earlier):
    path = earlier / "statistics/repeats.csv"
    path.write_text("\n".join(path.read_text().splitlines()[:-1]))
    with pytest.raises(InputError, match="are damaged"):
        comparisons(earlier.parent, "reference: earlier")


def test_a_reference_with_nothing_in_common_is_not_used(earlier):
    with pytest.warns(McgesWarning, match="has none of these methods on these data sets"):
        reference = comparisons(earlier.parent, "reference: earlier", methods="MG").reference
    assert Analysis(run_of({"iris": {"MG": 0.8 + WOBBLE}}, reference=reference)).longer_run is None


@pytest.mark.parametrize("name", ["nai\N{COMBINING DIAERESIS}ve", "?", "NA"])
def test_a_reference_gives_back_names_as_they_were_written(tmp_path, name):
    store_run(tmp_path / "earlier", run_of({"iris": {name: [0.8] * 20}}))
    methods = f"{{name: '{name}', learner: naive_bayes}}"
    reference = comparisons(tmp_path, "reference: earlier", methods).reference
    assert list(reference.repeats["iris"]) == [name]


def test_the_rows_that_the_config_lacks_are_counted_but_not_the_means(tmp_path):
    text = "dataset,NB\niris,0.9\nwine,0.8\ncar,0.7\nMean,0.8\nAverage rank,1"
    assert published(tmp_path, text).other_rows == 1


def test_verdicts_stored_without_their_rules_are_not_borrowed(earlier):
    claims = [{"says": "TAN wins.", "checks": [CHECK]}]
    cells = {"iris": {"NB": [0.8] * 10, "TAN": 0.9 + WOBBLE}}

    def borrowed():
        reference = comparisons(earlier.parent, f"reference: earlier\nclaims: {claims}").reference
        return Analysis(run_of(cells, claims=claims, reference=reference)).borrowed_verdicts

    assert borrowed()[0].verdict == "holds"
    path = earlier / "statistics/claims.csv"
    pd.read_csv(path).drop(columns="rule").to_csv(path, index=False)
    assert borrowed() is None
