"""How near the inner loop of the search is to the limits of the processor and of the memory."""

from functools import partial
from typing import Any

import numba
import numpy as np

from benchmarks.measuring import least_cpu_seconds, section
from mcges.ges.pruning.candidate import errors_against_rivals
from mcges.ges.pruning.ranking import CHUNK

BYTES_PER_ROW = 2 * 4 + 2 + 2 * 8  # two places and a state; a lead and a weight
TABLE_SIZE, STRIDE = 180, 60


def run() -> str:
    options = {k: v for k, v in errors_against_rivals.targetoptions.items() if k != "nopython"}
    fresh = numba.njit(**options)(errors_against_rivals.py_func)  # to be passed as an argument
    numbers = np.ones(100_000_000)
    bandwidth = numbers.nbytes / least_cpu_seconds(numbers.max)
    addition = least_cpu_seconds(partial(_add_up, numbers[:3_200], 10_000)) / 32_000_000
    rows = []
    for n_rows in (3_200, 32_000_000):
        repeats = 32_000_000 // n_rows
        seconds = least_cpu_seconds(partial(_sweep, fresh, *_arguments(n_rows), repeats))
        per_row = seconds / n_rows / repeats
        shares = addition / per_row, BYTES_PER_ROW / per_row / bandwidth
        rows.append([f"{n_rows:,}", f"{per_row * 1e9:.2f}", *(f"{share:.0%}" for share in shares)])
    return section(
        "The inner loop",
        f"For each row, `errors_against_rivals` streams {BYTES_PER_ROW} bytes, looks up two "
        "entries of a small table, and adds to a total. Where the rows fit in the cache, its "
        f"yardstick is a loop that only adds, which takes {addition * 1e9:.2f} ns a number. On a "
        f"large table it is the memory, which one thread reads at {bandwidth / 1e9:.1f} GB/s.",
        ["rows", "ns per row", "of the speed of adding", "of the memory bandwidth"],
        rows,
    )


@numba.njit
def _add_up(numbers: np.ndarray, repeats: int) -> float:
    total = 0.0
    for _ in range(repeats):
        for number in numbers:
            total += number
    return total


def _arguments(n_rows: int) -> tuple[np.ndarray, ...]:
    random = np.random.default_rng(0)
    places = random.integers(STRIDE, size=(2, n_rows), dtype=np.uint32)
    states = random.integers(TABLE_SIZE // STRIDE, size=n_rows, dtype=np.uint16)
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
                table,
                places,
                states,
                np.uint32(STRIDE),
                leads,
                weights,
                first,
                first + CHUNK,
                np.inf,
            )
    return errors
