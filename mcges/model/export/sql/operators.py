"""SQL for each operator of an `Expression`."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from mcges.model.export.cells.expression import Expression, apply
from mcges.model.export.sql.dialects import Dialect
from mcges.model.export.sql.syntax import case, number, one_of
from mcges.tables.encoding.column import NumberLine

REPEATING = {"before", "after", "matches", "number", "lookup", "position", "chosen", "on"}
"""Operators whose SQL has its operand more than once."""


def operators(dialect: Dialect) -> dict[str, Callable[..., str]]:
    """Each takes the SQL of its operands, and its other arguments as they are."""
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
