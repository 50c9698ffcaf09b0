"""Exports that predict without mcges: SQL, ONNX and the scorecard."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from mcges.api.answers import Answers
from mcges.errors import InputError, Option
from mcges.files import is_there, write_file
from mcges.model.base import Model
from mcges.model.export.decision import Decision
from mcges.model.export.onnx.model import to_onnx
from mcges.model.export.scorecard import Scale, to_scorecard
from mcges.model.export.sql.check import HEADING, to_check
from mcges.model.export.sql.query import to_sql
from mcges.tables.files.writing import csv_text
from mcges.wording import listed

logger = logging.getLogger(__name__)

DEPLOYED = (".sql", ".onnx", ".csv")
SUFFIXES_THAT_TAKE = {
    "dialect": [".sql"],
    "table": [".sql"],
    "id": [".sql"],
    "points": [".csv"],
    "doubles": [".onnx"],
    "threshold": [".sql", ".onnx"],
    "positive": [*DEPLOYED, ".html", ".htm"],
}


def check_options(suffix: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Those that were given, unless one would mean nothing in a file with this suffix."""
    given = {name: value for name, value in options.items() if _is_given(name, value)}
    for name in given:
        if suffix not in (suffixes := SUFFIXES_THAT_TAKE[name]):
            raise InputError(
                Option(name), f" is only for writing a {listed(suffixes, last=' or ')} file."
            )
    return given


def _is_given(name: str, value: Any) -> bool:
    if name == "id":
        return len(value) > 0
    return bool(value) if name == "doubles" else value is not None


def deploy(
    model: Model,
    path: str | Path,
    *,
    dialect: str = "sqlite",
    table: str = "data",
    id: str | Sequence[str] = (),
    points: str | Sequence[float] | None = None,
    threshold: float | None = None,
    positive: object = None,
    doubles: bool = False,
) -> None:
    """See `mcges.export`. What the file's user should know is logged, and is in the file too."""
    answers = Answers(model, threshold=threshold, positive=positive)
    decision, suffix = Decision(answers.positive_class, threshold), Path(path).suffix.lower()
    content: str | bytes
    if suffix == ".sql":
        ids = [id] if isinstance(id, str) else list(dict.fromkeys(id))
        content, notes = to_sql(model, decision, dialect, table, ids)
        if (check := to_check(model, decision, dialect)) is not None:
            notes.insert(1, _write_check(check, Path(path)))
    elif suffix == ".onnx":
        content, notes = to_onnx(model, decision, doubles)
    else:
        scale = None if points is None else Scale.of(points)
        scorecard, notes = to_scorecard(model, decision.positive, scale)
        content = csv_text(scorecard)
    write_file(path, content)
    for note in notes:
        logger.info(note)


def _write_check(check: str, query: Path) -> str:
    """Beside the query, unless a file of the user's own has that name. Returns a note of it."""
    path = query.with_suffix(".check.sql")
    if is_there(path) and not _is_a_check(path):
        raise InputError(
            f"The query's check belongs in {path}, which is there, and is no check of mcges's. "
            "Move it, or give the query another name."
        )
    write_file(path, check)
    return f"Run {path} once in your database. If it returns no rows, the query agrees with mcges."


def _is_a_check(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.readline().startswith(f"-- {HEADING}".encode())
    return False
