"""The whole query: a chain of steps, each of which reads the one before, row for row."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from mcges.errors import InputError, Option
from mcges.model.base import Model
from mcges.model.export.decision import Decision
from mcges.model.export.sql import dialects
from mcges.model.export.sql.answer import Answer, Step
from mcges.model.export.sql.dialects import (
    NEW_LINE,
    Dialect,
    apart,
    comment,
    indented,
    name,
    select,
)
from mcges.model.export.sql.scores import Scores
from mcges.model.export.sql.tables import Reading
from mcges.model.export.sums import too_large
from mcges.model.export.units import unit_notes
from mcges.wording import shown

MOST_COLUMNS = 1600  # of one step; PostgreSQL allows 1,664


def to_sql(
    model: Model, decision: Decision, dialect: str, table: str, ids: Sequence[str] = ()
) -> tuple[str, list[str]]:
    """One SELECT from `table`, and what its user should know. The columns `ids` are copied."""
    target = dialects.dialect_name(dialect)
    spelling = dialects.TESTED.get(target, dialects.UNTESTED)
    scores = Scores(model, spelling)
    readings, answer = list(scores.readings.values()), Answer(model, decision, spelling, scores)
    _check_names(model, readings, ids, spelling)
    outputs = {"prediction": answer.prediction()}
    outputs |= zip((name(f"p_{c}") for c in model.schema.labels), answer.chances, strict=True)
    steps = [*_reading_steps(readings), *answer.steps()]
    text = _chained(steps, outputs, dialects.table_name(table), ids, spelling)
    notes = unit_notes([reading.column for reading in readings])
    notes += scores.summing_out.notes(model.schema, "NULL")
    if target not in dialects.TESTED:
        text = dialects.translated(text, target)
        untested = (
            f"NOT RUN: SQLGlot translated this for {target}, where mcges is not tested. Numbers "
            "and dates must be stored as such. Check its answers against those of mcges predict."
        )
        notes.insert(0, untested)
    head = [
        f"Predicts {model.target}: {decision.in_words(model)}.",
        f"Written by mcges for {spelling.title or target}.",
        *notes,
    ]
    return "\n".join([*_comments(*head), text, ""]), notes


def _reading_steps(readings: Sequence[Reading]) -> Iterator[Step]:
    steps = {reading.cell: reading.steps(f"given.{reading.cell}") for reading in readings}
    yield Step("cells", "The columns that the model needs.", {c: steps[c][0] for c in steps})
    for middle in zip_longest(*(each[1:-1] for each in steps.values())):
        tidied = {cell: new or cell for cell, new in zip(steps, middle, strict=True)}
        yield Step("tidied", "Numbers and dates, a step nearer to their plain form.", tidied)
    purpose = "Each cell as a number, or as a value that the model knows. Otherwise NULL."
    yield Step("findings", purpose, {cell: steps[cell][-1] for cell in steps})


def _chained(
    steps: list[Step], outputs: dict[str, str], table: str, ids: Sequence[str], dialect: Dialect
) -> str:
    if max(len(step.columns) for step in steps) + len(ids) > MOST_COLUMNS:
        raise too_large("SQL", "columns", MOST_COLUMNS)
    features = [cell.strip('"') for cell in steps[0].columns]
    copies = apart([*features, *(f"id_{at + 1}" for at in range(len(ids)))])[len(features) :]
    copied = {copy: f"given.{name(id)}" for copy, id in zip(copies, ids, strict=True)}
    titles = apart([table.strip('"'), *(step.title for step in steps)])[1:]  # none hides the table
    parts, source = [], f"{table} AS given"
    for title, step in zip(titles, steps, strict=True):
        query = select(copied | step.columns or {"unused": "0"}, source)
        body = NEW_LINE.join(filter(None, [*_comments(step.purpose), query, dialect.fence]))
        parts.append(f"{title} AS ({NEW_LINE}{indented(body)}{NEW_LINE})")
        copied, source = {copy: copy for copy in copies}, title
    last = select(dict(zip(map(name, ids), copies, strict=True)) | outputs, source)
    return f"WITH {f',{NEW_LINE}'.join(parts)}{NEW_LINE}{last}".replace(NEW_LINE, "\n")


def _comments(*paragraphs: str) -> list[str]:
    return [comment(line) for text in paragraphs for line in textwrap.wrap(text, 94)]


def _check_names(
    model: Model, readings: Sequence[Reading], ids: Sequence[str], dialect: Dialect
) -> None:
    features = [reading.column.name for reading in readings]
    outputs = ["prediction", *(f"p_{label}" for label in model.schema.labels)]
    for text in (*features, *outputs, *ids):
        if not text or "\0" in text:
            raise InputError(f"SQL cannot name a column '{shown(text)}'. Rename it.")
    if taken := set(ids) & set(outputs):
        raise InputError(Option("id", taken.pop()), " names a column that the query itself gives.")
    seen: dict[bytes, str] = {}
    for text in features:
        key = text.encode().lower() if dialect.ignores_case else text.encode()[:63]
        if (twin := seen.setdefault(key, text)) != text:
            raise InputError(
                f"This database cannot tell the columns {twin!r} and {text!r} apart. "
                "Rename one, and fit again."
            )
