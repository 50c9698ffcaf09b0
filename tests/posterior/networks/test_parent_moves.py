"""Detailed balance of the compiled moves.

A move's outcome is a step function of each of its uniform numbers. Bisection finds every step to
the last bit, and so gives the exact transition matrix of the code that the sampler runs.
"""

import math
from collections import Counter
from functools import cache
from itertools import product

import numba
import numpy as np
import pytest

from mcges.graph.bitsets import unpack
from mcges.posterior.networks import parent_moves as moves
from mcges.posterior.networks.dags import dag_of
from mcges.posterior.networks.families import score_families
from mcges.posterior.networks.network_chain import graph_at, offer_swap
from mcges.posterior.networks.prior import network_prior
from mcges.posterior.networks.score_table import build_table
from tests.posterior.enumeration import balance_error, communicates
from tests.posterior.networks import reference

BETAS = np.array([1.0, 0.4])
WIDTH = 2  # so that these few parent sets fill several chunks, and some go unchecked
LAST = 2**53 - 1  # NumPy's uniform numbers are the multiples of 2**-53 below 1


def steps(outcome):
    """The probability of each value of `outcome(uniform)`, and a uniform that gives it."""
    first, at_end = 0, outcome(LAST / 2**53)
    while first <= LAST:
        value, low, high = outcome(first / 2**53), first, LAST + 1
        while value != at_end and high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if outcome(middle / 2**53) == value else (low, middle)
        yield (high - first) / 2**53, first / 2**53
        first = high


class Space:
    """Every graph of a small prior, and the compiled moves between them."""

    def __init__(self, name):
        frame = reference.small_table("abc" if name == "default" else "abcd")
        settings, family_prior, keep = reference.PRIORS[name]
        self.posterior = reference.posterior(frame, family_prior, keep)
        prior = network_prior(settings, list(frame))
        families = score_families(prior, reference.scorer_of(frame), 0.0)
        self.table = build_table(families, BETAS, WIDTH)
        self.statements, self.work = prior.packed_statements, moves.new_work(self.table)
        self.n_nodes = frame.shape[1]
        self.graphs = [graph_at(self.table, self.places_of(dag)) for dag in self.posterior]
        self.numbers = {dag: at for at, dag in enumerate(self.posterior)}
        self.entry_points = {}

    def places_of(self, dag):
        wanted = [sum(1 << parent for parent in parents) for parents in dag]
        firsts, sets = self.table.first_chunk * WIDTH, self.table.parents[0].tolist()
        return np.array([sets.index(*pair) for pair in zip(wanted, firsts, strict=False)])

    def target(self, level):
        return np.array(list(self.posterior.values())) ** BETAS[level]

    def call(self, kernel, *arguments):
        """Skips Numba's look-up of the argument types, which takes far longer than a move."""
        if kernel not in self.entry_points:
            self.entry_points[kernel] = kernel.compile(tuple(map(numba.typeof, arguments)))
        return self.entry_points[kernel](*arguments)

    def gibbs(self, level, graph, node):
        def propose(uniform):
            arguments = (self.table, level, graph, self.work, node, uniform)
            return self.call(moves.propose_parents, *arguments), self.work.change.copy()

        for chance, uniform in steps(lambda uniform: propose(uniform)[1][0, 1]):
            yield chance, *propose(uniform)

    def reversal(self, level, graph):
        def propose(*uniforms):
            arguments = (self.table, level, graph, self.work, np.array(uniforms))
            return self.call(moves.propose_reversal, *arguments), self.work.change.copy()

        grid = list(product((np.arange(12) + 0.5) / 12, (np.arange(6) + 0.5) / 6))
        arcs = [tuple(propose(*point, 0, 0)[1][:, 0]) for point in grid]
        for arc, count in Counter(arcs).items():
            point = grid[arcs.index(arc)]
            for first, u in steps(lambda u, point=point: propose(*point, u, 0)[1][0, 1]):
                for second, v in steps(lambda v, at=(*point, u): propose(*at, v)[1][1, 1]):
                    yield count / len(grid) * first * second, *propose(*point, u, v)

    def settled(self, graph, log_ratio, change, uniform):
        after = moves.Graph(*(part.copy() for part in graph))
        self.work.change[:] = change
        arguments = (self.table, self.statements, after, self.work, log_ratio, uniform)
        return self.call(moves.settle, *arguments), after

    def matrix(self, proposals, spoil=lambda log_ratio, graph, change: log_ratio):
        matrix = np.zeros((len(self.graphs),) * 2)
        for at, graph in enumerate(self.graphs):
            for chance, log_ratio, change in proposals(graph):
                proposal = (graph, spoil(log_ratio, graph, change), change)
                for share, uniform in steps(lambda u, given=proposal: self.settled(*given, u)[0]):
                    matrix[at, self.number_of(self.settled(*proposal, uniform)[1])] += (
                        chance * share
                    )
        np.testing.assert_allclose(matrix.sum(axis=1), 1, atol=1e-12)
        return matrix

    def number_of(self, graph):
        number = self.numbers[dag_of(unpack(graph.parents, self.n_nodes).T)]
        assert all(map(np.array_equal, graph, self.graphs[number]))
        return number


