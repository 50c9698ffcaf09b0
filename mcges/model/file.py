"""The model file: versioned JSON that runs no code on loading."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import mcges
from mcges.errors import InputError
from mcges.files import write_file
from mcges.model.base import Model, Schema
from mcges.model.costs import as_cost_matrix, class_weights
from mcges.model.training import TrainingSummary
from mcges.model.upgrading import upgrade
from mcges.presets import find_learner, learner_class, learner_of, model_class
from mcges.tables.columns.kinds import LeftOut

if TYPE_CHECKING:
    from mcges.model.estimator import BaseClassifier

FORMAT = "mcges-model"
VERSION = 3
REMEDY = "Restore it from a copy, or fit the model again."


@dataclass(frozen=True)
class Unsaved:
    """Stands for a parameter that was code, so that refitting asks for it again."""

    was: str


@dataclass(frozen=True)
class SavedModel:
    """A model file without its estimator, which would take a second to import."""

    model: Model
    estimator_name: str
    learner: str
    params: dict[str, Any]
    file_name: str
    sha256: str


def model_record(model: Model, learner: str) -> dict[str, Any]:
    """What a model file and a pickle both hold."""
    return {
        "version": VERSION,
        "learner": learner,
        "schema": model.schema.to_record(),
        "costs": _as_json(model.costs),
        "positive": model.positive,
        "class_weights": _as_json(model.class_weights),
        "doubts": list(model.doubts),
        "training": model.training and model.training.to_record(),
        "model": model.to_record(),
    }


def model_from_record(record: dict[str, Any]) -> Model:
    """The inverse of `model_record`. A record of an earlier version must be upgraded first."""
    if record["version"] != VERSION:
        raise ValueError(f"its version, {record['version']!r}, is not one that this mcges reads")
    schema = Schema.from_record(record["schema"])
    model = model_class(record["learner"]).from_record(record["model"], schema)
    model.costs = as_cost_matrix(record["costs"], schema.classes)
    if (positive := record["positive"]) is not None:
        model.positive = range(len(schema.classes)).index(positive)
    if (weights := record["class_weights"]) is not None:
        by_class = dict(zip(schema.classes, weights, strict=True))
        model.class_weights = class_weights(by_class, schema.classes, np.empty(0))
    model.doubts = list(map(str, record["doubts"]))
    if (training := record["training"]) is not None:
        model.training = TrainingSummary.from_record(training, schema)
    return model


def save_model(classifier: BaseClassifier, path: str | Path) -> None:
    model, learner = classifier._fitted_model, learner_of(type(classifier))
    if learner is None:
        raise InputError(f"A model file cannot hold a {type(classifier).__name__}. Use pickle.")
    record = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"mcges {mcges.__version__}",
        "learner": learner,
        "params": {name: _as_json(value) for name, value in classifier.get_params(False).items()},
        "named_columns": hasattr(classifier, "feature_names_in_"),
        "left_out": classifier.left_out_,
        "reading": getattr(classifier, "reading_", {}),  # only a released pickle has any
        "fitted": {name: getattr(classifier, name) for name in classifier._saved_attributes},
        **model_record(model, learner),
    }
    record["schema"] |= _classes_as_json(model.classes)
    # One key a line: a person can read the head of the file, and the tables stay compact.
    lines = [f"{_dumps(key)}: {_dumps(value)}" for key, value in record.items()]
    write_file(path, "{\n" + ",\n".join(lines) + "\n}\n")


def load_model(path: str | Path) -> BaseClassifier:
    """Read a model file, which a classifier's `save` or `mcges fit` wrote.

    The file is plain JSON, so reading it runs no code. Files of earlier releases open too.

    Returns
    -------
    The fitted classifier, of the class that was saved.
    """
    with _opened(path) as (saved, record):
        classifier = learner_class(saved.learner)(**saved.params)
        if saved.model.positive is not None:  # JSON cannot hold every kind of label
            classifier.positive = saved.model.classes.tolist()[saved.model.positive]
        classifier.left_out_ = [LeftOut(*column) for column in record.get("left_out", ())]
        classifier._adopt(saved.model)
        if record["named_columns"]:
            names = saved.model.schema.names[:-1]
            for position, name, _ in classifier.left_out_:
                names.insert(position, name)
            classifier.feature_names_in_ = np.array(names, object)
        for name in classifier._saved_attributes:
            setattr(classifier, name, record["fitted"][name])
        return classifier


def read_model(path: str | Path) -> SavedModel:
    """A model file, as the commands need it."""
    with _opened(path) as (saved, _):
        if not all(name.strip() for name in saved.model.schema.names):
            raise ValueError("a column has no name, so no table can supply it")
        return saved


@contextmanager
def _opened(path: str | Path) -> Iterator[tuple[SavedModel, dict[str, Any]]]:
    """Whatever goes wrong in the block is reported as damage to the file."""
    record, sha256 = _read_json(path)
    try:
        record["schema"]["classes"] = _classes_from_json(record["schema"])
        params = {name: _from_json(value) for name, value in record["params"].items()}
        upgrade(record, params)
        model, learner = model_from_record(record), record["learner"]
        estimator = find_learner(learner).estimator
        yield SavedModel(model, estimator, learner, params, Path(path).name, sha256), record
    except KeyError as error:
        raise InputError(f"{path} is damaged: the entry {error} is missing. {REMEDY}") from None
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise InputError(f"{path} is damaged: {str(error).rstrip('.')}. {REMEDY}") from None


def _read_json(path: str | Path) -> tuple[dict[str, Any], str]:
    """The record, and the file's checksum."""
    try:
        record = json.loads(content := Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is no model file: {error}. {REMEDY}") from None
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise InputError(f"{path} is no mcges model file. Make one with `mcges fit`.")
    if isinstance(record.get("version"), int) and record["version"] > VERSION:
        raise InputError(
            f"{path} has model format {record['version']}, which is newer than the format "
            f"{VERSION} that this mcges reads. Upgrade mcges."
        )
    return record, hashlib.sha256(content).hexdigest()


def _classes_as_json(classes: np.ndarray) -> dict[str, Any]:
    kind = classes.dtype.kind
    # Dates go as text, and durations as counts of the unit that their type names.
    plain = classes.astype({"M": str, "m": np.int64}.get(kind, classes.dtype))
    labels = [label.item() if isinstance(label, np.generic) else label for label in plain]
    if odd := [label for label in labels if not isinstance(label, str | int | float)]:
        raise InputError(
            f"A model file cannot hold the label {odd[0]!r}. Fit on text or numbers, or use pickle."
        )
    return {"classes": labels, "class_type": "U" if kind == "U" else classes.dtype.name}


def _classes_from_json(record: dict[str, Any]) -> np.ndarray:
    class_type = np.dtype(record["class_type"])
    if class_type.kind not in "biufUOMm" or class_type.itemsize > 16:
        raise ValueError("the type of the classes is not valid")
    return np.array(record["classes"], class_type)


def _dumps(value: Any) -> str:
    return json.dumps(value, allow_nan=False, separators=(",", ":"))


def _as_json(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("index")
    if isinstance(value, np.ndarray | np.generic | pd.Index | pd.Series):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set):
        return [_as_json(item) for item in value]
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    name = value.was if isinstance(value, Unsaved) else getattr(value, "__name__", None)
    return {"unsaved": name or type(value).__name__}


def _from_json(value: Any) -> Any:
    is_unsaved = isinstance(value, dict) and isinstance(value.get("unsaved"), str)
    return Unsaved(value["unsaved"]) if is_unsaved else value
