"""Sampling trees: speed beside Bims, how far the chains agree, and memory."""

import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measuring import MCGES, measure_process, section
from mcges.datasets.loading import load_dataset
from mcges.errors import McgesWarning
from mcges.posterior.trees.estimator import BayesianTreeClassifier

BIMS_STEPS_A_SECOND = 460
PYTHON_PRIOR = f"{Path(__file__).parents[1] / 'examples' / 'tree_prior.py'}:prior"
COMMAND_STEPS = 300_000


def run() -> str:
    warnings.simplefilter("ignore", McgesWarning)
    for prior in (None, PYTHON_PRIOR):
        _fit("iris", prior=prior, steps=10)  # loads or compiles the kernels
    return _speed() + _mixing() + _memory()


def _speed() -> str:
    rows = []
    for name in ("breast", "crx", "iono"):
        shape = "{:,} by {}".format(*load_dataset(name).features.shape)
        for path, prior, steps, target in (
            ("compiled", None, 500_000, 100),
            ("Python", PYTHON_PRIOR, 20_000, 5),
        ):
            rate = steps / _fit(name, prior=prior, steps=steps, chains=1, temperatures=1)[1]
            rows.append(
                [name, shape, path, f"{rate:,.0f}", f"{rate / BIMS_STEPS_A_SECOND:,.0f}", target]
            )
    method = (
        "The depth prior, with one chain, no tempering and one proposal a step. Times are the CPU "
        "seconds of a whole `fit`. Bims was not run: its baseline is "
        f"{BIMS_STEPS_A_SECOND} steps a second on its own tree example, on a like machine."
    )
    headers = ["data", "rows by features", "prior", "steps/s", "times Bims", "target"]
    return section("Sampling trees: speed", method, headers, rows)


def _mixing() -> str:
    rows = []
    for name in ("iris", "wine", "voting", "breast", "crx", "glass", "iono", "tictac"):
        (one, seconds), (other, _) = (
            _fit(name, steps=COMMAND_STEPS, samples=1000, random_state=seed) for seed in (0, 1)
        )
        features = load_dataset(name).features
        uses = [fit.feature_probabilities_.set_index("feature").probability for fit in (one, other)]
        figures = (
            one.diagnostics_.r_hat.max(),
            (uses[0] - uses[1]).abs().max(),
            np.abs(one.predict_proba(features) - other.predict_proba(features)).max(axis=1).mean(),
        )
        leaves = one.feature_probabilities_.splits.sum() + 1
        rows.append([name, f"{leaves:.0f}", f"{seconds:.1f}", *(f"{x:.3f}" for x in figures)])
    method = (
        "The defaults of `mcges sample tree`. R-hat is the worst of all that seed 0 reports. The "
        "gaps are between seeds 0 and 1: the largest in any feature's probability, and the mean "
        "over the training rows of the largest in any class's probability."
    )
    headers = ["data", "mean leaves", "CPU s", "R-hat", "gap in features", "gap in predictions"]
    return section("Sampling trees: mixing", method, headers, rows)


def _memory() -> str:
    rows = []
    for steps in (20_000, 200_000, 2_000_000):
        with tempfile.TemporaryDirectory() as out:
            options = f"--target class --temperatures 1 --steps {steps}".split()
            usage = measure_process(*MCGES, "sample", "tree", "wine", *options, "--out", out)
        rows.append([f"{steps:,}", f"{usage.peak_megabytes:.0f}"])
    method = "The peak resident memory of `mcges sample tree wine`, without tempering."
    return section("Sampling trees: memory", method, ["steps in each of 4 chains", "MB"], rows)


def _fit(name: str, **params: Any) -> tuple[BayesianTreeClassifier, float]:
    table, start = load_dataset(name), time.process_time()
    fitted = BayesianTreeClassifier(**params).fit(table.features, table.labels)
    return fitted, time.process_time() - start