space_of = cache(Space)


@pytest.mark.variants
@pytest.mark.parametrize(("name", "level"), [*product(reference.PRIORS, [0]), ("default", 1)])
def test_every_move_is_in_detailed_balance_and_together_they_reach_every_graph(name, level):
    space = space_of(name)
    matrices = [space.matrix(lambda graph: space.reversal(level, graph))]
    for node in range(space.n_nodes):
        matrices.append(space.matrix(lambda graph, node=node: space.gibbs(level, graph, node)))
    assert max(balance_error(space.target(level), matrix) for matrix in matrices) < 1e-12
    assert communicates(sum(matrices))
    assert (matrices[0].diagonal() < 0.9).any() == (name != "ordered, uniform sizes")


def selection(space, graph, change):
    """The log of how much likelier the move back is to pick the arc than the move there."""
    (_, new_family), (head, _) = change
    n_before = np.bitwise_count(graph.parents[head, 0]).item()
    return math.log(n_before / np.bitwise_count(space.table.parents[0, new_family]).item())


FAULTS = {
    "the chance of picking the arc is dropped": lambda ratio, picking: ratio - picking,
    "the sums over parent sets are dropped": lambda ratio, picking: picking,
    "the ratio is capped too early": lambda ratio, picking: min(ratio - picking, 0) + picking,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_ratio_breaks_the_balance(fault):
    space = space_of("default")

    def spoil(log_ratio, graph, change):
        if log_ratio == -math.inf:
            return log_ratio
        return float(FAULTS[fault](log_ratio, selection(space, graph, change)))

    matrix = space.matrix(lambda graph: space.reversal(0, graph), spoil)
    assert balance_error(space.target(0), matrix) > 1e-9


def test_a_gibbs_draw_at_the_wrong_temperature_breaks_the_balance():
    space = space_of("default")
    assert balance_error(space.target(0), space.matrix(lambda g: space.gibbs(1, g, 0))) > 1e-9


def test_trading_graphs_between_temperatures_is_in_detailed_balance():
    space = space_of("default")

    def trades(places, uniform):
        graph_at_level = np.arange(2)
        space.call(offer_swap, space.table, 0, places, graph_at_level, uniform)
        return graph_at_level[0]

    flow = np.outer(*(space.target(level) / space.target(level).sum() for level in (0, 1)))
    for (i, colder), (j, hotter) in product(enumerate(space.graphs), repeat=2):
        places = np.array([colder.places, hotter.places])
        found = steps(lambda uniform, places=places: trades(places, uniform))
        flow[i, j] *= sum(chance * trades(places, uniform) for chance, uniform in found)
    assert np.abs(flow - flow.T).max() < 1e-12
    assert flow.sum() > 0.3
