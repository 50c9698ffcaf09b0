"""Runs whose folds are written by the test, so that the right verdict is known."""

import numpy as np

from mcges.experiment.results.record import DatasetRecord, Failure, RunRecord, Seeds
from mcges.experiment.results.run_results import RunResults
from mcges.experiment.results.store import FoldResult, Graph

ROWS_PER_FOLD = 1000
WOBBLE = np.array([1, -1, 2, -2, 0, 1, -1, 3, -3, 0]) / 1000


def fold(accuracy=0.9, arcs=0, states=None):
    truth = np.arange(ROWS_PER_FOLD) % 2
    is_right = np.arange(ROWS_PER_FOLD) < round(accuracy * ROWS_PER_FOLD)
    features = tuple(f"x{at}" for at in range(arcs + 1))
    graph = Graph(tuple(("x0", x) for x in features[1:]), tuple(("y", x) for x in features))
    predicted = np.where(is_right, truth, 1 - truth)
    return FoldResult(truth, truth, predicted, None, 0.01, graph, features, 0, states)


def run_of(cells, folds=10, rows=10_000, **comparisons):
    """`cells[dataset][method]` lists accuracies or folds, in which None is a failure."""
    methods = list(next(iter(cells.values())))
    entries = {
        (dataset, method, *divmod(at, folds)): entry
        for dataset, row in cells.items()
        for method, listed in row.items()
        for at, entry in enumerate(listed)
    }
    facts = DatasetRecord(
        fingerprint="0", rows=rows, target="y", features=["x0"], numeric=[], classes=["a", "b"]
    )
    record = RunRecord(
        name="made up",
        config_file=None,
        source="bundled",
        config={
            "datasets": [{"name": name} for name in cells],
            "methods": [{"name": name, "learner": "mcges"} for name in methods],
            "evaluation": {"folds": folds, "repeats": max(place[2] for place in entries) + 1},
        },
        seeds=Seeds(folds=0, methods={}),
        versions={},
        datasets=dict.fromkeys(cells, facts),
        failures=[
            Failure(dataset=dataset, method=method, repeat=repeat, fold=number, error="it broke")
            for (dataset, method, repeat, number), entry in entries.items()
            if entry is None
        ],
        **comparisons,
        store_keys={dataset: dict.fromkeys(methods, "0") for dataset in cells},
    )
    finished = {
        place: entry if isinstance(entry, FoldResult) else fold(entry)
        for place, entry in entries.items()
        if entry is not None
    }
    return RunResults(record, finished)
