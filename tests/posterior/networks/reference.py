"""The posterior over a few variables, found the slow and obvious way."""

import math
from itertools import combinations, product

import networkx as nx
import numpy as np
import pandas as pd

from mcges.posterior.networks.dags import adjacency_of
from mcges.posterior.networks.likelihood import FamilyScorer


def small_table(names="abcd", rows=40, seed=0):
    """Each column leans on the one before. So few rows leave the posterior spread out."""
    rng = np.random.default_rng(seed)
    columns = [rng.integers(3, size=rows)]
    for _ in names[1:]:
        columns.append(
            np.where(rng.random(rows) < 0.5, columns[-1] % 2, rng.integers(2, size=rows))
        )
    return pd.DataFrame(dict(zip(names, columns, strict=True)))


def scorer_of(frame, sample_size=1.0):
    return FamilyScorer(frame.to_numpy(np.int32).T.copy(), frame.max().to_numpy() + 1, sample_size)


def bdeu(frame, child, parents, sample_size=1.0):
    """The chain rule: each row's probability given the rows before it."""
    sizes = frame.max().to_numpy() + 1
    share = sample_size / math.prod(float(sizes[parent]) for parent in parents)
    seen, total = {}, 0.0
    for row in frame.to_numpy():
        counts = seen.setdefault(tuple(row[list(parents)]), np.zeros(sizes[child]))
        total += math.log((counts[row[child]] + share / sizes[child]) / (counts.sum() + share))
        counts[row[child]] += 1
    return total


def graph_of(dag):
    return nx.from_numpy_array(adjacency_of(dag), create_using=nx.DiGraph)


def separated(dag, x, y, given):
    return nx.is_d_separator(graph_of(dag), set(x), set(y), set(given))


def posterior(frame, family_prior, keep=lambda dag: True, flat=False):
    """{dag: probability}, where `family_prior(child, parents)` weighs each family."""
    nodes = range(frame.shape[1])
    options = []
    for child in nodes:
        others = [node for node in nodes if node != child]
        sets = [subset for size in nodes for subset in combinations(others, size)]
        options.append(
            {
                subset: math.log(weight) + (0 if flat else bdeu(frame, child, subset))
                for subset in sets
                if (weight := family_prior(child, subset))
            }
        )
    logs = {
        dag: sum(options[child][parents] for child, parents in enumerate(dag))
        for dag in product(*options)
        if _is_acyclic(dag) and keep(dag)
    }
    weights = np.exp(np.array(list(logs.values())) - max(logs.values()))
    return dict(zip(logs, weights / weights.sum(), strict=True))


def arc_probabilities(distribution):
    return sum(probability * adjacency_of(dag) for dag, probability in distribution.items())


def as_matrix(arcs, nodes):
    table = arcs.pivot(index="parent", columns="child", values="probability")
    return table.reindex(index=nodes, columns=nodes).fillna(0).to_numpy()


def _is_acyclic(dag):
    return not np.linalg.matrix_power(adjacency_of(dag), len(dag)).any()


A, B, C, D = range(4)

# Settings over the columns a to d, each with the same prior written out by hand.
PRIORS = {
    "default": ({}, lambda child, parents: 1, lambda dag: True),
    "ordered, uniform sizes": (
        {"ordering": ["d", "b", "a", "c"], "parent_sizes": "uniform", "max_parents": 2},
        lambda child, parents: (
            set(parents) <= (earlier := set([D, B, A, C][: [D, B, A, C].index(child)]))
            and len(parents) <= 2
            and 1 / math.comb(len(earlier), len(parents))
        ),
        lambda dag: True,
    ),
    "tiers, sparse": (
        {"ordering": ["c", "..."], "arc_probability": 0.2},
        lambda child, parents: not (child == C and parents) and 0.25 ** len(parents),
        lambda dag: True,
    ),
    "required, forbidden, orphan, sizes": (
        {
            "required": ["a -> b"],
            "forbidden": [["d", "c"]],
            "orphans": ["a"],
            "parent_sizes": [4, 2, 1],
            "variables": {"d": {"parent_sizes": [0, 1, 0, 1]}},
        },
        lambda child, parents: [
            not parents,
            A in parents and [0, 2, 1 / 2, 0][len(parents)],
            D not in parents and [4, 2 / 2, 1, 0][len(parents)],
            [0, 1 / 3, 0, 1][len(parents)],
        ][child],
        lambda dag: True,
    ),
    "independence": (
        {"max_parents": 2, "independent": [{"between": "a", "and": ["c", "d"], "given": "b"}]},
        lambda child, parents: len(parents) <= 2,
        lambda dag: separated(dag, [A], [C, D], [B]),
    ),
}
