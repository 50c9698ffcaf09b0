"""Whether the inner loop uses vector instructions, and its rate beside the memory's."""

import re
from collections import Counter
from functools import partial
from typing import Any

import numba
import numpy as np

from benchmarks.measuring import least_cpu_seconds, section
from mcges.ges.pruning.candidate import CHUNK
from mcges.ges.pruning.losses import errors_against_rivals

BYTES_PER_ROW = 3 * 4 + 2 * 8  # two places and a state; a lead and a weight
TABLE_SIZE, STRIDE = 180, 60


def run() -> str:
    options = {k: v for k, v in errors_against_rivals.targetoptions.items() if k != "nopython"}
    fresh = numba.njit(**options)(errors_against_rivals.py_func)  # cached code shows no assembly
    numbers = np.ones(100_000_000)
    bandwidth = numbers.nbytes / least_cpu_seconds(numbers.max)
    rows = []
    for n_rows in (3_200, 32_000_000):
        repeats = 32_000_000 // n_rows
        seconds = least_cpu_seconds(partial(_sweep, fresh, *_arguments(n_rows), repeats))
        rate = BYTES_PER_ROW * n_rows * repeats / seconds
        rows.append(
            [
                f"{n_rows:,}",
                f"{BYTES_PER_ROW / rate * 1e9:.2f}",
                f"{rate / 1e9:.1f}",
                f"{rate / bandwidth:.0%}",
            ]
        )
    assembly = fresh.inspect_asm(fresh.signatures[0])
    vector = Counter(
        re.findall(r"^\s+(\w*(?:gather|mul|cmp)\w*)\s.*(?:[yz]mm|\.2d)", assembly, re.M)
    )
    found = ", ".join(f"`{name}` ({count})" for name, count in sorted(vector.items()))
    return section(
        "The inner loop",
        f"`errors_against_rivals` streams {BYTES_PER_ROW} bytes a row, in chunks of {CHUNK} rows, "
        "and gathers two entries of a small table. Gathers, multiplications and comparisons on "
        f"wide registers in its machine code: {found or 'none'}. One thread reads 800 MB from "
        f"memory at {bandwidth / 1e9:.1f} GB/s.",
        ["rows", "ns per row", "GB/s streamed", "of the memory bandwidth"],
        rows,
    )


def _arguments(n_rows: int) -> tuple[np.ndarray, ...]:
    random = np.random.default_rng(0)
    places = random.integers(STRIDE, size=(2, n_rows), dtype=np.uint32)
    states = random.integers(TABLE_SIZE // STRIDE, size=n_rows, dtype=np.uint32)
    return random.random(TABLE_SIZE), places, states, random.random(n_rows), np.ones(n_rows)


@numba.njit
def _sweep(
    loop: Any,
    table: np.ndarray,
    places: np.ndarray,
    states: np.ndarray,
    leads: np.ndarray,
    weights: np.ndarray,
    repeats: int,
) -> float:
    errors = 0.0
    for _ in range(repeats):
        for first in range(0, len(leads), CHUNK):
            errors += loop(
                table, places, states, np.uint32(STRIDE), leads, weights, first, first + CHUNK
            )
    return errors
