"""The compiled chain over networks, with parallel tempering."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcges.compiled import kernel
from mcges.errors import InputError
from mcges.graph.bitsets import ONE, lean_kernel, lowest, pack, unpack
from mcges.graph.equivalence import first_broken
from mcges.posterior.mcmc.chains import Chain, Draw
from mcges.posterior.networks.block_moves import Blocks, redraw_blocks
from mcges.posterior.networks.dags import dag_of
from mcges.posterior.networks.parent_moves import (
    Graph,
    Work,
    new_work,
    propose_parents,
    propose_reversal,
    settle,
    swap_log_ratio,
)
from mcges.posterior.networks.prior import IMPOSSIBLE
from mcges.posterior.networks.score_table import ScoreTable, find_places

MAX_STARTS = 200


@dataclass(frozen=True, eq=False)
class Tally:
    """The best graphs that a chain found, and how often it held each arc."""

    highest_likelihood: Draw
    highest_posterior: Draw
    arc_counts: np.ndarray  # [parent, child]
    counted: range  # the steps in those counts


class NetworkChain(Chain):
    """A step redraws each node's parents and offers as many arc reversals, at each temperature.

    Neighbouring temperatures then offer to trade graphs, even and odd pairs in turn, which moves
    a graph along the ladder faster than random pairs do (Syed et al., 2022).

    With `blocks`, a step first redraws some blocks of nodes in the coldest graph.
    """

    def __init__(
        self,
        table: ScoreTable,
        statements: np.ndarray,
        blocks: Blocks | None,
        rng: np.random.Generator,
    ) -> None:
        self.table, self.statements, self.rng = table, statements, rng
        self.blocks = blocks
        if blocks is not None:
            self.piece = 8
        self.work = new_work(table)
        starts = [self._start() for _ in table.betas]
        self._hold(starts)
        self.best = np.array([starts[0]] * 2)  # by likelihood, and by posterior
        self.arc_counts = np.zeros((len(starts[0]),) * 2, np.int64)
        self.n_steps = self.n_burned = 0

    def advance(self, steps: int) -> None:
        if self.blocks is None:
            self._sweep(steps)
            return
        for _ in range(steps):
            coldest = Graph(*(part[self.graph_at_level[0]] for part in self.graphs))
            redraw_blocks(self.table, self.blocks, self.statements, coldest, self.work, self.rng)
            self._sweep(1)

    def end_burn_in(self) -> None:
        self.arc_counts[:], self.n_burned = 0, self.n_steps

    def draw(self) -> Draw:
        return self._draw_of(self.graphs.places[self.graph_at_level[0]])

    def summary(self) -> Tally:
        peak = self._draw_of(self._climb(self.best[1]))
        likeliest = max(self._draw_of(self.best[0]), peak, key=lambda draw: draw.log_likelihood)
        return Tally(likeliest, peak, self.arc_counts.copy(), range(self.n_burned, self.n_steps))

    def save(self) -> dict[str, Any]:
        """Graphs go as their parent sets, since rounding can order the table's ties either way."""
        places = np.vstack([self.graphs.places[self.graph_at_level], self.best])
        return {
            "graphs": self.table.parents.T[places],
            "arc_counts": self.arc_counts,
            "steps": (self.n_steps, self.n_burned),
            "generator": self.rng.bit_generator.state,
        }

    def restore(self, saved: dict[str, Any]) -> None:
        nodes = enumerate(saved["graphs"].swapaxes(0, 1))
        places = np.column_stack([find_places(self.table, *node) for node in nodes])
        self._hold(list(places[:-2]))
        self.best, self.arc_counts = places[-2:].copy(), saved["arc_counts"]
        self.n_steps, self.n_burned = saved["steps"]
        self.rng.bit_generator.state = saved["generator"]

    def _sweep(self, steps: int) -> None:
        state = (self.graphs, self.graph_at_level, self.work, self.best, self.arc_counts)
        _advance(self.table, self.statements, *state, self.rng, self.n_steps, steps)
        self.n_steps += steps

    def _hold(self, places: list[np.ndarray]) -> None:
        graphs = [graph_at(self.table, each) for each in places]
        self.graphs = Graph(*map(np.array, zip(*graphs, strict=True)))  # one for each level
        self.graph_at_level = np.arange(len(graphs))

    def _climb(self, places: np.ndarray) -> np.ndarray:
        """Give each node its best parents until none changes, as samples hold a few stray arcs.

        Sets lie by falling weight, so a uniform of 0 draws the best that fits.
        """
        graph, changed = graph_at(self.table, places), True
        while changed:
            changed = False
            for node in range(len(places)):
                propose_parents(self.table, 0, graph, self.work, node, 0.0)
                changed |= settle(self.table, self.statements, graph, self.work, 0.0, 0.0)
        return graph.places

    def _draw_of(self, places: np.ndarray) -> Draw:
        arcs = unpack(self.table.parents[:, places].T, len(places)).T
        likelihoods = self.table.log_likelihoods[places]
        log_prior = (self.table.log_weights[places] - likelihoods).sum()
        return Draw(dag_of(arcs), float(likelihoods.sum()), float(log_prior), int(arcs.sum()))

    def _start(self) -> np.ndarray:
        """A random graph, so that chains which agree have not just shared a start.

        If it breaks a statement, the smallest parent sets are tried, as they break fewest.
        """
        for attempt in range(MAX_STARTS):
            places = _random_places(self.table, self.rng, smallest=attempt > 0)
            parents = np.ascontiguousarray(self.table.parents[:, places].T)
            if first_broken(self.statements, parents, self.work.sets) < 0:
                return places
        raise InputError(
            f"None of {MAX_STARTS} graphs with the parent-set sizes that the prior asks for met "
            "its independence statements. Allow smaller parent sets, or drop a statement."
        )


