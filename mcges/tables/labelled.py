"""A typed table with a column to predict."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mcges.tables.columns.notation import ColumnReading

LINES_WRITTEN_OUT, LEAST_PIECES = 200_000, 20
_SCREENED, _DOUBTS = "mcges_screened", "mcges_doubts"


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
        How much each row counts, if a column of weights or of counts was named.
    are_counts : bool
        Whether those are counts, to pass to `fit` as `counts`, and not as `sample_weight`.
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
    are_counts: bool = False

    @property
    def counts(self) -> np.ndarray | None:
        """How often each row occurred, if the table says."""
        return self.weights if self.are_counts else None

    @property
    def n_rows(self) -> int:
        """The number of rows, with each counted as often as it occurred."""
        return len(self.labels) if self.counts is None else int(self.counts.sum())

    def row_weights(self) -> dict[str, np.ndarray]:
        """The arguments that tell a classifier's `fit` how much each row counts."""
        if self.weights is None or self.are_counts:
            return {} if self.weights is None else {"counts": self.weights}
        return {"sample_weight": self.weights / self.weights.max()}

    def written_out(self, random: np.random.RandomState) -> tuple["LabelledTable", np.ndarray]:
        """A table of counts with a line for each occurrence, and the line that each came from.

        Folds must part the occurrences, and not hold a whole line out. If there would be very many
        lines, a count is divided at random among fewer.
        """
        if self.weights is None or not self.are_counts:
            return self, np.arange(len(self.labels))
        counts = self.weights.astype(np.int64)
        most = max(LEAST_PIECES, LINES_WRITTEN_OUT // len(counts))
        most = counts.max() if counts.sum() <= LINES_WRITTEN_OUT else most
        pieces = np.minimum(counts, most)
        rows, weights = np.repeat(np.arange(len(counts)), pieces), np.ones(pieces.sum())
        for count, end in zip(counts[counts > most], pieces.cumsum()[counts > most], strict=True):
            weights[end - most : end] = random.multinomial(count, np.full(most, 1 / most))
        rows, weights = rows[weights > 0], weights[weights > 0]
        by_row = {"groups": self.groups, "times": self.times, "is_test": self.is_test}
        return replace(
            self,
            features=self.features.take(rows).reset_index(drop=True),
            labels=self.labels.take(rows).reset_index(drop=True),
            weights=weights if weights.max() > 1 else None,
            **{name: None if cells is None else cells[rows] for name, cells in by_row.items()},  # type: ignore[arg-type]
        ), rows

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
    """A shallow copy whose categorical columns list only the values that occur."""
    frame = frame.copy(deep=False)
    for name in frame.select_dtypes("category"):
        frame[name] = frame[name].cat.remove_unused_categories()
    return frame


def mark_as_screened(frame: pd.DataFrame) -> None:
    """Tell any `fit` that these columns have been chosen already."""
    frame.attrs[_SCREENED] = json.dumps(frame.columns.tolist())


def screened_names(frame: pd.DataFrame) -> set[str]:
    """The columns that `mark_as_screened` has marked, which `fit` must not leave out."""
    return set(json.loads(frame.attrs.get(_SCREENED, "[]")))


def attach_doubts(frame: pd.DataFrame, doubts: Iterable[str]) -> None:
    """Let what was warned of in reading a table travel with it, to any model that is fitted."""
    frame.attrs[_DOUBTS] = json.dumps(list(doubts))


def doubts_of(frame: pd.DataFrame) -> list[str]:
    """The warnings that `attach_doubts` left on the frame, if any."""
    return list(json.loads(frame.attrs.get(_DOUBTS, "[]")))
