"""Random fitted classifiers with awkward names, and the rows that are hardest for them."""

import warnings
from functools import cache

import numpy as np
import pandas as pd

from mcges import McgesWarning
from mcges.presets import build_preset

NAMES = [
    "select",
    'say "hi"',
    "it's",
    "größe in m²",
    "a;--b",
    "</script>",
    "order by",
    "best",
    "v1",
]
VALUES = [
    "NULL",
    "O'Neil",
    'a "b"',
    "été",
    "x y",
    "'); DROP TABLE data;--",
    "100%",
    "a\\b",
    "=A1",
    "東京",
]
LABELS = ["won't", "très bon", "from", "<b>"]
METHODS = ["MGD", "MG+", "MG_NB", "TAN", "MGD", "NB", "AODE", "MG", "MGD", "CDAG", "DB_HC^2", "MGD"]
SEEDS = range(len(METHODS))
SPECIAL = -9.0


def random_table(random, n_rows, n_classes):
    """Numbers and categories that depend on each other, and on the class in pairs."""
    n_features = int(random.integers(4, 8))
    signals = random.normal(size=(n_rows, n_features))
    signals[:, 1:] += 0.8 * signals[:, :-1]
    pulls = np.column_stack([signals[:, :-1], 2 * np.sign(signals[:, 0] * signals[:, 2])])
    scores = pulls @ random.normal(size=(n_features, n_classes))
    labels = (scores + random.gumbel(size=scores.shape)).argmax(axis=1)
    labels[:n_classes] = range(n_classes)
    frame = {}
    for at, name in enumerate(random.permutation(NAMES)[:n_features].tolist()):
        if at % 2:
            values = random.permutation(VALUES)[: random.integers(2, 6)].astype(object)
            cells = pd.Series(values[pd.qcut(signals[:, at], len(values), labels=False)])
        else:
            cells = pd.Series(signals[:, at] * 10.0 ** random.integers(-3, 7))
            cells[random.random(n_rows) < 0.05] = SPECIAL
        frame[name] = cells.mask(random.random(n_rows) < random.choice([0, 0.08]))
    return pd.DataFrame(frame), pd.Series(np.array(LABELS)[labels], name="out come")


@cache
def random_model(seed):
    """A classifier, and rows for it in which nothing is unseen: on every cut, and just past it."""
    random = np.random.default_rng(seed)
    n_classes = (2, 3, 2, 2, 4)[seed % 5]
    X, y = random_table(random, 400, n_classes)
    params = {"costs": random.uniform(0, 5, (n_classes, n_classes)) * (1 - np.eye(n_classes))}
    params = params if seed % 3 == 1 else {}
    if (method := METHODS[seed % len(METHODS)]) == "MGD":
        params["special"] = {X.columns[0]: [SPECIAL]}
    classifier = build_preset(method, **params).fit(X, y)
    rows = X[:120].copy()
    for name, cuts in classifier.cut_points_.items():
        past = np.where(cuts == 0, 1e-30, np.nextafter(cuts, np.inf))  # no table holds a subnormal
        edges = [*cuts, *past, SPECIAL][: len(rows)]
        rows.loc[random.permutation(len(rows))[: len(edges)], name] = edges
    return classifier, rows


def with_unseen(rows, chosen):
    """A new value in each chosen cell of a category, and a blank in each of a number."""
    rows = rows.copy()
    for at, (name, cells) in enumerate(rows.items()):
        rows[name] = cells.mask(chosen[:, at], np.nan if cells.dtype.kind == "f" else "brand new")
    return rows


def quietly(function, *arguments, **options):
    """Without the warning that some values are unseen."""
    with warnings.catch_warnings(action="ignore", category=McgesWarning):
        return function(*arguments, **options)


@cache
def on_the_edge():
    """A classifier, and rows that a float32 would move over a cut or off a code."""
    numbers = [0.2, 0.3, 0.5, 0.7, 0.9, 999.9, 1234.567, 2000.0]
    shares = dict(zip(numbers, [1, 1, 9, 9, 3, 0, 3, 7], strict=True))
    X = pd.DataFrame({"x": np.repeat(numbers, 100)})
    y = np.arange(len(X)) % 10 < X["x"].map(shares)
    declared = {"cuts": {"x": [0.3, 0.7, 1234.567]}, "special": {"x": [999.9]}}
    return build_preset("MGD", **declared).fit(X, y), pd.DataFrame({"x": numbers})
