"""Redrawing the parents of a block of related nodes at once, given all the other families.

It does for a wide network what tempering does for a narrow one, at a cost that grows only in
proportion to the nodes. Goudie and Mukherjee (2016) do so for three nodes, by listing their graphs.
Here a sum over the block's orderings (Koivisto and Sood 2004) serves for eight. That sum counts
a graph once for each ordering that it fits, and a Metropolis-Hastings test takes the bias away.

A mask is a set of the block's members. A family's mask holds those that must precede its child:
the members among its parents, and those from which a path outside the block leads to a parent.
The whole graph is acyclic exactly if the masks are.
"""

import math
from typing import NamedTuple

import numpy as np

from mcges.compiled import kernel
from mcges.graph.bitsets import ONE, flip, lowest, spread, unpack
from mcges.graph.equivalence import first_broken
from mcges.posterior.networks.parent_moves import Graph, Work, exchange
from mcges.posterior.networks.score_table import ScoreTable

BLOCK_SIZE = 8
NODES_PER_BLOCK = 4  # so that a step redraws a node twice, on average
USUAL_SETS = 1500  # of a node; with more, a block takes longer, and a step has fewer blocks
PROPOSALS = 8  # from one sum, which costs far more than a proposal
TELLING_SETS = 8  # a node's best parent sets, whose members count as related to it
NEGLIGIBLE = 37.0  # a term this far below another, in logs, is lost in rounding


class Blocks(NamedTuple):
    """What the move needs beside the table. It never depends on the graph."""

    size: int
    per_step: int
    parents: np.ndarray  # int16[place, parent], padded with the number of nodes
    first_related: np.ndarray  # [node + 1]
    related: np.ndarray  # each node's related nodes, the closer ones repeated


class BlockSums(NamedTuple):
    """A block's families, summed in logs."""

    members: np.ndarray
    masks: np.ndarray  # [member, its parent set]
    fitting: np.ndarray  # [member, mask]: its sets whose masks lie within this one
    ordered: np.ndarray  # [mask]: the orderings of these members, with all the sets that fit each


def plan_blocks(table: ScoreTable, size: int = BLOCK_SIZE) -> Blocks:
    """Find which nodes are related, by their best parent sets, and how many blocks a step takes."""
    n_nodes, firsts = len(table.first_chunk) - 1, table.first_chunk * table.weights.shape[2]
    closeness = np.zeros((n_nodes, n_nodes), np.int64)
    for node, first in enumerate(firsts[:-1]):
        best = table.parents[:, first : min(first + TELLING_SETS, firsts[node + 1])]
        closeness[node] = unpack(best.T, n_nodes).sum(axis=0)
    closeness += closeness.T
    np.fill_diagonal(closeness, 1)
    related = np.repeat(np.tile(np.arange(n_nodes), n_nodes), closeness.ravel())
    most_parents = int(np.bitwise_count(table.parents).sum(axis=0, dtype=np.int16).max())
    parents = _list_parents(table.parents, most_parents, n_nodes)
    per_step = math.ceil(n_nodes / NODES_PER_BLOCK * min(1, USUAL_SETS * n_nodes / len(parents)))
    return Blocks(size, per_step, parents, np.cumsum([0, *closeness.sum(axis=1)]), related)


@kernel
def _list_parents(words: np.ndarray, most_parents: int, n_nodes: int) -> np.ndarray:
    parents = np.full((words.shape[1], most_parents), n_nodes, np.int16)
    for place in range(len(parents)):
        count = 0
        for w in range(len(words)):
            bits = words[w, place]
            while bits:
                parents[place, count] = lowest(bits, w)
                count += 1
                bits &= bits - ONE
    return parents


@kernel
def redraw_blocks(
    table: ScoreTable,
    blocks: Blocks,
    statements: np.ndarray,
    graph: Graph,
    work: Work,
    rng: np.random.Generator,
) -> None:
    """One step's block moves: choose `per_step` blocks, and offer each one new parents."""
    for _ in range(blocks.per_step):
        sums = sum_block(table, blocks, graph, _choose_block(blocks, rng))
        uniforms = rng.random((PROPOSALS, len(sums.members) + 1, 2))
        redraw_block(table, sums, statements, graph, work, uniforms)


@kernel
def redraw_block(
    table: ScoreTable,
    sums: BlockSums,
    statements: np.ndarray,
    graph: Graph,
    work: Work,
    uniforms: np.ndarray,
) -> None:
    """`uniforms[proposal]` has a pair for each member, and then one to accept or refuse with.

    Proposals of one kind make a reversible move together, so the statements can wait for the last.
    """
    places = graph.places[sums.members]
    n_orderings = count_orderings(table, sums, places)
    for own in uniforms:
        proposed = _propose(table, sums, own)
        n_proposed = count_orderings(table, sums, proposed)
        if own[-1, 0] * n_proposed < n_orderings:
            places, n_orderings = proposed, n_proposed
    change = np.column_stack((sums.members, places))
    if exchange(table, graph, change) and first_broken(statements, graph.parents, work.sets) >= 0:
        exchange(table, graph, change)


@kernel
def _choose_block(blocks: Blocks, rng: np.random.Generator) -> np.ndarray:
    """A random node, and then nodes that are related to those chosen."""
    members, count = np.empty(blocks.size, np.int64), 1
    members[0] = int(rng.random() * (len(blocks.first_related) - 1))
    for _ in range(10 * blocks.size):
        if count == blocks.size:
            break
        member = members[int(rng.random() * count)]
        first, end = blocks.first_related[member], blocks.first_related[member + 1]
        node = blocks.related[first + int(rng.random() * (end - first))]
        if node not in members[:count]:
            members[count] = node
            count += 1
    return members[:count].copy()


