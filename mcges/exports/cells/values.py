"""The state of a cell in a nominal column.

The state of each listed spelling is found by asking mcges's own reader, so an export and mcges
cannot disagree on it.
"""

from __future__ import annotations

import math
import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from itertools import pairwise

import pandas as pd
from dateutil import parser

from mcges.errors import McgesWarning
from mcges.exports.cells.expression import (
    CELL,
    IS_STORED,
    SETTLED,
    UNREADABLE,
    Expression,
    Pattern,
    Source,
    anywhere,
    first,
    is_settled,
    tidied,
    when,
)
from mcges.exports.cells.numbers import NO_NUMBERS
from mcges.tables.encoding.column import UNSEEN, Column, NumberLine, as_number, widened
from mcges.tables.encoding.new_frames import meanings_of_nan, read_frame
from mcges.tables.encoding.values import TRUTH_WORDS, Matcher, blank_state, key_of, truth_of
from mcges.tables.files.sheet import MISSING, tidy

_PADDED = Pattern("0+[1-9].*", like=("0[1-9]*", "00*[1-9]*"), unlike=("*[^0-9.,]*",))
_FRACTION = Pattern(
    "-?(0|[1-9][0-9]*)[.,][0-9]+",
    like=("*[0-9][.,][0-9]*",),
    unlike=("?*[^0-9.,]*", "[^0-9-]*", "*[.,]*[.,]*", "0[0-9]*", "-0[0-9]*"),
)
_THOUSANDS = Pattern("-?[1-9][0-9]{0,2},[0-9]{3}", like=("[1-9]*,???", "-[1-9]*,???"))
_ODD_NUMBER = Pattern(
    "[+][0-9][0-9.,e%+-]*|-0|00+"
    "|-?[0-9][0-9.,]*(e[0-9%+-]+|(,[0-9]+|[.][0-9]*0)%|[.,][0-9]+[.]|[.][0-9]{7,}%?)",
    like=("+[0-9]*", "-0", "00", "*[0-9]e[0-9+-]*", "*,*%", "*.*0%", "*[.,]*.", "*.???????*"),
    unlike=("*[^0-9.,e%+-]*",),
)
"""Forms of a number that folding does not shorten."""

_MOMENT = re.compile(r"(\d+[-/. ]\d+[-/. ]\d+[ T]?)?(\d+:\d\d.*)?")


def value_state(column: Column, source: Source) -> Expression:
    """An expression for a cell's state as `Matcher` finds it: exactly, or ignoring letter case."""
    spellings, text = Spellings(column), tidied(CELL)
    folded = _folded(text, spellings)
    is_doubtful = ~is_settled(text)
    if spellings.has_numbers:
        is_doubtful |= folded.matches(_ODD_NUMBER)
    if source.has_types and spellings.has_moments:
        is_doubtful |= IS_STORED
    stored = _lookup(folded, spellings.stored) if source.has_types else None
    return first(
        _blank(column, source),
        _lookup(CELL, spellings.padded),
        stored and when(IS_STORED, stored),
        _lookup(text, spellings.exact),
        _lookup(folded, spellings.folded),
        _interval(folded, spellings),
        when(is_doubtful, UNREADABLE, UNSEEN),
    )


def _lookup(text: Expression, table: dict[str, int]) -> Expression | None:
    """No format can hold a text with a null character."""
    table = {key: state for key, state in table.items() if "\0" not in key}
    return text.lookup(table) if table else None


def _blank(column: Column, source: Source) -> Expression | None:
    """NULL. Where pandas may have loaded the cells, it is read as NaN is in a DataFrame."""
    meanings, blank = meanings_of_nan(column), blank_state(column)
    words = {word: column.states[word] for word in meanings if word is not None}
    if not (source.is_fed_by_pandas and words):
        return when(~CELL.is_present(), blank) if source.has_nulls else None
    lost = column.states[meanings[0]] if len(meanings) == 1 else UNREADABLE
    if not source.has_nulls:
        return None if "nan" in words else CELL.lookup({"nan": UNREADABLE})
    are_kept = anywhere(CELL.lookup({**words, "": blank}).is_present())
    return when(~CELL.is_present(), when(are_kept, blank, lost))


