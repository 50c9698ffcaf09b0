"""Scores, pruning, table and d-separation, each against a slow and obvious version."""

from itertools import combinations

import numpy as np
import pytest
from scipy.special import logsumexp

from mcges.errors import InputError
from mcges.graph.bitsets import pack, unpack
from mcges.graph.equivalence import SCRATCH_ROWS, first_broken
from mcges.posterior.networks import families, likelihood
from mcges.posterior.networks.dags import dag_of
from mcges.posterior.networks.families import Families, score_families
from mcges.posterior.networks.likelihood import all_subsets, subset_ranks
from mcges.posterior.networks.prior import network_prior
from mcges.posterior.networks.score_table import (
    CHUNK,
    UNCHECKED,
    build_table,
    draw,
    log_total,
    weigh,
)
from tests.posterior.networks import reference


@pytest.mark.parametrize(("n_items", "size"), [(0, 0), (5, 0), (5, 1), (7, 3), (6, 6)])
def test_subsets_come_in_the_order_of_their_ranks(n_items, size):
    subsets = all_subsets(n_items, size)
    assert sorted(map(tuple, subsets)) == list(combinations(range(n_items), size))
    assert subset_ranks(subsets, n_items).tolist() == list(range(len(subsets)))


@pytest.mark.parametrize("shared", [0, 1000])
def test_shared_terms_give_each_family_its_bdeu_score(shared, monkeypatch):
    monkeypatch.setattr(likelihood, "MAX_SHARED", shared)
    frame = reference.small_table("abcdefg", rows=30)
    scorer = reference.scorer_of(frame, 2.5)
    for child, size in [(0, 0), (3, 2), (1, 2), (6, 5)]:
        sets = list(combinations([node for node in range(7) if node != child], size))
        expected = [reference.bdeu(frame, child, parents, 2.5) for parents in sets]
        assert scorer.of_sets(child, np.array(sets, int)) == pytest.approx(expected, abs=1e-10)
        assert scorer.of_family(child, sets[-1]) == pytest.approx(expected[-1], abs=1e-10)


@pytest.mark.parametrize("name", reference.PRIORS)
def test_pruning_loses_no_more_than_its_bound(name):
    frame = reference.small_table(rows=150)
    settings, family_prior, keep = reference.PRIORS[name]
    kept = score_families(network_prior(settings, list(frame)), reference.scorer_of(frame), 0.3)
    sets = [{tuple(np.flatnonzero(row)) for row in unpack(node.parents, 4)} for node in kept]
    lost = sum(
        probability
        for dag, probability in reference.posterior(frame, family_prior, keep).items()
        if any(parents not in sets[child] for child, parents in enumerate(dag))
    )
    assert 0 < lost <= sum(node.lost for node in kept) <= 0.3


@pytest.mark.parametrize("n_nodes", [12, 70])
@pytest.mark.parametrize("spread", [1.0, 30.0, 1e5])
def test_a_score_table_sums_and_draws_the_sets_that_fit(n_nodes, spread):
    rng = np.random.default_rng(0)
    members = rng.random((300, n_nodes)) < 2 / n_nodes
    members[:, 0] = False
    log_weights = -np.sort(rng.random(300)) * spread - 1e6
    node = Families(pack(members), log_weights, log_weights, 0.0)
    table, sums = build_table([node] * n_nodes, np.array([1.0, 0.3])), np.zeros(300)
    places = np.flatnonzero(table.log_weights[: table.first_chunk[1] * CHUNK] > -np.inf)
    for trial in range(40):
        level, watched, wanted = trial % 2, rng.random(n_nodes) < 0.4, np.zeros(n_nodes, bool)
        wanted[-1] = trial % 4 > 1
        watched[[0, -1]] = True
        fits = ((members & watched) == wanted).all(axis=1)
        span = weigh(table, level, 0, pack(watched), pack(wanted), sums)
        assert (span[1] > 0) == fits.any()
        if fits.any():
            counted = fits | (places >= sum(span) * CHUNK)
            logs = log_weights * table.betas[level]
            total = logsumexp(logs[counted])
            assert log_total(table, level, span, sums) == pytest.approx(total, abs=1e-9)
            assert total - logsumexp(logs[fits]) <= np.log1p(UNCHECKED)
            ends = np.exp(logs[counted] - total).cumsum()
            for uniform in (rng.random(), 1 - rng.random() / 20):
                drawn = draw(table, level, pack(watched), pack(wanted), span, sums, uniform)
                assert drawn == places[counted][np.searchsorted(ends, uniform)]


@pytest.mark.parametrize("n_nodes", [7, 70])
def test_d_separation_agrees_with_networkx(n_nodes):
    rng = np.random.default_rng(0)
    verdicts = []
    for _ in range(150):
        order = rng.permutation(n_nodes)
        arcs = np.triu(rng.random((n_nodes, n_nodes)) < 2.5 / n_nodes, 1)[order][:, order]
        roles = np.split(rng.permutation(n_nodes)[: rng.integers(3, 7)], [1, 3])
        statement = np.array([[np.isin(range(n_nodes), role) for role in roles]])
        scratch = np.zeros((SCRATCH_ROWS, pack(arcs).shape[1]), np.uint64)
        verdicts.append(first_broken(pack(statement), pack(arcs.T), scratch) < 0)
        assert verdicts[-1] == reference.separated(dag_of(arcs), *(r.tolist() for r in roles))
    assert 20 < sum(verdicts) < 130


def test_too_many_parent_sets_are_refused_before_any_is_scored():
    prior = network_prior({"max_parents": None}, [f"x{at}" for at in range(300)])
    with pytest.raises(InputError, match=r"too many parent sets.*Lower max_parents"):
        score_families(prior, None, 0.0)


def test_too_many_plausible_parent_sets_are_refused(monkeypatch):
    monkeypatch.setattr(families, "MAX_KEPT", 20)
    with pytest.raises(InputError, match="Over 20 parent sets stay plausible"):
        score_families(network_prior(None, "abcd"), None, 0.0)
