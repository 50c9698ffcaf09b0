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
LAST_DATE = 3e11  # seconds: past the year 9999, and short of today in milliseconds
_KINDS = {DATE: "dates", DURATION: "durations", PERCENT: "percentages", "": "plain numbers"}


def scale_doubt(
    column: Column, values: np.ndarray, unit: str, is_stored: bool, first: First
) -> str:
    """Refuses numbers in another unit, and gives a warning, or "", of any that are far out.

    Numbers that are `is_stored` as such, and not as text, can bear no sign.
    """
    if unit == DURATION and is_stored and column.notation.undecoded:
        return (
            f"Column {column.name!r} holds durations, which this model knows only as ticks of "
            "the unit that they had at fit. Fit the model again, and it will read seconds."
        )
    fitted, sizes = column.notation, np.abs(values)
    if unit and not np.isnan(values).all() and not _suits(column, unit, is_stored):
        place, text = first(sizes == np.nanmax(sizes))
        kind = _KINDS.get(fitted.unit, f"numbers in {fitted.unit}")
        raise InputError(
            f"{place}: {text!r} does not suit a model that was fitted on {kind}. "
            "Convert the column to what it was then."
        )
    if fitted.unit in (PERCENT, DATE, DURATION):
        odd, problem = _without_unit(fitted, sizes, is_stored)
        if not unit and odd.any():
            raise InputError("{}: {!r} ".format(*first(odd)) + problem)
        return ""
    odd, problem = _out_by_1000(fitted, sizes)
    return "{}: {!r} ".format(*first(odd)) + problem if odd.any() else ""


def check_thousands(fitted: Notation, values: np.ndarray, first: First) -> None:
    """Refuses stored numbers that another reader made by taking 2.500 for two and a half."""
    if fitted.loses_thousands and np.nanmax(sizes := np.abs(values), initial=0) < 1000:
        odd, _ = _out_by_1000(fitted, sizes)
        if odd.any():
            raise InputError(
                "{}: {!r} ".format(*first(odd)) + "seems 1,000 times too small: training wrote "
                "whole numbers with a point between thousands. Read the file with "
                "pandas.read_csv(..., dtype=str), or pass the numbers as text."
            )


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
    if fitted.unit == PERCENT:
        top = max(map(abs, fitted.span), default=1)
        return sizes > min(max(1, top), 2 * top), (
            "has no percent sign, which the column had at fit, and is too large for a fraction "
            "such as 0.06. Write the numbers as text with their signs: 6%."
        )
    if fitted.unit == DATE:
        are_seconds = YEARS < np.nanmax(sizes, initial=0) < LAST_DATE
        return (np.nan_to_num(sizes) % DAY > 0) & (not are_seconds) | (sizes > LAST_DATE), (
            "is a number where the model was fitted on dates. Write the dates as 2024-01-31."
        )
    return (sizes > 0) & (not is_stored), (
        "is a number where the model was fitted on durations. "
        "Write the durations as hours, minutes and seconds: 1:30:00."
    )


def _out_by_1000(fitted: Notation, sizes: np.ndarray) -> tuple[np.ndarray, str]:
    """Which numbers would be like those of training only if their mark were read the other way."""
    if not fitted.span:
        return np.zeros(len(sizes), bool), ""
    low, high = fitted.span
    top = max(-low, high)
    is_small = (sizes < low / 10) | (fitted.is_whole & (sizes % 1 > 0) & (sizes >= 1))
    other_way = np.where(is_small, 1000 * sizes, sizes / 1000)
    is_large = (sizes > 100 * top) & (sizes >= 1000)
    return (is_small | is_large) & (low / 2 < other_way) & (other_way < 2 * top), (
        f"is unlike the {low:.10g} to {high:.10g} of training, and may be out by a factor of "
        "1,000. If so, write the numbers with no mark between thousands, and a decimal point."
    )
