import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest

from mcges import InputError
from mcges.api import cross_validate, run_experiment
from mcges.datasets.loading import load_dataset
from mcges.experiment.results.run_results import RunResults
from mcges.report.run.analysis import Analysis
from tests.experiment.support import ROOT, sklearn_method, write_config

SAMPLES = ROOT / "tests/samples"
SAMPLE = SAMPLES / "run-v1"


def test_a_folder_gives_back_what_the_run_returned(tmp_path):
    methods = ["MG", sklearn_method("linear_model.RidgeClassifier")]
    config = write_config(tmp_path, ["iris", "wine"], methods, repeats=2)
    made = run_experiment(config, out=tmp_path, jobs=1, report=False)
    loaded = RunResults.load(tmp_path)
    assert loaded.record == made.record
    assert set(loaded.finished) == set(made.finished)
    for place, fold in made.finished.items():
        np.testing.assert_equal(vars(loaded.finished[place]), vars(fold))

    written = pd.read_csv(tmp_path / "accuracy.csv", index_col="dataset")
    pd.testing.assert_frame_equal(written, made.accuracy, rtol=1e-15, atol=0)
    folds = pd.read_csv(tmp_path / "folds.csv")
    means = folds.groupby(["dataset", "method"])["accuracy"].mean().unstack()
    np.testing.assert_allclose(means, made.accuracy)
    assert (tmp_path / "store/.gitignore").read_text() == "*\n"


def test_a_table_in_memory_touches_the_disk_only_on_request(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    in_memory = cross_validate(load_dataset("iris"), ["NB"])
    assert list(tmp_path.iterdir()) == []
    cross_validate(load_dataset("iris"), ["NB"], out="out", report=False)
    assert RunResults.load("out").accuracy.equals(in_memory.accuracy)


def test_a_version_1_folder_still_reads():
    results = RunResults.load(SAMPLE)
    written = pd.read_csv(SAMPLE / "accuracy.csv", index_col="dataset")
    assert results.accuracy.equals(written.astype(float))
    fold = results.cell("weather", "TAN")[0]
    assert (fold.graph.arcs, fold.probabilities.shape) == ((("sky", "wind"),), (6, 2))


def test_a_version_1_folder_keeps_its_published_figures_reference_and_claims():
    analysis = Analysis(RunResults.load(SAMPLES / "run-v1-claims"))
    then = pd.read_csv(SAMPLES / "run-v1-claims/claims.csv")
    assert [(c.says, c.verdict) for c in analysis.judgements] == [
        *zip(then["claim"], then["verdict"], strict=True)
    ]
    assert analysis.results.record.published.figures == {"weather": {"NB": 0.86, "Theirs": 0.7}}
    assert len(analysis.longer_run.repeats["weather"]["NB"]) == 2


def test_a_version_2_folder_still_reads():
    results = RunResults.load(SAMPLES / "run-v2")
    written = pd.read_csv(SAMPLES / "run-v2/cost.csv", index_col="dataset")
    pd.testing.assert_frame_equal(results.scores, written)
    fold, facts = results.cell("weather", "NB")[0], results.record.datasets["weather"]
    assert (fold.chosen, fold.weights.tolist()) == ({"alpha": 1}, [1, 2, 1, 2, 1, 2])
    assert (facts.split, facts.positive, facts.costs) == ("time", "no", [[0, 3], [1, 0]])


def test_a_version_3_folder_keeps_its_warnings():
    doubts = RunResults.load(SAMPLES / "run-v3").doubts
    assert [(doubt.dataset, doubt.method, doubt.folds) for doubt in doubts] == [
        ("weather", "", 0),
        ("weather", "logistic", 2),
    ]
    assert doubts[1].text.startswith("ConvergenceWarning: lbfgs failed to converge")


def edit_record(folder, **changes):
    record = json.loads((folder / "run.json").read_text())
    (folder / "run.json").write_text(json.dumps(record | changes))


def replacing(old, new):
    def harm(folder):
        path = folder / "run.json"
        path.write_text(re.sub(old, new, path.read_text(), count=1))

    return harm


DAMAGE = {
    "no data sets": (replacing(r'"datasets": \[', '"other": ['), "is damaged"),
    "renamed data set": (replacing(r'"weather",(\s+"path")', r'"rain",\1'), "is damaged"),
    "params as text": (replacing('"params": {', '"params": "a", "other": {'), "is damaged"),
    "a class less": (replacing(r'("classes": \[)[^,]*,', r"\1"), "'weather' have other classes"),
    "no folder": (shutil.rmtree, "Cannot read .*run.json"),
    "cut short": (lambda folder: (folder / "run.json").write_text("{"), "is damaged"),
    "another file": (lambda folder: (folder / "run.json").write_text("[]"), "is damaged"),
    "no config": (lambda folder: edit_record(folder, config={}), "is damaged"),
    "no keys": (lambda folder: edit_record(folder, store_keys={}), "is damaged"),
    "newer": (lambda folder: edit_record(folder, format_version=99), "newer mcges"),
    "no store": (lambda folder: shutil.rmtree(folder / "store"), "4 of the run's 4 folds"),
    "bad entry": (lambda folder: max(folder.glob("store/*")).write_text("?"), "1 of the run's 4"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_folder_gets_a_clear_error(tmp_path, damage):
    harm, message = DAMAGE[damage]
    harm(shutil.copytree(SAMPLE, tmp_path / "run"))
    with pytest.raises(InputError, match=message):
        RunResults.load(tmp_path / "run")
