"""The moves between networks. Each takes its random numbers as arguments, for tests to enumerate.

A proposal writes new families into `Work.change` and returns its log Metropolis-Hastings ratio.
`settle` then accepts or refuses it.
"""

import math
from typing import NamedTuple

import numpy as np

from mcges.graph.bitsets import ONE, flip, lean_kernel, lowest, spread
from mcges.graph.equivalence import SCRATCH_ROWS, first_broken
from mcges.posterior.networks.score_table import ScoreTable, draw, fits, log_total, weigh

NOBODY = -1


class Graph(NamedTuple):
    """A chain's current DAG: each node's place in the table, and its parents and children."""

    places: np.ndarray  # [node]: each node's family, as a place in the table
    parents: np.ndarray  # uint64[node, word]
    children: np.ndarray  # uint64[node, word]


class Work(NamedTuple):
    """Scratch space, one for each chain."""

    change: np.ndarray  # [2, 2]: rows of a node, or NOBODY, and the place of its new family
    sets: np.ndarray
    sums: np.ndarray


def new_work(table: ScoreTable) -> Work:
    """Scratch space for one chain, sized for this table."""
    sets = np.zeros((max(SCRATCH_ROWS, 6), len(table.parents)), np.uint64)
    sums = np.zeros((2, np.diff(table.first_chunk).max() + 1))
    return Work(np.full((2, 2), NOBODY), sets, sums)


@lean_kernel
def propose_parents(
    table: ScoreTable, level: int, graph: Graph, work: Work, node: int, uniform: float
) -> float:
    """Gibbs: draw the node's parents from all the sets that close no cycle."""
    below, nothing, sums = work.sets[0], work.sets[1], work.sums[0]
    nothing[:] = 0
    _descendants(graph, node, nothing, below, work.sets[2])
    span = weigh(table, level, node, below, nothing, sums)
    work.change[0, 0], work.change[1, 0] = node, NOBODY
    work.change[0, 1] = draw(table, level, below, nothing, span, sums, uniform)
    return 0.0 if fits(table.parents, work.change[0, 1], below, nothing) else -math.inf


@lean_kernel
def propose_reversal(
    table: ScoreTable, level: int, graph: Graph, work: Work, uniforms: np.ndarray
) -> float:
    """Turn an arc round, and draw new parents for both of its ends.

    This is the REV move of Grzegorczyk and Husmeier (2008), with the arc chosen by its head. The
    head must be random and not taken in turn, as the move back starts from another node.
    """
    work.change[0, 0] = work.change[1, 0] = NOBODY
    head = int(uniforms[0] * len(graph.places))
    n_parents = _size(table, graph.places[head])
    if n_parents == 0:
        return -math.inf
    tail = _member(graph.parents[head], int(uniforms[1] * n_parents))
    both, nothing = work.sets[0], work.sets[1]
    from_tail, just_head = work.sets[2], work.sets[3]
    from_head, just_tail = work.sets[4], work.sets[5]
    _watch(graph, tail, head, from_tail, just_head, both)
    tail_span = weigh(table, level, tail, from_tail, just_head, work.sums[0])
    if tail_span[1] == 0:
        return -math.inf
    _watch(graph, head, tail, from_head, just_tail, both)
    for w in range(len(both)):
        both[w], nothing[w] = from_tail[w] | from_head[w], 0
    head_span = weigh(table, level, head, both, nothing, work.sums[1])
    if head_span[1] == 0:
        return -math.inf
    new_tail = draw(table, level, from_tail, just_head, tail_span, work.sums[0], uniforms[2])
    new_head = draw(table, level, both, nothing, head_span, work.sums[1], uniforms[3])
    work.change[0, 0], work.change[0, 1] = tail, new_tail
    work.change[1, 0], work.change[1, 1] = head, new_head
    tail_fits = fits(table.parents, new_tail, from_tail, just_head)
    if not (tail_fits and fits(table.parents, new_head, both, nothing)):
        return -math.inf
    forward = log_total(table, level, tail_span, work.sums[0])
    forward += log_total(table, level, head_span, work.sums[1])
    backward = _log_weight(table, level, head, from_head, just_tail, work.sums[0])
    backward += _log_weight(table, level, tail, both, nothing, work.sums[0])
    return forward - backward + math.log(n_parents / _size(table, new_tail))


@lean_kernel
def settle(
    table: ScoreTable,
    statements: np.ndarray,
    graph: Graph,
    work: Work,
    log_ratio: float,
    uniform: float,
) -> bool:
    """Make the proposed change if it passes the Metropolis-Hastings test and the statements."""
    if log_ratio < 0 and uniform >= math.exp(log_ratio):
        return False
    if not exchange(table, graph, work.change):
        return False
    if first_broken(statements, graph.parents, work.sets) < 0:
        return True
    exchange(table, graph, work.change)
    return False


@lean_kernel
def swap_log_ratio(table: ScoreTable, level: int, colder: np.ndarray, hotter: np.ndarray) -> float:
    """The log Metropolis ratio for swapping the graphs at `level` and the next, given as places."""
    gain = 0.0
    for node in range(len(colder)):
        gain += table.log_weights[hotter[node]] - table.log_weights[colder[node]]
    return (table.betas[level] - table.betas[level + 1]) * gain


@lean_kernel
def exchange(table: ScoreTable, graph: Graph, change: np.ndarray) -> bool:
    """Trade the graph's families for those in `change`, and say whether any differs."""
    differs = False
    for row in range(len(change)):
        node, place = change[row, 0], change[row, 1]
        if node == NOBODY or place == graph.places[node]:
            continue
        differs = True
        change[row, 1], graph.places[node] = graph.places[node], place
        for w in range(len(table.parents)):
            toggled = graph.parents[node, w] ^ table.parents[w, place]
            graph.parents[node, w] ^= toggled
            while toggled:
                flip(graph.children[lowest(toggled, w)], node)
                toggled &= toggled - ONE
    return differs


@lean_kernel
def _descendants(
    graph: Graph, node: int, barred: np.ndarray, found: np.ndarray, scratch: np.ndarray
) -> None:
    found[:] = 0
    flip(found, node)
    spread(graph.children, found, barred, scratch)


@lean_kernel
def _watch(
    graph: Graph,
    child: int,
    parent: int,
    watched: np.ndarray,
    wanted: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """The constraint that `child` takes `parent` and closes no cycle, once both are orphaned."""
    wanted[:] = 0
    flip(wanted, parent)
    _descendants(graph, child, wanted, watched, scratch)
    flip(watched, parent)


@lean_kernel
def _log_weight(
    table: ScoreTable,
    level: int,
    node: int,
    watched: np.ndarray,
    wanted: np.ndarray,
    sums: np.ndarray,
) -> float:
    return log_total(table, level, weigh(table, level, node, watched, wanted, sums), sums)


@lean_kernel
def _size(table: ScoreTable, place: int) -> int:
    size = 0
    for w in range(len(table.parents)):
        bits = table.parents[w, place]
        while bits:
            bits &= bits - ONE
            size += 1
    return size


@lean_kernel
def _member(words: np.ndarray, position: int) -> int:
    for w in range(len(words)):
        bits = words[w]
        while bits:
            if position == 0:
                return lowest(bits, w)
            bits &= bits - ONE
            position -= 1
    return NOBODY
