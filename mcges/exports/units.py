"""What a user must know of the numbers that an export takes, where training had them as text."""

from collections.abc import Sequence

from mcges.tables.columns.notation import DATE, DURATION, PERCENT
from mcges.tables.columns.numbers import currency_named, may_be_same
from mcges.tables.encoding.column import Column
from mcges.wording import listed, shown

MEANINGS = {
    PERCENT: "a fraction, so 6% is 0.06",
    DATE: "seconds since 1970 began, in UTC",
    DURATION: "seconds",
}
_SIGNS = ("US$", "CA$", "AU$", "NZ$", "HK$", "MX$", "C$", "A$", "S$", "R$", "$", "€", "£", "₹", "₺")
_WORDS = ("zł", "Kč", "TL", "USD", "euros", "euro")


def signs_of(unit: str) -> list[str]:
    """In lower case, the usual ways to write a unit, each before any that is a part of it.

    A column that had no unit may come with a currency, as `predict` allows.
    """
    if unit in ("", PERCENT):
        return [] if unit else ["$", "€", "£"]
    signs = [s for s in (*_SIGNS, *_WORDS) if may_be_same(currency_named([s]), unit)]
    signs += [f"{unit}."] * unit.isalpha()  # as kr. and Rs.
    forms = {form for sign in (*signs, unit) for form in (sign.lower(), _lower_ascii(sign))}
    return sorted(forms, key=lambda form: (-len(form), form))


def _lower_ascii(text: str) -> str:
    return text.encode().lower().decode()


def unit_notes(columns: Sequence[Column]) -> list[str]:
    """A sentence for each unit in `MEANINGS` that is used, on what a plain number means."""
    notes = []
    for unit, meaning in MEANINGS.items():
        if names := [shown(c.name) for c in columns if c.is_numeric and c.notation.unit == unit]:
            notes.append(f"A plain number in {listed(names, last=' or ')} means {meaning}.")
    return notes
