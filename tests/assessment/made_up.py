import numpy as np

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
