import numpy as np
import pandas as pd

from mcges.assessment.predictions import Predictions


def predictions(n_classes, weighted=False, rows=120):
    """Better than chance, and with ties."""
    random = np.random.default_rng(n_classes)
    truth = random.permutation(np.arange(rows) % n_classes)
    counts = random.integers(1, 5, (rows, n_classes)) + 2 * np.eye(n_classes)[truth]
    probabilities = counts / counts.sum(axis=1, keepdims=True)
    weights = random.uniform(0.1, 3, rows) if weighted else None
    costs = random.uniform(0, 5, (n_classes, n_classes))
    return Predictions(truth, probabilities.argmax(axis=1), probabilities, weights, costs)


def loans(rows, seed=0):
    """Risk falls with income, and rises for the young who rent. `noise` tells nothing."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "income": random.lognormal(3.5, 0.5, rows).round(2),
            "home": random.choice(["own", "rent", "other"], rows, p=[0.5, 0.4, 0.1]),
            "age": random.integers(18, 80, rows).astype(float),
            "noise": random.normal(size=rows),
        }
    )
    risk = 5.5 - 2 * np.log(X["income"]) + 2.5 * ((X["home"] == "rent") & (X["age"] < 40))
    is_bad = random.random(rows) < 1 / (1 + np.exp(-risk))
    X.loc[random.random(rows) < 0.05, "income"] = np.nan
    return X, pd.Series(np.where(is_bad, "bad", "good"), name="status")
