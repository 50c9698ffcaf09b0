"""The compiled chain over networks, with parallel tempering."""

import math
from dataclasses import dataclass

import numpy as np

from mcges.compiled import kernel
from mcges.errors import InputError
from mcges.posterior.networks.bitsets import ONE, lean_kernel, lowest, pack, unpack
from mcges.posterior.networks.dags import dag_of
from mcges.posterior.networks.menus import Menus
from mcges.posterior.networks.moves import (
    Graph,
    Work,
    new_work,
    propose_parents,
    propose_reversal,
    settle,
    swap_log_ratio,
)
from mcges.posterior.networks.prior import IMPOSSIBLE
from mcges.posterior.networks.separation import first_broken
from mcges.posterior.programs.chains import Chain, Draw

MAX_STARTS = 200


@dataclass(frozen=True, eq=False)
class Tally:
    """The best graphs that a chain found, and how often it held each arc."""

    highest_likelihood: Draw
    highest_posterior: Draw
    arc_frequencies: np.ndarray  # [parent, child], since the burn-in


class NetworkChain(Chain):
    """A step redraws each node's parents and offers as many arc reversals, at each temperature.

    Neighbouring temperatures then offer to trade graphs, even and odd pairs in turn, which moves
    a graph along the ladder faster than random pairs do (Syed et al., 2022).
    """

    def __init__(self, menus: Menus, statements: np.ndarray, rng: np.random.Generator) -> None:
        self.menus, self.statements, self.rng = menus, statements, rng
        self.work = new_work(menus)
        starts = [graph_at(menus, self._start()) for _ in menus.betas]
        self.graphs = Graph(*map(np.array, zip(*starts, strict=True)))  # one for each level
        self.graph_at_level = np.arange(len(starts))
        self.best = np.array([starts[0].places] * 2)  # by likelihood, and by posterior
        self.arc_counts = np.zeros((len(starts[0].places),) * 2, np.int64)
        self.n_steps = self.n_burned = 0

    def advance(self, steps: int) -> None:
        state = (self.graphs, self.graph_at_level, self.work, self.best, self.arc_counts)
        _advance(self.menus, self.statements, *state, self.rng, self.n_steps, steps)
        self.n_steps += steps

    def end_burn_in(self) -> None:
        self.arc_counts[:], self.n_burned = 0, self.n_steps

    def draw(self) -> Draw:
        return self._draw_of(self.graphs.places[self.graph_at_level[0]])

    def summary(self) -> Tally:
        frequencies = self.arc_counts / max(self.n_steps - self.n_burned, 1)
        peak = self._draw_of(self._climb(self.best[1]))
        likeliest = max(self._draw_of(self.best[0]), peak, key=lambda draw: draw.log_likelihood)
        return Tally(likeliest, peak, frequencies)

    def _climb(self, places: np.ndarray) -> np.ndarray:
        """Give each node its best parents until none changes, as samples hold a few stray arcs.

        Sets lie by falling weight, so a uniform of 0 draws the best that fits.
        """
        graph, changed = graph_at(self.menus, places), True
        while changed:
            changed = False
            for node in range(len(places)):
                propose_parents(self.menus, 0, graph, self.work, node, 0.0)
                changed |= settle(self.menus, self.statements, graph, self.work, 0.0, 0.0)
        return graph.places

    def _draw_of(self, places: np.ndarray) -> Draw:
        arcs = unpack(self.menus.parents[:, places].T, len(places)).T
        likelihoods = self.menus.log_likelihoods[places]
        log_prior = (self.menus.log_weights[places] - likelihoods).sum()
        return Draw(dag_of(arcs), float(likelihoods.sum()), float(log_prior), int(arcs.sum()))

    def _start(self) -> np.ndarray:
        """A random graph, so that chains which agree have not just shared a start.

        If it breaks a statement, the smallest parent sets are tried, as they break fewest.
        """
        for attempt in range(MAX_STARTS):
            places = _random_places(self.menus, self.rng, smallest=attempt > 0)
            parents = np.ascontiguousarray(self.menus.parents[:, places].T)
            if first_broken(self.statements, parents, self.work.sets) < 0:
                return places
        raise InputError(
            f"None of {MAX_STARTS} graphs with the parent-set sizes that the prior asks for met "
            "its independence statements. Allow smaller parent sets, or drop a statement."
        )


def graph_at(menus: Menus, places: np.ndarray) -> Graph:
    parents = np.ascontiguousarray(menus.parents[:, places].T)
    return Graph(places.copy(), parents, pack(unpack(parents, len(places)).T))


def _random_places(menus: Menus, rng: np.random.Generator, smallest: bool) -> np.ndarray:
    """Add the nodes in a random order, each with any set of parents among those already added."""
    n_nodes = len(menus.first_chunk) - 1
    places, waiting = np.empty(n_nodes, np.int64), np.ones(n_nodes, bool)
    while waiting.any():
        n_waiting = waiting.sum()
        for node in rng.permutation(np.flatnonzero(waiting)):
            first, end = menus.first_chunk[node : node + 2] * menus.weights.shape[2]
            barred = menus.parents[:, first:end] & pack(waiting)[:, None]
            options = first + np.flatnonzero(~barred.any(axis=0))
            if len(options) and smallest:
                sizes = np.bitwise_count(menus.parents[:, options]).sum(axis=0)
                options = options[sizes == sizes.min()]
            if len(options):
                places[node], waiting[node] = rng.choice(options), False
        if waiting.sum() == n_waiting:
            raise InputError(IMPOSSIBLE)
    return places


@kernel
def _advance(
    menus: Menus,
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
            _sweep(menus, statements, level, graphs, at, work, uniforms)
        for level in range(step % 2, len(graph_at_level) - 1, 2):
            offer_swap(menus, level, graphs.places, graph_at_level, rng.random())
        _record(menus, graphs.places[graph_at_level[0]], best, arc_counts)


@lean_kernel
def _sweep(
    menus: Menus,
    statements: np.ndarray,
    level: int,
    graphs: Graph,
    at: int,
    work: Work,
    uniforms: np.ndarray,
) -> None:
    graph = Graph(graphs.places[at], graphs.parents[at], graphs.children[at])
    for node in range(len(uniforms)):
        log_ratio = propose_parents(menus, level, graph, work, node, uniforms[node, 5])
        settle(menus, statements, graph, work, log_ratio, 0.0)
        log_ratio = propose_reversal(menus, level, graph, work, uniforms[node])
        settle(menus, statements, graph, work, log_ratio, uniforms[node, 4])


@lean_kernel
def offer_swap(
    menus: Menus, level: int, places: np.ndarray, graph_at_level: np.ndarray, uniform: float
) -> None:
    colder, hotter = graph_at_level[level], graph_at_level[level + 1]
    if uniform < math.exp(swap_log_ratio(menus, level, places[colder], places[hotter])):
        graph_at_level[level], graph_at_level[level + 1] = hotter, colder


@lean_kernel
def _record(menus: Menus, places: np.ndarray, best: np.ndarray, arc_counts: np.ndarray) -> None:
    _keep_better(menus.log_likelihoods, places, best[0])
    _keep_better(menus.log_weights, places, best[1])
    for child, place in enumerate(places):
        for w in range(len(menus.parents)):
            bits = menus.parents[w, place]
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
