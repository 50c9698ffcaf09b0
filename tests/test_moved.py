"""The estimators that earlier releases pickled, and the import paths that their manuals show."""

import json
import pickle
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_regressor

import mcges
from mcges.moved import MODULES, NAMES

ANSWERS = {
    folder / f"{name}.pickle": expected
    for folder in sorted((Path(__file__).parent / "samples").glob("pickles-v*"))
    for name, expected in json.loads((folder / "answers.json").read_text()).items()
}
RELEASED = {
    "mcges": """AODE BayesianTreeClassifier BayesianTreeRegressor ChowLiuTAN ClassFocusedClassifier
        HillClimbKDB InputError MCEnsembleClassifier MCGESClassifier MCPlusClassifier MDLDiscretizer
        NaiveBayes PosteriorNetworkClassifier RunResults compare_networks cross_validate
        exact_arc_probabilities explain export load_dataset load_model load_network rebuild_report
        run_experiment sample_networks sample_posterior sample_prior""",
    "mcges.api": "RunResults cross_validate preview_experiment rebuild_report run_experiment",
    "mcges.cli.main": "main",
    "mcges.compiled": "kernel",
    "mcges.errors": "InputError McgesError McgesWarning",
    "mcges.graph.class_focused": "naive_bayes_dag is_mc_dag c_dag_of reduce_to_mc_dag",
    "mcges.counts.smoothing": "Smoothing",
    "mcges.model.base": "Model",
    "mcges.model.counting": "fit_network",
    "mcges.model.estimator": "BaseClassifier",
    "mcges.parameters": "whole",
    "mcges.posterior": "Trace sample_posterior sample_prior",
    "mcges.posterior.networks": """compare_networks exact_arc_probabilities load_network
        sample_networks""",
    "mcges.posterior.trees.nodes": "Node",
    "mcges.tables.labelled": "LabelledTable",
    "mcges.tables.loading": "load_table",
}

pytestmark = pytest.mark.filterwarnings("ignore::mcges.errors.McgesWarning")


def answers(estimator, path):
    rows = pd.read_csv(path.with_name("rows.csv"))
    return estimator.predict(rows) if is_regressor(estimator) else estimator.predict_proba(rows)


@pytest.mark.parametrize("module", RELEASED)
def test_a_released_path_still_imports(module):
    assert all(callable(getattr(import_module(module), name)) for name in RELEASED[module].split())


def unpickled(path):
    module, _, name = path.rpartition(".")
    return pickle.loads(f"cmcges.{module}\n{name}\n.".encode())


@pytest.mark.parametrize("old", NAMES)
def test_a_pickle_finds_each_moved_name(old):
    found = unpickled(old)
    assert f"{found.__module__}.{found.__name__}" == f"mcges.{NAMES[old]}"


@pytest.mark.parametrize("old", MODULES)
def test_a_pickle_finds_the_classes_of_each_moved_module(old):
    assert not Path(mcges.__file__).parent.joinpath(old.replace(".", "/") + ".py").exists()
    home = import_module(f"mcges.{MODULES[old]}")
    classes = [
        c for c in vars(home).values() if isinstance(c, type) and c.__module__ == home.__name__
    ]
    assert classes
    assert [unpickled(f"{old}.{c.__name__}") for c in classes] == classes


def test_importing_mcges_puts_no_hook_on_imports():
    assert not [finder for finder in sys.meta_path if "mcges" in type(finder).__module__]
    with pytest.raises(ModuleNotFoundError):
        import_module("mcges.estimators.base")


@pytest.mark.parametrize("path", ANSWERS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_pickle_gives_its_answers_and_can_be_stored_again(path, tmp_path):
    estimator = pickle.loads(path.read_bytes())
    np.testing.assert_allclose(answers(estimator, path), ANSWERS[path], atol=1e-12)
    again = pickle.loads(pickle.dumps(estimator))
    np.testing.assert_allclose(answers(again, path), ANSWERS[path], atol=1e-12)
    assert repr(clone(estimator)) == repr(estimator)
    if hasattr(estimator, "save") and path.stem != "OwnMethod":
        estimator.save(tmp_path / "model.json")
        saved = mcges.load_model(tmp_path / "model.json")
        np.testing.assert_allclose(answers(saved, path), ANSWERS[path], atol=1e-12)


@pytest.mark.parametrize("name", ["OwnMethod", "OwnMGD", "OwnMGE"])
def test_a_users_class_is_pickled_without_naming_a_model_class(name):
    path = Path(__file__).parent / "samples" / "pickles-v2" / f"{name}.pickle"
    again = pickle.dumps(pickle.loads(path.read_bytes()))
    assert b"own_estimators" in again
    assert b"mcges." not in again


@pytest.mark.parametrize("name", ["OwnMGD", "OwnMGE", "OwnPlus", "OwnAODE", "OwnNaiveBayes"])
def test_a_released_subclass_still_explains_and_sums_out(name):
    folder = Path(__file__).parent / "samples" / "pickles-v2"
    estimator = pickle.loads((folder / f"{name}.pickle").read_bytes())
    rows = pd.read_csv(folder / "rows.csv")
    parts, log_odds = (
        mcges.contributions(estimator, rows),
        np.diff(estimator.predict_log_proba(rows)),
    )
    np.testing.assert_allclose(
        parts.select_dtypes("number").sum(axis=1).abs(), np.abs(log_odds[:, 0])
    )
    assert mcges.query(estimator, {"job": "fixed"}).sum() == pytest.approx(1)
