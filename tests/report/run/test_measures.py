"""The table, ranks, tests and findings follow the measure that was chosen."""

import re
import shlex
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from mcges import InputError, RunResults, cross_validate, load_table, run_experiment
from mcges.assessment.measures import MEASURES
from mcges.cli import protocol_options
from mcges.experiment.results.store import FoldResult
from mcges.report.run.analysis import Analysis
from mcges.report.run.findings import findings_text
from mcges.report.run.one_table import validation_of
from mcges.report.run.page import page_and_figures
from tests.experiment.support import loans, mcges, sklearn_method, words_of, write_config
from tests.report.made_up import run_of

COSTS = {"bad": {"good": 9}}
LOANS = {"path": "loans.csv", "target": "status"}
ALWAYS_GOOD = sklearn_method("dummy.DummyClassifier", strategy="most_frequent")


@pytest.fixture(autouse=True)
def in_a_folder_with_loans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    loans().to_csv("loans.csv", index=False)


def run(folder, datasets, methods, *lines, **evaluation):
    config = write_config(folder, datasets, methods, **evaluation)
    config.write_text("\n".join([config.read_text(), *lines]))
    return run_experiment(config, out="out", jobs=1, report=False)


def test_the_flag_offers_every_measure():
    assert set(protocol_options.MEASURES) == set(MEASURES)


def test_each_column_of_the_folds_is_scikit_learns_figure(tmp_path):
    results = run(tmp_path, [LOANS | {"costs": COSTS}], ["TAN"])
    folds = pd.read_csv("out/folds.csv")
    rows = folds.assign(error=folds["error_rate"])[list(MEASURES)].to_dict("records")
    for fold, row in zip(results.cell("loans", "TAN"), rows, strict=True):
        truth, predicted, good = fold.truth, fold.predicted, fold.probabilities[:, 1]
        np.testing.assert_array_equal(predicted, good > 0.9)
        assert row == pytest.approx(
            {
                "accuracy": metrics.accuracy_score(truth, predicted),
                "balanced_accuracy": metrics.balanced_accuracy_score(truth, predicted),
                "log_loss": metrics.log_loss(truth, good),
                "brier": metrics.brier_score_loss(truth, good),
                "auc": metrics.roc_auc_score(truth, good),
                "cost": np.mean(9 * (truth < predicted) + (truth > predicted)),
                "rmse": metrics.root_mean_squared_error(truth, good),
                "error": metrics.zero_one_loss(truth, predicted),
            }
        )
    assert results.measure == "cost"  # the default where every data set has costs


@pytest.mark.slow
def test_a_report_switches_measure_with_no_data_and_no_fit(tmp_path, monkeypatch):
    # With so much smoothing NB keeps its order of the rows, but always says "good".
    methods = [{"name": "NB", "params": {"alpha": 1e4}}, sklearn_method("tree.ExtraTreeClassifier")]
    results = run(tmp_path, [LOANS, LOANS | {"name": "again"}], methods)
    monkeypatch.delattr("mcges.experiment.execution.runner.attempt")
    (tmp_path / "loans.csv").unlink()
    for measure, best in (("balanced_accuracy", "ExtraTreeClassifier"), ("log_loss", "NB")):
        title, scores = MEASURES[measure].title, results.by(measure).scores
        told = mcges("report", "out", "--measure", measure).stdout
        assert f"{best} has the best mean rank by {title}" in told
        assert f"**{scores.loc['loans', best]:.3f}**" in (tmp_path / "out/table.md").read_text()
        assert pd.read_csv("out/statistics/ranks.csv")["method"][0] == best
        test = pd.read_csv("out/statistics/paired_tests.csv").iloc[0]
        assert test["method"] == best
        assert abs(test["difference"]) == pytest.approx(np.ptp(scores.loc["loans"]))
        assert f"judged by {title}" in words_of((tmp_path / "out/report.html").read_text("utf-8"))
    assert not (tmp_path / "out/balanced_accuracy.csv").exists()
    refused = mcges("report", "out", "--measure", "cost")
    assert (refused.exit_code, "has no costs to measure" in refused.stderr) == (2, True)


def test_with_costs_the_winner_and_the_baseline_are_the_least_costly(tmp_path):
    options = ("--methods", "NB,TAN,MG_NB", "--cost", "bad", "good", 9, "--jobs", 1, "--out", "out")
    told = mcges("compare", "loans.csv", "--target", "status", *options).stdout
    results = RunResults.load("out")
    cheapest = results.scores.loc["loans"].idxmin()
    assert cheapest != results.accuracy.loc["loans"].idxmax()
    assert f"By cost per row, from best to worst: {cheapest}," in told
    assert "baseline (bad)" in told
    findings, good = (
        (tmp_path / "out/findings.md").read_text("utf-8"),
        (loans().status == "good").mean(),
    )
    assert f"On loans, {cheapest} has the lowest cost per row" in findings
    assert f"Always answering “bad” would score {good:.3f}" in findings
    assert f"{cheapest} has the lowest cost per row" in " ".join(
        findings_text(Analysis(results.by("accuracy"))).split()
    )


def test_compare_takes_a_measure_and_says_what_is_missed():
    options = ("--methods", "NB,TAN", "--measure", "brier", "--jobs", 1)
    told = mcges("compare", "loans.csv", "--target", "status", *options).stdout
    assert "By Brier score, from best to worst" in told
    assert f"of the {(loans().status == 'bad').sum()} “bad” rows." in told


