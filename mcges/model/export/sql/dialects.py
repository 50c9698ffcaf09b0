"""What databases spell differently, and the quoting of users' text."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction

from mcges.errors import InputError, Option, suggest
from mcges.model.export.extras import imported
from mcges.model.export.names import kept_apart
from mcges.wording import listed, printable

MOST_ARGUMENTS = 100  # SQLite limits those of a function, and the depth of a sum
SHORT_CASE = 80  # letters, which stay on one line
NEW_LINE = "\0"  # until the query is whole; no name or string in SQL can hold it


_ISO_DAY = "[0-9]{{4}}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])"
_ISO_TIME = "[0-2][0-9]:[0-5][0-9](:[0-5][0-9]([.][0-9]+)?)?(z|[+-][0-9][0-9](:[0-9][0-9])?)?"


@dataclass(frozen=True)
class Dialect:
    """In each template, {x} is a cell. The defaults are PostgreSQL's."""

    title: str
    double: str = "DOUBLE PRECISION"
    greatest: str = "GREATEST"
    fence: str = "OFFSET 0"
    """Ends a step, or its expressions would be copied into the next, once for each use."""
    ignores_case: bool = True
    """Whether it takes the columns "a" and "A" for one."""
    most_nesting: int = 100
    """Of CASE within CASE."""
    is_text: str = "CAST(PG_TYPEOF({x}) AS TEXT) IN ('text', 'character varying', 'character')"
    keeps_numbers: bool = False
    """True where a number would lose digits on its way through text."""
    is_number: str = "{x} ~ '^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)(e[+-]?[12]?[0-9]?[0-9])?$'"
    is_grouped: str = "{x} ~ '^[+-]?[1-9][0-9]?[0-9]?([{mark}][0-9]{{3}})+([{point}][0-9]+)?$'"
    is_whole: str = "{x} ~ '^{whole}$'"
    has_digit: str = "{x} ~ '^.*[0-9].*$'"
    is_unusual: str = "NOT {x} ~ '^[{plain}]*$'"
    is_date: str = f"{{x}} ~ '^{_ISO_DAY}([t ]{_ISO_TIME})?$'"
    seconds: str = (
        "EXTRACT(EPOCH FROM CASE WHEN {x} ~ '^.*:.*[z+-].*$' THEN CAST(UPPER({x}) AS TIMESTAMPTZ) "
        "ELSE CAST(UPPER({x}) AS TIMESTAMP) AT TIME ZONE 'UTC' END)"
    )

    def largest(self, values: Sequence[str]) -> str:
        if len(values) > MOST_ARGUMENTS:
            return self.largest([self.largest(some) for some in in_batches(values)])
        return values[0] if len(values) == 1 else f"{self.greatest}({', '.join(values)})"

    def as_double(self, value: str) -> str:
        return f"CAST({value} AS {self.double})"


SQLITE = Dialect(
    "SQLite 3.35 or later",
    double="REAL",
    greatest="MAX",
    fence="LIMIT -1 OFFSET 0",
    most_nesting=14,  # its parser's stack, before version 3.46
    is_text="TYPEOF({x}) = 'text'",
    keeps_numbers=True,
    is_number="CAST({x} AS REAL) = {x}",
    is_grouped="LTRIM({x}, '+-') GLOB '[1-9]*' AND INSTR(LTRIM({x}, '+-'), '{mark}') IN (2, 3, 4) "
    "AND {x} NOT GLOB '*[{point}]*[{mark}]*' AND {x} NOT GLOB '*[{mark}][0-9][0-9][0-9][0-9]*' "
    "AND {x} || '___' NOT GLOB '*[{mark}]??[^0-9]*' AND {x} NOT GLOB '*[{mark}]?[^0-9]*'",
    is_whole="{x} IN (CAST({x} AS INTEGER) || '', CAST({x} AS INTEGER) || '.0')",
    has_digit="{x} GLOB '*[0-9]*'",
    is_unusual="{x} GLOB '*[^{plain}]*'",
    is_date="{x} GLOB '[0-9][0-9][0-9][0-9]-*' AND STRFTIME('%s', UPPER({x})) IS NOT NULL",
    seconds="STRFTIME('%s', UPPER({x})) "
    "+ (STRFTIME('%f', UPPER({x})) - STRFTIME('%S', UPPER({x})))",
)
TESTED = {
    "sqlite": SQLITE,
    "duckdb": Dialect("DuckDB", fence="", is_text="TYPEOF({x}) = 'VARCHAR'"),
    "postgres": Dialect("PostgreSQL 12 or later", ignores_case=False),
}
UNTESTED = Dialect("", fence="", is_text="")
"""PostgreSQL's SQL for SQLGlot to translate. It takes each column to have its proper type."""
_ALIASES = {"postgresql": "postgres", "sqlite3": "sqlite", "sqlserver": "tsql", "mssql": "tsql"}


