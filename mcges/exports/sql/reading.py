"""The steps of a query that take each cell to its state.

SQL cannot name a value within an expression. So a part that is needed twice becomes a column of
one step, for a later one to read.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from mcges.exports.cells.expression import Expression, apply, in_order
from mcges.exports.cells.states import states_of
from mcges.exports.names import kept_apart
from mcges.exports.sql.dialects import Dialect
from mcges.exports.sql.syntax import Step, case, number, one_of
from mcges.tables.encoding.column import Column, NumberLine
from mcges.tables.encoding.date_parts import source_nodes

DEEPEST = 9  # operators within each other; SQLite's parser has little room

REPEATING = {"before", "after", "matches", "number", "lookup", "position", "chosen", "on"}
"""Operators whose SQL has its operand more than once."""


class Piece(NamedTuple):
    """An expression's SQL, the columns that it reads, and how deeply it is nested."""

    sql: str
    needs: frozenset[str] = frozenset()
    """The columns that it reads."""
    depth: int = 0


class Reading:
    """One column's part. `state` is the name of its result, and `steps` what leads to that.

    `source` is the table's column that it reads: the same, or the date of which it is a part.
    """

    def __init__(
        self,
        column: Column,
        source: Column,
        stem: str,
        expression: Expression,
        dialect: Dialect,
        table: str,
    ) -> None:
        self.column, self.cell, self.state = column, f"{stem}_cell", f"{stem}_state"
        self.source, self.raw = source, f"given.{dialect.name(source.name)}"
        self._stem, self._dialect, self._table = stem, dialect, table
        self._operators = operators(dialect)
        self._uses = Counter(x for each in in_order([expression]) for x in each.operands)
        self._named: dict[Expression, Piece] = {}
        self._defined: dict[str, tuple[int, Piece]] = {self.cell: (0, Piece(self.raw))}
        self._define(self._written(expression), self.state)

    def steps(self) -> list[dict[str, str]]:
        """Each step's columns by name: those that it makes, and those that a later step needs."""
        n_steps = self._defined[self.state][0]
        last_use = {self.state: n_steps + 1}
        for step, piece in self._defined.values():
            last_use |= {name: max(step, last_use.get(name, 0)) for name in piece.needs}
        return [
            {
                name: piece.sql if made == step else name
                for name, (made, piece) in self._defined.items()
                if made <= step < last_use[name]
            }
            for step in range(1, n_steps + 1)
        ]

    def _define(self, piece: Piece, name: str = "") -> Piece:
        name = name or f"{self._stem}_t{len(self._defined)}"
        step = 1 + max((self._defined[each][0] for each in piece.needs), default=0)
        self._defined[name] = step, piece
        return Piece(name, frozenset([name]))

    def _piece(self, expression: Expression, is_repeated: bool) -> Piece:
        if expression not in self._named:
            piece, is_leaf = self._written(expression), not expression.arguments
            if expression.kind == "condition" and is_leaf:  # not every database can hold one
                flag = self._define(piece._replace(sql=case([(piece.sql, "1")], "0")))
                self._named[expression] = flag._replace(sql=f"({flag.sql} = 1)")
            elif expression.kind != "condition" and (
                is_repeated or self._uses[expression] > 1 or piece.depth >= DEEPEST
            ):
                self._named[expression] = self._define(piece)
            else:
                return piece
        return self._named[expression]

    def _written(self, expression: Expression) -> Piece:
        if not expression.arguments:
            return Piece(self._leaf(expression, self.cell), frozenset([self.cell]))
        if expression.operator == "anywhere":
            condition = self._whole(expression.operands[0])
            return Piece(
                f"EXISTS (SELECT 1 FROM {self._table} AS given WHERE {condition})", depth=5
            )
        expression = with_lists(expression, self._dialect)
        is_repeated = expression.operator in REPEATING
        pieces = {x: self._piece(x, is_repeated) for x in expression.operands}
        return Piece(
            self._applied(expression, {x: piece.sql for x, piece in pieces.items()}),
            frozenset(name for piece in pieces.values() for name in piece.needs),
            1 + max(piece.depth for piece in pieces.values()),
        )

    def _whole(self, expression: Expression) -> str:
        """Straight from the table's own column, with no steps."""
        if not expression.arguments:
            return self._leaf(expression, self.raw)
        return self._applied(expression, {x: self._whole(x) for x in expression.operands})

    def _applied(self, expression: Expression, operands: Mapping[Expression, str]) -> str:
        arguments = (operands[a] if isinstance(a, Expression) else a for a in expression.arguments)
        return self._operators[expression.operator](*arguments)

    def _leaf(self, expression: Expression, cell: str) -> str:
        if expression.operator == "stored_number":
            return self._dialect.stored_number(cell, self.source)
        template = self._dialect.text if expression.kind == "text" else self._dialect.is_stored
        return template.format(x=cell)


