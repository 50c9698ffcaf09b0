"""A classification task of OpenML's: a data set, its target, and the folds to test on."""

import hashlib
import io
import json
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mcges.datasets import cache, transport
from mcges.datasets.given_folds import MAX_FOLDS, NEVER_TESTED, GivenFolds, load_apart
from mcges.datasets.loading import as_declared
from mcges.datasets.openml import MIRROR_VARIABLE, fetch_part, openml_table
from mcges.datasets.transport import DownloadError, UnreadableError, WrongDataError
from mcges.errors import InputError
from mcges.tables.labelled import LabelledTable

API = "https://www.openml.org/api/v1/json/task"
CLASSIFICATION = "1"  # the id of that type of task
ROW = "row at OpenML"  # a column that follows the rows, as loading may leave some out


@dataclass(frozen=True)
class _Task:
    data_id: int
    target: str
    fold_of: list[list[int]]


def load_openml_task(name: str, task_id: int, **choices: Any) -> tuple[LabelledTable, GivenFolds]:
    """The task's table, and its own splits. `choices` are as for `load_openml`, but for `target`.

    ``for repeat, fold, train, test in folds.splits()`` gives positions in the table's rows.
    """
    task, origin = _task(task_id), f"OpenML task {task_id}"
    source, target = as_declared(origin, openml_table(task.data_id), task.target)
    fold_of, rows = np.array(task.fold_of, np.int16), len(source.frame)
    if fold_of.shape[1] != rows:
        cache.discard(_key(task_id))
        raise InputError(
            f"{origin} splits {fold_of.shape[1]:,} rows, but its set has {rows:,}. "
            f"Try again, or use `openml: {task.data_id}` with folds of your own."
        )
    source.frame[ROW] = np.arange(rows).astype(str)
    table, kept = load_apart(source, target, ROW, "numeric", name=name, **choices)
    left = fold_of[:, kept.to_numpy(int)]
    if any(
        len(np.unique(now)) < len(np.unique(was)) for now, was in zip(left, fold_of, strict=True)
    ):
        raise InputError(
            f"{origin} has a fold whose rows are all left out. Keep the rows with missing cells, "
            f"or use `openml: {task.data_id}` with folds of your own."
        )
    return table, GivenFolds(left, origin)


def _key(task_id: int) -> str:
    site = hashlib.sha256(transport.mirror(MIRROR_VARIABLE).encode()).hexdigest()[:8]
    return f"openml-task-{task_id}-{site}.json"


def _task(task_id: int) -> _Task:
    if text := cache.read(_key(task_id)):
        return _Task(**json.loads(text))
    try:
        task = transport.with_retries(lambda: _download(task_id))
    except WrongDataError as error:
        raise InputError(
            f"OpenML task {task_id} {error}. Check the id, or give a data set's as `openml`."
        ) from error
    except DownloadError as error:
        raise DownloadError(
            f"Cannot download OpenML task {task_id}: {error}. Try again later, or name a mirror "
            f"in {MIRROR_VARIABLE}."
        ) from error
    cache.write(_key(task_id), json.dumps(vars(task)))
    return task


def _download(task_id: int) -> _Task:
    try:
        about = json.loads(fetch_part(f"{API}/{task_id}", "does not exist"))["task"]
        if str(about["task_type_id"]) != CLASSIFICATION:
            raise WrongDataError(f"is one of {about['task_type']}, not of classification")
        inputs = {entry["name"]: entry for entry in about["input"]}
        data = inputs["source_data"]["data_set"]
        procedure = inputs["estimation_procedure"]["estimation_procedure"]
        stated = {entry["name"]: entry.get("value") for entry in procedure["parameter"]}
        repeats, folds = (int(stated.get(f"number_{of}") or 0) for of in ("repeats", "folds"))
        lines = _read_splits(fetch_part(procedure["data_splits_url"], "has no splits to read"))
        fold_of = _fold_numbers(lines, repeats, folds)
        return _Task(int(data["data_set_id"]), data["target_feature"], fold_of.tolist())
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise UnreadableError("the site's reply was cut short, or describes no task") from error


def _read_splits(content: bytes) -> pd.DataFrame:
    """An ARFF file with a line for each row of each split: `type`, `rowid`, `repeat` and `fold`."""
    header, body = re.split(r"(?im)^@data\s*$", content.decode(), maxsplit=1)
    names = re.findall(r"(?im)^@attribute\s+'?(\w+)", header)
    kinds = {"type": "category", "rowid": "int64", "repeat": "int64", "fold": "int64"}
    return pd.read_csv(io.StringIO(body), names=names, dtype=kinds, comment="%", quotechar="'")


def _fold_numbers(lines: pd.DataFrame, repeats: int, folds: int) -> np.ndarray:
    """The splits have no checksum, so each that the task states must be there, with every row."""
    repeats, folds = repeats or lines["repeat"].max() + 1, folds or lines["fold"].max() + 1
    rows, tests = lines["rowid"].max() + 1, lines[lines["type"] == "TEST"]
    if (
        lines.duplicated(["repeat", "fold", "rowid"]).any()
        or tests.duplicated(["repeat", "rowid"]).any()
        or folds > MAX_FOLDS
    ):
        raise WrongDataError(f"has splits that are no hold-outs, nor up to {MAX_FOLDS:,} folds")
    tested = len(tests.drop_duplicates(["repeat", "fold"]))
    if len(lines) != repeats * folds * rows or tested != repeats * folds:
        raise UnreadableError("its splits were cut short, or leave rows out")
    fold_of = np.full((repeats, rows), NEVER_TESTED)
    fold_of[tests["repeat"], tests["rowid"]] = tests["fold"]
    return fold_of
