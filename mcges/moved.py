"""The first release's import paths that have moved. Old pickles and programs name them."""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# An old module and its new home, or one name that went elsewhere. All are under `mcges.`.
MOVED = {
    "estimators.base": "model.estimator",
    "estimators.baselines": "baselines.naive_bayes",
    "estimators.baselines.AODE": "baselines.aode.estimator.AODE",
    "estimators.baselines.ChowLiuTAN": "baselines.tan.ChowLiuTAN",
    "estimators.bayesian_tree": "posterior.trees.estimator",
    "estimators.class_focused": "baselines.class_focused",
    "estimators.discretizer": "tables.encoding.discretizer",
    "estimators.ensemble": "beyond.ensemble.estimator",
    "estimators.inspection": "api.inspection",
    "estimators.plus": "beyond.plus.estimator",
    "estimators.posterior_network": "posterior.networks.estimator",
    "estimators.presets": "presets",
    "estimators.searched": "ges.estimator",
    "estimators.searched.HillClimbKDB": "baselines.hill_climbing.HillClimbKDB",
    "estimators.storage": "model.file",
    "model.count_tree": "beyond.ensemble.count_tree",
    "model.explanation": "model.explain.explanation",
    "model.pool": "beyond.ensemble.model",
    "posterior.chains": "posterior.mcmc.chains",
    "posterior.diagnostics": "posterior.mcmc.diagnostics",
    "posterior.metropolis": "posterior.programs.metropolis",
    "posterior.metropolis.Visited": "posterior.mcmc.chains.Visited",
    "posterior.networks.chain": "posterior.networks.network_chain",
    "posterior.sampling": "posterior.programs.sampling",
    "posterior.trace": "posterior.programs.trace",
    "search.greedy": "ges.operators",
    "search.stagewise": "beyond.ensemble.search",
    "tables.columns.Column": "tables.encoding.column.Column",
}
_GONE_PACKAGES = ("estimators", "search")


def find(old_module: str, name: str) -> Any:
    """What `name` in `old_module` has become."""
    old = old_module.removeprefix("mcges.")
    if f"{old}.{name}" in MOVED and old not in _GONE_PACKAGES:
        home, _, name = MOVED[f"{old}.{name}"].rpartition(".")
    elif old in MOVED and not name.startswith("__"):
        home = MOVED[old]
    else:
        raise AttributeError(f"module {old_module!r} has no attribute {name!r}")
    return getattr(import_module(f"mcges.{home}"), name)


class _OldModules:
    """Python asks this last, so it supplies only the modules that no longer exist."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        package, _, old = name.partition(".")
        if package == "mcges" and (old in _GONE_PACKAGES or (old in MOVED and old.islower())):
            return ModuleSpec(name, self, is_package=old in _GONE_PACKAGES)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = lambda name: find(module.__name__, name)


def keep_importable() -> None:
    sys.meta_path.append(_OldModules())
