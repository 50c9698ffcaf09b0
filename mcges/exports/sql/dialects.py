"""What the databases that mcges is tested on spell differently, and the quoting of users' text."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import count, groupby

from mcges.errors import InputError, Option
from mcges.exports.cells.expression import NUMBER, Pattern, Source
from mcges.exports.sql.syntax import MOST_ARGUMENTS, case, in_batches
from mcges.tables.encoding.column import Column


class Dialect:
    """PostgreSQL's SQL, from which the others depart. In each template, {x} is a value."""

    title = "PostgreSQL 12 or later"
    notes: tuple[str, ...] = ()
    source = Source(has_nulls=True, has_types=True)
    double, integer = "DOUBLE PRECISION", "BIGINT"
    greatest, find = "GREATEST", "STRPOS"
    fence = "OFFSET 0"
    """Ends a step, or its expressions would be copied into the next, once for each use."""
    counter = ""
    """Rises from row to row, for a database whose steps would shuffle the table's rows."""
    most_nesting = 100
    """Of CASE within CASE."""
    most_branches = 50
    """Of one CASE. Past that, `position` and `chosen` take its place."""
    has_lists = True
    """Whether `chosen` is one quick operator, which then serves tables of several features."""
    most_columns, most_steps = 1600, 1000
    text = 'CAST({x} AS TEXT) COLLATE "C"'
    """A cell of any type, freed from a collation that ignores case or accents."""
    exact = "{x}"
    """Such a text, for comparing letter by letter."""
    is_stored = (
        "PG_TYPEOF({x}) = ANY "
        "('{{bool,int2,int4,int8,float4,float8,numeric,date,time,timestamp,timestamptz}}'::REGTYPE[])"
    )

    def key_of_name(self, name: str) -> bytes:
        """What two names of columns share if the database takes them for one."""
        return name.encode()[:63]

    def check(self, columns: Sequence[Column], outputs: Sequence[str]) -> None:
        """Refuses features, or names of results, that are known not to work here."""

    def finished(self, query: str) -> str:
        """The statement as the database is to get it."""
        return query

    def name(self, text: str) -> str:
        """A column or table, quoted."""
        return '"' + text.replace('"', '""') + '"'

    def table(self, text: str) -> str:
        """A point stands between a schema and its table, unless it is in double quotes."""
        part = r'"(?:[^"\0]|"")+"|[^."\0][^.\0]*'
        if not re.fullmatch(rf"(?:{part})(?:\.(?:{part}))*", text):
            raise InputError(
                Option("table"), f" takes a name such as loans or risk.loans, not {text!r}."
            )
        words = (w[1:-1].replace('""', '"') if w[0] == '"' else w for w in re.findall(part, text))
        return ".".join(map(self.name, words))

    def string(self, text: str) -> str:
        """A user's text. Editors change line ends, and settings change what a backslash means."""
        return quoted(text) if text.isprintable() and "\\" not in text else self.escaped(text)

    def constant(self, text: str) -> str:
        """A text of mcges's own, in ASCII, so that a client may take the file for any encoding."""
        return self.string(text) if text.isascii() else self.escaped(text)

    def escaped(self, text: str) -> str:
        """Any text, in printable ASCII."""
        return f"E'{_bytes_of(text)}'"

    def joined(self, texts: Sequence[str]) -> str:
        """Texts, end to end."""
        if len(texts) > MOST_ARGUMENTS:
            return self.joined([self.joined(some) for some in in_batches(texts)])
        return f"({' || '.join(texts)})"

    def largest(self, values: Sequence[str]) -> str:
        """The greatest of any number of values."""
        if len(values) > MOST_ARGUMENTS:
            return self.largest([self.largest(some) for some in in_batches(values)])
        return values[0] if len(values) == 1 else f"{self.greatest}({', '.join(values)})"

    def as_double(self, value: str) -> str:
        """A cast."""
        return f"CAST({value} AS {self.double})"

    def trimmed(self, text: str, left: str, right: str) -> str:
        """Without any of these characters at either end."""
        if left == right:
            return f"TRIM({text}, {self.string(left)})"
        text = f"LTRIM({text}, {self.string(left)})" if left else text
        return f"RTRIM({text}, {self.string(right)})" if right else text

    def matches(self, text: str, pattern: Pattern) -> str:
        """A condition on the whole text."""
        return f"({text} ~ {self.constant(f'^({pattern.regex})$')})"

    def number(self, text: str) -> str:
        """NULL unless the text is a number, as a failed cast would end the whole query."""
        return case([(self.matches(text, Pattern(NUMBER)), self.as_double(text))])

    def stored_number(self, cell: str, column: Column) -> str:
        """By way of its text, so that a REAL is the shortest decimal that gives it."""
        text, types = f"CAST({cell} AS TEXT)", "'{int2,int4,int8,float4,float8,numeric}'::REGTYPE[]"
        fits = f"PG_TYPEOF({cell}) = ANY ({types}) AND LENGTH({text}) < 300"  # in a double
        return case([(fits, f"NULLIF({self.as_double(text)}, 'NaN')")])

    def position(self, text: str, options: Sequence[str]) -> str:
        """Among many texts, counted from 1, or else NULL. Too many WHENs are slow to plan."""
        return f"ARRAY_POSITION(ARRAY[{', '.join(map(self.string, options))}], {text})"

    def chosen(self, position: str, numbers: Sequence[str]) -> str:
        """One of many numbers, by its position from 1."""
        return f"(ARRAY[{', '.join(numbers)}])[{position}]"