def _interval(folded: Expression, spellings: Spellings) -> Expression | None:
    """Another spelling of an interval, such as (18.0, 30.0], is left unread."""
    if (line := spellings.intervals) is None:
        return None
    return first(folded.number().on(line), when(folded.contains(", "), UNREADABLE))


def _folded(text: Expression, spellings: Spellings) -> Expression:
    text = text.replace(_capitals("\n".join(spellings.folded))).lower()
    if spellings.drops_zeros:
        text = when(text.matches(_PADDED), text.trim("0", ""), text)
    if not (spellings.has_numbers or spellings.intervals):
        return text
    shortest = text.replace({",": "."}).trim("", "0").trim("", ".")
    return when(text.matches(_FRACTION) & ~text.matches(_THOUSANDS), shortest, text)


def _capitals(known: str) -> dict[str, str]:
    """The letters past ASCII that could be another case of a part of the `known` texts.

    Whether a format lowers any other does not matter, as the text is then unseen either way.
    """
    letters = {sign for small in set(known) for sign in small.upper()} | _settled_capitals()
    capitals = {sign: sign.casefold() for sign in sorted(letters) if not sign.isascii()}
    # Some databases would lower the dotted I to a plain i, which mcges does not.
    return {
        sign: small
        for sign, small in capitals.items()
        if sign != small and (small in known or (sign == "İ" and "i" in known))
    }


@cache
def _settled_capitals() -> set[str]:
    letters = re.findall(f"[{SETTLED}]", "".join(map(chr, range(0x2000))))
    return {letter for letter in letters if letter != letter.casefold()}


class Spellings:
    """Tables of states, in the order in which to try them. Any other text is an unseen value."""

    def __init__(self, column: Column) -> None:
        self.column, self._matcher = column, Matcher(column)
        self._names = [str(value) for value in column.known_values]
        self._states = [column.states[value] for value in column.known_values]
        self._texts = [tidy(name) for name in self._names]
        self.drops_zeros = self._matcher.drops_zeros

    @cached_property
    def padded(self) -> dict[str, int]:
        """Values that have spaces at their ends, which only a DataFrame can give."""
        named = zip(self._states, self._names, strict=True)
        return {name: state for state, name in named if name != tidy(name)}

    @cached_property
    def stored(self) -> dict[str, int]:
        """By its folded text, what a loader that chooses types may have made of a value."""
        owners = defaultdict(set)
        for state, text in zip(self._states, self._texts, strict=True):
            for form in _stored_forms(text):
                owners[form].add(state)
        found = {form: min(s) if len(s) == 1 else UNREADABLE for form, s in owners.items()}
        usual = self.folded | self.exact
        if {"true", "false"}.isdisjoint(usual | found):  # or the column would be quietly ignored
            found |= dict.fromkeys(["true", "false"], UNREADABLE)
        return {form: state for form, state in found.items() if state != usual.get(form)}

    @cached_property
    def exact(self) -> dict[str, int]:
        """Tidy texts whose letter case or last zeros matter, such as m beside M."""
        marks = [tidy(mark) for mark in self.column.notation.na]
        texts = [*self._texts, *marks, *MISSING, *sorted(self._matcher.gaps)]
        texts = list(dict.fromkeys([*texts, *(unicodedata.normalize("NFD", t) for t in texts)]))
        with warnings.catch_warnings(action="ignore", category=McgesWarning):
            read = read_frame(pd.DataFrame({self.column.name: texts}, dtype=object), [self.column])
        states = zip(texts, self.column.encode(read.iloc[:, 0]).tolist(), strict=True)
        return {text: s for text, s in states if not self._is_left_to_folding(text, s)}

    @cached_property
    def folded(self) -> dict[str, int]:
        """Texts in lower case, and numbers in their shortest form."""
        texts = [form for text in self._texts for form in _folded_forms(text)]
        texts += [*TRUTH_WORDS, *NO_NUMBERS]
        texts += [f"{text}." for text in texts if not text.endswith(".")]
        states = {text: self._alike(text) for text in dict.fromkeys(texts)}
        marks = (form for n in self.column.notation.missing_numbers for form in _number_forms(n))
        states |= dict.fromkeys(marks, self.column.missing_state)
        return {text: state for text, state in states.items() if state != UNSEEN}

    @cached_property
    def has_numbers(self) -> bool:
        """Whether some value has a spelling that is a number."""
        texts = (*self._texts, *self.column.notation.na)
        return not {"0", "1"}.isdisjoint(self.folded) or any(
            isinstance(key_of(text), float) or as_number(text) is not None for text in texts
        )

    @property
    def has_moments(self) -> bool:
        """Whether a loader may rewrite some value as a date or a time."""
        return any(_moments(text) - {text} for text in self._texts)

    @cached_property
    def intervals(self) -> NumberLine | None:
        """The state of a number, among values such as `(18, 30]`."""
        if not (edges := self._matcher.edges):
            return None
        ends = [edges[0] - abs(edges[0]) - 1, *edges, edges[-1] + abs(edges[-1]) + 1]
        inner = (low / 2 + high / 2 for low, high in pairwise(ends))
        states = tuple(self._alike(repr(number)) for number in inner)
        return NumberLine(tuple(edges), states, {e: self._alike(repr(e)) for e in edges})

    def _alike(self, text: str) -> int:
        value = self._matcher.alike(unicodedata.normalize("NFC", text), otherwise=math.nan)
        return self.column.missing_state if value is None else self.column.states.get(value, UNSEEN)

    def _is_left_to_folding(self, text: str, state: int) -> bool:
        """Not for a number that folding would shorten, and so might take for another value."""
        is_shortened = self.has_numbers and re.fullmatch(r"0\d.*|.*\d[.,]\d*0|.*\d,\d+", text)
        return not is_shortened and state == self.folded.get(text.casefold(), UNSEEN)


