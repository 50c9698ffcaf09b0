"""What a caller gives beside the features: labels, and other columns by name or by value."""

from typing import Any

import numpy as np
import pandas as pd

from mcges.errors import InputError, Option, suggest
from mcges.tables.encoding.classes import positions_among
from mcges.tables.encoding.column import UNSEEN, plain
from mcges.wording import counted


def features_of(classifier: object, X: Any) -> Any:
    """The columns of X that the classifier was fitted on, or X itself if that changes nothing."""
    names = list(getattr(classifier, "feature_names_in_", ()))
    has_others = names and isinstance(X, pd.DataFrame) and {*names} <= {*X} and names != [*X]
    return X[names] if has_others else X


def named_column(X: Any, given: Any, option: str) -> pd.Series | None:
    """The column of X that an option names, or the values that it gives."""
    if not isinstance(given, str):
        return None if given is None else as_series(given, None, option)
    if given not in (names := list(getattr(X, "columns", ()))):
        advice = suggest(given, names) if names else "Give a value for each row."
        raise InputError(Option(option, given), f" names no column of X. {advice}")
    return as_series(X[given], None, option).rename(given)


def as_series(given: Any, n_rows: int | None, name: str) -> pd.Series:
    """One value for each row, from any kind of array."""
    given = given.to_pandas() if hasattr(given, "to_pandas") else given
    if np.ndim(given) == 2 and np.shape(given)[1] == 1:
        given = pd.DataFrame(given).iloc[:, 0]
    if np.ndim(given) != 1:
        raise InputError(f"{name} must hold one value for each row of X.")
    cells = pd.Series(given)
    if n_rows is not None:
        check_length(cells, n_rows, name)
    return cells if isinstance(cells.name, str) else cells.rename("group")


def check_length(cells: pd.Series, n_rows: int, name: object) -> None:
    """Refuse values that are more or fewer than the rows."""
    if len(cells) != n_rows:
        raise InputError(name, f" has {counted(len(cells), 'value')}, and X has {n_rows:,} rows.")


def truth_of(labels: pd.Series, classes: np.ndarray) -> np.ndarray:
    """Each label's position among the classes, or `UNSEEN` if it is missing."""
    truth = positions_among(labels, classes)
    absent = np.flatnonzero(truth == UNSEEN)
    if len(unknown := absent[labels.iloc[absent].notna()]):
        label = plain(labels.iloc[unknown[0]])
        raise InputError(
            f"The label at position {unknown[0]}, {label!r}, is none of the model's classes. "
            f"{suggest(label, classes)} Correct it, or leave such rows out."
        )
    return truth
