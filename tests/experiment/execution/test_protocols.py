"""Hold-outs, folds from a column, and learning curves."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedShuffleSplit

from mcges import RunResults, load_dataset
from mcges.api import cross_validate, preview_experiment, run_experiment
from mcges.errors import InputError, McgesError
from mcges.experiment.config.schema import Evaluation
from mcges.experiment.execution.dataset import Dataset
from mcges.experiment.execution.fitting import inner_folds
from mcges.experiment.execution.planning import plan_table
from tests.experiment.support import (
    loans,
    mcges,
    sklearn_method,
    table_of,
    words_of,
    write_config,
)

BY_COLUMN = {"path": "t.csv", "target": "status", "fold": "part", "drop": "issued"}


def test_hold_outs_are_scikit_learns_and_are_tested_by_their_ratio():
    iris = load_dataset("iris")
    run = cross_validate(iris, ["NB"], holdout="30%", repeats=4, seed=3, jobs=1)
    splits = StratifiedShuffleSplit(4, test_size=0.3, random_state=3).split(*[iris.labels] * 2)
    assert [set(fold.rows) for fold in run.cell("iris", "NB")] == [set(t) for _, t in splits]
    sample = np.array([0.0, 1, 2, 5])
    variance = sample.var(ddof=1) * (1 / 4 + 45 / 105)
    assert run.estimate("iris", sample).error ** 2 == pytest.approx(variance)


def test_a_single_hold_out_has_the_error_of_its_rows():
    car, ratios = load_dataset("car"), []
    for seed in range(12):
        run = cross_validate(car, ["NB"], holdout=0.5, seed=seed, jobs=1)
        found = run.estimate("car", run.sample("car", "NB", "accuracy"))
        ratios.append(found.error / (found.mean * (1 - found.mean) / 864) ** 0.5)
    assert np.mean(ratios) == pytest.approx(1, abs=0.15)


def test_a_hold_out_keeps_groups_whole_and_trains_on_a_class_of_one_row():
    labels = ["a", "b"] * 10 + ["c"]
    table, evaluation = table_of(labels, x=labels), Evaluation(holdout=0.3, repeats=20)
    is_test = Dataset.deal(table, evaluation).fold_of == 0
    assert {tuple(sorted(np.array(labels)[rows])) for rows in is_test} == {tuple("aaabbb")}
    by_group = Dataset.deal(table, evaluation, np.arange(21) // 3).fold_of.reshape(20, 7, 3)
    assert (np.ptp(by_group, axis=2) == 0).all()


def test_a_column_gives_the_folds_in_its_order_and_is_no_feature(tmp_path):
    part = np.tile([10, 2, 2, 7], 30)
    loans(120).assign(Part=part).to_csv(tmp_path / "t.csv", index=False)
    config = write_config(tmp_path, [BY_COLUMN], ["NB"], repeats=2)
    run = run_experiment(config, out=tmp_path / "out", report=False, jobs=1)
    assert [part[fold.rows].tolist() for fold in run.cell("t", "NB")] == [
        [2] * 60,
        [7] * 30,
        [10] * 30,
    ]
    assert run.record.datasets["t"].features == ["job", "income"]
    assert run.estimate("t", np.array([0.0, 1, 2])).error ** 2 == pytest.approx(1 / 3 + 1 / 2)


@pytest.mark.parametrize(
    ("part", "keys", "message"),
    [
        ([1, 2, None, 2], {}, r"t.csv, column 'part': the fold is missing in 30 .* data row 3"),
        ([1, 1, 1, 1], {}, r"column 'part': there must be from 2 .* the key `fold`"),
        ([1, 2, 1, 2], {"fold": "prat"}, r"no column 'prat'.*`fold`.*'part'"),
        ([1, 2, 1, 2], {"time": "issued"}, "both 'time' and 'fold'"),
        (None, {}, "only one class to train on outside fold 0"),
    ],
)
@pytest.mark.filterwarnings("ignore::mcges.errors.McgesWarning")
def test_a_column_that_gives_no_folds_is_refused(tmp_path, part, keys, message):
    rows = loans(120)
    rows.assign(part=part * 30 if part else rows["status"]).to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(InputError, match=rf"tiny.yaml, line \d+.*{message}"):
        preview_experiment(write_config(tmp_path, [BY_COLUMN | keys]), out=tmp_path / "out")


@pytest.mark.parametrize(
    ("evaluation", "message"),
    [
        ("holdout: 30", "such as 0.3 or 30%, not 30"),
        ("holdout: 100%", "leaves none to train on"),
        ("holdout: 0.999", "150 rows, so holding out 99.9% leaves none.*`holdout`"),
        ("holdout: 0.3, folds: 5", "'holdout' takes the place of 'folds'"),
        ("train_sizes: [0, 1]", "such as 0.3 or 30%, not 0"),
        ("train_sizes: [1]", "needs a size under 1"),
    ],
)
def test_a_share_that_cannot_work_is_refused(tmp_path, evaluation, message):
    (tmp_path / "c.yaml").write_text(
        f"datasets: [iris]\nmethods: [NB]\nevaluation: {{{evaluation}}}"
    )
    with pytest.raises(InputError, match=rf"c.yaml, line \d.*{message}"):
        preview_experiment(tmp_path / "c.yaml", out=tmp_path / "out")


def test_a_curves_samples_are_nested_stratified_and_all_that_tuning_sees():
    evaluation = Evaluation(folds=5, train_sizes=[0.5, 0.1])
    plan = plan_table(load_dataset("iris"), ["NB"], evaluation, None, None)
    (whole,), plans = plan.datasets, plan.smaller()
    small, half = (plan.datasets[0].first_folds()[1] for plan in plans.values())
    assert set(small.train) < set(half.train) < set(whole.first_folds()[1].train)
    assert np.bincount(whole.y[small.train]).tolist() == [4, 4, 4]
    assert small.test.tolist() == whole.first_folds()[1].test.tolist()
    assert all({*fold.train, *fold.test} == set(half.train) for fold in inner_folds(half))


def test_a_curve_is_stored_and_leaves_the_runs_own_folds_as_they_were(tmp_path, fitted):
    def run(**evaluation):
        config = write_config(tmp_path, ["car"], ["TAN"], folds=2, **evaluation)
        left = preview_experiment(config, out=tmp_path / "out", report=False)["left"].sum()
        return left, run_experiment(config, out=tmp_path / "out", report=False, jobs=1)

    (_, plain), (left, curved) = run(), run(train_sizes=[0.02, 0.2])
    assert (left, len(fitted)) == (4, 6)
    curve = RunResults.load(curved.folder).by("error").curve
    errors = [part.scores.iloc[0, 0] for part in curve.values()]
    assert errors[0] > errors[1] > errors[2] == pytest.approx(1 - plain.scores.iloc[0, 0])


def test_a_failure_on_a_small_sample_is_told_and_spoils_no_other_figure():
    method = sklearn_method("neighbors.KNeighborsClassifier", n_neighbors=20)
    run = cross_validate(load_dataset("iris"), [method], folds=2, train_sizes=[0.1], jobs=1)
    assert run.scores.notna().all(axis=None)
    with pytest.raises(McgesError, match=r"(?s)2 of 4 fits failed.*With 10% of the training rows"):
        run.raise_failures()


@pytest.mark.slow
def test_the_report_has_the_curves_and_bias_and_variance(tmp_path):
    flags = "--holdout 0.4 --repeats 3 --train-sizes 0.2,1 --measure error --methods NB,TAN"
    done = mcges("compare", "iris", "--target", "class", *flags.split(), "--out", tmp_path)
    assert done.exit_code == 0, done.output
    points = pd.read_csv(tmp_path / "statistics/learning_curves.csv")
    assert points["train_rows"].tolist() == [18, 90] * 2
    scores = pd.read_csv(tmp_path / "error.csv", index_col=0).loc["iris"].tolist()
    assert points["mean"][1::2].tolist() == pytest.approx(scores)
    folds = pd.read_csv(tmp_path / "folds.csv")
    assert folds["error"].isna().all()
    assert (folds["error_rate"] + folds["accuracy"]).tolist() == pytest.approx([1] * 6)
    bias = pd.read_csv(tmp_path / "statistics/bias_variance.csv")["bias"][0]
    page = words_of((tmp_path / "report.html").read_text("utf-8"))
    assert re.search(
        rf"Learning curves.*Mean error rate on iris.*variance NB TAN iris {bias:.3f}", page
    )
    assert mcges("report", tmp_path, "--measure", "rmse").exit_code == 0
    assert set(pd.read_csv(tmp_path / "statistics/learning_curves.csv")["measure"]) == {"rmse"}
    assert (tmp_path / "figures/curve-1.pdf").exists()
