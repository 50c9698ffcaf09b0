"""The table, ranks, tests and findings follow the measure that was chosen."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from mcges import InputError, RunResults, run_experiment
from mcges.assessment.measures import MEASURES
from mcges.cli import protocol_options
from mcges.report.run.analysis import Analysis
from mcges.report.run.findings import findings_text
from tests.experiment.support import loans, mcges, sklearn_method, words_of, write_config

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
    rows = pd.read_csv("out/folds.csv")[list(MEASURES)].to_dict("records")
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
            }
        )
    assert results.measure == "cost"  # the default where every data set has costs


def test_a_report_switches_measure_with_no_data_and_no_fit(tmp_path, monkeypatch):
    # With so much smoothing NB keeps its order of the rows, but always says "good".
    methods = [{"name": "NB", "params": {"alpha": 1e4}}, sklearn_method("tree.ExtraTreeClassifier")]
    results = run(tmp_path, [LOANS, LOANS | {"name": "again"}], methods)
    monkeypatch.delattr("mcges.experiment.execution.local.attempt")
    (tmp_path / "loans.csv").unlink()
    for measure, best in (("balanced_accuracy", "ExtraTreeClassifier"), ("log_loss", "NB")):
        title, scores = MEASURES[measure].title, results.by(measure).scores
        told = mcges("report", "out", "--measure", measure).stdout
        assert told.startswith(f"{best} has the best mean rank by {title}")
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
