"""--method and --methods with a class's import path."""

import re

import pandas as pd
import pytest

from mcges import NaiveBayes, load_model
from tests.experiment.support import mcges, write_config

TREE, OWN = "sklearn.tree.DecisionTreeClassifier", "tests.own_estimators"
IRIS = "iris", "--target", "class", "--folds", 2, "--jobs", 1


class Tempered(NaiveBayes):
    def __init__(self, heat=2):
        super().__init__()
        self.heat = heat


class Contrary(NaiveBayes):
    def predict(self, X):
        return super().predict(X)[::-1]


def test_fit_saves_a_class_that_derives_from_one_of_ours(tmp_path):
    method = "--method", f"{OWN}.OwnNaiveBayes", "--param", "alpha=3"
    done = mcges("fit", *IRIS, *method, "-o", tmp_path / "m.json")
    assert "\nOwnNaiveBayes " in done.output
    assert load_model(tmp_path / "m.json").alpha == 3


@pytest.mark.parametrize(
    ("path", "message"),
    [
        (TREE, f"A model file cannot hold {TREE}: it is not built on"),
        (f"{OWN}.OwnMethod", "derives from none of mcges's own methods"),
        (f"{__name__}.Tempered", "read back as NaiveBayes, without its own heat"),
        (f"{__name__}.Contrary", "without its own predict"),
        ("nowhere.Mine", "installed or on PYTHONPATH"),
        (f"{OWN}.OwnMetod", "Did you mean 'OwnMethod'?"),
        ("mine:Class", "with its module, as in sklearn."),
        ("pathlib.Path", "not a scikit-learn classifier"),
    ],
)
def test_fit_refuses_a_class_before_it_reads_the_table(tmp_path, path, message):
    (tmp_path / "empty.csv").touch()
    table = tmp_path / "empty.csv", "--target", "y"
    done = mcges("fit", *table, "--method", path, "-o", tmp_path / "m.json")
    assert done.exit_code == 2
    assert message in " ".join(done.output.split())


def test_compare_names_a_method_after_its_class_and_passes_it_parameters():
    done = mcges("compare", *IRIS, "--methods", f"{OWN}.OwnMethod,{TREE}", "--param", "max_depth=1")
    rows = dict(re.findall(r"(?m)^(\w+) +(0\.\d+) ", done.stdout))
    assert float(rows["OwnMethod"]) > 0.9
    assert rows["DecisionTreeClassifier"] == "0.667"


def test_run_adds_a_class_unless_the_config_has_it(tmp_path):
    config = write_config(tmp_path, methods=["NB", {"name": "tree", "estimator": TREE}], folds=2)
    methods = "--methods", f"{OWN}.OwnMethod,{TREE},NB", "--against", TREE
    done = mcges("run", config, *methods, "--out", tmp_path / "out", "--no-report", "--jobs", 1)
    assert done.exit_code == 0, done.output
    assert list(pd.read_csv(tmp_path / "out/accuracy.csv"))[1:] == ["OwnMethod", "tree", "NB"]
    assert "better than tree" in (tmp_path / "out/table.tex").read_text()
