"""Whether a numeric column's new cells are in the unit that it had at fit."""

from collections.abc import Callable

import numpy as np

from mcges.errors import InputError
from mcges.tables.columns.notation import DATE, DURATION, PERCENT, Notation
from mcges.tables.columns.units import is_currency, may_be_same
from mcges.tables.encoding.column import Column

First = Callable[[np.ndarray], tuple[str, str]]  # the place and text of the first chosen value
DAY = 86_400
YEARS = 1e8  # seconds: about three years, and more than most plain numbers reach
_KINDS = {DATE: "dates", DURATION: "durations", PERCENT: "percentages", "": "plain numbers"}


def scale_doubt(
    column: Column, values: np.ndarray, unit: str, is_stored: bool, first: First
) -> str:
    """A warning, or "". Numbers that are `is_stored` as such, and not as text, can bear no sign."""
    if not unit:
        odd, problem = _without_unit(column.notation, np.abs(values), is_stored)
        return "{}: {!r} ".format(*first(odd)) + problem if odd.any() else ""
    if np.isnan(values).all() or _suits(column, unit, is_stored):
        return ""
    place, text = first(np.abs(values) == np.nanmax(np.abs(values)))
    fitted = _KINDS.get(column.notation.unit, f"numbers in {column.notation.unit}")
    problem = f"{place}: {text!r} does not suit a model that was fitted on {fitted}."
    if unit != PERCENT or column.notation.unit:
        raise InputError(f"{problem} Convert the column to what it was then.")
    return f"{problem} 6% is read as 0.06; if the model knows it as 6, remove the percent signs."


def _suits(column: Column, unit: str, is_stored: bool) -> bool:
    if column.notation.unit:
        return may_be_same(unit, column.notation.unit)
    # Numbers from Python, or in a model file of version 1, may have had any unit.
    largest = max(map(abs, column.cuts or ()), default=None)
    if unit == PERCENT:
        return largest is None or largest <= 1
    if unit == DATE:
        return largest is None or largest > YEARS
    return is_stored or is_currency(unit)


def _without_unit(fitted: Notation, sizes: np.ndarray, is_stored: bool) -> tuple[np.ndarray, str]:
    """Which bare numbers are likely to be misread, and why."""
    low, high = fitted.span or (0, 0)
    if fitted.unit == PERCENT:
        return sizes > (max(1, -low, high) if is_stored else 0), (
            "has no percent sign, which the column had at fit. Without it 6 is read as 600%, and "
            "0.06 as 6%. Write the numbers as text with their signs: 6%."
        )
    if fitted.unit == DATE:
        are_seconds = YEARS < np.nanmax(sizes, initial=0) < 1000 * YEARS
        return (np.nan_to_num(sizes) % DAY > 0) & (not are_seconds) | (sizes > 1000 * YEARS), (
            "is a number where the model was fitted on dates, and is read as seconds since 1970. "
            "Write the dates as 2024-01-31."
        )
    if fitted.unit == DURATION and not is_stored:
        return sizes > 0, (
            "is a number where the model was fitted on durations, and is read as seconds. "
            "Write the durations as hours, minutes and seconds: 1:30:00."
        )
    return (sizes < low / 10) & (low / 2 < 1000 * sizes) & (1000 * sizes < 2 * high), (
        f"is far below the {low:,.0f} to {high:,.0f} of training, where a point stood between "
        "thousands. If it does here too, write the numbers without it."
    )
