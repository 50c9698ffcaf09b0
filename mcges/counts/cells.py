"""Counting: the combinations of states that occur in a family, or every pair of features.

`codes` has one row per node and one column per data row; `nodes` picks some of its rows.

To count pairs, the states of all features are numbered in one run, and `firsts` says where each
feature's begin. The table of pairs is [state, state, class], so a feature against itself has its
own counts on the diagonal.
"""

import numpy as np
from numba import uint32, uint64

from mcges.compiled import kernel

ABSENT = -1

MOST_CELLS = 2**23
MOST_MEAN_STATES = 12  # bit sets take 64 rows at a step, but a step for each pair of states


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
    """The greatest of the states, or 0 if none is positive."""
    most = 0
    for row in range(len(states)):
        most = max(most, states[row])
    return most


def first_states(sizes: np.ndarray | list[int]) -> np.ndarray:
    """Where each feature's states start, and then their total count. `sizes` ends in the class."""
    return np.append(0, np.cumsum(sizes[:-1]))


def fits_pairs(sizes: np.ndarray | list[int]) -> bool:
    """Whether the table is small enough. If not, count just the cells that occur."""
    return int(sum(sizes[:-1])) ** 2 * int(sizes[-1]) <= MOST_CELLS


def count_pairs(codes: np.ndarray, sizes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weight of the rows with each two states, as [state, state, class]."""
    firsts = first_states(sizes)
    pairs = np.zeros((firsts[-1], firsts[-1], sizes[-1]))
    if firsts[-1] <= MOST_MEAN_STATES * len(codes) and (weights == 1).all():
        n_words = (np.bincount(codes[-1], minlength=sizes[-1]) + 63) // 64
        bits = np.zeros((firsts[-1], n_words.sum()), np.uint64)
        first_words = np.append(0, n_words.cumsum())
        _count_by_bits(codes, firsts, first_words, 64 * first_words, bits, pairs)
    else:
        _count_by_rows(codes, firsts, weights, pairs)
    return pairs


def count_available_pairs(codes: np.ndarray, sizes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`count_pairs`, where a negative code is a missing cell, and is in no pair."""
    has_gaps = codes.min(axis=1) < 0
    padded = sizes + has_gaps  # missing cells are counted as a first state, which is then cut out
    pairs = count_pairs(codes + has_gaps[:, None], padded, weights)
    kept = np.delete(np.arange(len(pairs)), first_states(padded)[has_gaps])
    return pairs[np.ix_(kept, kept)]


@kernel(_nrt=False)
def _count_by_rows(
    codes: np.ndarray, firsts: np.ndarray, weights: np.ndarray, pairs: np.ndarray
) -> None:
    for x in range(len(codes) - 1):
        for y in range(len(codes) - 1):
            block = pairs[firsts[x] : firsts[x + 1], firsts[y] : firsts[y + 1]]
            if y >= x:
                for row in range(len(weights)):
                    cell = uint32(codes[x, row]), uint32(codes[y, row]), uint32(codes[-1, row])
                    block[cell] += weights[row]
            else:
                for a, b, c in np.ndindex(block.shape):
                    block[a, b, c] = pairs[firsts[y] + b, firsts[x] + a, c]


@kernel(_nrt=False)
def _count_by_bits(
    codes: np.ndarray,
    firsts: np.ndarray,
    first_words: np.ndarray,
    next_bits: np.ndarray,
    bits: np.ndarray,
    pairs: np.ndarray,
) -> None:
    """A state's rows are a set of bits, in which each class has a run of words to itself."""
    for row in range(codes.shape[1]):
        at = uint64(next_bits[codes[-1, row]])
        next_bits[codes[-1, row]] += 1
        word, bit = at >> uint64(6), uint64(1) << (at & uint64(63))
        for x in range(len(codes) - 1):
            bits[uint64(firsts[x] + codes[x, row]), word] |= bit
    for a in range(len(bits)):
        for b in range(a + 1):
            for c in range(len(first_words) - 1):
                both = uint64(0)
                for word in range(uint64(first_words[c]), uint64(first_words[c + 1])):
                    both += _population(bits[a, word] & bits[b, word])
                pairs[a, b, c] = pairs[b, a, c] = both


@kernel(_nrt=False)
def _population(word: int) -> int:
    """The bits that are set. LLVM knows this form, and makes one instruction of it."""
    word -= (word >> uint64(1)) & uint64(0x5555555555555555)
    word = (word & uint64(0x3333333333333333)) + ((word >> uint64(2)) & uint64(0x3333333333333333))
    word = (word + (word >> uint64(4))) & uint64(0x0F0F0F0F0F0F0F0F)
    return (word * uint64(0x0101010101010101)) >> uint64(56)
