"""The dialects that mcges is not tested on: PostgreSQL's SQL, kept plain, for SQLGlot to translate.

What is known not to translate is written in the dialect's own way, or refused.
"""

import re
import sys
from collections.abc import Sequence
from typing import Any

from mcges.errors import InputError, Option, suggest
from mcges.exports.cells.expression import Pattern, Source
from mcges.exports.cells.numbers import TOO_LARGE
from mcges.exports.extras import imported
from mcges.exports.sql.dialects import TESTED, Dialect, by_globs, quoted
from mcges.exports.sql.syntax import case, number
from mcges.tables.columns.notation import DATE
from mcges.tables.encoding.column import Column
from mcges.wording import listed

_ALIASES = {"postgresql": "postgres", "sqlite3": "sqlite", "mariadb": "mysql"}
_ALIASES |= {"sqlserver": "tsql", "mssql": "tsql"}
_NO_SQL = {"dax", "druid", "prql", "solr", "tableau"}  # they cannot run a chain of steps
_HAVE_EPOCH = {"materialize", "redshift", "risingwave", "snowflake"}
# These would merge the steps, and so copy each expression once for every use of it.
_FENCES = dict.fromkeys(["postgres", "redshift"], Dialect.fence)
_FENCES |= dict.fromkeys(["tsql", "fabric", "oracle"], f"LIMIT {2**63 - 1}")
_TEXTS = {
    "bigquery": "CAST({x} AS TEXT) COLLATE ''",
    "snowflake": "CAST({x} AS TEXT) COLLATE ''",
    "redshift": "COLLATE(CAST({x} AS TEXT), 'case_sensitive')",
    "oracle": "CAST({x} AS VARCHAR(4000))",
    "tsql": "CAST({x} AS NVARCHAR(4000)) COLLATE Latin1_General_100_BIN2",
    "fabric": "CAST({x} AS VARCHAR(8000)) COLLATE Latin1_General_100_BIN2_UTF8",
}


class Translated(Dialect):
    """It cannot ask a column's type, so numbers and dates must be stored as such."""

    source = Source(has_nulls=True, stores_numbers=True)
    has_lists, most_branches = False, sys.maxsize
    notes = (
        "NOT RUN: SQLGlot translated this for a database on which mcges is not tested. Numbers "
        "and dates must be stored as such.",
    )

    def __init__(self, target: str) -> None:
        self.title = self.target = target
        self.text = _TEXTS.get(target, "CAST({x} AS TEXT)")
        self.fence = _FENCES.get(target, "")

    def key_of_name(self, name: str) -> bytes:
        return name.lower().encode()

    def check(self, columns: Sequence[Column], outputs: Sequence[str]) -> None:
        dates = [column.name for column in columns if column.notation.unit == DATE]
        if dates and self.target not in _HAVE_EPOCH:
            raise InputError(
                f"The dates in {listed(map(repr, dates))} cannot be written for {self.target}, "
                "which has no EXTRACT(EPOCH). Fit with a number in their place, such as an age in "
                "days, or with ",
                Option("drop", dates),
                ".",
            )
        for name in [*(column.name for column in columns), *outputs]:
            if self.target == "bigquery" and (
                sign := re.search(r"[!\"$()*,./;?@[\\\]^`{}~]", name)
            ):
                raise InputError(
                    f"BigQuery allows no {sign[0]!r} in the name of a column, as in {name!r}. "
                    "Rename that feature or class, and fit again."
                )

    def escaped(self, text: str) -> str:
        """Only the codes of ASCII mean the same in every database."""
        pieces = enumerate(re.split(r"([\x01-\x1f\\])", text))
        return self.joined([f"CHR({ord(x)})" if at % 2 else quoted(x) for at, x in pieces if x])

    def trimmed(self, text: str, left: str, right: str) -> str:
        """One end at a time, as more databases take a set of characters there."""
        return super().trimmed(super().trimmed(text, left, ""), "", right)

    def stored_number(self, cell: str, column: Column) -> str:
        """Some databases cast a word to NULL, which must not pass for a blank."""
        value = f"EXTRACT(EPOCH FROM {cell})" if column.notation.unit == DATE else cell
        unless_word = f"COALESCE({self.as_double(value)}, {number(TOO_LARGE)})"
        return case([(f"{cell} IS NOT NULL", unless_word)])

    def finished(self, query: str) -> str:
        sqlglot = imported("sqlglot", "sql", self.target)
        try:
            tree = self._adapted(sqlglot.parse_one(query, read="postgres"), sqlglot.exp)
            strict = sqlglot.ErrorLevel.RAISE
            return str(tree.sql(self.target, pretty=True, unsupported_level=strict))
        except (sqlglot.errors.SqlglotError, RecursionError) as error:
            raise InputError(
                f"SQLGlot cannot write this model for {self.target}: "
                f"{str(error).splitlines()[0]}. Use ",
                Option("dialect", "postgres"),
                ", and adapt that.",
            ) from error

    def _adapted(self, tree: Any, exp: Any) -> Any:
        return tree


class TransactSQL(Translated):
    """SQL Server 2022 has GREATEST and trims a set of characters, but no regular expressions."""

    most_nesting = 8  # of its ten, as summing out takes one more and a base one

    def matches(self, text: str, pattern: Pattern) -> str:
        """Its LIKE has the brackets of a glob."""
        wildcards = {"*": "%", "?": "_", "%": "[%]"}

        def fits(glob: str) -> str:
            like = re.sub(r"\[.*?\]|.", lambda part: wildcards.get(part[0], part[0]), glob)
            return f"{text} LIKE {self.string(like)}"

        return by_globs(pattern, fits)

    def _adapted(self, tree: Any, exp: Any) -> Any:
        """Without the prefix N, a text loses the letters that the server's code page lacks."""
        for literal in list(tree.find_all(exp.Literal)):
            if literal.is_string:
                literal.replace(exp.National(this=literal.this))
        return tree


def dialect_named(given: str) -> Dialect:
    """The tested dialect of this name, or else one that SQLGlot translates to."""
    name = str(given).strip().lower()
    if (name := _ALIASES.get(name, name)) in TESTED:
        return TESTED[name]
    sqlglot = imported("sqlglot", "sql", f"A dialect other than {listed(TESTED, last=' or ')}")
    known = [each.value for each in sqlglot.Dialects if each.value and each.value not in _NO_SQL]
    if name not in known:
        raise InputError(
            f"There is no SQL dialect {given!r}. {suggest(name, dict.fromkeys([*TESTED, *known]))}"
        )
    return TransactSQL(name) if name in ("tsql", "fabric") else Translated(name)
