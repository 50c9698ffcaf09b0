"""From a config's entry to an estimator whose class and parameters have been checked."""

import hashlib
import inspect
import json
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from sklearn.base import BaseEstimator, ClassifierMixin

from mcges.errors import InputError, suggest
from mcges.experiment.config.schema import MethodSpec
from mcges.posterior.programs.loading import prior_file
from mcges.presets import find_preset, learner_class


@dataclass(frozen=True)
class Method:
    """`settings` says in full what the method is; `params` are those given to its class."""

    name: str
    estimator_class: type
    params: dict[str, Any]
    settings: dict[str, Any]
    counts_states_on: frozenset[str] = frozenset()
    prior_digest: str | None = None  # of the file that its `prior` names

    @property
    def is_outside(self) -> bool:
        """Whether it comes from another library, and so needs numbers rather than a table."""
        return not _is_ours(self.estimator_class)

    def build(self) -> Any:
        return self.estimator_class(**self.params)


def resolve_method(spec: MethodSpec, seed: int, folder: Path = Path()) -> Method:
    """A prior's file is looked for from `folder`."""
    params = dict(spec.params)
    kind: dict[str, Any]
    if spec.estimator:
        kind = {"estimator": spec.estimator, "standardize": spec.standardize}
        estimator_class = _import_classifier(spec.estimator)
    else:
        kind = {"learner": spec.learner}
        if spec.learner is None:
            preset = find_preset(spec.name)
            kind, params = {"learner": preset.learner}, {**preset.params, **params}
        estimator_class = learner_class(kind["learner"])
    if "random_state" in inspect.signature(estimator_class).parameters:
        params.setdefault("random_state", seed)
    prior = params.get("prior")
    names_file = _is_ours(estimator_class) and isinstance(prior, str)
    if names_file:
        params["prior"] = str(folder / str(prior))
    try:
        defaults = _build_checked(estimator_class, params).get_params(deep=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"Method {spec.name!r}: ", error) from error
    except Exception as error:  # a user's own class can raise anything
        raise InputError(
            f"Method {spec.name!r} cannot be built. {type(error).__name__}: {error}. Its __init__ "
            "should do nothing but keep each parameter under the parameter's own name."
        ) from error
    # `get_params` leaves out whatever a class takes through **kwargs.
    settings = {**kind, "params": _as_json(defaults | params)}
    digest = None
    if names_file:
        settings["params"]["prior"] = prior  # as the config spells it
        digest = _digest(prior_file(params["prior"]))
    return Method(spec.name, estimator_class, params, settings, prior_digest=digest)


def _digest(path: Path) -> str:
    """So that folds stored before a prior was edited are not taken for its results."""
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read the prior {path}: {error.strerror}.") from error


def _import_classifier(path: str) -> type:
    module_name, _, class_name = path.rpartition(".")
    if not module_name or not all(part.isidentifier() for part in path.split(".")):
        example = "sklearn.ensemble.RandomForestClassifier"
        raise InputError(f"Give the estimator {path!r} with its module, as in {example}.")
    try:
        module = import_module(module_name)
    except SystemExit as error:
        raise InputError(
            f"Importing {module_name} for the estimator {path} ended the program. "
            'Put its script under `if __name__ == "__main__":`.'
        ) from error
    except Exception as error:  # a user's own module can raise anything
        raise InputError(
            f"Cannot import {module_name} for the estimator {path}: {error}. "
            "Check its spelling, and that it is installed or on PYTHONPATH."
        ) from error
    found = getattr(module, class_name, None)
    if found is None:
        public = [name for name in dir(module) if name[0].isupper()]
        advice = suggest(class_name, public) if public else ""
        raise InputError(f"{module_name} has no estimator {class_name!r}. {advice}")
    bases = (BaseEstimator, ClassifierMixin)
    if not (isinstance(found, type) and all(issubclass(found, base) for base in bases)):
        raise InputError(
            f"{path} is not a scikit-learn classifier: a class that derives from "
            "ClassifierMixin and BaseEstimator."
        )
    return found


def _build_checked(estimator_class: type, params: dict[str, Any]) -> Any:
    known = inspect.signature(estimator_class).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in known.values())
    for name in params:
        if name not in known and not takes_any:
            advice = suggest(name, known) if known else "It takes none."
            raise InputError(f"{estimator_class.__name__} has no parameter {name!r}. {advice}")
    estimator = estimator_class(**params)
    if hasattr(estimator, "check_params"):
        estimator.check_params()
    elif hasattr(estimator, "_parameter_constraints"):
        estimator._validate_params()  # scikit-learn has no public way to check before `fit`
    return estimator


def _is_ours(estimator_class: type) -> bool:
    return any(base.__module__.startswith("mcges.") for base in estimator_class.__mro__)


def _as_json(params: dict[str, Any]) -> dict[str, Any]:
    """Only a default can be an object that JSON lacks, so the name of its type is enough."""
    text = json.dumps(params, default=lambda value: f"<{type(value).__name__}>")
    return json.loads(text, parse_constant=str)
