"""Exports that predict without mcges: SQL, ONNX and the scorecard."""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mcges.api.answers import Answers
from mcges.errors import InputError, Option
from mcges.files import write_file
from mcges.model.base import Model
from mcges.model.export.decision import Decision
from mcges.model.export.onnx.model import to_onnx
from mcges.model.export.scorecard import Scale, to_scorecard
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
    "threshold": [".sql", ".onnx"],
    "positive": [*DEPLOYED, ".html", ".htm"],
}


def check_options(suffix: str, options: Mapping[str, Any]) -> dict[str, Any]:
    """Those that were given, unless one would mean nothing in a file with this suffix."""
    given = {
        name: value
        for name, value in options.items()
        if (len(value) if name == "id" else value is not None)
    }
    for name in given:
        if suffix not in (suffixes := SUFFIXES_THAT_TAKE[name]):
            raise InputError(
                Option(name), f" is only for writing a {listed(suffixes, last=' or ')} file."
            )
    return given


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
) -> None:
    """See `mcges.export`. What the file's user should know is logged, and is in the file too."""
    answers = Answers(model, threshold=threshold, positive=positive)
    decision, suffix = Decision(answers.positive_class, threshold), Path(path).suffix.lower()
    content: str | bytes
    if suffix == ".sql":
        ids = [id] if isinstance(id, str) else list(dict.fromkeys(id))
        content, notes = to_sql(model, decision, dialect, table, ids)
    elif suffix == ".onnx":
        content, notes = to_onnx(model, decision)
    else:
        scale = None if points is None else Scale.of(points)
        scorecard, notes = to_scorecard(model, decision.positive, scale)
        content = csv_text(scorecard)
    write_file(path, content)
    for note in notes:
        logger.info(note)