def test_published_figures_and_a_reference_are_of_the_configs_measure(tmp_path):
    longer = run(tmp_path, [LOANS], [ALWAYS_GOOD], repeats=2)
    mcges("report", "out", "--measure", "log_loss")
    (tmp_path / "out").rename("longer")
    loss = longer.by_repeat("loans", "DummyClassifier", "log_loss")[0]
    (tmp_path / "paper.csv").write_text(f"dataset,DummyClassifier\nloans,{loss:.2f}")
    lines = ("published: {file: paper.csv}", "reference: longer")
    results = run(tmp_path, [LOANS], [ALWAYS_GOOD], *lines, measure="log_loss")
    ((cell,),) = (column.cells for column in Analysis(results.by("accuracy")).columns)
    assert (cell.ours, cell.beyond_noise) == (loss, False)
    assert loss > 1
    with pytest.raises(InputError, match=r"lack the AUC. Rewrite them with .* the measure auc"):
        run(tmp_path, [LOANS], [ALWAYS_GOOD], lines[1], measure="auc")


def compare(*options):
    return mcges("compare", "loans.csv", "--target", "status", "--jobs", 1, "--folds", 3, *options)


def test_compare_ranks_by_log_loss_and_first_says_that_the_winner_finds_nothing():
    rows = loans(900)
    rare = rows["income"].lt(45) & (np.arange(900) % 6 == 0)
    rows.assign(status=np.where(rare, "bad", "good")).to_csv("loans.csv", index=False)
    told = " ".join(compare("--methods", "NB,TAN", "--out", "out").stdout.split())
    best = RunResults.load("out").by("log_loss").scores.loc["loans"].idxmin()
    assert f"By log loss, from best to worst: {best}" in told
    assert told.index(f"Warning: {best} never predicts “bad”.") < told.index("3-fold")
    assert f"The decisions of {best} are no better than the trivial model's." in told
    fitted = mcges("fit", "loans.csv", "--target", "status", "--method", "NB", "-o", "m.json")
    assert "Warning: NB never predicts “bad”." in fitted.stdout
    assert cross_validate(load_table("loans.csv", "status"), ["NB"], jobs=1).measure == "accuracy"


def test_the_trivial_accuracy_is_the_majoritys_whatever_the_costs():
    told = compare("--methods", "NB", "--cost", "bad", "good", 9, "--out", "out").stdout
    good = (loans().status == "good").mean()
    assert re.search(rf"majority \(good\) +{good:.3f}.*\nbaseline \(bad\) +{1 - good:.3f}", told)
    measures = validation_of(RunResults.load("out")).measures
    assert (measures["accuracy"][2], measures["cost"][2]) == pytest.approx((good, good))
    by_accuracy = " ".join(mcges("report", "out", "--measure", "accuracy").stdout.split())
    assert f"Always answering “good” would score {good:.3f}" in by_accuracy


@pytest.mark.parametrize("flag", ["--weights", "--counts"])
def test_weights_and_counts_reach_the_calibration(flag):
    rows = loans(1_500)
    rows.assign(w=np.where(rows.status == "bad", 5, 1)).to_csv("loans.csv", index=False)
    compare("--methods", "NB", flag, "w", "--out", "out")
    page = words_of(Path("out/report.html").read_text("utf-8"))
    # Unweighted, it would state about 0.3 more than comes true.
    assert float(re.search(r"on average (\S+) off the diagonal", page)[1]) < 0.05
    assert ("counts the rows by their weights" in page) == (flag == "--weights")


def test_a_class_that_is_never_predicted_is_named_counted_and_checked():
    truth = np.repeat([0, 1, 2], [45, 45, 10])
    stated = np.array([[0.99, 0.005, 0.005], [0.005, 0.99, 0.005]])[truth % 2]
    results = run_of({"d": {"a": [FoldResult(truth, truth, truth % 2, stated, 0.1)] * 10}})
    results.record.datasets["d"].classes = ["N", "Y", "A"]
    assert Analysis(results).summary["d"]["a"].means["balanced_accuracy"] == pytest.approx(2 / 3)
    page = words_of(page_and_figures(Analysis(results))[0])
    assert "Findings Warning a never predicts “A”." in page
    assert "Where it gives “A” 0.5%, 10% come true." in page


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "compare loans.csv --target status --methods NB,TAN --cost bad good 5 --folds 3",
        "run tiny.yaml --methods TAN --seed 3",
    ],
)
def test_the_commands_on_a_page_make_that_page_again(tmp_path, monkeypatch, command):
    write_config(tmp_path, [LOANS], folds=3)
    printed = mcges(*command.split(), "--jobs", 1, "--out", "out").stdout
    mcges("report", "out", "--measure", "auc")
    page = Path("out/report.html").read_text("utf-8")
    again, rebuild = (shlex.split(unescape(line)) for line in re.findall("<pre>(.*)</pre>", page))
    assert mcges(*again[1:]).stdout == printed
    mcges("report", "out")
    monkeypatch.chdir("out")
    assert (again[0], rebuild[0], mcges(*rebuild[1:]).exit_code) == ("mcges", "mcges", 0)
    assert Path("report.html").read_text("utf-8") == page
