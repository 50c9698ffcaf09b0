"""Other libraries' classifiers, on an encoding that is fitted to the training rows alone."""

import threading
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import get_tags

from mcges.errors import InputError, suggest

# libsvm and liblinear draw from one generator for the whole process, so two fits at once would
# not repeat. Local runs give each job a process; a Dask worker may have several threads.
ONE_AT_A_TIME = threading.Lock()


def encode_for(
    estimator: Any, features: pd.DataFrame, train: np.ndarray, standardize: bool
) -> np.ndarray:
    """All rows as numbers: the numeric columns, then the nominal ones one-hot.

    A missing nominal cell is a value of its own. A missing number stays NaN if the estimator takes
    that; otherwise it becomes the median, and a further column marks it.
    """
    # Slow to import, and a run without baselines has no use for them.
    from sklearn.impute import SimpleImputer
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    numeric, nominal = features.select_dtypes("number"), features.select_dtypes("category")
    blocks = []
    if numeric.shape[1]:
        numbers = numeric.to_numpy(dtype=float)
        if not get_tags(estimator).input_tags.allow_nan:
            imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
            numbers = imputer.fit(numbers[train]).transform(numbers)
        if standardize:
            numbers = StandardScaler().fit(numbers[train]).transform(numbers)
        blocks.append(numbers)
    if nominal.shape[1]:
        codes = np.column_stack([column.cat.codes for _, column in nominal.items()])
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        blocks.append(encoder.fit(codes[train]).transform(codes))
    return np.hstack(blocks)


def weigh_classes_by_position(estimator: Any, classes: pd.Index) -> None:
    """A config names classes by label, but some libraries take only 0, 1, 2... as labels."""
    weights = getattr(estimator, "class_weight", None)
    if not isinstance(weights, dict):
        return
    for label in weights:
        if str(label) not in classes:
            raise InputError(f"class_weight names no class: {label!r}. {suggest(label, classes)}")
    estimator.class_weight = {classes.get_loc(str(label)): weights[label] for label in weights}