class DuckDB(Dialect):
    """Where DuckDB's SQL departs from PostgreSQL's."""

    title, fence = "DuckDB", ""
    exact = '{x} COLLATE "C"'  # a setting may give every expression another
    is_stored = "(TYPEOF({x}) <> 'VARCHAR' AND TYPEOF({x}) NOT LIKE 'ENUM%')"

    def key_of_name(self, name: str) -> bytes:
        return name.encode().lower()

    def escaped(self, text: str) -> str:
        return f"DECODE('{_bytes_of(text)}'::BLOB)"

    def stored_number(self, cell: str, column: Column) -> str:
        number = f"NULLIF(TRY_CAST(CAST({cell} AS TEXT) AS DOUBLE), 'NaN')"
        return case([(self.is_stored.format(x=cell), number)])


class SQLite(Dialect):
    """Where SQLite departs from PostgreSQL: it has no lists and no regular expressions."""

    title = "SQLite 3.35 or later"
    # Its own import makes no NULL, and pandas writes to it without further help.
    source = Source(has_nulls=True, has_types=True, is_fed_by_pandas=True)
    double, greatest, find = "REAL", "MAX", "INSTR"
    fence = "LIMIT -1 OFFSET 0"
    most_nesting = 14  # its parser's stack, before version 3.46
    has_lists = False
    text = "CAST({x} AS TEXT) COLLATE BINARY"
    is_stored = "TYPEOF({x}) IN ('integer', 'real')"

    def key_of_name(self, name: str) -> bytes:
        return name.encode().lower()

    def escaped(self, text: str) -> str:
        codes = in_batches([str(ord(sign)) for sign in text])
        return self.joined([f"CHAR({', '.join(some)})" for some in codes])

    def matches(self, text: str, pattern: Pattern) -> str:
        return by_globs(pattern, lambda glob: f"{text} GLOB {self.constant(glob)}")

    def number(self, text: str) -> str:
        """The comparison reads the text as a number only if all of it is one."""
        return case([(f"{self.as_double(text)} = {text}", self.as_double(text))])

    def stored_number(self, cell: str, column: Column) -> str:
        return case([(self.is_stored.format(x=cell), self.as_double(cell))])

    def position(self, text: str, options: Sequence[str]) -> str:
        """Texts of one length are strung together, so that where one is found tells which it is."""
        used = set("".join(options))
        mark = next(
            sign
            for code in count(ord("|"))
            if (sign := chr(code)).isprintable() and sign not in used
        )
        sought, branches, before = f"'{mark}' || {text} || '{mark}'", [], 0
        for length, alike in groupby(options, len):
            texts = list(alike)
            found = f"NULLIF(INSTR({self.string(mark.join(['', *texts, '']))}, {sought}), 0)"
            branches.append(
                (f"LENGTH({text}) = {length}", f"({found} - 1) / {length + 1} + {before + 1}")
            )
            before += len(texts)
        return case(branches)

    def chosen(self, position: str, numbers: Sequence[str]) -> str:
        return by_hundreds(f"({position} - 1) / 100", f"({position} - 1) % 100", numbers)


