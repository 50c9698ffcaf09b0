"""`evaluate` against a challenger, and what else a validator gets from it."""

from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.metrics import roc_auc_score

from mcges import InputError, NaiveBayes, evaluate
from mcges.cli.main import main
from mcges.tables.files import layout
from tests.assessment.made_up import loans
from tests.report.signoff.support import said, words

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
X, Y = loans(600, seed=1)


@pytest.fixture(scope="module")
def models():
    rows, labels = loans(1_500)
    return [NaiveBayes(positive="bad").fit(part, labels) for part in (rows, rows[["age", "home"]])]


@pytest.fixture
def run(models, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    models[0].save("model.json")
    models[1].save("other.json")

    def command(table, *flags):
        table.to_csv("test.csv", index=False)
        return CliRunner().invoke(main, ["evaluate", "model.json", "test.csv", *flags])

    return command


@pytest.mark.filterwarnings("ignore::mcges.errors.McgesWarning")
def test_a_model_and_its_column_are_one_challenger(run, models, monkeypatch):
    monkeypatch.setattr(layout, "batch_rows", lambda _: 170)
    chances = models[1].predict_proba(X[["age", "home"]])[:, 0]
    labels, weights = Y.where(Y.index % 7 > 0), 0.5 + X.index % 3
    table, kept = X.assign(status=labels, p=chances, w=weights), labels.notna()
    found = evaluate(models[0], table, labels, against=models[1], weights="w")
    aucs = [
        roc_auc_score(Y[kept] == "bad", p[kept], sample_weight=weights[kept])
        for p in (models[0].predict_proba(X)[:, 0], chances)
    ]
    auc = found.comparison.set_index("measure").loc["auc"]
    assert (auc["difference"], auc["better"]) == (pytest.approx(aucs[0] - aucs[1]), "model")
    differs = (models[0].predict(X) != models[1].predict(X[["age", "home"]])) & kept
    for flags in (("--against", "other.json"), ("--against-column", "p")):
        result = run(table, *flags, "--weights", "w", "--out", "out")
        assert "It ranks rows better than the challenger" in result.stdout
        pd.testing.assert_frame_equal(pd.read_csv("out/comparison.csv"), found.comparison)
        assert pd.read_csv("out/disagreements.csv")["row"].tolist() == [*X.index[differs] + 1]
        assert "DeLong" in words(Path("out/report.html").read_text("utf-8"), "challenger")


def test_a_few_differing_rows_are_counted_and_not_listed(run, models):
    chances = models[0].predict_proba(X)[:, 0]
    chances[:3] = 1 - chances[:3]
    result = run(X.assign(status=Y, p=chances), "--against-column", "p", "--out", "out")
    assert "differ on 3 rows" in result.stdout
    assert "differ in rows" not in result.stdout
    assert pd.read_csv("out/disagreements.csv").empty


@pytest.mark.parametrize(
    ("p", "flags", "message"),
    [
        (1.5, (), "test.csv, line 2, column 'p': 1.5 is no probability"),
        (None, (), "a blank is no probability"),
        (0.5, ("--against", "other.json"), "--against and --against-column each name"),
    ],
)
def test_a_bad_challenger_is_refused(run, p, flags, message):
    result = run(X.assign(status=Y, p=p), "--against-column", "p", *flags)
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_a_challenger_needs_the_same_classes(models):
    with pytest.raises(InputError, match="has the classes b and g"):
        evaluate(models[0], X, Y, against=NaiveBayes().fit(X, Y.str[0]))
    three = Y.where(X["age"] < 60, "old")
    with pytest.raises(InputError, match="cannot decide among the 3 classes"):
        evaluate(NaiveBayes().fit(X, three), X, three, against_column="noise")


def test_an_unfair_or_reversed_challenger_is_pointed_out(models):
    found = evaluate(models[0], X, Y, against=NaiveBayes().fit(X, Y))
    assert "challenger was trained on about 100%" in said(found, "challenger")
    found = evaluate(models[0], X, Y, against_column=models[0].predict_proba(X)[:, 1])
    assert "another class's" in said(found, "challenger")


def test_groups_are_set_against_the_largest(models):
    rates = (pd.Series(models[0].predict(X)) == "bad").groupby(X["home"]).mean()
    table = evaluate(models[0], X, Y, by="home").fairness.query("measure == 'selection_ratio'")
    assert table.set_index("group")["value"].to_dict() == pytest.approx(
        (rates / rates["own"]).drop("own").to_dict()
    )


def test_a_notebook_gets_the_findings_with_users_text_escaped(models):
    shown = evaluate(models[0], X, Y, by=X["home"].replace("rent", "<img src=x>"))._repr_html_()
    assert "&lt;img src=x&gt;" in shown
    assert "<img" not in shown
    assert "It ranks rows better than chance" in shown
