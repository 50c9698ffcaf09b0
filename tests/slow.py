"""Slow, obvious versions of the graph code, the scorer and the searches. The class is last."""

import math
from collections import Counter, defaultdict
from functools import cache
from itertools import combinations, product

import numpy as np
import pandas as pd

from mcges.ges.operators import MCDagSpace
from mcges.graph.constraints import make_constraints
from mcges.tables.encoding.training import prepare


def whole_space(n_nodes, max_parents=None):
    """The search's own space, with no constraint on any arc."""
    return MCDagSpace.within(make_constraints(range(n_nodes), max_parents=max_parents))


def parents(dag, y):
    return tuple(np.flatnonzero(dag[:, y]).tolist())


def acyclic(dag):
    return not np.linalg.matrix_power(dag.astype(float), len(dag)).any()


def signature(dag):
    """Verma and Pearl: two DAGs are equivalent if they share a skeleton and v-structures."""
    skeleton = dag | dag.T
    colliders = frozenset(
        (a, y, b)
        for y in range(len(dag))
        for a, b in combinations(parents(dag, y), 2)
        if not skeleton[a, b]
    )
    return skeleton.tobytes(), colliders


def in_space(dag):
    return all(dag[-1, y] for _, y in np.argwhere(dag)) and acyclic(dag)


def all_graphs(n_nodes):
    pairs = list(combinations(range(n_nodes), 2))
    for ways in product((0, 1, 2), repeat=len(pairs)):
        graph = np.zeros((n_nodes, n_nodes), bool)
        for (a, b), way in zip(pairs, ways, strict=True):
            graph[a, b], graph[b, a] = way == 1, way == 2
        yield graph


@cache
def mc_classes(n_features):
    """The MC-DAGs, grouped by equivalence."""
    classes = defaultdict(list)
    for dag in filter(in_space, all_graphs(n_features + 1)):
        classes[signature(dag)].append(dag)
    return dict(classes)


def edits(dag, adding, max_parents=math.inf):
    """(x, y, the MC-DAG with that arc added or removed). C -> y takes y's other arcs with it."""
    for x, y in product(range(len(dag)), repeat=2):
        edited = dag.copy()
        edited[x, y] = adding
        if x == len(dag) - 1 and not adding:
            edited[:, y] = False
        if dag[x, y] != adding and in_space(edited) and edited[:-1, y].sum() <= max_parents:
            yield x, y, edited


def random_table(rng, n_rows, sizes, n_classes):
    """Features that depend on the class and on each other."""
    y = rng.integers(n_classes, size=n_rows)
    columns = {}
    for position, size in enumerate(sizes):
        driver = y + sum(column * rng.integers(2) for column in columns.values())
        noisy = rng.random(n_rows) < 0.45
        columns[f"f{position}"] = np.where(noisy, rng.integers(size, size=n_rows), driver % size)
    return pd.DataFrame(columns).astype("category"), pd.Series(y).astype("category")


def random_data(rng, n_rows, sizes, n_classes, weighted=False):
    frame, labels = random_table(rng, n_rows, sizes, n_classes)
    weights = rng.uniform(0.2, 2, n_rows) if weighted else None
    return prepare(frame, labels, weights=weights, declared=True)


def random_mc_dag(rng, n_features, density=0.5):
    order = rng.permutation(n_features)
    dag = np.zeros((n_features + 1,) * 2, bool)
    dag[np.ix_(order, order)] = np.triu(rng.random((n_features,) * 2) < density, 1)
    dag[-1, :-1] = rng.random(n_features) < 0.8
    return dag & dag[-1]


def estimate(data, train, child, family, smoothing):
    """P(child | family) from the rows `train`, as a function of a full assignment."""
    rows = data.node_codes.T.tolist()
    cells, configurations = Counter(), Counter()
    for i in train:
        configuration = tuple(rows[i][x] for x in family)
        cells[configuration, rows[i][child]] += data.weights[i]
        configurations[configuration] += data.weights[i]
    r, q = data.sizes[child], math.prod(float(data.sizes[x]) for x in family)
    alpha = smoothing.alpha / (q * r) if smoothing.bdeu else smoothing.alpha

    def probability(row):
        configuration = tuple(row[x] for x in family)
        return (cells[configuration, row[child]] + alpha) / (
            configurations[configuration] + r * alpha
        )

    return probability


class SlowScorer:
    """Refits every family on every inner fold."""

    def __init__(self, data, folds, smoothing, scoring="accuracy", costs=None):
        self.data, self.folds, self.smoothing = data, folds, smoothing
        self.scoring, self.costs = scoring, costs
        self.column = cache(self._column)

    def _column(self, child, family):
        data = self.data
        column = np.zeros((len(data.y), len(data.classes)))
        if data.class_node not in (child, *family):
            return column
        for fold in set(self.folds):
            train = np.flatnonzero(self.folds != fold)
            probability = estimate(data, train, child, family, self.smoothing)
            for i in np.flatnonzero(self.folds == fold):
                features = data.codes[:, i].tolist()
                column[i] = [math.log(probability([*features, c])) for c in range(column.shape[1])]
        return column

    def log_joint(self, dag):
        return sum(self.column(y, parents(dag, y)) for y in range(len(dag)))

    def local(self, current, member, edited, y):
        """The score when y's family in `member` gives way to that in `edited`."""
        change = self.column(y, parents(edited, y)) - self.column(y, parents(member, y))
        return self.score(self.log_joint(current) + change)

    def score(self, log_joint):
        y, weights = self.data.y, self.data.weights
        log_p = log_joint - np.logaddexp.reduce(log_joint, axis=1, keepdims=True)
        if self.scoring == "log_likelihood":
            return np.average(log_p[np.arange(len(y)), y], weights=weights)
        merit = -np.exp(log_p) @ self.costs if self.scoring == "cost" else log_p
        predicted = np.argmax(merit >= merit.max(axis=1, keepdims=True) - 1e-9, axis=1)
        if self.scoring == "cost":
            return -np.average(self.costs[y, predicted], weights=weights)
        if self.scoring == "balanced_accuracy":
            return np.mean(
                [np.average(predicted[y == c] == c, weights=weights[y == c]) for c in set(y)]
            )
        return np.average(predicted == y, weights=weights)


def search(scorer, dag, members, representative, phases, max_parents, patience):
    """The DAG that the stop rule ends on, and the (x, y) of each move."""
    moves = []
    for adding in phases:
        ties = 0
        while True:
            score = scorer.score(scorer.log_joint(dag))
            options = [
                (scorer.local(dag, member, edited, y), (y, x, family), edited)
                for member in members(dag)
                for x, y, edited in edits(member, adding, max_parents)
                for family in [[z for z in parents(member, y)[:-1] if z != x]]
            ]
            best = max((option[0] for option in options), default=-math.inf)
            ties = ties + 1 if best <= score + 1e-10 else 0
            if best < score - 1e-10 or ties > patience or (adding and score > 1 - 1e-10):
                break
            tied = [option for option in options if option[0] >= best - 1e-10]
            _, (y, x, _), edited = min(tied, key=lambda option: option[1])
            dag = representative(edited)
            moves.append((x, y))
    return dag, moves
