"""Expressions on one cell, in operators that SQL, ONNX and JavaScript all have.

A value is a text, a number or a condition. A number may be *absent*: NULL in SQL, and NaN
elsewhere. Arithmetic passes that on, and no comparison with it holds.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple
from weakref import WeakValueDictionary

from mcges.tables.encoding.column import NumberLine

Kind = Literal["text", "number", "condition"]
UNREADABLE = -2
"""The state of a cell that mcges would refuse, or might read by a rule not followed here."""

NUMBER = "[+-]?([0-9]{1,40}([.][0-9]{0,40})?|[.][0-9]{1,40})([eE][+-]?(2[0-5]|[01]?[0-9]?)[0-9])?"
"""What the operator `number` reads. The bounds keep it within a double, or a cast would fail."""
_MADE: WeakValueDictionary[tuple[Any, ...], Expression] = WeakValueDictionary()


SPACES = " \t\n\r\v\f"
WIDE_SPACES = dict.fromkeys("\u2009\u202f\u3000", " ")

# Unicode's normal forms leave these alone, and join none of them to a letter before it.
SETTLED = (
    " -~\xa1-\xa7\xa9\xab-\xae\xb0-\xb1\xb6-\xb7\xbb"  # ASCII, and signs
    "\xbf-\u0131\u0134-\u013e\u0141-\u0148\u014a-\u017e\u0180-\u01c3\u0218-\u021b\u1ea0-\u1ef9"
    "\u0388-\u03ce\u0400-\u0481\u048a-\u0586"  # Greek, Cyrillic, Armenian
    "\u05d0-\u05ea\u0620-\u064a\u0679-\u06d3"  # Hebrew, Arabic
    "\u0900-\u093b\u093d-\u094f\u0e01-\u0e32\u0e34-\u0e4e"  # Devanagari, Thai
    "\u2012-\u2016\u2018-\u2023\u20ac\u2264-\u2265\u2600-\u27bf"  # dashes, quotes, symbols
    "\u3001-\u3029\u3041-\u3096\u30a0-\u30fe\u4e00-\u9fff\uac00-\ud7a3"  # East Asian scripts
    "\U0001f300-\U0001faff"  # emoji
)


class Pattern(NamedTuple):
    """For a whole text. As globs, it fits one that it is `like`, if any, and none `unlike`."""

    regex: str
    like: tuple[str, ...] = ()
    unlike: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Expression:
    """Make one with `apply`. Equal expressions are then one object, and are worked out once."""

    kind: Kind
    operator: str
    arguments: tuple[Any, ...]

    @property
    def operands(self) -> list[Expression]:
        """The arguments that are expressions themselves."""
        return [each for each in self.arguments if isinstance(each, Expression)]

    def replace(self, changes: Mapping[str, str]) -> Expression:
        """Each text in turn, wherever it stands. None may be a part of what replaces it."""
        text = self
        for old, new in changes.items():
            text = apply("text", "replace", text, old, new)
        return text

    def trim(self, left: str, right: str | None = None) -> Expression:
        """Without any of these characters at its ends. `right` is by default the same."""
        return apply("text", "trim", self, left, left if right is None else right)

    def lower(self) -> Expression:
        """With A to Z in lower case. Formats differ on other letters."""
        return apply("text", "lower", self)

    def prefixed(self, start: str) -> Expression:
        """With `start` in front."""
        return apply("text", "prefixed", self, start)

    def before(self, sign: str) -> Expression:
        """Up to the first such character, or else the whole text."""
        return apply("text", "before", self, sign)

    def after(self, sign: str) -> Expression:
        """Past the first such character, or else an empty text."""
        return apply("text", "after", self, sign)

    def contains(self, part: str) -> Expression:
        """Whether `part` stands anywhere in the text."""
        return apply("condition", "contains", self, part)

    def matches(self, pattern: Pattern) -> Expression:
        """Whether the whole text fits. Use few patterns: past 32, PostgreSQL recompiles them."""
        return apply("condition", "matches", self, pattern)

    def number(self) -> Expression:
        """Absent, unless the text is a `NUMBER`."""
        return apply("number", "number", self)

    def lookup(self, table: Mapping[str, int]) -> Expression:
        """The number listed for just this text, or else absent."""
        return apply("number", "lookup", self, tuple(table.items()))

    def on(self, line: NumberLine) -> Expression:
        """The state of a number."""
        return apply("number", "on", self, line)

    def floor(self) -> Expression:
        """The whole number at or below this one."""
        return apply("number", "floor", self)

    def is_present(self) -> Expression:
        """False for an absent number, and in SQL for a text that is NULL."""
        return apply("condition", "is_present", self)

    def __abs__(self) -> Expression:
        return apply("number", "abs", self)

    def __add__(self, other: Operand) -> Expression:
        return apply("number", "+", self, other)

    def __sub__(self, other: Operand) -> Expression:
        return apply("number", "-", self, other)

    def __mul__(self, other: Operand) -> Expression:
        return apply("number", "*", self, other)

    def __truediv__(self, other: Operand) -> Expression:
        return apply("number", "/", self, other)

    def __lt__(self, other: Operand) -> Expression:
        return apply("condition", "<", self, other)

    def __gt__(self, other: Operand) -> Expression:
        return apply("condition", "<", other, self)

    def __and__(self, other: Expression) -> Expression:
        return apply("condition", "and", self, other)

    def __or__(self, other: Expression) -> Expression:
        return apply("condition", "or", self, other)

    def __invert__(self) -> Expression:
        """Not for a comparison with a number that may be absent, which SQL would leave open."""
        return apply("condition", "not", self)


Operand = Expression | float


def apply(kind: Kind, operator: str, *arguments: Any) -> Expression:
    """The one expression with this operator and these arguments."""
    return _MADE.setdefault((kind, operator, *arguments), Expression(kind, operator, arguments))


def when(condition: Expression, value: Operand, otherwise: Operand | None = None) -> Expression:
    """`value` if the condition holds, else `otherwise`: by default absent, or an undefined text."""
    kind = value.kind if isinstance(value, Expression) else "number"
    return apply(kind, "when", condition, value, otherwise)


def first(*numbers: Operand | None) -> Expression:
    """The first that is present. None is passed over."""
    given = [number for number in numbers if number is not None]
    if len(given) == 1 and isinstance(given[0], Expression):
        return given[0]
    return apply("number", "first", *given)


def anywhere(condition: Expression) -> Expression:
    """Whether it holds in any row of the table. For SQL only."""
    return apply("condition", "anywhere", condition)


def in_order(roots: Iterable[Expression]) -> list[Expression]:
    """Every part of these expressions, once, and after its operands."""
    found: dict[Expression, None] = {}

    def visit(expression: Expression) -> None:
        if expression not in found:
            for operand in expression.operands:
                visit(operand)
            found[expression] = None

    for root in roots:
        visit(root)
    return list(found)


CELL = apply("text", "cell")
"""The cell as text, whatever its type."""


IS_STORED = apply("condition", "is_stored")
"""Whether a database holds it as a number, a Boolean, a date or a time, and not as text."""


STORED_NUMBER = apply("number", "stored_number")
"""Absent, unless it is held as a number."""


@dataclass(frozen=True)
class Source:
    """By default every cell is a text, as in a file."""

    has_nulls: bool = False
    has_types: bool = False
    """Whether a cell may be stored as a number, a Boolean or a date, and the format can ask."""
    stores_numbers: bool = False
    """Whether a numeric column is sure to be stored as numbers."""
    is_fed_by_pandas: bool = False
    """Whether a cell may be what pandas made of a word such as NA: NULL, or the text nan."""


_IS_SETTLED = Pattern(f"[{SETTLED}]*", unlike=(f"*[^{SETTLED}]*",))


def tidied(text: Expression) -> Expression:
    """The text as `sheet.tidy` leaves it, as far as formats can. `is_settled` detects the rest."""
    return text.replace({"\r\n": "\n", "\xa0": " ", "\ufeff": ""}).trim(SPACES)


def is_settled(text: Expression) -> Expression:
    """False if the text has a sign that mcges may read as another, such as a full-width letter."""
    return text.replace({"\n": " ", "\t": " "}).matches(_IS_SETTLED)
