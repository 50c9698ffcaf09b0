"""A typed table with a column to predict."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mcges.tables.columns.notation import ColumnReading


@dataclass(frozen=True, eq=False)
class LabelledTable:
    """A table that is ready to learn from, as `load_table` and `load_dataset` return it.

    Pass its parts to any classifier: ``classifier.fit(table.features, table.labels)``.

    Attributes
    ----------
    name : str
        What reports call the table.
    features : pandas.DataFrame
        The columns to learn from, with rows numbered from 0. A numeric column is float64, a nominal
        one is categorical with text categories, and a missing cell is NaN. Its `attrs` tell
        `fit` how each column was written, so that the model reads new rows in the same way.
    labels : pandas.Series
        Each row's class. It is categorical, is named after the target, and has no missing cell.
    readings : tuple of ColumnReading
        For each column of a file beside the target, its `name`, its `kind` ("numeric", "nominal" or
        "left out") and a `note` that says why.
    groups : numpy.ndarray or None
        Each row's group, numbered from 0, if a column of groups was named.
    positive : str or None
        The class that matters most, such as "bad", if one was chosen.
    weights : numpy.ndarray or None
        How many cases each row stands for, if the rows have weights. Pass it as `sample_weight`.
    times : numpy.ndarray or None
        Each row's place in time, if a column of times was named. Equal times have equal places.
    is_test : numpy.ndarray or None
        Which rows come from a test file, if one was named. They follow all the others.
    """

    name: str
    features: pd.DataFrame
    labels: pd.Series
    readings: tuple[ColumnReading, ...] = ()
    groups: np.ndarray | None = None
    positive: str | None = None
    weights: np.ndarray | None = None
    times: np.ndarray | None = None
    is_test: np.ndarray | None = None

    def without_test_rows(self) -> "LabelledTable":
        """The table as it would be if no test file had been named."""
        if self.is_test is None:
            return self
        rows = slice(np.count_nonzero(~self.is_test))
        return replace(
            self,
            features=without_unused_values(self.features.iloc[rows]),
            labels=self.labels.iloc[rows].cat.remove_unused_categories(),
            groups=None if self.groups is None else self.groups[rows],
            weights=None if self.weights is None else self.weights[rows],
            is_test=None,
        )


def without_unused_values(frame: pd.DataFrame) -> pd.DataFrame:
    frame = frame.copy(deep=False)
    for name in frame.select_dtypes("category"):
        frame[name] = frame[name].cat.remove_unused_categories()
    return frame
