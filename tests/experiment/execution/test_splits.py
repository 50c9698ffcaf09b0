"""Folds by group, forward in time, and from a test file."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import TimeSeriesSplit

from mcges import ChowLiuTAN, load_model, load_table
from mcges.api import cross_validate, run_experiment
from mcges.experiment.config.methods import resolve_method
from mcges.experiment.config.schema import Evaluation, MethodSpec
from mcges.experiment.execution.dataset import Dataset, Fold, deal
from mcges.experiment.execution.fitting import attempt
from tests.experiment.support import every_protocol, loans, mcges, spy, write_config


def table_from(rows, folder, **options):
    rows.to_csv(folder / "loans.csv", index=False)
    return load_table(folder / "loans.csv", "status", **options)


@pytest.mark.parametrize("seed", range(5))
def test_grouped_folds_share_out_a_rare_class(seed):
    groups = np.repeat(np.arange(50), 4)
    y = (groups % 10 == 0).astype(int)
    fold_of = deal(y, groups, None, 5, np.random.RandomState(seed))
    assert np.bincount(fold_of, y).tolist() == [4] * 5
    assert (np.ptp(fold_of.reshape(-1, 4), axis=1) == 0).all()


def test_distinct_times_give_scikit_learns_periods():
    times = np.random.default_rng(0).permutation(103)
    fold_of = deal(times % 2, None, times, 4, None)
    for number, (_, test) in enumerate(TimeSeriesSplit(4).split(times)):
        assert sorted(times[fold_of == number]) == test.tolist()


@pytest.mark.parametrize(
    "times", [np.arange(100) // 7, [0] * 90 + [1, 2, 3, 4], [0, 1, 2] + [3] * 90]
)
def test_rows_of_one_time_are_never_parted(times):
    fold_of = deal(np.zeros(len(times), int), None, np.array(times), 3, None)
    assert sorted(set(fold_of)) == [-1, 0, 1, 2]
    assert (np.diff(fold_of) >= 0).all()
    assert (np.diff(times)[np.diff(fold_of) > 0] > 0).all()


def test_every_fit_sees_only_rows_before_those_it_is_tested_on(tmp_path, spies):
    table = table_from(loans()[["issued", "status"]], tmp_path, time="issued", keep=["issued"])
    cross_validate(table, [spy() | {"tune": {"label": [0, 1]}}], folds=3, jobs=1)
    assert len(spies) == 3 * (2 * 5 + 1)
    assert all(fit.X_.max() < fit.tested_.min() for fit in spies)


def test_no_change_to_later_rows_moves_an_earlier_fit(tmp_path):
    methods = ["auto", *every_protocol(tmp_path)[1]]

    def first_periods(rows):
        table = table_from(rows, tmp_path, time="issued")
        results = cross_validate(table, methods, folds=3, measure="log_loss", jobs=1)
        assert results.failures == []
        return results

    rows = loans()
    before = first_periods(rows)
    later = before.cell("loans", "auto")[-1].rows
    rows.loc[later, "income"] *= -1000
    rows.loc[later[::2], ["job", "income", "status"]] = ["an unheard-of job", np.nan, "unpaid"]
    after = first_periods(rows)
    for method in before.methods:
        *earlier, last = zip(before.cell("loans", method), after.cell("loans", method), strict=True)
        for one, other in earlier:
            np.testing.assert_array_equal(one.probabilities, other.probabilities[:, :2], method)
            assert (one.chosen, one.graph) == (other.chosen, other.graph)
        assert (last[0].chosen, last[0].graph) == (last[1].chosen, last[1].graph)
        assert last[0].accuracy > last[1].accuracy


@pytest.fixture
def files(tmp_path):
    rows = loans().drop(columns="issued")
    rows[:200].to_csv(tmp_path / "train.csv", index=False)
    rows[200:].to_csv(tmp_path / "test.csv", index=False)
    return tmp_path / "train.csv", tmp_path / "test.csv"


def test_a_test_file_gives_what_a_fit_by_hand_predicts(tmp_path, files):
    entry = {"path": "train.csv", "test": "test.csv", "target": "status"}
    results = run_experiment(write_config(tmp_path, [entry], ["TAN"]), out=tmp_path, jobs=1)
    train, (fold,) = load_table(files[0], "status"), results.cell("train", "TAN")
    by_hand = ChowLiuTAN().fit(train.features, train.labels)
    expected = by_hand.predict_proba(pd.read_csv(files[1]).drop(columns="status"))
    np.testing.assert_allclose(fold.probabilities, expected)
    # With one fold, the interval comes from the rows, and should be near the binomial one.
    (summary,) = pd.read_csv(tmp_path / "statistics/summary.csv").itertuples()
    error = (fold.accuracy * (1 - fold.accuracy) / len(fold.rows)) ** 0.5
    assert summary.accuracy_high - summary.accuracy_low == pytest.approx(4 * error, rel=0.35)


def test_fit_learns_from_the_training_file_alone(tmp_path, files):
    train, test = files
    command = ("fit", train, "--target", "status", "--method", "TAN", "--jobs", 1, "-o")
    told = mcges(*command, tmp_path / "tested.json", "--test", test).stdout
    assert "200 rows, 2 features, and 100 rows more to test on" in told
    assert "A fixed test file:" in told
    mcges(*command, tmp_path / "alone.json", "--folds", 0)
    rows = pd.read_csv(test).drop(columns="status")
    tested, alone = (load_model(tmp_path / name) for name in ("tested.json", "alone.json"))
    np.testing.assert_array_equal(tested.predict_proba(rows), alone.predict_proba(rows))


@pytest.mark.parametrize(
    "command", [("fit", "--method", "NB", "-o"), ("compare", "--methods", "NB", "--out")]
)
def test_a_change_over_time_shows_only_when_the_future_is_tested(tmp_path, command):
    days = pd.date_range("2020-01-01", periods=200).strftime("%d/%m/%Y")
    era, flag = np.arange(200) // 50, np.arange(200) % 2
    rows = pd.DataFrame(
        {"day": days, "code": [f"{e}-{f}" for e, f in zip(era, flag, strict=True)], "y": flag}
    )
    rows.sample(frac=1, random_state=0).to_csv(tmp_path / "drift.csv", index=False)
    arguments = (command[0], tmp_path / "drift.csv", "--target", "y", "--folds", 3, "--jobs", 1)
    arguments += (*command[1:], tmp_path / "out")
    assert "NB 1.000" in " ".join(mcges(*arguments).stdout.split())
    told = " ".join(mcges(*arguments, "--time", "day").stdout.split())
    assert "day left out orders the rows" in told
    assert "3 periods, each predicted from the rows before it" in told
    assert "NB 0.500" in told


@pytest.mark.parametrize("discretize", ["per_fold", "upfront"])
def test_a_fold_is_fitted_with_its_rows_weights(tmp_path, discretize):
    table = table_from(loans()[["job", "status"]], tmp_path)
    weights = np.arange(300) % 3.0
    dataset = Dataset.deal(replace(table, weights=weights), Evaluation(discretize=discretize))
    fold = Fold(dataset, dataset.fold_of[0], 0)
    result = attempt(resolve_method(MethodSpec(name="TAN"), Evaluation()), fold, 1)
    train = fold.train
    by_hand = ChowLiuTAN().fit(
        table.features.take(train), table.labels.take(train), weights[train] / 7
    )
    np.testing.assert_allclose(
        result.probabilities, by_hand.predict_proba(table.features.take(fold.test))
    )
    assert result.accuracy == pytest.approx(
        by_hand.score(
            table.features.take(fold.test), table.labels.take(fold.test), weights[fold.test]
        )
    )


TIMED = {"path": "by_time.csv", "target": "status", "time": "issued"}
FIXED = {"path": "train.csv", "target": "status", "test": "test.csv"}
TUNED = {"name": "NB", "tune": {"alpha": [1, 2]}}


@pytest.mark.parametrize(
    ("dataset", "evaluation", "message"),
    [
        (TIMED, {"discretize": "upfront"}, "would leak. Use `discretize: per_fold`"),
        (FIXED, {"discretize": "upfront"}, "would leak"),
        (TIMED, {"repeats": 2}, "every repeat would be the same. Use `repeats: 1`"),
        (FIXED, {"repeats": 2}, "every repeat would be the same"),
        (TIMED, {"folds": 95}, "times after the first, too few for 95 folds"),
        (TIMED | {"time": "year"}, {"folds": 2}, "too few rows, groups or times to tune 'NB'"),
        (FIXED | {"test": "absent.csv"}, {}, "absent.csv, which cannot be found"),
    ],
)
def test_what_cannot_be_split_is_refused_before_any_fit(
    tmp_path, fitted, dataset, evaluation, message
):
    every_protocol(tmp_path)
    loans().assign(year=[2020, 2021, 2022] * 100).to_csv(tmp_path / "by_time.csv", index=False)
    config = write_config(tmp_path, ["iris", dataset], [TUNED], **evaluation)
    result = mcges("run", config, "--out", tmp_path / "out")
    assert (result.exit_code, fitted) == (2, [])
    assert message in result.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--time", "day"), "only one class in the first rows"),
        (("--time", "day", "--groups", "x"), "--time and --groups both split the rows"),
        (("--time", "day", "--test", "later.csv"), "--time and --test both split the rows"),
        (("--time", "y"), "'y' is named by --target and --time"),
        (("--test", "later.csv", "--folds", 3), "A test file is the only fold"),
    ],
)
def test_fit_refuses_an_impossible_split_and_saves_nothing(tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    rows = pd.DataFrame(
        {"day": range(40), "x": list("uv") * 20, "y": list("aaaaaaaaaaaaaaaabbbb" * 2)}
    )
    for name in ("first.csv", "later.csv"):
        rows.to_csv(name, index=False)
    result = mcges("fit", "first.csv", "--target", "y", "-o", "model.json", *options)
    assert (result.exit_code, (tmp_path / "model.json").exists()) == (2, False)
    assert message in result.stderr
