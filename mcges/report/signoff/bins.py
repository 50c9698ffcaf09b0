"""A number's intervals as a reader would say them."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from mcges.formats import MINUS
from mcges.tables.encoding.column import Column


def number_labels(numbers: Sequence[float] | np.ndarray, column: Column | None = None) -> list[str]:
    """With as few digits as tell them apart, and all those of a short one such as 1,207.5."""
    for digits in range(3, 18):
        texts = [_number(float(number), digits) for number in numbers]
        if len(set(texts)) == len(set(numbers)):
            break
    return texts


def interval_labels(cuts: Sequence[float] | np.ndarray, column: Column | None = None) -> list[str]:
    if not (texts := number_labels(cuts, column)):
        return ["any value"]
    inner = [f"{low} to {high}" for low, high in pairwise(texts)]
    return [f"up to {texts[0]}", *inner, f"over {texts[-1]}"]


def _number(number: float, digits: int) -> str:
    if float(f"{number:.7g}") == round(number, 3) and abs(number - round(number, 3)) < 1e-9:
        digits = max(digits, 7)
    if 10**digits <= abs(number) < 1e15:
        return f"{number:,.0f}".replace("-", MINUS)
    return f"{number:z,.{digits}g}".replace("-", MINUS)


def state_labels(column: Column) -> list[str]:
    if column.cuts is None:
        return list(column.state_names)
    intervals = interval_labels(column.cuts, column)
    return [*intervals, *column.state_names[len(intervals) :]]
