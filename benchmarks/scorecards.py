"""How long MGD's scorecard is, and how a small one compares with OptBinning's of the same size."""

import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline

import mcges
from benchmarks.measuring import section
from benchmarks.working_tables import working_tables

FEATURES, BINS, FOLDS = 8, 6, 3


def run() -> str:
    with warnings.catch_warnings(action="ignore"):
        tables = list(working_tables())
        return _lengths(tables) + _small_cards([t for t in tables if t.labels.nunique() == 2])


def lines_of(table: mcges.LabelledTable) -> int:
    """The lines of the default model's scorecard."""
    fitted = mcges.MCDiscriminativeClassifier().fit(table.features, table.labels)
    with tempfile.TemporaryDirectory() as folder:
        mcges.export(fitted, path := Path(folder) / "card.csv")
        return len(pd.read_csv(path))


def _lengths(tables: list[mcges.LabelledTable]) -> str:
    lines = {table.name: lines_of(table) for table in tables}
    return section(
        "The default scorecard",
        "Its lines, for MGD fitted with its defaults to all the rows of each working table.",
        ["table", "lines"],
        [*map(list, lines.items()), ["median", f"{np.median(list(lines.values())):.0f}"]],
    )


def _small_cards(tables: list[mcges.LabelledTable]) -> str:
    aucs = {table.name: _aucs(table) for table in tables}
    aucs["mean"] = np.mean(list(aucs.values()), axis=0)
    return section(
        f"{FEATURES} features, {BINS} bins each, and no interactions",
        f"AUC in {FOLDS}-fold cross-validation, on the same folds, for the tables of two classes. "
        "OptBinning's card is a logistic regression on weights of evidence. Its features are "
        "chosen by their information value, as its manual shows, or by recursive elimination. In "
        "both programs a missing cell is a bin on top of the limit.",
        ["table", "MGD", "OptBinning, by value", "OptBinning, by elimination"],
        [[name, *(f"{auc:.4f}" for auc in row)] for name, row in aucs.items()],
    )


def _aucs(table: mcges.LabelledTable) -> np.ndarray:
    X, y = table.features, table.labels.cat.codes.to_numpy()
    plain = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), object))
    small = mcges.MCDiscriminativeClassifier(max_features=FEATURES, max_bins=BINS, max_parents=0)
    entries = [(small, X), (_optbinning(X, True), plain), (_optbinning(X, False), plain)]
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(X, y)
    aucs = [
        [
            roc_auc_score(
                y[test], model.fit(rows.iloc[train], y[train]).predict_proba(rows.iloc[test])[:, 1]
            )
            for model, rows in entries
        ]
        for train, test in folds
    ]
    return np.mean(aucs, axis=0)


def _optbinning(X: pd.DataFrame, by_value: bool) -> Any:
    from optbinning import BinningProcess

    top = {"iv": {"strategy": "highest", "top": FEATURES}} if by_value else None
    nominal = X.select_dtypes(exclude="number").columns.tolist()
    binning = BinningProcess(
        X.columns.tolist(),
        categorical_variables=nominal,
        max_n_bins=BINS,
        selection_criteria=top,
        binning_transform_params={name: {"metric_missing": "empirical"} for name in X},
    )
    regression = LogisticRegression(max_iter=1000)
    return make_pipeline(
        binning, regression if by_value else RFE(regression, n_features_to_select=FEATURES)
    )