def readings_of(
    columns: Sequence[Column], nodes: Sequence[int], dialect: Dialect, table: str
) -> dict[int, Reading]:
    """A `Reading` for each of these nodes. The name `table` is quoted already."""
    states, sources = states_of(columns, nodes, dialect.source), source_nodes(columns)
    stems = kept_apart(_stem(columns[node].name) for node in nodes)
    return {
        node: Reading(columns[node], columns[sources[node]], stem, states[node], dialect, table)
        for node, stem in zip(nodes, stems, strict=True)
    }


def _stem(name: str) -> str:
    """A word like the name, which no database needs quoted."""
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    word = "_".join(re.findall("[a-z0-9]+", letters))[:30]
    return word if word[:1].isalpha() else f"x{word}"


def reading_steps(readings: Sequence[Reading], most_columns: int) -> Iterator[Step]:
    """The last has each reading's `state`. A wide table is read some columns at a time."""
    yield Step("cells", "The columns that the model needs.", {r.cell: r.raw for r in readings})
    names = {reading: reading.cell for reading in readings}
    purpose = (
        "Each cell, a step nearer to its state: the number of its value or interval, -1 if "
        "training never saw it, or -2 if it cannot be read."
    )
    for batch in _batches(readings, most_columns - len(readings)):
        for at in range(max(map(len, batch.values()))):
            columns: dict[str, str] = {}
            for reading, name in names.items():
                steps = batch.get(reading) or [{name: name}]
                columns |= steps[at] if at < len(steps) else {name: name for name in steps[-1]}
            yield Step("reading", purpose, columns)
            purpose = ""
        names |= {reading: reading.state for reading in batch}


def _batches(readings: Sequence[Reading], room: int) -> list[dict[Reading, list[dict[str, str]]]]:
    """`room` is for the columns that a batch needs beside one for each reading."""
    batches: list[dict[Reading, list[dict[str, str]]]] = []
    left = 0
    for reading in readings:
        extra = max(map(len, steps := reading.steps())) - 1
        if not batches or extra > left:
            batches.append({})
            left = room
        batches[-1][reading] = steps
        left -= extra
    return batches


def operators(dialect: Dialect) -> dict[str, Callable[..., str]]:
    """For each operator of an `Expression`, a function from its operands' SQL to its own."""
    string = dialect.constant

    def place(text: str, sign: str) -> str:
        return f"{dialect.find}({dialect.joined([text, string(sign)])}, {string(sign)})"

    return {
        "replace": lambda text, old, new: f"REPLACE({text}, {string(old)}, {string(new)})",
        "trim": dialect.trimmed,
        "lower": "LOWER({})".format,
        "prefixed": lambda text, start: dialect.joined([string(start), text]),
        "before": lambda text, sign: f"SUBSTR({text}, 1, {place(text, sign)} - 1)",
        "after": lambda text, sign: f"SUBSTR({text}, {place(text, sign)} + 1)",
        "contains": lambda text, part: f"{dialect.find}({text}, {string(part)}) > 0",
        "matches": dialect.matches,
        "number": dialect.number,
        "lookup": lambda text, table: _lookup(dialect, text, table),
        "position": lambda text, keys: dialect.position(dialect.exact.format(x=text), keys),
        "chosen": lambda position, states: dialect.chosen(position, list(map(str, states))),
        "on": _state,
        "floor": "FLOOR({})".format,
        "abs": "ABS({})".format,
        "is_present": "({} IS NOT NULL)".format,
        "not": "(NOT {})".format,
        "when": _when,
        "first": lambda *numbers: f"COALESCE({', '.join(map(_value, numbers))})",
        **{sign: _between(sign.upper()) for sign in ("+", "-", "*", "/", "<", "and", "or")},
    }


def with_lists(expression: Expression, dialect: Dialect) -> Expression:
    """A look-up with too many outcomes for a CASE, as a position and then a choice by it."""
    if expression.operator != "lookup":
        return expression
    text, table = expression.arguments
    if len({state for _, state in table}) <= dialect.most_branches:
        return expression
    keys, states = zip(*sorted(table, key=lambda entry: len(entry[0])), strict=True)
    return apply("number", "chosen", apply("number", "position", text, keys), states)


def _value(operand: str | float) -> str:
    return operand if isinstance(operand, str) else number(operand)


def _between(sign: str) -> Callable[..., str]:
    return lambda left, right: f"({_value(left)} {sign} {_value(right)})"


def _when(condition: str, value: Any, otherwise: Any) -> str:
    return case([(condition, _value(value))], None if otherwise is None else _value(otherwise))


def _lookup(dialect: Dialect, text: str, table: Sequence[tuple[str, int]]) -> str:
    exact, texts = dialect.exact.format(x=text), defaultdict(list)
    for key, state in table:
        texts[state].append(dialect.string(key))
    return case((one_of(exact, texts[state]), str(state)) for state in sorted(texts))


def _state(value: str, line: NumberLine) -> str:
    codes = defaultdict(list)
    for code, state in line.codes.items():
        codes[state].append(number(code))
    tests = [f"{value} <= {number(cut)}" for cut in line.cuts]
    tests.append(f"{value} > {number(line.cuts[-1])}")
    branches = [(one_of(value, listed), str(state)) for state, listed in codes.items()]
    return case([*branches, *zip(tests, map(str, line.states), strict=True)])