def graph_at(table: ScoreTable, places: np.ndarray) -> Graph:
    """The graph in which each node has the parent set at its entry of `places`."""
    parents = np.ascontiguousarray(table.parents[:, places].T)
    return Graph(places.copy(), parents, pack(unpack(parents, len(places)).T))


def _random_places(table: ScoreTable, rng: np.random.Generator, smallest: bool) -> np.ndarray:
    """Add the nodes in a random order, each with any set of parents among those already added."""
    n_nodes = len(table.first_chunk) - 1
    places, waiting = np.empty(n_nodes, np.int64), np.ones(n_nodes, bool)
    while waiting.any():
        n_waiting = waiting.sum()
        for node in rng.permutation(np.flatnonzero(waiting)):
            first, end = table.first_chunk[node : node + 2] * table.weights.shape[2]
            barred = table.parents[:, first:end] & pack(waiting)[:, None]
            options = first + np.flatnonzero(~barred.any(axis=0))
            if len(options) and smallest:
                sizes = np.bitwise_count(table.parents[:, options]).sum(axis=0)
                options = options[sizes == sizes.min()]
            if len(options):
                places[node], waiting[node] = rng.choice(options), False
        if waiting.sum() == n_waiting:
            raise InputError(IMPOSSIBLE)
    return places


@kernel
def _advance(
    table: ScoreTable,
    statements: np.ndarray,
    graphs: Graph,
    graph_at_level: np.ndarray,
    work: Work,
    best: np.ndarray,
    arc_counts: np.ndarray,
    rng: np.random.Generator,
    first_step: int,
    steps: int,
) -> None:
    uniforms = np.empty((len(arc_counts), 6))
    for step in range(first_step, first_step + steps):
        for level, at in enumerate(graph_at_level):
            for node in range(len(uniforms)):
                for use in range(6):
                    uniforms[node, use] = rng.random()
            _sweep(table, statements, level, graphs, at, work, uniforms)
        for level in range(step % 2, len(graph_at_level) - 1, 2):
            offer_swap(table, level, graphs.places, graph_at_level, rng.random())
        _record(table, graphs.places[graph_at_level[0]], best, arc_counts)


@lean_kernel
def _sweep(
    table: ScoreTable,
    statements: np.ndarray,
    level: int,
    graphs: Graph,
    at: int,
    work: Work,
    uniforms: np.ndarray,
) -> None:
    graph = Graph(graphs.places[at], graphs.parents[at], graphs.children[at])
    for node in range(len(uniforms)):
        log_ratio = propose_parents(table, level, graph, work, node, uniforms[node, 5])
        settle(table, statements, graph, work, log_ratio, 0.0)
        log_ratio = propose_reversal(table, level, graph, work, uniforms[node])
        settle(table, statements, graph, work, log_ratio, uniforms[node, 4])


@lean_kernel
def offer_swap(
    table: ScoreTable, level: int, places: np.ndarray, graph_at_level: np.ndarray, uniform: float
) -> None:
    """Swap the graphs at `level` and the next, if `uniform` passes the Metropolis test."""
    colder, hotter = graph_at_level[level], graph_at_level[level + 1]
    if uniform < math.exp(swap_log_ratio(table, level, places[colder], places[hotter])):
        graph_at_level[level], graph_at_level[level + 1] = hotter, colder


@lean_kernel
def _record(
    table: ScoreTable, places: np.ndarray, best: np.ndarray, arc_counts: np.ndarray
) -> None:
    _keep_better(table.log_likelihoods, places, best[0])
    _keep_better(table.log_weights, places, best[1])
    for child, place in enumerate(places):
        for w in range(len(table.parents)):
            bits = table.parents[w, place]
            while bits:
                arc_counts[lowest(bits, w), child] += 1
                bits &= bits - ONE


@lean_kernel
def _keep_better(scores: np.ndarray, places: np.ndarray, best: np.ndarray) -> None:
    gain = 0.0
    for node in range(len(places)):
        gain += scores[places[node]] - scores[best[node]]
    if gain > 0:
        for node in range(len(places)):
            best[node] = places[node]
