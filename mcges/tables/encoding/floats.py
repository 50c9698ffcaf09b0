"""A float32 or float16 means the shortest decimal that gives it: 0.3, and not 0.30000001192."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

NARROW = (np.float16, np.float32)
TELLING_DIGITS = 12  # nobody measures or types a number so long that is also exactly a float32


def is_narrow(dtype: Any) -> bool:
    """Whether a type of NumPy or pandas holds floats of fewer than 64 bits."""
    return dtype.kind == "f" and numpy_type(dtype).itemsize < 8


def numpy_type(dtype: Any) -> np.dtype:
    """That of the cells of a nullable, Arrow or sparse column."""
    return np.dtype(getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype)))


def as_decimals(narrow: np.ndarray) -> np.ndarray:
    """float64. Arrow is the quicker to print a float32, but prints a float16 in full."""
    if narrow.dtype == np.float32:
        texts = pa.array(narrow).cast(pa.large_string())
        return np.array(texts.cast(pa.float64()).to_numpy())
    distinct, positions = np.unique(narrow, return_inverse=True)
    return np.array([float(str(number)) for number in distinct])[positions]


def widened(numbers: Iterable[float]) -> dict[float, float]:
    """The float32 nearest to each number, as a double, with the decimal that it means.

    `Series.to_dict` and SQLite turn a float32 into a double, which only its digits then betray.
    """
    with np.errstate(over="ignore"):
        narrow = np.array([*numbers], np.float32)
    return {
        wide: meant
        for wide, meant in zip(narrow.tolist(), as_decimals(narrow).tolist(), strict=True)
        if wide != meant and float(f"{wide:.{TELLING_DIGITS - 1}g}") != wide
    }
