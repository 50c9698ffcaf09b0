"""Every tree of a tiny table, with its prior and likelihood worked out the slow, obvious way."""

from functools import cache
from math import exp, log

import numpy as np
import pandas as pd
from scipy import stats

from mcges import load_dataset
from mcges.posterior.trees.data import TreePrior, tree_data
from mcges.posterior.trees.preorder import LEAF
from mcges.posterior.trees.splits import cells_of
from mcges.tables.encoding.training import fit_columns, prepare


class Tiny:
    def __init__(self, frame, y, weights=None, classes=None, **settings):
        self.frame, self.y, self.classes = frame, y, classes
        self.weights = np.ones(len(y)) if weights is None else weights
        self.prior = TreePrior(**settings)
        columns = fit_columns(frame, np.zeros(len(y), np.int32))
        self.data = tree_data(columns, frame, y, self.weights, classes, self.prior)
        self.cells = cells_of(columns, frame)
        self.leaf = cache(self.leaf)
        self.trees = {splits: logs for splits, *logs in self.subtrees(np.ones(len(y), bool), 0)}

    def target(self, power=1.0):
        weights = np.array([exp(prior + power * fit) for prior, fit in self.trees.values()])
        return weights / weights.sum()

    def subtrees(self, rows, depth):
        """Each tree's splits, log prior and log likelihood."""
        allowed = self.allowed(rows) if depth < self.prior.max_depth else {}
        chance = self.prior.alpha * (1 + depth) ** -self.prior.beta if allowed else 0
        yield (LEAF,), log(1 - chance), self.leaf(tuple(np.flatnonzero(rows)))
        for options in allowed.values():
            for number, yes in options:
                own = log(chance / len(allowed) / len(options))
                rights = list(self.subtrees(rows & ~yes, depth + 1))
                for left, prior, fit in self.subtrees(rows & yes, depth + 1):
                    for right, more_prior, more_fit in rights:
                        yield (number, *left, *right), own + prior + more_prior, fit + more_fit

    def allowed(self, rows):
        allowed = {}
        for number, split in enumerate(self.data.splits):
            yes = split.answers(self.cells[split.position])
            smaller = min(self.weights[rows & yes].sum(), self.weights[rows & ~yes].sum())
            if smaller >= self.prior.min_leaf:
                allowed.setdefault(split.feature, []).append((number, yes))
        return allowed

    def leaf(self, rows):
        """By other routes than the product's formulas: an urn, and a multivariate t density."""
        prior, rows = self.prior, list(rows)
        if self.classes is None:
            shape = np.eye(len(rows)) + 1 / prior.mean_weight
            shape *= prior.variance_share * self.y.var()
            density = stats.multivariate_t(
                [self.y.mean()] * len(rows), shape, prior.variance_weight
            )
            return float(density.logpdf(self.y[rows]))
        urn, total = np.full(len(self.classes), prior.dirichlet), 0.0
        for label in np.repeat(self.y[rows], self.weights[rows].astype(int)):
            total += log(urn[label] / urn.sum())
            urn[label] += 1
        return total


def table_data(name):
    table = load_dataset(name)
    data = prepare(table.features, table.labels)
    return tree_data(data.columns, data.frame, data.y, data.weights, [*data.classes], TreePrior())


@cache
def tiny(name):
    rng = np.random.default_rng(0)
    x, colour = rng.choice([1.0, 2, 3], 40), rng.choice(["red", "blue"], 40)
    frame = pd.DataFrame({"x": x, "colour": colour})
    y = (rng.random(40) < x / 4).astype(int)
    if name == "classes":
        return Tiny(frame, y, classes="ab", min_leaf=5)
    if name == "numbers":
        return Tiny(frame, x / 3 + rng.normal(size=40), min_leaf=4, beta=0.5)
    # Missing numbers, three values, three classes, weights, two words of rows and a depth limit.
    frame = pd.DataFrame({"x": rng.choice([1, 2, np.nan], 70), "c": rng.choice(list("pqr"), 70)})
    weights = rng.integers(1, 3, 70).astype(float)
    settings = {"min_leaf": 12, "max_depth": 2, "dirichlet": 2.0}
    return Tiny(frame, rng.integers(0, 3, 70), weights, "abc", **settings)


NAMES = ("classes", "numbers", "awkward")
