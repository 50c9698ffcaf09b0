"""What another library's classifier may answer, and how a config may name it."""

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

from mcges import InputError, RunResults, load_dataset
from mcges.api import cross_validate, run_experiment
from tests.experiment.support import write_config

FAULTS = {
    "tripled": (lambda p: 3 * p, "do not sum to 1"),
    "one row short": (lambda p: np.r_[0.99 * p[:1], p[1:]], "do not sum to 1"),
    "negative": (lambda p: 2 * p - 1 / 3, "negative probabilities"),
    "one column": (lambda p: p[:, :1], "shape (75, 1), not (75, 3)"),
    "one row": (lambda p: p[0], "shape (3,), not (75, 3)"),
    "transposed": (lambda p: p.T, "shape (3, 75), not (75, 3)"),
    "text": (lambda p: "likely", "no array of numbers"),
    "float32": (lambda p: p.astype(np.float32), None),
    "just over": (lambda p: p * (1 + 1e-6), None),
}


class Altered(GaussianNB):
    def __init__(self, fault=""):
        super().__init__()
        self.fault = fault

    def predict(self, X):
        return super().predict(X)[self.fault == "too few" :]

    def predict_proba(self, X):
        return FAULTS[self.fault][0](super().predict_proba(X))


def run_with(fault):
    method = {"name": "own", "estimator": f"{__name__}.Altered", "params": {"fault": fault}}
    return cross_validate(load_dataset("iris"), [method], folds=2, jobs=1)


@pytest.mark.parametrize("fault", FAULTS)
def test_only_probabilities_are_accepted(fault):
    run, message = run_with(fault), FAULTS[fault][1]
    assert [message in failure.error for failure in run.failures] == [True] * (2 if message else 0)
    assert all(fold.probabilities.max() <= 1 for fold in run.finished.values())


def test_too_few_labels_fail_the_fold():
    assert run_with("too few").failures[0].error == "It predicted 74 labels for 75 rows."


def test_a_config_takes_a_bare_import_path(tmp_path):
    path = "sklearn.naive_bayes.GaussianNB"
    config = write_config(
        tmp_path, methods=[{"name": "long", "estimator": path}, path], against=path
    )
    run_experiment(config, out=tmp_path / "out", jobs=1, report=False)
    run = RunResults.load(tmp_path / "out")
    assert run.scores.loc["iris", path] == run.scores.loc["iris", "long"]
    assert (run.against, run.record.config["methods"][1]["estimator"]) == (path, path)
    assert run_experiment(
        config, out=tmp_path / "part", methods=path, jobs=1, report=False
    ).methods == [path]


@pytest.mark.parametrize(
    ("name", "message"), [("absent.Mine", "Cannot import absent"), ("TAN 0.5", "Unknown method")]
)
def test_a_name_with_a_dot_that_is_no_class_is_refused(tmp_path, name, message):
    with pytest.raises(InputError, match=rf"tiny.yaml, line \d+.*{message}"):
        run_experiment(write_config(tmp_path, methods=[name]), out=tmp_path / "out")
