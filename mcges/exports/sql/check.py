"""A statement that runs a translated query on made-up rows, and returns those it gets wrong."""

import math
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mcges.errors import McgesWarning
from mcges.exports.decision import Decision
from mcges.exports.sql.dialects import Dialect
from mcges.exports.sql.query import Query
from mcges.exports.sql.syntax import NEW_LINE, comments, indented, joined, number, select
from mcges.exports.sql.translation import Translated, dialect_named
from mcges.model.base import Model
from mcges.tables.columns.nominal import loosely
from mcges.tables.columns.notation import DATE
from mcges.tables.encoding.column import Column
from mcges.tables.encoding.date_parts import supplied
from mcges.tables.encoding.new_frames import read_frame

HEADING = "A check of a query that mcges wrote."
N_SEEN, MOST_UNSEEN = 24, 8  # rows
TOLERANCE = 1e-8
_TABLE, _ROW, _LABEL = "made_up", "mcges_row", "mcges_prediction"


def to_check(model: Model, decision: Decision, dialect: str) -> str | None:
    """A checking statement that needs no table. None for a dialect that mcges is tested on."""
    if not isinstance(spelling := dialect_named(dialect), Translated):
        return None
    wanted = [_ROW, _LABEL, *(f"mcges_p_{c + 1}" for c in range(len(model.classes)))]
    query = Query(model, decision, spelling, _TABLE, wanted)
    rows = made_up_rows(model, query)
    chances = _probabilities(model, rows)
    labels = [query.answer.literals[c] for c in decision.choices(model, chances)]
    lines = []
    for at, label in enumerate(labels):
        known = [str(at + 1), label, *(spelling.as_double(number(p)) for p in chances[at])]
        cells = [_literal(rows[c.name][at], c, spelling) for c in query.columns]
        lines.append(zip([*wanted, *(c.name for c in query.columns)], known + cells, strict=True))
    text = query.ending_in(_differences(query, wanted), [_table_of(lines, spelling)])
    about = (
        "It runs the same steps on made-up rows, and reads no table. If it returns no rows, your "
        "database agrees with mcges. If it returns some, do not rely on the query."
    )
    return "\n".join([*comments(HEADING, about), text, ""])


def made_up_rows(model: Model, query: Query) -> pd.DataFrame:
    """Each column goes through its awkward cells, in an order of its own. So no row is real.

    The last rows have one cell each that training never saw.
    """
    random = np.random.default_rng(0)
    summed = list(query.scores.summing_out.marginals)[:MOST_UNSEEN]
    rows = {}
    for node, column in enumerate(supplied(model.columns)):
        cells = list(_numbers(column, random) if column.is_numeric else _texts(column))
        cells = [*[None] * column.has_missing, *cells][:N_SEEN] or [None]
        rows[column.name] = [cells[at % len(cells)] for at in random.permutation(N_SEEN)]
        unseen = None if column.is_numeric else "never seen"
        rows[column.name] += [unseen if node == other else cells[0] for other in summed]
    return pd.DataFrame(rows, dtype=object)


def _numbers(column: Column, random: np.random.Generator) -> Iterator[float]:
    """The codes, and a number on each side of each cut. Dates are whole seconds."""
    yield from column.special
    for cut in random.permutation(column.cuts or (0.0,)).tolist():
        if column.notation.unit == DATE:
            yield from (math.floor(cut), math.floor(cut) + 1)
        else:
            yield from (cut, cut + 1e-9 * (abs(cut) or 1))


def _texts(column: Column) -> Iterator[str]:
    """First the values that a collation or a code page would confuse, and then other spellings."""
    names = [str(value) for value in column.known_values if "\0" not in str(value)]
    alike = Counter(map(loosely, names))
    names.sort(key=lambda name: (alike[loosely(name)] == 1, name.isascii()))
    yield from names[: N_SEEN - 4]
    for name in [name for name in names if alike[loosely(name)] == 1][:2]:
        yield from (f"\t{name} ", name.upper() if name.isascii() else name)


def _probabilities(model: Model, rows: pd.DataFrame) -> np.ndarray:
    with warnings.catch_warnings(action="ignore", category=McgesWarning):
        return np.exp(model.log_posterior(read_frame(rows, model.columns)))


def _literal(cell: Any, column: Column, dialect: Dialect) -> str:
    if not column.is_numeric:
        return "NULL" if cell is None else dialect.string(cell)
    if column.notation.unit != DATE:
        return dialect.as_double("NULL" if cell is None else number(cell))
    moment = "NULL" if cell is None else f"'{np.datetime64(int(cell), 's')}'".replace("T", " ")
    return f"CAST({moment} AS TIMESTAMP)"


def _table_of(rows: Sequence[Iterator[tuple[str, str]]], dialect: Translated) -> str:
    source = " FROM dual" * (dialect.target == "oracle")
    lines = (", ".join(f"{cell} AS {dialect.name(name)}" for name, cell in row) for row in rows)
    body = f"{NEW_LINE}UNION ALL ".join(f"SELECT {line}{source}" for line in lines)
    return f"{_TABLE} AS ({NEW_LINE}{indented(body)}{NEW_LINE})"


def _differences(query: Query, wanted: Sequence[str]) -> str:
    """The rows whose answer is absent, or is not that of mcges."""
    (_, label, *expected), answer = query.copies, query.answer
    columns = dict(zip(wanted, query.copies, strict=True)) | {p: p for p in answer.chances}
    pairs = zip(answer.chances, expected, strict=True)
    tests = [f"ABS({found} - {right}) < {TOLERANCE}" for found, right in pairs]
    agrees = joined([*tests, f"{answer.prediction()} = {label}"], f"{NEW_LINE}  AND ")
    differs = f"CASE WHEN {agrees} THEN 0 ELSE 1 END = 1"
    return f"{select(columns, query.last)}{NEW_LINE}WHERE {differs}"
