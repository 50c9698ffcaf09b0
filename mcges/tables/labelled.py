"""A typed table with a column to predict."""

from dataclasses import dataclass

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
    """

    name: str
    features: pd.DataFrame
    labels: pd.Series
    readings: tuple[ColumnReading, ...] = ()
    groups: np.ndarray | None = None
    positive: str | None = None
    weights: np.ndarray | None = None
