"""Where to find what the pickles of earlier releases name, now that it has moved.

Pickle looks for a module in `sys.modules` first, so an empty one there is enough to redirect it.
"""

import sys
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

# A module that is gone, and where its classes went. All are under `mcges.`.
MODULES = {
    # release 0.1
    "estimators.baselines": "baselines.naive_bayes",
    "estimators.bayesian_tree": "posterior.trees.estimator",
    "estimators.class_focused": "baselines.class_focused",
    "estimators.discretizer": "tables.encoding.discretizer",
    "estimators.ensemble": "mge.estimator",
    "estimators.plus": "plus.estimator",
    "estimators.posterior_network": "posterior.networks.estimator",
    "estimators.searched": "ges.estimator",
    "estimators.storage": "model.file",
    "model.count_tree": "mge.count_tree",
    "model.explanation": "explanations.explanation",
    "model.pool": "mge.model",
    "posterior.chains": "posterior.mcmc.chains",
    "posterior.diagnostics": "posterior.mcmc.diagnostics",
    "posterior.metropolis": "posterior.mcmc.chains",
    "search.greedy": "ges.operators",
    "search.stagewise": "mge.member",
    # release 0.2
    "baselines.aode.model": "baselines.one_dependence",
    "beyond.discriminative.joint": "mgd.joint",
    "beyond.discriminative.model": "mgd.model",
    "beyond.ensemble.count_tree": "mge.count_tree",
    "beyond.ensemble.member": "mge.member",
    "beyond.ensemble.model": "mge.model",
    "model.explain.explanation": "explanations.explanation",
    "model.lookup": "model.score_table",
    "posterior.trees.leaves": "posterior.trees.data",
    "posterior.trees.settings": "posterior.trees.data",
    "tables.encoding.one_cell": "tables.encoding.values",
}
# A name that changed, or that went elsewhere than the rest of its module.
NAMES = {
    "beyond.ensemble.model.Pool": "mge.model.Ensemble",
    "estimators.baselines.AODE": "baselines.aode.AODE",
    "estimators.baselines.ChowLiuTAN": "baselines.tan.ChowLiuTAN",
    "estimators.searched.HillClimbKDB": "baselines.hill_climbing.HillClimbKDB",
    "model.lookup.Lookup": "model.score_table.ScoreTable",
    "model.pool.Pool": "mge.model.Ensemble",
    "model.training._answers_to": "model.profiling._answers_to",
    "model.training.summarise_training": "model.profiling.summarise_training",
    "tables.columns.Column": "tables.encoding.column.Column",
}


def find(old_module: str, name: str) -> Any:
    """What `name` in `old_module` has become."""
    old = old_module.removeprefix("mcges.")
    if f"{old}.{name}" in NAMES:
        home, _, name = NAMES[f"{old}.{name}"].rpartition(".")
    elif old in MODULES and not name.startswith("__"):
        home = MODULES[old]
    else:
        raise AttributeError(f"module {old_module!r} has no attribute {name!r}")
    return getattr(import_module(f"mcges.{home}"), name)


def redirect_pickles() -> None:
    """Put a module that forwards to `find` in the place of each that is gone."""
    for old in MODULES:
        module = sys.modules[f"mcges.{old}"] = ModuleType(f"mcges.{old}")
        vars(module)["__getattr__"] = partial(find, module.__name__)
