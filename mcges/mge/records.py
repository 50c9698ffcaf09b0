"""Arrays in a model file, and the checks on them. The kernels do not check their bounds."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np

from mcges.model.schema import Schema

LARGEST_SCORE = 1e6


def packed(numbers: np.ndarray, dtype: str) -> str:
    """The numbers' bytes as text, which is far shorter than their digits."""
    return base64.b64encode(numbers.astype(dtype).tobytes()).decode()


def numbers_from(text: str, dtype: str, shape: Sequence[int]) -> np.ndarray:
    """The inverse of `packed`, as doubles."""
    numbers = np.frombuffer(base64.b64decode(text, validate=True), dtype).astype(float)
    if numbers.size != np.prod(shape) or not (abs(numbers) < LARGEST_SCORE).all():
        raise ValueError("a table's numbers are not valid")
    return numbers.reshape(shape)


def positions_from(given: Any, length: int, bound: int) -> np.ndarray:
    """`length` whole numbers from 0 to below `bound`."""
    if len(given) != length or not all(type(at) is int and 0 <= at < bound for at in given):
        raise ValueError("a table's positions are not valid")
    return np.array(given, np.int64)


def features_from(given: Any, schema: Schema) -> tuple[int, ...]:
    """The nodes of some features."""
    return tuple(positions_from(given, len(given), schema.class_node).tolist())


def amounts_from(given: Any, length: int) -> np.ndarray:
    """`length` numbers, none of them negative."""
    amounts = np.array(given, float)
    if amounts.shape != (length,) or not ((amounts >= 0) & (amounts < LARGEST_SCORE)).all():
        raise ValueError("the pool's weights are not valid")
    return amounts
