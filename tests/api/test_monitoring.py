"""`monitor`, from Python and as a command."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.metrics import roc_auc_score

from mcges import ChowLiuTAN, InputError, NaiveBayes, evaluate, load_model, monitor
from mcges.cli.main import main
from mcges.report.signoff import watch
from mcges.report.signoff.monitoring_findings import findings_of
from mcges.tables.files import layout
from tests.assessment.made_up import loans
from tests.report.signoff.support import words

pytestmark = [
    pytest.mark.filterwarnings("error::RuntimeWarning"),
    pytest.mark.filterwarnings("ignore::mcges.errors.McgesWarning"),
]
TRAINING = loans(3_000)


@pytest.fixture(scope="module")
def fitted():
    return ChowLiuTAN(positive="bad").fit(*TRAINING)


@pytest.fixture
def run(fitted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fitted.save("model.json")

    def command(table, *flags):
        table.to_csv("new.csv", index=False)
        return CliRunner().invoke(main, ["monitor", "model.json", "new.csv", *flags])

    return command


def dated(rows, start="2025-01-01", end="2025-03-31"):
    X, y = loans(rows, seed=1)
    return X.assign(status=y, day=pd.date_range(start, end, periods=rows).floor("D"))


def test_one_period_has_the_drift_of_an_evaluation(fitted):
    X, y = loans(800, seed=1)
    X.loc[:30, "home"], X.loc[:9, "age"] = "boat", 999
    drift = monitor(fitted, X).drift
    assert set(drift.pop("period")) == {"all"}
    pd.testing.assert_frame_equal(drift, evaluate(fitted, X, y).drift)
    assert drift["unseen"].sum() == 31
    assert drift.set_index("feature").loc["age", "out_of_range"] == 10


def test_the_shifts_add_up_to_that_of_the_mean_log_odds(fitted, tmp_path):
    X, _ = loans(1_000, seed=1)
    X["income"] *= 0.6
    X.loc[:30, "home"] = "boat"
    fitted.save(tmp_path / "model.json")
    shifts = monitor(load_model(tmp_path / "model.json"), X).contributions.set_index("feature")
    now, before = (fitted.predict_log_proba(rows).mean(0) @ [1, -1] for rows in (X, TRAINING[0]))
    assert shifts["shift"].sum() == pytest.approx(now - before)
    assert shifts["shift"].idxmax() == "income"


def test_an_older_networks_counts_stand_in_for_its_mean_contributions():
    model, X = NaiveBayes().fit(*TRAINING), loans(300, seed=1)[0]
    recorded, training = monitor(model, X).contributions, model.model_.training
    training.answers = training.answers._replace(effects=replace(training.effects, means=None))
    pd.testing.assert_frame_equal(monitor(model, X).contributions, recorded)


def test_batches_change_nothing_even_as_the_periods_grow(run, fitted, monkeypatch):
    table = dated(1_200, end="2028-06-30")
    table.loc[::9, "home"], table.loc[::50, "day"], table.loc[::3, "status"] = "boat", None, None
    whole = monitor(fitted, table, table["status"], time="day")
    monkeypatch.setattr(layout, "batch_rows", lambda _: 25)
    monkeypatch.setattr(watch, "PARTS_AT_ONCE", 8 * 25)
    assert run(table, "--time", "day", "--out", "out").exit_code == 0
    assert whole.periods["period"].tolist()[-3:] == ["2028-Q1", "2028-Q2", "(missing)"]
    assert whole.in_focus.name == "2028-Q2"
    for name, expected in whole.tables().items():
        pd.testing.assert_frame_equal(pd.read_csv(f"out/{name}.csv"), expected, check_dtype=False)


@pytest.mark.parametrize(
    ("times", "period", "names"),
    [
        (["2025-01-02", "2025-01-01 23:59"], None, ["2025-01-01", "2025-01-02"]),
        (["13/03/2025", "01/01/2025"], None, ["2025-01", "2025-03"]),
        (["2024-12-30", "2024-12-29"], "week", ["2024-W52", "2025-W01"]),
        (["2025-06-01", "1969-06-01"], None, ["1969", "2025"]),
        (["wave 10", "wave 9"], None, ["wave 9", "wave 10"]),
        (["Feb 2025", "Dec 2024"], None, ["Dec 2024", "Feb 2025"]),
        ([2025, 2024], None, ["2024", "2025"]),
        (pd.period_range("2025-01", periods=2, freq="M"), None, ["2025-01", "2025-02"]),
    ],
)
def test_periods_are_named_and_ordered(fitted, times, period, names):
    found = monitor(fitted, TRAINING[0][:2], time=times, period=period)
    assert found.periods["period"].tolist() == names


def test_measures_are_of_the_labelled_rows_and_never_of_under_five(run, fitted):
    table = dated(900)
    month = table["day"].dt.month
    table["status"] = table["status"].where((month == 1) | (table.index >= 896))
    result = run(table, "--time", "day", "--out", "out")
    measures, first = pd.read_csv("out/measures.csv"), table[month == 1]
    assert set(measures["period"]) == {"2025-01"}
    auc = roc_auc_score(first["status"] == "bad", fitted.predict_proba(first.iloc[:, :4])[:, 0])
    assert measures.set_index("measure").loc["auc", "value"] == pytest.approx(auc)
    assert f"AUC is {auc:.3f}" in " ".join(result.stdout.split())
    page = words(Path("out/report.html").read_text("utf-8"), "measures")
    assert "2025-02 0 no labels 2025-03 4 too few rows" in page


def test_memory_is_bounded_in_labels_and_in_unseen_values(fitted, monkeypatch):
    monkeypatch.setattr(watch, "MOST_PROBABILITIES", 1_000)
    X, y = loans(3_000, seed=1)
    found = monitor(fitted, X.assign(home=X.index.map("h{}".format)), y)
    assert 250 < found.watched[0].quality.rows <= 500
    assert "a random 12%" in " ".join(str(found).split())
    assert (len(found.unseen), found.unseen["rows"].sum()) == (watch.MOST_UNSEEN_VALUES + 1, 3_000)


def test_only_drift_fails_and_only_if_asked(run):
    table = dated(3_000).drop(columns="status")
    assert "Every period resembles" in run(table, "--time", "day").stdout
    assert run(table, "--fail-on-drift").exit_code == 0
    few = run(table[:30], "--fail-on-drift")
    assert (few.exit_code, "too few rows" in few.stdout) == (0, True)
    table.loc[table["day"].dt.month == 2, "age"] += 15
    assert run(table, "--time", "day").exit_code == 0
    failed = run(table, "--time", "day", "--fail-on-drift", "--out", "out")
    assert (failed.exit_code, Path("out/report.html").exists()) == (1, True)
    assert "drifted in 1 of 3 periods: 2025-02" in failed.stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--time", "dya"), "new.csv has no column 'dya' to give the periods. Did you mean 'day'?"),
        (("--period", "week"), "Name that column with --time"),
        (("--time", "home", "--period", "week"), "is not a date, so it cannot be grouped by"),
        (("--time", "noise"), "there are over 1,000"),
        (("--time", "day"), "new.csv, line 7, column 'day': 'soon' is not a date"),
        (("--target", "label"), "has no column 'label' with the labels"),
        (("--target", "home"), "is none of the model's classes"),
    ],
)
def test_bad_input_is_refused(run, flags, message):
    table = dated(1_100).astype({"day": str})
    table.loc[5, "day"] = "soon"
    result = run(table, *flags)
    assert (result.exit_code, message in result.stderr) == (2, True), result.output


def test_a_model_without_a_summary_is_refused():
    old = load_model(Path(__file__).parents[1] / "samples/model-v1-network.json")
    with pytest.raises(InputError, match="no summary of its training rows"):
        monitor(old, pd.DataFrame({name: [None] for name in old.feature_names_in_}))


def test_users_text_is_escaped_with_any_number_of_classes(tmp_path):
    X, y = TRAINING
    y = y.where(X["age"] < 60, "<img old>")
    model, times = NaiveBayes().fit(X, y), np.repeat(["<img a>", "<img b>"], 1_500)
    found = monitor(model, X.assign(home="<img c>"), y, time=times, out=tmp_path)
    assert found.contributions["class"].nunique() == 3
    for shown in (found._repr_html_(), (tmp_path / "report.html").read_text("utf-8")):
        assert "<img" not in shown
        assert "&lt;img c&gt;" in shown


@pytest.mark.slow
def test_a_model_of_trees_has_drift_and_no_contributions(tmp_path):
    model = load_model(Path(__file__).parents[1] / "samples/model-v1-trees.json")
    X, y = loans(200)
    found = monitor(model.fit(X, y), X.assign(age=X["age"] + 40), out=tmp_path)
    assert (found.has_drifted, found.contributions.empty) == (True, True)
    assert "no sum over features" in words((tmp_path / "report.html").read_text("utf-8"))


def verdicts(periods, rows, shift, tables):
    """For each of so many fresh models, its periods' verdicts. Only the last is shifted."""
    for seed in range(tables):
        model = NaiveBayes().fit(*loans(1_000, seed=2 * seed))
        X, time = loans(periods * rows, 2 * seed + 1)[0], np.arange(periods).repeat(rows)
        X.loc[time == periods - 1, "noise"] += shift
        yield monitor(model, X, time=time).periods["verdict"].to_numpy()


