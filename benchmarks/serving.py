"""Answering from Python, one row at a time and in bulk, and from the exports."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

from benchmarks.exports import exports_section, many_values_section
from benchmarks.measuring import least_cpu_seconds, section
from mcges import load_dataset
from mcges.presets import build_preset

N_FEATURES, BATCH = 20, 10_000
SIZES = (10_000, 100_000, 1_000_000)
BUNDLED = ("crx", "soybean", "nursery")
N_TREES, FEW_TREES = 100, 5


def run() -> str:
    X, y, new = generated(SIZES[0])
    default = build_preset("MGD").fit(X, y)
    return (
        _one_case(default, new)
        + _ensemble()
        + exports_section(default, new)
        + many_values_section()
    )


def generated(n_rows: int) -> tuple[pd.DataFrame, np.ndarray, pd.DataFrame]:
    """Training rows, their labels, and a batch of new rows. Every feature tells of the class."""
    X, y = make_classification(
        n_rows + BATCH, N_FEATURES, n_informative=15, n_redundant=5, random_state=0
    )
    frame = pd.DataFrame(X).add_prefix("x")
    return frame[:n_rows], y[:n_rows], frame[n_rows:]


def fitted_pair(X: pd.DataFrame, y: Any) -> tuple[Any, Any]:
    forest = RandomForestClassifier(N_TREES if len(X) < SIZES[1] else FEW_TREES, random_state=0)
    return build_preset("MGE").fit(X, y), forest.fit(pd.get_dummies(X), y)


def _each(call: Callable[[Any], object], cases: list[Any]) -> float:
    return least_cpu_seconds(lambda: list(map(call, cases))) / len(cases)


def _single_rows(rows: pd.DataFrame) -> list[pd.DataFrame]:
    return [rows.iloc[[at]] for at in range(100)]


def _one_case(classifier: Any, rows: pd.DataFrame) -> str:
    cases, used = rows[:1000].to_dict("records"), classifier.features_used_
    gaps = [case | {used[0]: None} for case in cases[:100]]
    times = {
        "`predict_one`": _each(classifier.predict_one, cases),
        "`predict_one`, with a feature to sum out": _each(classifier.predict_one, gaps),
        "`predict_proba` on a DataFrame of one row": _each(
            classifier.predict_proba, _single_rows(rows)
        ),
    }
    method = (
        f"An MGD of {SIZES[0]:,} rows from `make_classification`, which uses {len(used)} of "
        f"{N_FEATURES} numeric features and has {len(classifier.interactions_)} interactions. "
        "Each time on this page is processor time, and the least of several runs."
    )
    table = [[name, f"{1e6 * seconds:,.0f}"] for name, seconds in times.items()]
    return section("One case", method, ["call", "µs"], table)


def _tables() -> Iterator[tuple[str, pd.DataFrame, Any, pd.DataFrame]]:
    for name in BUNDLED:
        table = load_dataset(name, missing="category")
        batch = table.features.sample(BATCH, replace=True, random_state=0)
        yield name, table.features, table.labels, batch
    for size in SIZES:
        yield "generated", *generated(size)


def _ensemble() -> str:
    method = (
        f"MGE beside scikit-learn's random forest, on a batch of {BATCH:,} rows. The first call "
        f"makes MGE's tables. From {SIZES[1]:,} rows on, the forest has {FEW_TREES} trees, and its "
        f"time is scaled to {N_TREES}. Its one-hot encoding is not timed."
    )
    headers = ["table", "training rows", "first call, s", "tables, MB", "one row, ms"]
    headers += ["`predict_one`, ms", "batch, ms", "times the forest's"]
    return section("The ensemble", method, headers, [_ensemble_row(*each) for each in _tables()])


def _ensemble_row(name: str, X: pd.DataFrame, y: Any, batch: pd.DataFrame) -> list[str]:
    (ensemble, forest), encoded = fitted_pair(X, y), pd.get_dummies(batch)
    first = least_cpu_seconds(lambda: ensemble.predict_proba(batch[:1]), 1)
    whole = least_cpu_seconds(lambda: ensemble.predict_proba(batch), 3)
    peer = least_cpu_seconds(lambda: forest.predict_proba(encoded), 3) * N_TREES / len(forest)
    n_bytes = sum(array.nbytes for pack in ensemble.model_._packs for array in pack.arrays)
    return [
        *(name, f"{len(X):,}", f"{first:.1f}", f"{n_bytes / 1e6:,.0f}"),
        f"{1e3 * _each(ensemble.predict_proba, _single_rows(batch)):.2f}",
        f"{1e3 * _each(ensemble.predict_one, batch[:100].to_dict('records')):.2f}",
        *(f"{1e3 * whole:,.0f}", f"{whole / peer:.2f}"),
    ]
