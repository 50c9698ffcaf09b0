"""What contributions cost beside a prediction, and how often MGD's intervals hold the truth."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import softmax

import mcges
from benchmarks.measuring import least_cpu_seconds, section
from mcges.model.estimator import BaseClassifier
from mcges.presets import build_preset

FITS = 10
NEW_ROWS = 2_000
Truth = Callable[[pd.DataFrame], np.ndarray]


def run() -> str:
    return _cost() + _coverage()


def _cost() -> str:
    crx = mcges.load_dataset("crx", missing="category")
    rows = []
    for method, sizes in [("MGD", (1_000, 100_000)), *((m, (10_000,)) for m in ("TAN", "AODE"))]:
        classifier = build_preset(method).fit(crx.features, crx.labels)
        for size in sizes:
            X = crx.features.sample(size, replace=True, random_state=0)
            rows.append([method, f"{size:,}", *_times(classifier, X, method == "MGD")])
    return section(
        "The cost of contributions",
        "Models of crx (15 features), on rows drawn from it. Each figure is the least CPU time of "
        "five calls, and the last three are multiples of the first.",
        ["method", "rows", "`predict_proba`, ms", "contributions", "3 reasons", "intervals"],
        rows,
    )


def _times(classifier: BaseClassifier, X: pd.DataFrame, has_intervals: bool) -> list[str]:
    plain = least_cpu_seconds(lambda: classifier.predict_proba(X))
    calls = [
        lambda: mcges.contributions(classifier, X),
        lambda: mcges.predictions(classifier, X, reasons=3),
        *[lambda: mcges.predictions(classifier, X, interval=True)] * has_intervals,
    ]
    return [f"{1000 * plain:.1f}", *(f"{least_cpu_seconds(call) / plain:.1f}" for call in calls)]


def _coverage() -> str:
    truths: dict[str, Truth] = {
        "categories": lambda X: _two(_by_category(X)),
        "smooth curves": lambda X: _two(_curves(X)),
        "both, and an interaction": lambda X: _two(_by_category(X) + _curves(X) + _interaction(X)),
        "three classes": lambda X: np.c_[_two(_by_category(X)), _curves(X)],
    }
    rows = []
    for name, truth in truths.items():
        for size in (500, 5_000):
            covered, widths = np.transpose([_one_fit(truth, size, seed) for seed in range(FITS)])
            span = f"{covered.min():.0%} to {covered.max():.0%}"
            rows.append([name, f"{size:,}", f"{covered.mean():.0%}", span, f"{widths.mean():.3f}"])
    return section(
        "How often the 90% intervals hold the true probability",
        "Labels are drawn from known probabilities, which depend on some of four nominal and four "
        f"numeric features. MGD is fitted to {FITS} such tables of each size, and its intervals "
        f"for {NEW_ROWS:,} new rows are checked against the truth.",
        ["the truth depends on", "training rows", "covered", "in one fit", "mean width"],
        rows,
    )


def _one_fit(truth: Truth, size: int, seed: int) -> tuple[float, float]:
    random = np.random.default_rng(seed)
    X, new = _features(size, random), _features(NEW_ROWS, random)
    y = random.multinomial(1, softmax(truth(X), axis=1)).argmax(axis=1)
    found = mcges.predictions(build_preset("MGD").fit(X, y), new, interval=True)
    low, high = (found.filter(like=end).to_numpy() for end in ("_low", "_high"))
    true = softmax(truth(new), axis=1)
    return ((low <= true) & (true <= high)).mean(), (high - low).mean()


def _features(size: int, random: np.random.Generator) -> pd.DataFrame:
    nominal = {name: pd.Categorical(random.integers(5, size=size)) for name in "abcd"}
    return pd.DataFrame(nominal | {name: random.normal(size=size) for name in "wxyz"})


def _by_category(X: pd.DataFrame) -> np.ndarray:
    effects = {"a": [-1, -0.5, 0, 0.5, 1], "b": [0.8, 0, 0, -0.4, 0], "c": [0, 0.3, -0.3, 0.1, 0]}
    return np.sum([np.take(effect, X[name]) for name, effect in effects.items()], axis=0)


def _curves(X: pd.DataFrame) -> np.ndarray:
    return (0.8 * X["w"] + np.sin(1.5 * X["x"]) + 0.25 * X["y"] ** 2 - 0.5).to_numpy()


def _interaction(X: pd.DataFrame) -> np.ndarray:
    return np.where(X["a"].astype(int) < 2, 0.7, -0.7) * X["z"].to_numpy()


def _two(log_odds: np.ndarray) -> np.ndarray:
    return np.c_[np.zeros(len(log_odds)), log_odds]
