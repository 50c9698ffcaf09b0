"""The CPU time of MG+ and MGE against a random forest's, and their scale on a large table."""

import json
import sys
import time
from functools import partial
from typing import Any

import pandas as pd
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

from benchmarks.measuring import least_cpu_seconds, measure_process, section
from mcges.datasets import catalogue
from mcges.datasets.loading import load_dataset
from mcges.presets import build_preset

METHODS = ("MG+", "MGE", "forest")
N_TRAINING, N_TEST = 20_000, 4_000


def run() -> str:
    return _on_table1() + _on_a_large_table()


def _on_table1() -> str:
    seconds = pd.DataFrame({name: _fit_seconds(name) for name in catalogue.names()}, METHODS).T
    seconds.loc["**all**"] = seconds.sum()
    rows = [
        [name, f"{forest:.2f}", f"{plus / forest:.2f}", f"{ensemble / forest:.1f}"]
        for name, (plus, ensemble, forest) in seconds.iterrows()
    ]
    return section(
        "Fitting MG+ and MGE",
        "CPU time for `fit` on all rows, the least of two, as a multiple of that of scikit-learn's "
        "forest of 100 trees. The times of MG+ and MGE include encoding; the forest gets its "
        "one-hot columns ready made.",
        ["data set", "forest, s", "MG+", "MGE"],
        rows,
    )


def _fit_seconds(name: str) -> list[float]:
    table = load_dataset(name)
    one_hot = pd.get_dummies(table.features).to_numpy(float)
    fits = [
        partial(_build(method).fit, one_hot if method == "forest" else table.features, table.labels)
        for method in METHODS
    ]
    return [least_cpu_seconds(fit, 2) for fit in fits]


def _on_a_large_table() -> str:
    rows = []
    for method in METHODS:
        usage = measure_process(sys.executable, "-m", "benchmarks.beyond", method)
        fit, first, later, accuracy = json.loads(usage.output.splitlines()[-1])
        peak = f"{usage.peak_megabytes:.0f}"
        rows.append([method, f"{fit:.1f}", f"{first:.2f}", f"{later:.2f}", peak, f"{accuracy:.3f}"])
    return section(
        f"{N_TRAINING:,} rows, 16 numeric features and 26 classes",
        "Rows from scikit-learn's `make_classification`, in a process for each method. Times are "
        f"CPU seconds. Prediction and accuracy are for {N_TEST:,} further rows. MGE makes its "
        "tables at the first prediction, and its peak memory includes them.",
        ["method", "fit, s", "first predict, s", "later, s", "peak memory, MB", "accuracy"],
        rows,
    )


def _large_figures(method: str) -> list[float]:
    X, y = make_classification(
        N_TRAINING + N_TEST, 16, n_informative=12, n_classes=26, class_sep=2, random_state=0
    )
    _build(method).fit(X[:60], y[:60] % 2).predict(X[:1])  # loads the kernels
    start = time.process_time()
    fitted = _build(method).fit(X[:N_TRAINING], y[:N_TRAINING])
    middle = time.process_time()
    accuracy = fitted.score(X[N_TRAINING:], y[N_TRAINING:])
    first = time.process_time() - middle
    later = least_cpu_seconds(partial(fitted.predict, X[N_TRAINING:]), 2)
    return [middle - start, first, later, accuracy]


def _build(method: str) -> Any:
    return RandomForestClassifier(random_state=0) if method == "forest" else build_preset(method)


if __name__ == "__main__":
    print(json.dumps(_large_figures(sys.argv[1])))
