"""Detailed balance of the compiled moves: their own source runs, with scripted random numbers."""

from itertools import product
from math import log

import numpy as np
import pytest
from numba.extending import is_jitted

from mcges.posterior.trees import preorder, tree_chain
from mcges.posterior.trees import split_moves as moves
from mcges.posterior.trees.preorder import new_scratch, scored_tree
from mcges.posterior.trees.tree_chain import TreeChain, as_draw
from tests.posterior.enumeration import balance_error, communicates, transition_matrix
from tests.posterior.trees.reference import NAMES, tiny

MOVES = sorted(set(moves.MIX))


def interpret(monkeypatch, *modules):
    for module in modules:
        for name, value in vars(module).items():
            if is_jitted(value) and value.__module__ in [each.__name__ for each in modules]:
                monkeypatch.setattr(module, name, value.py_func)


@pytest.fixture
def scripted(monkeypatch):
    interpret(monkeypatch, moves)
    monkeypatch.setattr(moves, "below", lambda source, count: source.below(count))
    monkeypatch.setattr(moves, "coin", lambda source: source.below(2))
    monkeypatch.setattr(moves, "accept", lambda source, log_ratio: source.accept(log_ratio))


def matrix(case, move, power=1.0):
    scratch = new_scratch(case.data)
    scored = {splits: scored_tree(case.data, splits, scratch) for splits in case.trees}

    def step(splits, source):
        tree = scored[splits].copy()
        if not moves.step(case.data.arrays, tree, move, power, scratch, source):
            return splits
        draw = as_draw(tree)
        return draw.model

    return transition_matrix(list(case.trees), step)


@pytest.mark.parametrize("name", NAMES)
def test_the_kernels_score_every_tree_as_the_reference_does(name):
    case = tiny(name)
    assert sum(np.exp(prior) for prior, _ in case.trees.values()) == pytest.approx(1)
    for splits, (prior, fit) in case.trees.items():
        draw = as_draw(scored_tree(case.data, splits, new_scratch(case.data)))
        assert (draw.log_prior, draw.log_likelihood) == pytest.approx((prior, fit), abs=1e-10)


@pytest.mark.variants
@pytest.mark.parametrize(("name", "power"), [*zip(NAMES, (1, 1, 1), strict=True), ("classes", 0.3)])
def test_every_move_is_in_detailed_balance(scripted, name, power):
    case = tiny(name)
    matrices = [matrix(case, move, power) for move in MOVES]
    for found in matrices:
        assert balance_error(case.target(power), found) < 1e-12
        assert np.diag(found).min() < 1  # the move does something here
    assert communicates(sum(matrices))


def test_exchanging_temperatures_is_in_detailed_balance(scripted):
    case, powers = tiny("classes"), np.array([1, 0.6, 0.2])
    some = list(case.trees)[:4]
    trees = np.stack([scored_tree(case.data, splits, new_scratch(case.data)) for splits in some])
    orders = list(product(range(4), repeat=3))

    def exchange(start, source):
        order = np.array(start)
        moves.exchange(trees, order, powers, source)
        return tuple(order.tolist())

    targets = np.array([case.target(power) for power in powers])
    joint = [targets[range(3), order].prod() for order in orders]
    found = transition_matrix(orders, exchange)
    assert balance_error(joint, found) < 1e-12
    assert np.diag(found).min() == 0


@pytest.mark.parametrize(
    ("name", "fault"),
    [
        pytest.param("insertion_ratio", lambda data, nodes, n: log(2 * n), id="no count of nodes"),
        pytest.param("log_ratio", lambda fit, prior, back: fit + back, id="no ratio of priors"),
        pytest.param("log_ratio", lambda fit, *rest: min(fit, 0) + sum(rest), id="capped early"),
        pytest.param("correct_draft", lambda *_: None, id="no count of usable features"),
    ],
)
def test_the_balance_check_catches_a_fault(scripted, monkeypatch, name, fault):
    monkeypatch.setattr(moves, name, fault)
    monkeypatch.setattr(preorder, name, fault, raising=False)  # it scores the first tree
    monkeypatch.setattr(preorder, "score_whole_draft", preorder.score_whole_draft.py_func)
    case = tiny("classes")
    assert balance_error(case.target(), matrix(case, moves.RESIZE)) > 1e-4


@pytest.mark.slow
def test_the_compiled_moves_take_the_very_steps_that_their_source_does(monkeypatch):
    def walk():
        chain = TreeChain(tiny("awkward").data, [1, 0.5], np.random.default_rng(1))
        return [chain.advance(5) or chain.draw().model for _ in range(200)]

    compiled = walk()
    interpret(monkeypatch, moves, tree_chain)
    assert walk() == compiled
    assert len(set(compiled)) > 10