@kernel
def sum_block(table: ScoreTable, blocks: Blocks, graph: Graph, members: np.ndarray) -> BlockSums:
    """Sum the members' parent sets by mask, and then over the members' orderings."""
    size, width = len(members), table.weights.shape[2]
    above = _members_above(graph, members)
    firsts, ends = table.first_chunk[members] * width, table.first_chunk[members + 1] * width
    masks, fitting = np.zeros((size, (ends - firsts).max()), np.int16), np.empty((size, 1 << size))
    for at in range(size):
        parents, own = blocks.parents[firsts[at] : ends[at]], masks[at]
        for number in range(len(parents)):
            for slot in range(parents.shape[1]):
                own[number] |= above[np.uint64(parents[number, slot])]
        _sum_within_masks(table.log_weights[firsts[at] : ends[at]], own, at, fitting[at])
    ordered = np.full(1 << size, -math.inf)
    ordered[0] = 0.0
    for mask in range(1, 1 << size):
        for last in range(size):
            if mask >> last & 1:
                rest = mask ^ 1 << last
                ordered[mask] = _log_add(ordered[mask], ordered[rest] + fitting[last, rest])
    return BlockSums(members, masks, fitting, ordered)


@kernel
def _propose(table: ScoreTable, sums: BlockSums, uniforms: np.ndarray) -> np.ndarray:
    """A place for each member, drawn by the graph's weight times the orderings that it fits."""
    size = len(sums.members)
    places, left = np.empty(size, np.int64), (1 << size) - 1
    for turn in range(size):
        last = _draw_last(sums, left, uniforms[turn, 0])
        left ^= 1 << last
        places[last] = _draw_set(table, sums, last, left, uniforms[turn, 1])
    return places


@kernel
def count_orderings(table: ScoreTable, sums: BlockSums, places: np.ndarray) -> float:
    """How many orderings of the block's members fit the parent sets at `places`."""
    size = len(places)
    firsts = table.first_chunk[sums.members] * table.weights.shape[2]
    needs = np.array([sums.masks[at, places[at] - firsts[at]] for at in range(size)])
    counts = np.zeros(1 << size)
    counts[0] = 1
    for placed in range(1 << size):
        if counts[placed]:
            for at in range(size):
                if not placed >> at & 1 and needs[at] & ~placed == 0:
                    counts[placed | 1 << at] += counts[placed]
    return counts[-1]


@kernel
def _members_above(graph: Graph, members: np.ndarray) -> np.ndarray:
    """The mask that each node, as a parent, adds to a family's. The last is for the padding."""
    above = np.zeros(len(graph.places) + 1, np.int64)
    block, reached, scratch = np.zeros((3, graph.parents.shape[1]), np.uint64)
    for member in members:
        flip(block, member)
    for at, member in enumerate(members):
        reached[:] = 0
        flip(reached, member)
        spread(graph.children, reached, block, scratch)
        for w, bits in enumerate(reached):
            while bits:
                above[lowest(bits, w)] |= 1 << at
                bits &= bits - ONE
    return above


@kernel
def _sum_within_masks(
    log_weights: np.ndarray, masks: np.ndarray, child: int, sums: np.ndarray
) -> None:
    """For each mask without the child, the sets whose masks lie within it."""
    shares = np.zeros(len(sums))  # of the first set with each mask, which is the heaviest
    sums[:] = -math.inf
    for number, log_weight in enumerate(log_weights):
        mask = np.uint64(masks[number])
        if not masks[number] >> child & 1 and log_weight > sums[mask] - NEGLIGIBLE:
            sums[mask] = max(sums[mask], log_weight)
            shares[mask] += math.exp(log_weight - sums[mask])
    for held in np.flatnonzero(shares):
        sums[held] += math.log(shares[held])
    bit = 1
    while bit < len(sums):
        for upper in range(bit, len(sums), 2 * bit):
            for within in range(upper, upper + bit):
                if not within >> child & 1:
                    sums[within] = _log_add(sums[within], sums[within - bit])
        bit *= 2


@kernel
def _draw_last(sums: BlockSums, left: int, uniform: float) -> int:
    chosen = 0
    for at in range(len(sums.members)):
        rest = left & ~(1 << at)
        chance = math.exp(sums.ordered[rest] + sums.fitting[at, rest] - sums.ordered[left])
        if rest != left and chance > 0:
            chosen, uniform = at, uniform - chance
            if uniform < 0:
                break
    return chosen


@kernel
def _draw_set(table: ScoreTable, sums: BlockSums, at: int, earlier: int, uniform: float) -> int:
    node, width = sums.members[at], table.weights.shape[2]
    chosen = first = table.first_chunk[node] * width
    for place in range(first, table.first_chunk[node + 1] * width):
        if sums.masks[at, place - first] & ~earlier == 0:
            chosen = place
            uniform -= math.exp(table.log_weights[place] - sums.fitting[at, earlier])
            if uniform < 0:
                break
    return chosen


@kernel(forceinline=True)
def _log_add(a: float, b: float) -> float:
    high, low = max(a, b), min(a, b)
    return high + math.log(1 + math.exp(low - high)) if low > high - NEGLIGIBLE else high
