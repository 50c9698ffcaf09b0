"""Counting the combinations of states that occur, so that no table is larger than the data.

`codes` has one row per node and one column per data row; `nodes` picks some of its rows.
"""

import numpy as np

from mcges.compiled import kernel

ABSENT = -1


@kernel
def number_combinations(codes: np.ndarray, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each data row's combination, numbered as first met, and the first data row with each."""
    n_rows = codes.shape[1]
    numbers = np.zeros(n_rows, np.uint32)
    n_numbers = 1
    for node in nodes:
        n_numbers = refine(numbers, n_numbers, codes[node], largest(codes[node]) + 1)
    first_met = np.full(n_numbers, ABSENT, np.int64)
    first_rows = np.empty(min(n_numbers, n_rows), np.int64)
    n_met = 0
    for row in range(n_rows):
        if first_met[numbers[row]] == ABSENT:
            first_met[numbers[row]] = n_met
            first_rows[n_met] = row
            n_met += 1
        numbers[row] = first_met[numbers[row]]
    return numbers, first_rows[:n_met]


@kernel
def refine(numbers: np.ndarray, n_numbers: int, states: np.ndarray, n_states: int) -> int:
    """Renumber the rows in place by (number, state). Returns a bound that is at most the rows."""
    n_rows = len(numbers)
    if n_numbers * n_states <= n_rows:
        for row in range(n_rows):
            numbers[row] = numbers[row] * n_states + states[row]
        return n_numbers * n_states
    # Open addressing. Where every pair has a slot of its own, none collides.
    n_slots = 4
    while n_slots < 2 * n_rows:
        n_slots *= 2
    multiplier = 1 << 20 if n_numbers * n_states <= n_slots else 0x2545F4914F6CDD1D
    slots = np.full(n_slots, ABSENT, np.int32)
    pairs = np.empty(n_rows, np.int64)
    n_met = 0
    for row in range(n_rows):
        pair = np.int64(numbers[row]) * n_states + states[row]
        slot = (pair * multiplier >> 20) & (n_slots - 1)
        while slots[slot] != ABSENT and pairs[slots[slot]] != pair:
            slot = (slot + 1) & (n_slots - 1)
        if slots[slot] == ABSENT:
            slots[slot] = n_met
            pairs[n_met] = pair
            n_met += 1
        numbers[row] = slots[slot]
    return n_met


@kernel(nogil=False)  # handing the GIL to another thread takes longer than a small table does
def count_by_class(
    codes: np.ndarray, nodes: np.ndarray, y: np.ndarray, n_classes: int, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The combinations that occur, one per column, and the weight of each in each class."""
    numbers, first_rows = number_combinations(codes, nodes)
    counts = np.zeros((len(first_rows), n_classes))
    for row in range(len(numbers)):
        counts[numbers[row], y[row]] += weights[row]
    combinations = np.empty((len(nodes), len(first_rows)), np.int32)
    for position, node in enumerate(nodes):
        for number, row in enumerate(first_rows):
            combinations[position, number] = codes[node, row]
    return combinations, counts


@kernel
def largest(states: np.ndarray) -> int:
    most = 0
    for row in range(len(states)):
        most = max(most, states[row])
    return most
