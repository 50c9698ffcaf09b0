"""A small table with structure, and probabilities counted from it in the obvious way."""

import numpy as np
import pandas as pd


def table(n_features=5, n_rows=60):
    """x0 tells the class, x1 often repeats x0, and the rest are noise, with 2 to 4 values."""
    rng = np.random.default_rng(0)
    y = pd.Series(rng.choice(list("pqr"), n_rows, p=[0.5, 0.3, 0.2]))
    X = pd.DataFrame({f"x{i}": rng.choice(list("abcd")[: 2 + i % 3], n_rows) for i in range(5)})
    X["x0"] = X.x0.mask(rng.random(n_rows) < 0.7, y)
    X["x1"] = X.x1.mask(rng.random(n_rows) < 0.5, X.x0)
    return X.iloc[:, :n_features], y, rng.integers(1, 4, n_rows)


def with_unseen(X):
    """Some rows with shuffled columns, and ever more unseen values, down to nothing else."""
    rng = np.random.default_rng(1)
    rows = X.apply(lambda column: rng.permutation(column))[:24]
    return rows.mask(rng.random(rows.shape) < np.linspace(-0.5, 1, 24)[:, None], "new")


class Counts:
    """`count(x0="a", y="p")` is the weight of the rows with those values."""

    def __init__(self, X, y, weights):
        self.cells = {name: cells.to_numpy() for name, cells in X.assign(y=y).items()}
        self.values = {name: sorted(set(cells)) for name, cells in self.cells.items()}
        self.weights = weights

    def __call__(self, **given):
        matches = np.ones(len(self.weights), bool)
        for name, value in given.items():
            matches &= self.cells[name] == value
        return self.weights[matches].sum()

    def estimate(self, m, event, given):
        """The m-estimate of P(event | given)."""
        n_cells = np.prod([len(self.values[name]) for name in event])
        return (self(**event, **given) + m / n_cells) / (self(**given) + m)

    def posteriors(self, joint, rows):
        """From `joint(known values, class)`."""
        known = [{x: v for x, v in row.items() if v != "new"} for row in rows.to_dict("records")]
        joints = np.array([[joint(row, c) for c in self.values["y"]] for row in known])
        return joints / joints.sum(axis=1, keepdims=True)
