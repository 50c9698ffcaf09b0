"""What a user must know of the numbers that an export takes, where training had them as text."""

from collections.abc import Sequence

from mcges.tables.columns.notation import DATE, DURATION, PERCENT
from mcges.tables.columns.units import currency_named, may_be_same
from mcges.tables.encoding.column import Column
from mcges.wording import listed, shown

MEANINGS = {
    PERCENT: "a fraction, so 6% is 0.06",
    DATE: "seconds since 1970 began, in UTC",
    DURATION: "seconds",
}
_SIGNS = ("US$", "CA$", "AU$", "C$", "A$", "R$", "$", "€", "£", "₹", "zł", "Kč")


def signs_of(unit: str) -> list[str]:
    """The usual ways to write a unit or currency, each before any that is a part of it."""
    signs = (sign for sign in _SIGNS if may_be_same(currency_named([sign]), unit))
    return list(dict.fromkeys([*signs, unit]))


def unit_notes(columns: Sequence[Column]) -> list[str]:
    notes = []
    for unit, meaning in MEANINGS.items():
        if names := [shown(c.name) for c in columns if c.is_numeric and c.notation.unit == unit]:
            notes.append(f"A plain number in {listed(names, last=' or ')} means {meaning}.")
    return notes
