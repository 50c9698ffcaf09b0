"""Each instruction on a page is run, and gives what the page promised."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import mcges
from mcges import NaiveBayes
from mcges.api import evaluate_file
from mcges.cli.main import main
from mcges.report.signoff.pages import evaluation_page
from tests.assessment.made_up import loans
from tests.report.signoff.support import commands, words

pytestmark = pytest.mark.filterwarnings("ignore::mcges.McgesWarning")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(command):
    result = CliRunner().invoke(main, shlex.split(command)[1:])
    assert result.exit_code == 0, result.output
    return result.stdout


def promised(page):
    counts = re.search(r"finds (\d+) of these .* misses (\d+), with (\d+) false", words(page))
    return list(map(int, counts.groups()))


def counted(truth, predicted, label):
    is_class, is_flagged = np.asarray(truth) == label, np.asarray(predicted) == label
    pairs = (is_class, is_flagged), (is_class, ~is_flagged), (~is_class, is_flagged)
    return [(a & b).sum() for a, b in pairs]


def graded(n_rows, seed):
    X, y = loans(n_rows, seed)
    return X, y.mask((y == "bad") & (X["age"] < 35), "it's lost")


def test_the_thresholds_command_keeps_the_class_and_how_the_file_is_read():
    NaiveBayes().fit(*loans(1_500)).save("my model.json")
    table = pd.concat(loans(600, 1), axis=1)
    text = table.to_csv(index=False, sep=";", na_rep="none given")
    Path("new rows.csv").write_text(f"Loans of May\n{text}")
    reading = "'my model.json' 'new rows.csv' --skip-rows 1 --na 'none given'"
    printed = run(f"mcges evaluate {reading} --positive bad --cost bad good 5 --by home --out out")
    (command,) = commands(page := Path("out/report.html").read_text())
    assert f"\n  {command}\n" in printed
    run(command)
    predicted = pd.read_csv("decisions.csv")["prediction"]
    assert counted(table["status"], predicted, "bad") == promised(page)


def test_with_three_classes_the_command_gives_the_cost_in_the_table():
    NaiveBayes().fit(*graded(1_500, 0)).save("model.json")
    (table := pd.concat(graded(600, 1), axis=1)).to_csv("rows.csv", index=False)
    run(
        """mcges evaluate model.json rows.csv --cost "it's lost" good 9 --cost bad good 3 --out a"""
    )
    run(*commands(Path("a/report.html").read_text()))
    run(*commands(page := Path("a-thresholds/report.html").read_text()))
    truth, predicted = table["status"], pd.read_csv("decisions.csv")["prediction"]
    assert counted(truth, predicted, truth.value_counts().idxmin()) == promised(page)
    dear = truth.map({"it's lost": 9, "bad": 3}).where(predicted == "good", 1)
    cost = dear.where(truth != predicted, 0).mean()
    assert pd.read_csv("a-thresholds/thresholds.csv")["cost"].min() == pytest.approx(cost)


def test_in_python_the_instructions_are_calls():
    classifier, (X, y) = NaiveBayes().fit(*graded(1_500, 0)), graded(600, 1)
    X, weights = X.assign(shop="north"), np.ones(600)
    names = {"mcges": mcges, "classifier": classifier, "X": X, "y": y, "weights": weights}
    page = evaluation_page(mcges.evaluate(classifier, X, y, weights=weights))
    page = evaluation_page(found := eval(*commands(page), names))
    predicted = eval(*commands(page), names)["prediction"]
    assert counted(y, predicted, found.positive) == promised(page)
    classifier.save("model.json")
    X.assign(status=y).to_csv("rows.csv", index=False, na_rep="none given")
    found = evaluate_file("model.json", "rows.csv", positive="bad", na=["none given"])
    exec(*commands(page := evaluation_page(found)), {})
    assert counted(y, pd.read_csv("decisions.csv")["prediction"], "bad") == promised(page)


def test_a_card_of_many_classes_says_how_to_see_one_that_it_leaves_out():
    X, _ = loans(600)
    NaiveBayes().fit(X, (X["age"] // 10).map("{:.0f}0s".format)).save("model.json")
    run("mcges show model.json -o card.html")
    run(*commands(Path("card.html").read_text()))
    assert "the odds of “10s”" in words(Path("class.html").read_text(), "effects")


def test_a_warning_of_the_fit_stands_wherever_the_model_is_described():
    X, y = loans(400)
    table = X.assign(closed=y == "bad", status=y)
    table[:300].to_csv("old.csv", index=False)
    table[300:].to_csv("new.csv", index=False)
    run("mcges fit old.csv --target status --method NB --folds 0 -o model.json")
    run("mcges show model.json -o card.html")
    texts = [run("mcges show model.json"), run("mcges evaluate model.json new.csv --out out")]
    texts += [
        words(Path(name).read_text(), "findings") for name in ("card.html", "out/report.html")
    ]
    assert all("'closed' alone all but decides 'status'" in " ".join(t.split()) for t in texts)


def test_no_report_is_written_on_under_five_rows():
    X, y = loans(300)
    with pytest.raises(mcges.InputError, match="would show each one's outcome"):
        mcges.evaluate(NaiveBayes().fit(X, y), X[:4], ["bad", "good"] * 2, out="out")
    assert not Path("out").exists()
