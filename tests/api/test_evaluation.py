"""`evaluate`, from Python and as a command."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn import metrics
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mcges import InputError, McgesWarning, NaiveBayes, evaluate, load_dataset, load_model
from mcges.api import evaluation
from mcges.cli.main import main
from mcges.tables.files import layout
from tests.assessment.made_up import loans

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.fixture(scope="module")
def fitted():
    return NaiveBayes().fit(*loans(1_500))


@pytest.fixture
def run(fitted, tmp_path, monkeypatch):
    """Evaluates the model on a table, as the file test.csv."""
    monkeypatch.chdir(tmp_path)
    fitted.save("model.json")

    def command(table, *flags, **csv):
        table.to_csv("test.csv", index=False, **csv)
        return CliRunner().invoke(main, ["evaluate", "model.json", "test.csv", *flags])

    return command


def held_out(rows=600):
    return pd.concat(loans(rows, seed=1), axis=1)


def values(measures, group="all"):
    return measures[measures["group"] == group].set_index("measure")["value"]


def test_measures_are_scikit_learns_for_all_rows_and_for_each_group(fitted):
    X, y = loans(600, seed=1)
    weights = np.random.default_rng(0).uniform(0, 2, 600)
    found = evaluate(fitted, X.assign(w=weights), y, by="home", weights="w")
    assert list(found.measures) == ["group", "measure", "value", "low", "high"]
    assert (found.positive, list(found.groups["group"])) == (
        "bad",
        ["all", "other", "own", "rent"],
    )
    assert found.groups["small"].tolist() == [False, True, False, False]
    for group, rows in {"all": y.notna(), "rent": X["home"] == "rent"}.items():
        truth, stated = y[rows] == "bad", fitted.predict_proba(X[rows])[:, 0]
        ours, own = values(found.measures, group), {"sample_weight": weights[rows]}
        assert ours["auc"] == pytest.approx(metrics.roc_auc_score(truth, stated, **own))
        assert ours["log_loss"] == pytest.approx(metrics.log_loss(truth, stated, **own))
        assert ours["brier"] == pytest.approx(metrics.brier_score_loss(truth, stated, **own))
        assert ours["accuracy"] == pytest.approx(fitted.score(X[rows], y[rows], weights[rows]))


def test_the_command_writes_what_python_finds_however_the_file_is_saved(fitted, run, monkeypatch):
    monkeypatch.setattr(layout, "batch_rows", lambda width: 100)
    monkeypatch.setattr(evaluation, "ROWS_AT_ONCE", 250)
    table = held_out().assign(w=np.arange(600) / 8, branch=np.arange(600) % 3)
    X, y = table.drop(columns="status"), table["status"]
    expected = evaluate(fitted, X, y, positive="bad", by="branch", weights="w")
    flags = ["--positive", "bad", "--by", "Branch", "--weights", "w", "--out", "a/b"]
    result = run(table.assign(status=y.str.upper()).iloc[:, ::-1], *flags, sep=";", decimal=",")
    assert result.exit_code == 0, result.output
    assert "in the positive class, “bad”" in result.stdout
    for name in ("measures", "thresholds", "calibration", "curves", "drift_bins"):
        written = pd.read_csv(f"a/b/{name}.csv")
        pd.testing.assert_frame_equal(written, getattr(expected, name), check_dtype=False)
    assert Path("a/b/report.html").exists()


def test_predict_applies_a_threshold_of_the_table(run):
    table, chosen = held_out(), ["--positive", "bad", "--threshold", "0.3"]
    run(table, *chosen, "--cost", "bad", "good", "5", "--out", "out")
    row = pd.read_csv("out/thresholds.csv").set_index("threshold").loc[0.3]
    CliRunner().invoke(main, ["predict", "model.json", "test.csv", *chosen, "-o", "p.csv"])
    counts = pd.crosstab(table["status"], pd.read_csv("p.csv")["prediction"])
    assert [row.true_positives, row.false_positives] == counts["bad"].tolist()
    cost = (5 * counts.loc["bad", "good"] + counts.loc["good", "bad"]) / 600
    assert row.cost == values(pd.read_csv("out/measures.csv"))["cost"] == pytest.approx(cost)


def test_costs_given_later_price_the_decisions_and_point_to_a_cheaper_threshold(fitted):
    X, y = loans(600, seed=1)
    found = evaluate(fitted, X, y, positive="bad", costs={"bad": {"good": 9}})
    assert found.threshold_in_use == 0.5
    at_half = found.thresholds.set_index("threshold").loc[0.5, "cost"]
    assert values(found.measures)["cost"] == pytest.approx(at_half)
    best = found.thresholds.set_index("threshold")["cost"].idxmin()
    assert best < 0.2
    assert f"A threshold of {best:g} would cost" in str(found)


def test_the_positive_class_is_named_and_can_be_chosen_at_fit_or_later(run):
    assert "of them “bad”. No positive class was named" in (unsaid := run(held_out()).stdout)
    assert "add --positive good" in unsaid
    fit = ["fit", "test.csv", "--target", "status", "--method", "NB", "--folds", "2", "-o"]
    printed = CliRunner().invoke(main, [*fit, "model.json"]).stdout
    assert all(said in printed for said in ("is bad, as none was named", "add --positive good"))
    printed = CliRunner().invoke(main, [*fit, "model.json", "--positive", "bad"]).stdout
    assert all(said in printed for said in ("positive class is bad", "AUC", "recall", "precision"))
    assert "positive class, “bad”" in (remembered := run(held_out()).stdout)
    assert "--positive" not in printed + remembered


def test_drift_names_the_feature_that_moved_and_the_unseen_values(run):
    table = held_out().assign(income=lambda t: 2 * t["income"])
    table.loc[:9, "home"] = "boat"
    result = run(table, "--out", "out")
    drift = pd.read_csv("out/drift.csv").set_index("feature")
    assert drift.index[drift["verdict"] != "stable"].tolist() == ["(score)", "income", "home"]
    assert pd.read_csv("out/unseen.csv").to_numpy().tolist() == [["home", "boat", 10]]
    assert "differ from the training rows in income" in result.stdout


def test_the_training_rows_get_a_warning_and_new_rows_none(fitted, run):
    assert "trained on" in run(pd.concat(loans(1_500), axis=1)[::-1]).stderr
    assert run(held_out()).stderr == ""
    both = pd.concat([pd.concat(loans(1_500), axis=1), held_out(1_500)])
    with pytest.warns(McgesWarning, match=r"About [45]\d% of these rows"):
        evaluate(fitted, both.drop(columns="status"), both["status"])


def test_overconfidence_is_called_so():
    X, y = loans(3_000)
    X = X.assign(**{f"copy{n}": X["income"] for n in range(4)})
    found = evaluate(NaiveBayes().fit(X[:1_500], y[:1_500]), X[1_500:], y[1_500:])
    assert "cannot be taken at face value: they are too extreme" in " ".join(str(found).split())


def test_a_measurement_is_divided_into_fifths_and_a_group_called_all_is_renamed(fitted):
    X, y = loans(600, seed=1)
    groups = evaluate(fitted, X, y, by="income").groups
    assert (len(groups), groups["group"].iloc[-1]) == (7, "(missing)")
    assert groups["rows"].iloc[1:].sum() == 600
    by = pd.Series(["all", "some"] * 300, name="kind")
    assert evaluate(fitted, X, y, by=by).groups["group"].tolist() == ["all", "kind=all", "some"]


def test_dates_are_divided_into_five_periods_unless_they_are_few(run):
    days = pd.Series(pd.date_range("2024-01-01", periods=600)).mask(lambda day: day.index < 5)
    printed = run(held_out().assign(issued=days), "--by", "issued").stdout
    assert all(group in printed for group in ("up to 2024-05-03", "over 2025-04-25", "(missing)"))
    printed = run(held_out().assign(issued=["2024-01-01", "2024-02-01"] * 300), "--by", "issued")
    assert re.search(r"^2024-02-01 +300 ", printed.stdout, re.MULTILINE)


def test_several_classes_and_a_pipeline():
    iris = load_dataset("iris")
    X, y = iris.features, iris.labels
    pipeline = make_pipeline(StandardScaler(), NaiveBayes()).fit(X[::2], y[::2])
    found = evaluate(pipeline, X[1::2], y[1::2])
    auc = metrics.roc_auc_score(y[1::2], pipeline.predict_proba(X[1::2]), multi_class="ovr")
    assert (found.positive, values(found.measures)["auc"]) == (None, pytest.approx(auc))
    assert found.drift["feature"].tolist() == ["(score)", *X]
    assert found.thresholds.empty
    assert not evaluate(pipeline, X[1::2], y[1::2], positive="Iris-setosa").thresholds.empty


def test_rows_without_a_label_are_left_out_with_a_warning(run):
    table = held_out()
    table.loc[[4, 7], "status"] = None
    result = run(table, "--by", "home")
    assert "left out 2 rows with no 'status', starting at line 6" in result.stderr
    assert "598 rows" in result.stdout


@pytest.mark.parametrize(
    ("change", "flags", "message"),
    [
        (lambda t: t.drop(columns="status"), [], "no column 'status' with the true labels"),
        (lambda t: t.assign(status=["bad", "goood"] * 20), [], "line 3, column 'status': 'goood'"),
        (lambda t: t.assign(status="bad"), [], "test.csv holds only one class, 'bad'"),
        (lambda t: t.assign(status=None), [], "no row with a label"),
        (lambda t: t.drop(columns="age"), [], "lacks 1 of the model's 4 features"),
        (lambda t: t, ["--positive", "worse"], "--positive worse names no class"),
        (lambda t: t, ["--by", "hom"], "Did you mean 'home'?"),
        (lambda t: t, ["--weights", "noise"], "column 'noise': the weight is missing or negative"),
        (lambda t: t, ["--weights", "home"], "is not a number"),
        (lambda t: t, ["--threshold", "30"], "--threshold"),
        (lambda t: t, ["--cost", "bad", "fine", "2"], "'fine', which is no class"),
        (lambda t: t, ["--out", "test.csv"], "Cannot make the folder test.csv"),
    ],
)
def test_bad_input_gets_a_message_and_writes_nothing(run, change, flags, message):
    result = run(change(held_out(40)), "--out", "out", *flags)
    assert (result.exit_code, Path("out").exists()) == (2, False)
    assert message in result.stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": ["bad"] * 39}, "y has 39 values, and X has 40 rows"),
        ({"y": ["bad", "fine"] * 20}, "position 1, 'fine', is none of the model's classes"),
        ({"by": "hom"}, "by='hom' names no column of X. Did you mean 'home'"),
        ({"weights": [-1] * 40}, "The weight at position 0 is -1"),
    ],
)
def test_bad_arguments_get_a_message(fitted, options, message):
    X, y = loans(40, seed=1)
    with pytest.raises(InputError, match=message):
        evaluate(fitted, X, **{"y": y, **options})


def test_a_released_model_file_is_evaluated_without_its_drift(tmp_path):
    old = load_model(Path(__file__).parents[1] / "samples" / "model-v1-network.json")
    table = load_dataset("crx", missing="category")
    found = evaluate(old, table.features, table.labels, out=tmp_path)
    X = table.features[old.feature_names_in_]
    assert values(found.measures)["accuracy"] == old.score(X, table.labels)
    assert found.drift.empty
    assert "Drift from the training rows is unknown" in (tmp_path / "report.html").read_text()


def test_each_column_of_by_is_used_and_another_flag_is_not_taken_twice(run):
    rows = held_out().assign(shop=["north", "south"] * 300)
    printed = run(rows, "--by", "shop", "--by", "home", "--by", "age", "--out", "out").stdout
    assert all(f"of {by}" in printed or f"across {by}" in printed for by in ("shop", "home", "age"))
    groups = pd.read_csv("out/groups.csv").set_index("group")["rows"]
    assert (groups["shop=north"], groups.sum()) == (300, 4 * 600)
    X = rows.drop(columns="status")
    found = evaluate(load_model("model.json"), X, rows["status"], by=["shop", "home", "age"])
    assert found.groups["group"].tolist() == groups.index.tolist()
    twice = ["evaluate", "model.json", "test.csv", "--weights", "age", "--weights", "income"]
    assert "--weights is given twice" in CliRunner().invoke(main, twice).stderr
