"""Message passing and the descent, against enumeration of the whole joint and known optima."""

import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der

from mcges.mgd.descent import descend
from mcges.mgd.joint import Background
from mcges.mgd.marginals import composite_loss
from mcges.mgd.propagation import Propagation
from mcges.model.score_table import ScoreTable, every_cell

BANDS = [
    np.array(bands)
    for bands in ([0, 0, 1], [0, 1, 2], [0, 1, 1, 2], [1, 0], [0, 1, 1], [0, 1], [0, 0], [0, 1])
]
GRAPHS = {
    "apart": (dict.fromkeys(range(8), ()), []),
    "tangled": (
        {2: (), 1: (2,), 0: (1, 2), 4: (0, 1, 2), 3: (1, 2, 4), 5: (1, 2), 7: (), 6: (7,)},
        [(0, 1), (1, 2), (0, 2, 4), (1, 3, 4)],
    ),
}


@pytest.fixture(params=GRAPHS)
def graph(request):
    return GRAPHS[request.param]


def random_network(graph, n_classes, by_state):
    rng, (parents, cliques) = np.random.default_rng(0), graph
    tables = [ScoreTable((), rng.normal(size=n_classes))]
    tables += [ScoreTable((x,), rng.normal(size=(len(BANDS[x]), n_classes))) for x in range(5)]
    for clique in cliques:
        groups = tuple(BANDS[x] for x in clique)
        shape = [*(each.max() + 1 for each in groups), n_classes]
        tables.append(ScoreTable(clique, rng.normal(size=shape), groups))
    shell = Background(parents, BANDS, [], {}, rng.dirichlet(np.full(n_classes, 5)))
    network = Propagation(shell, tables, by_state)
    return network, tables, rng.normal(size=network.n_cells)


def enumerated(network, score_tables, logs):
    """P(case, class), and for each case which of g's cells it lies in."""
    codes = every_cell(range(len(BANDS)), [*map(len, BANDS), 1])
    singles, links = network.split(np.eye(network.n_cells))
    marks = sum(single[states] for single, states in zip(singles, codes, strict=True))
    for (a, b), link in zip(network.arcs, links, strict=True):
        marks += link[BANDS[a][codes[a]], network.groups[b][codes[b]]]
    scores = sum(score_table.at(codes) for score_table in score_tables)
    joint = np.exp(scores + (marks @ logs - scores @ network.shell.class_shares)[:, None])
    return joint / joint.sum(), marks


@pytest.mark.parametrize("by_state", [(), (0, 2, 4, 6)])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_margins_and_their_gradient_are_those_of_the_whole_joint(graph, n_classes, by_state):
    network, tables, logs = random_network(graph, n_classes, by_state)
    joint, marks = enumerated(network, tables, logs)
    beliefs, given_class = network.beliefs(np.exp(logs)), (joint / joint.sum(axis=0)).T
    np.testing.assert_allclose(np.exp(beliefs.log_shares), joint.sum(axis=0))
    np.testing.assert_allclose(beliefs.margins, given_class @ marks)

    slopes = np.random.default_rng(1).normal(size=beliefs.margins.shape)
    sums = slopes @ marks.T
    sums -= (given_class * sums).sum(axis=1, keepdims=True)
    covariances = (given_class * sums).sum(axis=0) @ marks
    np.testing.assert_allclose(network.gradient(beliefs, slopes), covariances, atol=1e-12)


def test_the_gradient_of_the_loss_is_its_slope(graph):
    network, tables, logs = random_network(graph, 3, (2,))
    joint, marks = enumerated(network, tables, -logs)
    rows = np.where(np.arange(network.n_cells) < network.n_states, 10.0, 2.0)
    loss = composite_loss(network, joint.T @ marks, rows)
    slopes = [(loss(logs + d)[0] - loss(logs - d)[0]) / 2e-5 for d in 1e-5 * np.eye(len(logs))]
    np.testing.assert_allclose(loss(logs)[1](), slopes, atol=1e-6)


def test_the_descent_only_falls_and_finds_the_bottom_of_a_curved_valley():
    steps = descend(lambda x: (rosen(x), lambda: rosen_der(x)), np.full(6, -1.0), np.ones(6))
    _, points, losses = zip(
        *((n, *step) for n, step in zip(range(200), steps, strict=False)), strict=True
    )
    assert (np.diff(losses) <= 0).all()
    np.testing.assert_allclose(points[-1], 1, atol=1e-5)


def test_the_descent_ends_where_there_is_no_slope():
    assert len(list(descend(lambda x: (0.0, lambda: 0 * x), np.ones(3), np.ones(3)))) == 1
