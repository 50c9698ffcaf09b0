"""From a config's entry to an estimator whose class and parameters have been checked."""

import hashlib
import inspect
import json
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from sklearn.base import ClassifierMixin
from sklearn.model_selection import ParameterGrid

from mcges.errors import InputError, suggest
from mcges.experiment.config.schema import Evaluation, MethodSpec
from mcges.posterior.programs.loading import prior_file
from mcges.presets import PRESETS, describe_learner, find_preset, learner_class
from mcges.wording import listed, shown

_INPUTS = {
    "one_hot": "raw numbers and one-hot categories",
    "discretized": "the same intervals and categories as the networks",
    "native": "raw numbers and categories as they are",
    "table": "the table itself, as mcges's own methods are",
}
# These libraries would take every core, print each tree, or write files. A default is passed over
# if the config gives the parameter, or one of the synonyms listed after it.
_LIBRARY_DEFAULTS: dict[str, dict[tuple[str, ...], Any]] = {
    "catboost": {
        ("thread_count",): 1,
        ("allow_writing_files",): False,
        ("verbose", "silent", "logging_level"): False,
    },
    "lightgbm": {("n_jobs", "num_threads"): 1, ("verbose", "verbosity"): -1},
    "xgboost": {("n_jobs",): 1, ("enable_categorical",): True},
}


@dataclass(frozen=True)
class Method:
    """`settings` says in full what the method is; `params` are those given to its class."""

    name: str
    estimator_class: type
    params: dict[str, Any]
    settings: dict[str, Any]
    counts_states_on: frozenset[str] = frozenset()
    prior_digest: str | None = None  # of the file that its `prior` names
    description: str = ""
    candidates: tuple["Method", ...] = ()  # if it is tuned, one for each combination of values

    @property
    def is_outside(self) -> bool:
        """Whether it comes from another library, and so needs its input prepared."""
        return not _is_ours(self.estimator_class)

    def build(self) -> Any:
        """A new, unfitted estimator with these parameters."""
        return self.estimator_class(**self.params)


def resolve_method(spec: MethodSpec, evaluation: Evaluation, folder: Path = Path()) -> Method:
    """A prior's file is looked for from `folder`. A name alone may be a class's import path."""
    if not (spec.estimator or spec.learner) and _names_a_class(spec.name):
        spec = spec.model_copy(update={"estimator": spec.name})
    candidates = tuple(
        _resolve(spec, {**spec.params, **values}, evaluation.seed, folder)
        for values in ParameterGrid(spec.tune)
    )
    method = replace(candidates[0], description=spec.description or _describe(spec, candidates[0]))
    if not spec.tune:
        return method
    settings = method.settings
    tuned = {
        "params": {key: value for key, value in settings["params"].items() if key not in spec.tune},
        "tune": _as_json(spec.tune),
        "tuned_by": evaluation.measure,
        "inner_folds": evaluation.inner_folds,
    }
    return replace(method, settings=settings | tuned, candidates=candidates)


def _names_a_class(name: str) -> bool:
    """A label such as `TAN 0.5` has a dot too, and is better told that it is no preset."""
    return is_import_path(name) and all(map(str.isidentifier, name.replace(":", ".").split(".")))


def _describe(spec: MethodSpec, method: Method) -> str:
    """What the method is, and those of the parameters given that are not its usual ones."""
    usual = inspect.signature(method.estimator_class).parameters
    told = ("start", "max_parents") if not spec.estimator else ()
    changed = [
        f"{name}={shown(value)}"
        for name, value in spec.params.items()
        if name not in told and (name not in usual or usual[name].default != value)
    ]
    sentences = [describe_method(spec.name, method.settings, spec.tune)]
    sentences += [f"It has {listed(changed, 6)}."] if changed else []
    sentences += [f"Each training fold chooses its {listed(spec.tune)}."] if spec.tune else []
    return " ".join(sentences)


def describe_method(name: str, settings: dict[str, Any], tuned: Container[str] = ()) -> str:
    """A line in words, from a method's entry in run.json."""
    if path := settings.get("estimator"):
        given = _INPUTS[settings.get("input", "one_hot")]
        is_scaled = settings.get("standardize") and settings.get("input") != "table"
        scaled = ", with the numbers standardised" if is_scaled else ""
        outside = "" if path.startswith("mcges.") else f", given {given}{scaled}"
        return f"The classifier {path}{outside}."
    params = {key: value for key, value in settings.get("params", {}).items() if key not in tuned}
    words = describe_learner(settings["learner"], params)
    if name == "auto":
        presets = (key for key, preset in PRESETS.items() if preset.learner == settings["learner"])
        return f"The default method, here {next(presets, settings['learner'])}. {words}"
    return words


def _resolve(spec: MethodSpec, params: dict[str, Any], seed: int, folder: Path) -> Method:
    kind: dict[str, Any]
    if spec.estimator:
        kind = {"estimator": spec.estimator, "input": spec.input, "standardize": spec.standardize}
        estimator_class = import_classifier(spec.estimator)
        if _is_ours(estimator_class) and spec.input != "one_hot":
            raise InputError(f"Method {spec.name!r} reads the table itself. Remove its 'input'.")
        kind |= {"input": "table"} if _is_ours(estimator_class) else {}
    else:
        kind = {"learner": spec.learner}
        if spec.learner is None:
            preset = find_preset(spec.name)
            kind, params = {"learner": preset.learner}, {**preset.params, **params}
        estimator_class = learner_class(kind["learner"])
    params = _with_defaults(estimator_class, params, seed)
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


def _with_defaults(estimator_class: type, params: dict[str, Any], seed: int) -> dict[str, Any]:
    library = estimator_class.__module__.partition(".")[0]
    defaults = dict(_LIBRARY_DEFAULTS.get(library, {}))
    if defaults or "random_state" in inspect.signature(estimator_class).parameters:
        defaults["random_state", "random_seed"] = seed
    unset = {
        names[0]: value for names, value in defaults.items() if params.keys().isdisjoint(names)
    }
    return unset | params


def _digest(path: Path) -> str:
    """So that folds stored before a prior was edited are not taken for its results."""
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        raise InputError(f"Cannot read the prior {path}: {error.strerror}.") from error


def is_import_path(name: str) -> bool:
    """Whether a method, as typed after a flag, names a class by its module, and not a preset."""
    return name not in PRESETS and ("." in name or ":" in name)


def own_entries(paths: Sequence[str], taken: Container[str]) -> dict[str, dict[str, Any]]:
    """A config's entry for each import path, named after its class unless that name is in use."""
    names = [path.rpartition(".")[2] for path in paths]
    are_free = (names.count(n) == 1 and n not in taken and n not in PRESETS for n in names)
    return {
        path: {"name": name if is_free else path, "estimator": path}
        for path, name, is_free in zip(paths, names, are_free, strict=True)
    }


def import_classifier(path: str) -> type:
    """The classifier class of this full name. Its module is imported, and so is run."""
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
    found: Any = getattr(module, class_name, None)
    if found is None:
        public = [name for name in dir(module) if name[0].isupper()]
        advice = suggest(class_name, public) if public else ""
        raise InputError(f"{module_name} has no estimator {class_name!r}. {advice}")
    # CatBoost follows scikit-learn's conventions without deriving from its classes.
    needed = ("fit", "predict", "get_params")
    is_estimator = isinstance(found, type) and all(hasattr(found, name) for name in needed)
    if not (is_estimator and (issubclass(found, ClassifierMixin) or "Classifier" in class_name)):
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
