"""Fayyad-Irani discretisation as a scikit-learn transformer."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from mcges.parameters import LIST, NONE, CheckedParameters
from mcges.tables.encoding.column import UNSEEN, Column
from mcges.tables.encoding.inputs import as_fitted_frame, as_frame, as_labels, as_weights
from mcges.tables.encoding.screening import with_numbers_read
from mcges.tables.encoding.training import find_node, prepare


class MDLDiscretizer(CheckedParameters, OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Cuts each numeric column where that shortens the description of the labels.

    `transform` gives the number of each cell's interval, and leaves missing cells and nominal
    columns as they are. A DataFrame comes back as one, with the intervals as ordered categories, so
    that a classifier next in a pipeline does not cut them again. `nominal` lists numeric columns to
    leave alone, by name or position. `cut_points_` holds one array per column, empty if it has no
    cut.
    """

    _rules: ClassVar = {"nominal": LIST | NONE}

    def __init__(self, *, nominal: Any = None) -> None:
        self.nominal = nominal

    def fit(self, X: Any, y: Any, sample_weight: Any = None, *, counts: Any = None) -> Self:
        """Find each numeric column's cuts from the labels y, and keep them in `cut_points_`."""
        self.check_params()
        frame = as_frame(self, X, reset=True)
        labels = as_labels(self, y, frame)
        weights = as_weights(sample_weight, counts, frame, labels)
        names = [str(name) for name in frame.columns.tolist()]
        nominal = [
            find_node(n, names, "nominal") for n in ([] if self.nominal is None else self.nominal)
        ]
        frame = with_numbers_read(frame, nominal)
        self.columns_ = prepare(frame, labels, weights=weights, nominal=self.nominal).columns
        self.cut_points_ = [np.array(column.cuts or (), float) for column in self.columns_]
        return self

    def transform(self, X: Any) -> Any:
        """X with each number replaced by its interval's number. Other columns are unchanged."""
        check_is_fitted(self)
        frame = as_fitted_frame(self, X, self.columns_, only_numeric=True).copy()
        for position, column in enumerate(self.columns_):
            if column.is_numeric:
                frame.isetitem(position, _intervals(column, frame.iloc[:, position]))
        if isinstance(X, pd.DataFrame):
            return frame
        all_numeric = all(column.is_numeric for column in self.columns_)
        return frame.astype(float if all_numeric else object).to_numpy()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        return tags


def _intervals(column: Column, cells: pd.Series) -> pd.Categorical:
    n_intervals = column.n_states - column.has_missing
    states = column.encode(cells)
    states[states == n_intervals] = UNSEEN
    return pd.Categorical.from_codes(states, range(n_intervals), ordered=True)
