"""The model file: versioned JSON that runs no code on loading."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

import mcges
from mcges.errors import InputError
from mcges.files import write_file
from mcges.model.base import Schema
from mcges.model.estimator import BaseClassifier
from mcges.presets import LEARNERS, learner_class
from mcges.tables.encoding.inputs import as_cost_matrix

FORMAT = "mcges-model"
VERSION = 1


@dataclass(frozen=True)
class Unsaved:
    """Stands for a parameter that was code, so that refitting asks for it again."""

    was: str


def save_model(
    classifier: BaseClassifier, path: str | Path, reading: Mapping[str, Any] | None = None
) -> None:
    """`reading` says how the training file was read, and comes back as `reading_`."""
    check_is_fitted(classifier, "model_")
    model = classifier.model_
    record = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"mcges {mcges.__version__}",
        "learner": _learner_name(classifier),
        "params": {name: _as_json(value) for name, value in classifier.get_params(False).items()},
        "schema": model.schema.to_record(),
        "named_columns": hasattr(classifier, "feature_names_in_"),
        "reading": dict(reading or getattr(classifier, "reading_", {})),
        "costs": _as_json(model.costs),
        "fitted": {name: getattr(classifier, name) for name in classifier._saved_attributes},
        "model": model.to_record(),
    }
    # One key a line: a person can read the head of the file, and the tables stay compact.
    lines = [f"{_dumps(key)}: {_dumps(value)}" for key, value in record.items()]
    write_file(path, "{\n" + ",\n".join(lines) + "\n}\n")


def load_model(path: str | Path) -> Any:
    """The fitted classifier that `save` or `mcges fit` wrote."""
    remedy = "Restore it from a copy, or fit the model again."
    try:
        record = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is no model file: {error}. {remedy}") from None
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise InputError(f"{path} is no mcges model file. Make one with `mcges fit`.")
    if isinstance(record.get("version"), int) and record["version"] > VERSION:
        raise InputError(
            f"{path} has model format {record['version']}, which is newer than the format "
            f"{VERSION} that this mcges reads. Upgrade mcges."
        )
    try:
        return _restore(record)
    except KeyError as error:
        raise InputError(f"{path} is damaged: the entry {error} is missing. {remedy}") from None
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise InputError(f"{path} is damaged: {str(error).rstrip('.')}. {remedy}") from None


def _restore(record: dict[str, Any]) -> BaseClassifier:
    if record["version"] != VERSION:
        raise ValueError("its version is not valid")
    params = {name: _from_json(value) for name, value in record["params"].items()}
    classifier = learner_class(record["learner"])(**params)
    schema = Schema.from_record(record["schema"])
    model = classifier._model_class.from_record(record["model"], schema)
    model.costs = as_cost_matrix(record["costs"], schema.classes)
    classifier._adopt(model)
    classifier.reading_ = dict(record["reading"])
    if not isinstance(classifier.reading_.get("na") or [], list):
        raise ValueError("its marks of a missing cell are not valid")
    if record["named_columns"]:
        classifier.feature_names_in_ = np.array(schema.names[:-1], object)
    for name in classifier._saved_attributes:
        setattr(classifier, name, record["fitted"][name])
    return classifier


def _learner_name(classifier: BaseClassifier) -> str:
    by_class = {class_name: name for name, class_name in LEARNERS.items()}
    for ancestor in type(classifier).__mro__:
        if ancestor.__name__ in by_class:
            return by_class[ancestor.__name__]
    raise InputError(f"A model file cannot hold a {type(classifier).__name__}. Use pickle.")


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
