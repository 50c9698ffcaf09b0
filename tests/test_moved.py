"""The first release's import paths, and the estimators that it pickled."""

import json
import pickle
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_regressor

import mcges
from mcges.moved import MOVED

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
    "mcges.estimators.base": "BaseClassifier",
    "mcges.estimators.presets": "build_preset",
    "mcges.estimators.searched": "HillClimbKDB MCGESClassifier",
    "mcges.estimators.storage": "load_model save_model",
    "mcges.graph.class_focused": "naive_bayes_dag is_mc_dag c_dag_of reduce_to_mc_dag",
    "mcges.model.base": "Model",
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


@pytest.mark.parametrize("old", MOVED)
def test_each_moved_name_leads_somewhere(old):
    module, _, name = MOVED[old].rpartition(".")
    if name.islower():
        assert import_module(f"mcges.{MOVED[old]}") is not import_module(f"mcges.{old}")
    else:
        assert isinstance(getattr(import_module(f"mcges.{module}"), name), type)


def test_a_path_that_never_existed_is_still_an_error():
    with pytest.raises(ModuleNotFoundError):
        import_module("mcges.estimators.nothing")


@pytest.mark.parametrize("path", ANSWERS, ids=lambda path: f"{path.parent.name}-{path.stem}")
def test_a_released_pickle_gives_its_answers_and_can_be_stored_again(path, tmp_path):
    estimator = pickle.loads(path.read_bytes())
    np.testing.assert_allclose(answers(estimator, path), ANSWERS[path], atol=1e-12)
    again = pickle.loads(pickle.dumps(estimator))
    np.testing.assert_allclose(answers(again, path), ANSWERS[path], atol=1e-12)
    assert repr(clone(estimator)) == repr(estimator)
    if hasattr(estimator, "save"):
        estimator.save(tmp_path / "model.json")
        saved = mcges.load_model(tmp_path / "model.json")
        np.testing.assert_allclose(answers(saved, path), ANSWERS[path], atol=1e-12)