class MySQL(Dialect):
    """The query means the same under any `sql_mode`, and any character set of the connection."""

    title = "MySQL 8.0.17, MariaDB 10.5 or later"
    double, integer, find = "DOUBLE", "SIGNED", "INSTR"
    fence = "LIMIT 18446744073709551615"
    counter = "UUID_SHORT()"  # ROW_NUMBER would count only after a shuffle of its own
    most_steps = 60
    # A BIT(1) is a Boolean, which would otherwise become a control character.
    text = (
        "CONVERT(IF(CAST({x} AS BINARY) IN (X'00', X'01'), ASCII({x}), CONVERT({x} USING utf8mb4))"
        " USING utf8mb4) COLLATE utf8mb4_bin"
    )
    exact = "CAST({x} AS BINARY)"  # even utf8mb4_bin ignores spaces at the end
    is_stored = "CHARSET({x}) = 'binary'"

    def key_of_name(self, name: str) -> bytes:
        return name.lower().encode()

    def name(self, text: str) -> str:
        return "`" + text.replace("`", "``") + "`"

    def string(self, text: str) -> str:
        return f"_utf8mb4 {super().string(text).removeprefix('_utf8mb4 ')}"

    def escaped(self, text: str) -> str:
        return f"_utf8mb4 X'{text.encode().hex()}'"

    def joined(self, texts: Sequence[str]) -> str:
        return f"CONCAT({', '.join(texts)})"

    def trimmed(self, text: str, left: str, right: str) -> str:
        ends = [f"^[{left}]+"] * bool(left) + [f"[{right}]+$"] * bool(right)
        return f"REGEXP_REPLACE({text}, {self.string('|'.join(ends))}, '')"

    def matches(self, text: str, pattern: Pattern) -> str:
        return f"({text} REGEXP {self.constant(f'^({pattern.regex})$')})"

    def stored_number(self, cell: str, column: Column) -> str:
        """Not by way of its text, which has only six digits of a FLOAT."""
        is_number = self.matches(f"CONVERT({cell} USING utf8mb4)", Pattern(NUMBER))
        return case([(f"{self.is_stored.format(x=cell)} AND {is_number}", self.as_double(cell))])

    def position(self, text: str, options: Sequence[str]) -> str:
        return f"NULLIF(FIELD({text}, {', '.join(map(self.string, options))}), 0)"

    def chosen(self, position: str, numbers: Sequence[str]) -> str:
        return self.as_double(f"ELT({position}, {', '.join(numbers)})")


TESTED = {"sqlite": SQLite(), "duckdb": DuckDB(), "postgres": Dialect(), "mysql": MySQL()}


def by_globs(pattern: Pattern, fits: Callable[[str], str]) -> str:
    """A pattern, for a database that has no regular expressions."""
    tests = [f"({' OR '.join(map(fits, pattern.like))})"] * bool(pattern.like)
    return f"({' AND '.join([*tests, *(f'NOT {fits(glob)}' for glob in pattern.unlike)])})"


def by_hundreds(hundred: str, within: str, numbers: Sequence[str]) -> str:
    """A CASE in a CASE. SQLite takes time by the square of how many constants it compares with."""

    def switch(key: str, results: Iterable[str]) -> str:
        branches = (f"WHEN {at} THEN {result}" for at, result in enumerate(results))
        return " ".join(["CASE", key, *branches, "END"])

    return switch(hundred, (switch(within, some) for some in in_batches(numbers)))


def _bytes_of(text: str) -> str:
    signs = (
        chr(byte) if 31 < byte < 127 and byte not in b"\\'\"" else rf"\x{byte:02X}"
        for byte in text.encode()
    )
    return "".join(signs)


def quoted(text: str) -> str:
    """A text as the standard writes it."""
    return "'" + text.replace("'", "''") + "'"
