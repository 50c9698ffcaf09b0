"""Which states share a line of a scorecard: those that a term gives the same log-odds."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, permutations

import numpy as np

from mcges.tables.encoding.column import Column

DECIMALS = 12
MOST_AXES_TURNED = 3  # a term with more is split in the order of its own axes only

Block = tuple[np.ndarray, ...]
"""The cells of one line: for each axis of a table, some positions on it."""


def n_intervals(column: Column) -> int:
    """How many of its first states may share a line only with their neighbours."""
    return 0 if column.cuts is None else len(column.cuts) + 1


def equal_bands(slices: np.ndarray, n_in_order: int) -> np.ndarray:
    """A band for each slice, numbered as they first appear. Equal slices share one.

    The first `n_in_order` are intervals, which share a band only if they are neighbours.
    """
    keys = [each.tobytes() for each in slices.round(DECIMALS) + 0.0]  # -0.0 has other bytes
    bands, n_bands, band_of = [], 0, dict[bytes, int]()
    for at, key in enumerate(keys):
        if key not in band_of or (at < n_in_order and key != keys[at - 1]):
            band_of[key], n_bands = n_bands, n_bands + 1
        bands.append(band_of[key])
    return np.array(bands, np.intp)


def members(bands: np.ndarray) -> list[np.ndarray]:
    """The positions in each band."""
    order, ends = np.argsort(bands, kind="stable"), np.bincount(bands).cumsum().tolist()
    return [order[start:end] for start, end in pairwise([0, *ends])]


def coarsest(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The narrowest bands that split no band of either."""
    joined = np.arange(len(first))
    while True:
        before = joined
        for bands in (first, second):
            least = np.full(bands.max() + 1, len(bands))
            np.minimum.at(least, bands, joined)
            joined = least[bands]
        if (joined == before).all():
            return np.unique(joined, return_inverse=True)[1]


def blocks_of(values: np.ndarray, n_in_order: Sequence[int]) -> list[Block]:
    """Rectangles of equal cells that cover a table once. Its last axis is the class.

    One axis is banded, then the next within each band, in the order that gives the fewest.
    """
    axes = range(len(n_in_order))
    cells = values.reshape(-1, values.shape[-1]).round(DECIMALS)
    may_turn = len(axes) <= MOST_AXES_TURNED and len(np.unique(cells, axis=0)) < len(cells)
    found = []
    for order in permutations(axes) if may_turn else [tuple(axes)]:
        blocks = _split(values.transpose(*order, -1), [n_in_order[axis] for axis in order])
        found.append([tuple(block[order.index(axis)] for axis in axes) for block in blocks])
    return min(found, key=len)


def _split(values: np.ndarray, n_in_order: Sequence[int]) -> Iterator[Block]:
    if not n_in_order:
        yield ()
        return
    for band in members(equal_bands(values, n_in_order[0])):
        for rest in _split(values[band[0]], n_in_order[1:]):
            yield band, *rest