@pytest.mark.slow
@pytest.mark.parametrize(("periods", "rows"), [(24, 30), (12, 600)])
def test_false_alarms_are_rare_however_many_periods_there_are(periods, rows):
    found = np.array(list(verdicts(periods, rows, 0, 100)))
    alarms, passes = (found == "drift").any(axis=1).mean(), (found == "stable").mean()
    print(f"false alarms {alarms:.1%}, stable periods {passes:.1%}")
    assert alarms <= 0.05
    assert passes > 0.9 if rows == 600 else passes == 0


@pytest.mark.slow
def test_planted_drift_is_found_in_its_own_period():
    is_drift = np.array(list(verdicts(12, 300, 0.6, 50))) == "drift"
    found, misplaced = is_drift[:, -1].mean(), is_drift[:, :-1].any(axis=1).mean()
    print(f"found {found:.1%}, in another period {misplaced:.1%}")
    assert found >= 0.9
    assert misplaced <= 0.06


@pytest.mark.slow
def test_drift_right_at_the_margin_is_seldom_called_stable():
    """A shift of 0.33 standard deviations has a PSI of 0.1, where 2.5% may pass."""
    passed = np.mean([each[-1] == "stable" for each in verdicts(2, 300, 0.33, 200)])
    print(f"passed {passed:.1%}")
    assert passed <= 0.05


@pytest.mark.parametrize("time", [None, "day"])
def test_clearly_bad_performance_is_the_first_finding_and_an_alert(fitted, time):
    rows = dated(3_000)
    y = rows.pop("status")
    rows = rows if time else rows.drop(columns="day")
    assert "performs badly" not in str(monitor(fitted, rows, y, time=time))
    swapped = y.map(dict(zip(fitted.classes_, fitted.classes_[::-1], strict=True)))
    first = findings_of(monitor(fitted, rows, swapped, time=time))[0]
    assert first.alert
    assert "performs badly" in first.headline
    assert "worse than chance" in first.detail
    assert "too low" in first.detail
