"""The state of a cell in a nominal column."""

import re
from functools import cache

from mcges.model.export.cells.expression import (
    CELL,
    IS_STORED,
    UNREADABLE,
    Expression,
    Pattern,
    anywhere,
    first,
    when,
)
from mcges.model.export.cells.source import Source
from mcges.model.export.cells.spellings import Spellings
from mcges.model.export.cells.text import SETTLED, is_settled, tidied
from mcges.tables.encoding.column import UNSEEN, Column
from mcges.tables.encoding.lost_words import meanings_of_nan
from mcges.tables.encoding.values import blank_state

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


def value_state(column: Column, source: Source) -> Expression:
    """As `Matcher` finds it: by the text itself, or else by a form that ignores letter case."""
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