def dialect_name(given: str) -> str:
    name = str(given).strip().lower()
    if (name := _ALIASES.get(name, name)) in TESTED:
        return name
    sqlglot = imported("sqlglot", "sql", f"A dialect other than {listed(TESTED, last=' or ')}")
    known = [dialect.value for dialect in sqlglot.Dialects if dialect.value]
    if name not in known:
        raise InputError(
            f"There is no SQL dialect {given!r}. {suggest(name, dict.fromkeys([*TESTED, *known]))}"
        )
    return name


def translated(query: str, name: str) -> str:
    sqlglot = imported("sqlglot", "sql", name)
    try:
        options = {"pretty": True, "unsupported_level": sqlglot.ErrorLevel.RAISE}
        return str(sqlglot.transpile(query, read="postgres", write=name, **options)[0])
    except (sqlglot.errors.SqlglotError, RecursionError) as error:
        raise InputError(
            f"SQLGlot cannot write this model for {name}: {str(error).splitlines()[0]}. Use ",
            Option("dialect", "postgres"),
            ", and adapt that.",
        ) from error


def name(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def table_name(text: str) -> str:
    """A point stands between a schema and its table, unless it is in double quotes."""
    part = r'"(?:[^"\0]|"")+"|[^."\0][^.\0]*'
    if not re.fullmatch(rf"(?:{part})(?:\.(?:{part}))*", text):
        raise InputError(
            Option("table"), f" takes a name such as loans or risk.loans, not {text!r}."
        )
    return ".".join(word if word[0] == '"' else name(word) for word in re.findall(part, text))


def string(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def one_of(cell: str, texts: Iterable[str]) -> str:
    first, *others = map(string, texts)
    return f"{cell} IN ({', '.join([first, *others])})" if others else f"{cell} = {first}"


def comment(text: str) -> str:
    """Without the signs at which a tool might end a comment or a statement, or start a string."""
    return "-- " + re.sub(r"""[;'"`\\$*]""", "_", printable(text))


def number(value: float) -> str:
    """Read back as exactly this float, even by a database that rounds a little carelessly."""
    text = repr(float(value))
    if abs(Fraction(text) - Fraction(value)) > 0.495 * math.ulp(value):
        text = f"{value:.18g}"
    # Without an exponent, DuckDB would read many digits as a decimal, and round that twice.
    return text.removesuffix(".0") if len(text) < 16 or "e" in text else f"{text}e0"


def in_batches(values: Sequence[str]) -> list[Sequence[str]]:
    return [values[at : at + MOST_ARGUMENTS] for at in range(0, len(values), MOST_ARGUMENTS)]


def joined(values: Sequence[str], operator: str) -> str:
    """A sum or a disjunction, with brackets enough that it is never deep."""
    if len(values) > MOST_ARGUMENTS:
        return joined([f"({joined(some, operator)})" for some in in_batches(values)], operator)
    return operator.join(values)


def case(branches: Iterable[tuple[str, str]], otherwise: str | None = None) -> str:
    lines = [f"WHEN {condition} THEN {result}" for condition, result in branches]
    if not lines:
        return otherwise or "NULL"
    lines += [] if otherwise is None else [f"ELSE {otherwise}"]
    if len(short := " ".join(["CASE", *lines, "END"])) <= SHORT_CASE and NEW_LINE not in short:
        return short
    return NEW_LINE.join(["CASE", *map(indented, lines), "END"])


def indented(text: str) -> str:
    """Lines are joined by `NEW_LINE`, so a line break in a user's text is left alone."""
    return "  " + text.replace(NEW_LINE, NEW_LINE + "  ")


def select(columns: Mapping[str, str], source: str) -> str:
    """`columns` has each quoted name, and its expression."""
    lines = (title if title == value else f"{value} AS {title}" for title, value in columns.items())
    return NEW_LINE.join(["SELECT", indented(f",{NEW_LINE}".join(lines)), f"FROM {source}"])


def apart(names: Iterable[str]) -> list[str]:
    """Names that no database takes for the same. PostgreSQL reads only their first 63 bytes."""
    return kept_apart((n.encode()[:55].decode(errors="ignore") for n in names), str.casefold)
