"""Columns that would make a result look better than it is."""

import math
import re

import numpy as np
import pandas as pd

from mcges.errors import Option
from mcges.tables.columns.doubts import Doubts
from mcges.tables.columns.kinds import FEW, MANY
from mcges.tables.files.sheet import Cells

ROWS_JUDGED = 20_000
ERRORS_LEFT = 0.05  # of those made by always answering with the commonest class
_WHO = (
    "cust(omer)?|client|patient|subject|participant|respondent|person|user|member|account|acct"
    "|household|employee|student|borrower|kunden?|cliente"
)
_NUMBER = r"[\W_]?(no|nr|num|number|nummer|code|key|ref|#)\.?"
# Stricter than for a unique column, as `glycemic index` and `day_number` repeat too.
_REPEATED_ID = re.compile(
    rf"(?i:(.*[\W_])?(id|uuid|guid|identifier|mrn)|({_WHO})([\W_]?(id|name))?|id[\W_]?({_WHO})"
    rf"|({_WHO}|order|policy|loan|case|card|contract|invoice|serial){_NUMBER})|.*[a-z]I[dD]"
)


def warn_of_leaks(source: str, features: pd.DataFrame, labels: pd.Series, doubts: Doubts) -> None:
    """Name each feature that alone all but decides the class, or seems to tell whose row it is."""
    rows = np.random.default_rng(0).permutation(len(labels))[:ROWS_JUDGED]
    y = labels.array.codes[rows].astype(np.int64)
    baseline = int(len(y) - np.bincount(y).max())
    if baseline < FEW and math.comb(len(y), baseline) < 10**6:  # a column could do it by chance
        return
    for name, cells in features.items():
        is_numeric = cells.dtype.kind == "f"
        values = cells.to_numpy()[rows] if is_numeric else cells.array.codes[rows]
        by_value, by_range, n_values = _errors(values, y, baseline / len(y))
        has_ranges = is_numeric and by_range <= ERRORS_LEFT * baseline
        column = f"{source}: the column {name!r}"
        if has_ranges or by_value <= ERRORS_LEFT * baseline:
            found = (
                f"{column} alone all but decides {labels.name!r}. If it is known only once the "
                "class is, it is a leak, and the accuracy will not hold: use ",
                Option("drop", [name]),
                ".",
            )
            if n_values > 2 * FEW and not has_ranges:
                doubts.tell("identifier", name, *found, " It may be an identifier.", *_groups(name))
            else:
                remedy = " If it is known beforehand, say so with ", Option("keep", [name]), "."
                doubts.tell("leak", name, *found, *remedy)
        elif n_values > max(MANY, len(y) / 50) and _marks_groups(values, y):
            alike = f"rows that share one of its many values mostly share their {labels.name!r}"
            doubts.tell(
                "identifier", name, f"{column} may be an identifier: {alike}.", *_groups(name)
            )


def _marks_groups(values: np.ndarray, y: np.ndarray) -> bool:
    """Whether rows differ in class far less within a value than from one value to the next.

    A measurement says nearly the same at 41 as at 40. Customer 41 says nothing of customer 40.
    """
    if (values % 1 > 0).any():
        return False
    # A very common value is a default, such as 0, that says much and identifies nobody.
    distinct, counts = np.unique(values, return_counts=True)
    kept = ~np.isnan(values) & np.isin(values, distinct[counts <= 10 * np.median(counts)])
    order = np.flatnonzero(kept)[np.argsort(values[kept], kind="stable")]
    is_within, differs = np.diff(values[order]) == 0, np.diff(y[order]) != 0
    if min(is_within.sum(), (~is_within).sum()) < MANY:
        return False
    expected = differs[~is_within].mean() * is_within.sum()
    return bool(expected > 4 * FEW and differs[is_within].sum() < 0.4 * expected)


def _errors(values: np.ndarray, y: np.ndarray, error_rate: float) -> tuple[float, float, int]:
    """The errors of a rule that answers by value, and of one that answers by ranges of values.

    Neither may just learn the rows by heart: a value seen once counts as a guess, and a range
    beyond one for each class as half an error.
    """
    distinct, rank = np.unique(values, return_inverse=True)  # NaN is one value, the last
    n_classes = y.max() + 1
    pairs, counts = np.unique(rank * n_classes + y, return_counts=True)
    order = np.lexsort((counts, pairs // n_classes))
    commonest = order[np.diff(pairs[order] // n_classes, append=len(distinct)) > 0]
    errors = len(y) - counts[commonest].sum()
    n_ranges = 1 + np.count_nonzero(np.diff(pairs[commonest] % n_classes))
    n_once = np.count_nonzero(np.bincount(rank) == 1)
    return errors + error_rate * n_once, errors + max(n_ranges - n_classes, 0) / 2, len(distinct)


def warn_of_repeated_identifier(cells: Cells, doubts: Doubts) -> None:
    """Rows of one customer on both sides of a fold let a model know the customer, not the cause."""
    n_values, n_cells = len(cells.texts), cells.counts.sum()
    if _REPEATED_ID.fullmatch(cells.name) and FEW < n_values < 0.9 * n_cells:
        doubts.tell(
            "identifier",
            cells.name,
            f"{cells.sheet.source}: the column {cells.name!r} looks like an identifier that "
            f"repeats, with {n_values:,} values in {n_cells:,} rows.",
            *_groups(cells.name),
        )


def _groups(name: str) -> tuple[object, ...]:
    return (
        " If rows that share a value belong together, the accuracy is too high until you use ",
        Option("groups", name),
        ". If it is an ordinary feature, say so with ",
        Option("keep", [name]),
        ".",
    )
