"""How near MGD's answers to partial cases come to the data, on the working tables."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

import mcges
from benchmarks.measuring import section
from benchmarks.working_tables import working_tables
from mcges.model.base import normalised
from mcges.tables.encoding.column import UNSEEN

SHARED_BY, LEAST_TOLERANCE, STANDARD_ERRORS = 150, 0.03, 3
DIRECTIONS, DRAWS = 4, 10


def run() -> str:
    with warnings.catch_warnings(action="ignore"):
        tables = list(working_tables())
        return _single_findings(tables) + _several_findings(tables)


def misses(classifier: Any, X: pd.DataFrame, y: pd.Series) -> np.ndarray:
    """For each value or interval that many rows share, whether its answer misses their rates."""
    model, found = classifier.model_, []
    truth = np.eye(len(model.classes))[pd.Index(model.classes).get_indexer(y)]
    for node, column in enumerate(model.columns):
        states = column.encode(X[column.name])
        values = pd.factorize(X[column.name], use_na_sentinel=False)[0]
        for groups in (values, states)[: 1 + column.is_numeric]:
            for group in np.flatnonzero(np.bincount(groups) >= SHARED_BY):
                rows = groups == group
                found.append((node, states[rows][0], rows.sum(), truth[rows].mean(axis=0)))
    nodes, states, sizes, rates = map(np.array, zip(*found, strict=True))
    codes = np.full((len(model.columns), len(found)), UNSEEN, np.int32)
    codes[nodes, np.arange(len(found))] = states
    errors = np.abs(np.exp(normalised(model.scores(codes))) - rates)
    allowed = STANDARD_ERRORS * np.sqrt(rates * (1 - rates) / sizes[:, None])
    return (errors > np.maximum(allowed, LEAST_TOLERANCE)).any(axis=1)


def plain_and_directed(table: mcges.LabelledTable) -> Iterator[Any]:
    """MGD, and for two classes MGD with directions declared for the strongest trends."""
    X, y = table.features, table.labels
    yield mcges.MCDiscriminativeClassifier().fit(X, y)
    if y.nunique() == 2:
        positive = y.cat.categories[1]
        trends = X.select_dtypes("number").corrwith(y == positive, method="spearman")
        signs = np.sign(trends[trends.abs().nlargest(DIRECTIONS).index]).astype(int).to_dict()
        yield mcges.MCDiscriminativeClassifier(signs, positive=positive).fit(X, y)


def _single_findings(tables: list[mcges.LabelledTable]) -> str:
    rows = []
    for table in tables:
        found = (misses(each, table.features, table.labels) for each in plain_and_directed(table))
        cells = [f"{np.count_nonzero(~each)} of {len(each)}" for each in found]
        rows.append([table.name, *cells, ""][:3])
    return section(
        "One finding",
        f"Of the values and intervals that at least {SHARED_BY} training rows share, those whose "
        f"answer is within {STANDARD_ERRORS} standard errors or {LEAST_TOLERANCE} of their rate, "
        f"for every class. Directions are declared for the {DIRECTIONS} numbers with the strongest "
        "trends, where there are two classes.",
        ["table", "no directions", "with directions"],
        rows,
    )


def _several_findings(tables: list[mcges.LabelledTable]) -> str:
    losses = np.array([_losses(table) for table in tables])
    names = [*(table.name for table in tables), "mean"]
    return section(
        "Two and three findings",
        f"Log loss on a third of the rows, held out, with only two or three features observed: the "
        f"mean over {DRAWS} random choices among the ten most important. *Summed out* is the model "
        "of all the features, and *refitted* a model of just those.",
        ["table", "nothing known", "2, summed out", "2, refitted", "3, summed out", "3, refitted"],
        [
            [name, *(f"{loss:.3f}" for loss in row)]
            for name, row in zip(names, [*losses, losses.mean(axis=0)], strict=True)
        ],
    )


def _losses(table: mcges.LabelledTable) -> list[float]:
    split = train_test_split(
        table.features, table.labels, test_size=1 / 3, stratify=table.labels, random_state=0
    )
    X, new_X, y, new_y = split
    whole, random = mcges.MCDiscriminativeClassifier().fit(X, y), np.random.default_rng(0)
    important = X.columns[np.argsort(-whole.feature_importances_)[:10]]

    def summed_out(known: list[str]) -> float:
        found = mcges.predictions(whole, new_X, proba=True, unobserved=X.columns.drop(known))
        return float(log_loss(new_y, found.iloc[:, 1:]))

    def refitted(known: list[str]) -> float:
        small = mcges.MCDiscriminativeClassifier().fit(X[known], y)
        return float(log_loss(new_y, small.predict_proba(new_X[known])))

    losses = [summed_out([])]
    for size in (2, 3):
        draws = [random.choice(important, size, replace=False).tolist() for _ in range(DRAWS)]
        losses += [float(np.mean(list(map(loss, draws)))) for loss in (summed_out, refitted)]
    return losses
