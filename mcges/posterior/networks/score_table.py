"""Each node's parent sets, laid out to be summed and drawn from under a constraint.

A node's sets lie by falling weight in chunks of equal length. Weights are stored for each
temperature, relative to the first of their chunk, so that a sum needs no `exp` and cannot underflow
however many rows were scored.

A sum stops checking the constraint once the chunks left weigh little, and counts them all. A draw
from those may then not fit, and the move is refused. Every set that fits is still proposed in
proportion to its weight, so this costs a few refusals and no exactness.
"""

import math
from typing import NamedTuple

import numpy as np

from mcges.compiled import kernel
from mcges.graph.bitsets import lean_kernel, pack
from mcges.posterior.networks.families import Families

CHUNK = 32
CHUNK_SPAN = 300.0  # the widest range of log weights in a chunk
UNCHECKED = 0.1  # the most that the chunks left may weigh, as a share of the sets found to fit


class ScoreTable(NamedTuple):
    """A family is known by its place among all the slots. A level is one temperature."""

    first_chunk: np.ndarray  # [node + 1]
    parents: np.ndarray  # uint64[word, place]
    log_weights: np.ndarray  # [place]
    log_likelihoods: np.ndarray  # [place]
    betas: np.ndarray  # [level]
    weights: np.ndarray  # [level, chunk, slot]
    falls: np.ndarray  # [level, chunk]: the next chunk's first weight over this one's
    tails: np.ndarray  # [level, chunk]: the weight of the node's later chunks, on the same scale


def build_table(families: list[Families], betas: np.ndarray, width: int = CHUNK) -> ScoreTable:
    """Level i weighs a family by its weight to the power `betas[i]`."""
    places = [_places(node.log_weights, width) for node in families]
    first_chunk = np.cumsum([0, *(place[-1] // width + 1 for place in places)])
    # An empty slot names the node as its own parent, which every constraint rules out.
    selves = pack(np.eye(len(families), dtype=bool)).T
    parents = np.ascontiguousarray(np.repeat(selves, np.diff(first_chunk) * width, axis=1))
    log_weights, log_likelihoods = np.full((2, parents.shape[1]), -math.inf)
    for node, place, first in zip(families, places, first_chunk[:-1] * width, strict=True):
        parents[:, first + place] = node.parents.T
        log_weights[first + place] = node.log_weights
        log_likelihoods[first + place] = node.log_likelihoods
    tempered = _temper(log_weights.reshape(-1, width), first_chunk, betas)
    return ScoreTable(first_chunk, parents, log_weights, log_likelihoods, betas, *tempered)


def find_places(table: ScoreTable, node: int, parent_sets: np.ndarray) -> list[int]:
    """The place of each of a node's parent sets, given as uint64[set, word]."""
    first, end = table.first_chunk[node : node + 2] * table.weights.shape[2]
    held = table.parents[:, first:end]
    return [first + np.flatnonzero((held == one[:, None]).all(axis=0))[0] for one in parent_sets]


@kernel
def _places(log_weights: np.ndarray, width: int) -> np.ndarray:
    places = np.empty(len(log_weights), np.int64)
    place, top = 0, log_weights[0]
    for at in range(len(log_weights)):
        if place % width == 0 or top - log_weights[at] > CHUNK_SPAN:
            place, top = (place + width - 1) // width * width, log_weights[at]
        places[at] = place
        place += 1
    return places


def _temper(
    chunks: np.ndarray, first_chunk: np.ndarray, betas: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    weights = np.multiply.outer(betas, chunks - chunks[:, :1])
    np.exp(weights, out=weights)
    log_falls = np.diff(chunks[:, 0], append=0)
    log_falls[first_chunk[1:] - 1] = -math.inf
    falls = np.exp(np.outer(betas, log_falls))
    return weights, falls, _tails(weights.sum(axis=2), falls)


@kernel
def _tails(sums: np.ndarray, falls: np.ndarray) -> np.ndarray:
    tails = np.zeros(sums.shape)
    for level in range(len(sums)):
        for chunk in range(sums.shape[1] - 2, -1, -1):
            later = sums[level, chunk + 1] + tails[level, chunk + 1]
            tails[level, chunk] = falls[level, chunk] * later
    return tails


@lean_kernel
def fits(parents: np.ndarray, place: int, watched: np.ndarray, wanted: np.ndarray) -> bool:
    """Whether the parent set at `place` holds, of the `watched` nodes, just the `wanted`."""
    agrees = True
    for w in range(len(watched)):
        agrees &= parents[w, place] & watched[w] == wanted[w]
    return agrees


@kernel(_nrt=False, fastmath={"reassoc", "nsz"}, forceinline=True)
def _chunk_weight(
    parents: np.ndarray, weights: np.ndarray, chunk: int, watched: np.ndarray, wanted: np.ndarray
) -> float:
    # The loop vectorises only with an unsigned index, and a length that is not a constant.
    total, first = 0.0, np.uint64(chunk * len(weights))
    if len(watched) == 1:
        for slot in range(len(weights)):
            weight, members = weights[slot], parents[0, first + np.uint64(slot)]
            total += weight if members & watched[0] == wanted[0] else 0.0
    else:
        for slot in range(len(weights)):
            total += weights[slot] * fits(parents, first + np.uint64(slot), watched, wanted)
    return total


@lean_kernel
def weigh(
    table: ScoreTable,
    level: int,
    node: int,
    watched: np.ndarray,
    wanted: np.ndarray,
    sums: np.ndarray,
) -> tuple[int, int]:
    """Sum the sets that hold, of the `watched` nodes, exactly the `wanted` ones.

    Returns the first chunk with such a set and the number checked from there, 0 if there is none.
    `sums` gets the running totals, and then the total with the unchecked chunks, all relative to
    that chunk's first weight.
    """
    weights, end = table.weights[level], table.first_chunk[node + 1]
    total, scale, length = 0.0, 1.0, 0
    for chunk in range(table.first_chunk[node], end):
        total += scale * _chunk_weight(table.parents, weights[chunk], chunk, watched, wanted)
        if total > 0:
            sums[length] = total
            length += 1
            unchecked = scale * table.tails[level, chunk]
            if unchecked <= UNCHECKED * total:
                sums[length] = total + unchecked
                return chunk + 1 - length, length
            scale *= table.falls[level, chunk]
    return end, 0


@lean_kernel
def log_total(table: ScoreTable, level: int, span: tuple[int, int], sums: np.ndarray) -> float:
    """The log of the sum that `weigh` found."""
    top = table.log_weights[span[0] * table.weights.shape[2]]
    return table.betas[level] * top + math.log(sums[span[1]])


@lean_kernel
def draw(
    table: ScoreTable,
    level: int,
    watched: np.ndarray,
    wanted: np.ndarray,
    span: tuple[int, int],
    sums: np.ndarray,
    uniform: float,
) -> int:
    """The place of one of the sets that `weigh` summed, in proportion to its weight."""
    (first, length), width = span, table.weights.shape[2]
    target, chunk, scale, passed = uniform * sums[length], first, 1.0, 0.0
    while True:
        checked = chunk - first < length
        after = sums[chunk - first] if checked else sums[length] - scale * table.tails[level, chunk]
        if target < after or after >= sums[length]:
            break
        scale *= table.falls[level, chunk]
        chunk, passed = chunk + 1, after
    chosen = chunk * width
    for slot in range(width):
        place, weight = chunk * width + slot, table.weights[level, chunk, slot]
        if fits(table.parents, place, watched, wanted) if checked else weight > 0:
            chosen = place
            passed += scale * weight
            if target < passed:
                break
    return chosen
