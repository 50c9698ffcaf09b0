"""MGD on long, wide and awkward tables, beside MG+. Each fit has a process of its own."""

import json
import sys
import time

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.metrics import log_loss

from benchmarks.measuring import measure_process, section
from mcges.presets import build_preset

N_TEST = 20_000
# Method, rows, features, classes, values of the first nominal column, threads.
CASES = (
    ("MGD", 250_000, 20, 2, 5, 1),
    ("MGD", 500_000, 20, 2, 5, 1),
    ("MGD", 1_000_000, 20, 2, 5, 1),
    ("MGD", 1_000_000, 20, 2, 5, 2),
    ("MG+", 1_000_000, 20, 2, 5, 1),
    ("MGD", 5_000, 1_000, 2, 5, 1),
    ("MGD", 20_000, 20, 20, 5, 1),
    ("MGD", 100_000, 20, 2, 5_000, 1),
)


def run() -> str:
    rows = []
    for method, *sizes in CASES:
        usage = measure_process(sys.executable, "-m", __name__, method, *map(str, sizes))
        seconds, loss, least = json.loads(usage.output.splitlines()[-1])
        figures = [f"{seconds:.1f}", f"{usage.peak_megabytes:,.0f}", f"{loss:.3f}", f"{least:.3f}"]
        rows.append([method, *(f"{size:,}" for size in sizes), *figures])
    return section(
        "Fitting MGD to large tables",
        "Generated tables, in which every fourth feature is nominal and the class depends on "
        "curves, categories and two interactions. Seconds are those of `fit` on the clock, and "
        f"memory is the whole process's, the table included. Log loss is on {N_TEST:,} further "
        "rows, beside that of the true probabilities.",
        [
            *("method", "rows", "features", "classes", "most values", "threads"),
            *("seconds", "peak MB", "log loss", "of the truth"),
        ],
        rows,
    )


def working_table(
    n_rows: int, n_features: int, n_classes: int = 2, n_values: int = 5
) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """The features, the labels and their true probabilities. Only 16 features matter."""
    random, scores = np.random.default_rng(0), np.zeros((n_rows, n_classes))
    columns: dict[str, np.ndarray | pd.Categorical] = {}
    for at in range(n_features):
        strength = 0.35 * (at < 16)
        if at % 4 == 0:
            size = 5 if at else n_values
            codes = random.integers(size, size=n_rows)
            columns[f"x{at}"] = pd.Categorical.from_codes(codes, [f"v{v}" for v in range(size)])
            scores += random.normal(0, strength, (size, n_classes))[codes]
        else:
            numbers = columns[f"x{at}"] = random.normal(size=n_rows).round(3)
            scores += np.outer(np.sin(numbers + at), random.normal(0, strength, n_classes))
    frame = pd.DataFrame(columns)
    scores[:, 0] += 0.5 * frame.x1 * frame.x2 + 0.7 * (frame.x4 == "v0") * frame.x3
    chances = softmax(scores, axis=1)
    return frame, (random.random((n_rows, 1)) > chances.cumsum(axis=1)).sum(axis=1), chances


def _fit(method: str, n_rows: int, *sizes: int) -> list[float]:
    *shape, threads = sizes
    X, y, truth = working_table(n_rows + N_TEST, *shape)
    build_preset(method).fit(X.iloc[:200, :5], y[:200] % 2)  # loads the kernels
    classifier = build_preset(method, **({"n_jobs": threads} if threads > 1 else {}))
    start = time.perf_counter()
    classifier.fit(X[:n_rows], y[:n_rows])
    seconds, chances = time.perf_counter() - start, classifier.predict_proba(X[n_rows:])
    return [seconds, log_loss(y[n_rows:], chances), log_loss(y[n_rows:], truth[n_rows:])]


if __name__ == "__main__":
    print(json.dumps(_fit(sys.argv[1], *map(int, sys.argv[2:]))))
