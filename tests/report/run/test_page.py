"""The page and its files, from the command line and in a browser."""

import re
import shutil
from html import escape
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from mcges.errors import McgesWarning
from mcges.experiment.results.record import Published
from mcges.experiment.results.run_results import RunResults
from mcges.experiment.results.store import FoldResult
from mcges.report.run.analysis import Analysis
from mcges.report.run.page import page_and_figures
from tests.browser import DESKTOP, PAPER, PHONE, overflow
from tests.experiment.support import ROOT, mcges, sklearn_method, words_of, write_config
from tests.report.made_up import WOBBLE, run_of

MARKUP = "<script>document.title=1</script> & $x^2$"
SCORES = 0.8 + WOBBLE


def assert_no_gaps_printed(text):
    assert not re.search(r"\b(nan|inf|None|Undefined)\b", text.replace("NaN", "nan"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A run with awkward names, a baseline without graph or probabilities, and failed folds."""
    base, random = tmp_path_factory.mktemp("report"), np.random.default_rng(0)
    y = random.integers(0, 2, 90)
    noisy = y ^ (random.random(90) < 0.2)
    columns = {"<i>x</i>": noisy, "$b$ & c": noisy ^ (random.random(90) < 0.1), "y": y}
    pd.DataFrame(columns).map(["<b>no", "yes"].__getitem__).to_csv(base / "odd.csv", index=False)
    methods = [
        {"name": f"={MARKUP}", "learner": "chow_liu"},
        "NB",
        sklearn_method("linear_model.RidgeClassifier"),
        sklearn_method("neighbors.KNeighborsClassifier", n_neighbors=99),
    ]
    datasets = ["iris", {"name": f"../{MARKUP}", "path": "odd.csv", "target": "y"}]
    config = write_config(base, datasets, methods, folds=3)
    assert mcges("run", config, "--out", base / "out", "--jobs", 1).exit_code == 1
    return base / "out"


def test_the_page_says_what_is_missing_and_why(folder):
    words = words_of((folder / "report.html").read_text(encoding="utf-8"))
    assert words.index("Findings Warning 3 of 24 fits failed.") < words.index(
        "Mean accuracy in 3-fold"
    )
    assert "Methods left out for lack of figures: KNeighborsClassifier." in words
    assert "RidgeClassifier gives no probabilities" in words
    assert re.search(r"mcges run \S+tiny.yaml The same data", words)
    assert_no_gaps_printed(words)


def test_names_stay_text_in_every_file(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert escape(MARKUP) in page
    assert not re.search('<script>doc|<i>x|<b>no|<a href="[^#]|src=', page)
    assert {escape("<i>x</i>"), escape("$b$ & c")} <= set(re.findall(">([^<]+)</text>", page))
    pictures = {p.name: ElementTree.parse(p).getroot() for p in folder.glob("figures/*.svg")}
    texts = {text for root in pictures.values() for text in root.itertext()}
    assert any(text.startswith("=<script>") for text in texts)
    assert set(pictures) == {"ranks.svg", "time.svg"}
    assert (folder / "figures/ranks.pdf").read_bytes().startswith(b"%PDF")
    summary = pd.read_csv(folder / "statistics/summary.csv")
    assert summary["method"][0] == f"'={MARKUP}"
    assert (
        summary["accuracy"].tolist() == RunResults.load(folder).accuracy.stack().dropna().tolist()
    )
    for path in folder.glob("statistics/*"):
        assert_no_gaps_printed(path.read_text(encoding="utf-8"))


def test_report_rebuilds_the_same_files_and_spares_the_users_own(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "moved")
    for name in ("report.html", "figures/time.pdf", "statistics/ranks.csv"):
        (copy / name).unlink()
    (copy / "figures/network.my.own.svg").write_text("mine")
    result = mcges("report", copy)
    assert (result.exit_code, result.stdout[:20]) == (0, "3 of 24 fits failed.")
    (copy / "figures/network.my.own.svg").unlink()

    def contents(root):
        return {p.relative_to(root): p.read_bytes() for p in root.rglob("*") if p.is_file()}

    assert contents(copy) == contents(folder)


def test_the_pictures_of_panels_that_an_earlier_release_wrote_are_removed(tmp_path):
    copy = shutil.copytree(ROOT / "tests/samples/run-v2", tmp_path / "old")
    (copy / "figures").mkdir()
    (copy / "figures/network.weather.NB.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg"/>'
    )
    assert mcges("report", copy).exit_code == 0
    assert not [*copy.glob("figures/network*")]


def test_no_report_leaves_none_from_an_earlier_run(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "again")
    config = write_config(tmp_path, methods=["NB"])
    assert mcges("run", config, "--out", copy, "--no-report").exit_code == 0
    assert not [*copy.glob("report.html"), *copy.glob("figures/*"), *copy.glob("statistics/*")]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "Give a folder that `mcges run` has written"),
        (lambda copy: (copy / "run.json").write_text("{"), "run.json is damaged"),
        (lambda copy: shutil.rmtree(copy / "store"), "21 of the run's 21 folds are missing"),
        (lambda c: (shutil.rmtree(c / "figures"), (c / "figures").touch()), "Cannot write"),
    ],
)
def test_a_damaged_folder_gets_one_clear_error(folder, tmp_path, damage, message):
    damage(copy := shutil.copytree(folder, tmp_path / "damaged"))
    result = mcges("report", copy)
    assert result.exit_code == 2
    assert message in result.stderr


@pytest.mark.parametrize("sample", ["run-v1", "run-v1-claims", "run-v2", "run-v3", "run-v3-sqlite"])
def test_each_format_of_a_run_gives_a_report_by_any_measure(tmp_path, sample):
    copy = shutil.copytree(ROOT / "tests/samples" / sample, tmp_path / "old")
    assert mcges("report", copy, "--measure", "brier").exit_code == 0
    assert "Findings" in (copy / "report.html").read_text(encoding="utf-8")


@pytest.mark.variants
@pytest.mark.parametrize(
    ("cells", "sentence"),
    [
        ({"d": {"a": SCORES}}, "On d, a has an accuracy of 0.800."),
        ({"d": {"a": SCORES, "b": 0.9 - WOBBLE}}, "b is significantly better than a."),
        ({"d": {"a": [1] * 10, "b": [1] * 10}}, "a and b share the highest accuracy, 1.000."),
        ({"d": {"a": SCORES}, "e": {"a": SCORES}}, "too few methods with results to rank"),
        ({name: dict.fromkeys("abc", SCORES) for name in "de"}, "all methods tie"),
        ({name: {"a": [None] * 10} for name in "de"}, "Every method failed here."),
        (
            {"d": {"a": [1] * 10, "b": [0.5] * 10}},
            "There is no test against b, as the gap never varies",
        ),
        (
            {name: {"a": SCORES, "b": SCORES - 0.3} for name in "de"},
            "No pair could differ significantly on only 2 data sets.",
        ),
    ],
)
def test_small_runs_read_sensibly(cells, sentence):
    words = words_of(page_and_figures(Analysis(run_of(cells)))[0])
    assert sentence in words
    assert_no_gaps_printed(words)


def test_very_many_classes_get_their_commonest_errors():
    truth = np.arange(200)
    mistaken = FoldResult(truth, truth, np.where(truth == 7, 9, truth), None, 0.1)
    results = run_of({"d": {"a": [mistaken] * 10}})
    results.record.datasets["d"].classes = [f"c{label}" for label in truth]
    assert "True class Predicted Rows c7 c9 10" in words_of(page_and_figures(Analysis(results))[0])


def test_the_page_names_the_sets_without_a_published_figure():
    paper = Published(source="Them", note="", decimals=2, quoted=[], figures={"d": {"a": 0.8}})
    results = run_of({name: {"a": SCORES} for name in "de"}, published=paper)
    assert "no published figures for e." in words_of(page_and_figures(Analysis(results))[0])


def test_a_pdf_that_lacks_a_names_letters_is_not_written_in_silence():
    with pytest.warns(McgesWarning, match="PDF figures' font lacks"):
        page_and_figures(Analysis(run_of({"d": {"朴素": SCORES, "b": SCORES}})))


@pytest.fixture(scope="module")
def many_methods():
    """The page and figures of methods whose long names differ only in the middle."""
    names = [f"naive_bayes_smoothing_{at}_cuts_inside_each_fold" for at in range(25)]
    row = {name: SCORES + at / 1000 for at, name in enumerate(names)}
    figures = {"d": dict.fromkeys([*names, "Theirs"], 0.8)}
    paper = Published(source="Them", note="", decimals=2, quoted=["Theirs"], figures=figures)
    return page_and_figures(Analysis(run_of(dict.fromkeys("de", row), published=paper)))


@pytest.mark.parametrize("chart", ["ranks", "time", "published"])
def test_charts_tell_long_names_apart(many_methods, chart):
    shown = re.findall(r">naive_ba…\w+_(\d+)…", many_methods[1][f"{chart}.svg"])
    assert sorted(map(int, shown)) == list(range(25))


def test_a_table_in_parts_keeps_each_figure_under_its_name(many_methods):
    section = re.search(r'(?s)<section id="ranks">.*?</section>', many_methods[0])[0]
    pairs = []
    for table in re.findall(r"(?s)<table.*?</table>", section):
        head, *rows = table.split("<tr>")[1:]
        rivals = re.findall(r"smoothing_(\d+)", head)
        for row in rows:
            name, *cells = row.split("<td")
            method = int(re.search(r"smoothing_(\d+)", name)[1])
            filled = zip(rivals, cells, strict=True)
            pairs += [(int(rival), method) for rival, cell in filled if "<small>" in cell]
    assert sorted(pairs) == list(combinations(range(25), 2))


def assert_fits(page):
    page.locator("details").evaluate_all("all => all.forEach(details => details.open = true)")
    links = page.locator("a").evaluate_all("all => all.map(a => a.hash.slice(1))")
    assert set(links) <= set(page.locator("[id]").evaluate_all("all => all.map(e => e.id)"))
    charts = page.locator("figure [role=img]:visible").all()
    assert min(chart.bounding_box()["height"] for chart in charts) > 40
    assert overflow(page) == 0


@pytest.mark.slow
@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_the_page_fits_a_phone_and_a_desktop(folder, visit, width):
    assert_fits(visit(folder / "report.html", width))


def test_many_long_names_fit_on_paper(many_methods, visit, tmp_path):
    (tmp_path / "report.html").write_text(many_methods[0], encoding="utf-8")
    assert_fits(visit(tmp_path / "report.html", PAPER))