def _folded_forms(text: str) -> Iterator[str]:
    key = key_of(text)
    for form in dict.fromkeys([text, unicodedata.normalize("NFD", text)]):
        yield form.casefold().removesuffix(".")
        yield form.casefold()
    if isinstance(key, str):
        yield from (key, unicodedata.normalize("NFD", key))
        yield from [f"{key} 00:00:00"] * bool(re.fullmatch(r"\d{4}-\d\d-\d\d", key))
    yield from _number_forms(key if isinstance(key, float) else as_number(text))
    if isinstance(key, float | bool):
        yield f"{100 * key:.12g}%"
        for wide in widened([key]):  # SQLite prints 15 digits
            yield from (repr(wide), f"{wide:.15g}")


def _number_forms(number: float | None) -> list[str]:
    """As a database prints it, less a last `.0`."""
    return [] if number is None or not abs(number) < 1e15 else [repr(number).removesuffix(".0")]


def _stored_forms(text: str) -> set[str]:
    forms = {*_number_forms(as_number(text)), *_moments(text)}
    if re.fullmatch(r"\+?\d{1,19}|0x[0-9a-fA-F]{1,16}", text):
        forms = {str(int(text, 16 if "x" in text else 10))}
    return forms if (truth := truth_of(text)) is None else {*forms, str(truth).lower()}


def _moments(text: str) -> set[str]:
    """As a database prints a date or a time, whichever figure it took for the day."""
    if not text or not (parts := _MOMENT.fullmatch(text)):
        return set()
    orders = [(False, False), (True, False), (False, True)]
    forms = set()
    for day_first, year_first in orders[: 1 if re.match(r"\d{4}", text) else None]:
        with suppress(ValueError, OverflowError):
            moment = parser.parse(text, dayfirst=day_first, yearfirst=year_first, ignoretz=True)
            day = [str(moment.date())] * bool(parts[1])
            forms.add(" ".join([*day, *[str(moment.time())] * bool(parts[2])]))
    return forms
