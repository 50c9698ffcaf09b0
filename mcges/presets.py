"""The names by which configs and commands choose a method."""

from dataclasses import dataclass, field
from typing import Any

import mcges
from mcges.errors import InputError, suggest

LEARNERS = {
    "mcges": "MCGESClassifier",
    "hill_climb": "HillClimbKDB",
    "chow_liu": "ChowLiuTAN",
    "naive_bayes": "NaiveBayes",
    "aode": "AODE",
    "class_focused": "ClassFocusedClassifier",
    "plus": "MCPlusClassifier",
    "ensemble": "MCEnsembleClassifier",
    "posterior_network": "PosteriorNetworkClassifier",
    "bayesian_tree": "BayesianTreeClassifier",
}


@dataclass(frozen=True)
class Preset:
    learner: str
    params: dict[str, Any] = field(default_factory=dict)


PRESETS = {
    "MG_NB^1": Preset("mcges", {"start": "naive_bayes", "max_parents": 1}),
    "MG_NB^2": Preset("mcges", {"start": "naive_bayes", "max_parents": 2}),
    "MG_NB": Preset("mcges", {"start": "naive_bayes", "max_parents": None}),
    "MG^1": Preset("mcges", {"start": "empty", "max_parents": 1}),
    "MG^2": Preset("mcges", {"start": "empty", "max_parents": 2}),
    "MG": Preset("mcges", {"start": "empty", "max_parents": None}),
    "DB_HC^1": Preset("hill_climb", {"max_parents": 1}),
    "DB_HC^2": Preset("hill_climb", {"max_parents": 2}),
    "DB_CL^1": Preset("chow_liu"),
    "DB^0": Preset("naive_bayes"),
    "TAN": Preset("chow_liu"),
    "NB": Preset("naive_bayes"),
    "AODE": Preset("aode"),
    "CDAG": Preset("class_focused"),
    "MG+": Preset("plus"),
    "MGE": Preset("ensemble"),
    "BN_MCMC": Preset("posterior_network"),
    "BCART": Preset("bayesian_tree"),
    "auto": Preset("plus"),  # the one preset that may change between releases
}


def find_preset(name: str) -> Preset:
    if name not in PRESETS:
        raise InputError(f"Unknown method {name!r}. {suggest(name, PRESETS)}")
    return PRESETS[name]


def learner_class(name: str) -> Any:
    if name not in LEARNERS:
        raise InputError(f"Unknown learner {name!r}. {suggest(name, LEARNERS)}")
    return getattr(mcges, LEARNERS[name])


def build_preset(name: str, seed: int = 0, **params: Any) -> Any:
    """An unfitted estimator for a preset, with `params` laid over the preset's own."""
    preset = find_preset(name)
    estimator = learner_class(preset.learner)(**preset.params)
    if "random_state" in estimator.get_params():
        estimator.set_params(random_state=seed)
    return estimator.set_params(**params)
