"""Dividing the rows by a column's values."""

import numpy as np
import pandas as pd

from mcges.assessment.disclosure import withheld
from mcges.assessment.quality import Quality
from mcges.errors import InputError, Option
from mcges.report.signoff.bins import interval_labels
from mcges.report.signoff.examination import ALL
from mcges.tables.columns.notation import Notation
from mcges.tables.encoding.column import MISSING_NAME, Column, as_numbers, factorize, time_unit

MOST_GROUPS = 1_000
MOST_CODES = 50  # a column with more distinct numbers than this measures something
MOST_STEPS = 10  # and so does a numeric feature with more than this
BANDS = 5
MIDNIGHT = " 00:00:00"


def subgroups_of(overall: Quality, cells: pd.Series, feature: Column | None) -> dict[str, Quality]:
    """A group for each value, or for each fifth of a measurement. Missing cells form one too.

    Groups so small that they would show a person's outcome are joined.
    `feature` is the model's column, if the cells are those of a numeric one.
    """
    positions, names = _groups(cells, feature)
    positions = np.where(positions < 0, len(names), positions)
    names.append(MISSING_NAME)
    hidden = withheld(np.bincount(positions, overall.given.counts, len(names)))
    positions = np.where(hidden[positions], len(names), positions).astype(np.int16)
    names.append(f"({hidden.sum():,} smallest together)")
    order = np.argsort(positions, kind="stable")
    ends = np.cumsum(np.bincount(positions, minlength=len(names)))
    groups: dict[str, Quality] = {}
    for name, rows in zip(names, np.split(order, ends[:-1]), strict=True):
        while name in (ALL, *groups):
            name = f"{cells.name}={name}"
        if len(rows):
            groups[name] = overall.subgroup(rows)
    return groups


def _groups(cells: pd.Series, feature: Column | None) -> tuple[np.ndarray, list[str]]:
    most_numbers = MOST_CODES if feature is None else MOST_STEPS
    if cells.dtype.kind in "iufM" and cells.nunique() > most_numbers:
        numbers = as_numbers(cells)
        feature = feature or Column("", notation=Notation(unit=time_unit(cells)))
        cuts = np.unique(np.nanquantile(numbers, np.arange(1, BANDS) / BANDS, method="lower"))
        positions = np.where(np.isnan(numbers), -1, np.searchsorted(cuts, numbers))
        return positions, interval_labels(cuts, feature)
    positions, values = factorize(cells)
    if len(values) > MOST_GROUPS:
        raise InputError(
            Option("by", cells.name),
            f" would make {len(values):,} groups, and the limit is {MOST_GROUPS:,}. "
            "Choose a column with fewer values.",
        )
    order = sorted(range(len(values)), key=lambda at: (isinstance(values[at], str), values[at]))
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered:
        order.sort()
    return np.append(np.argsort(order), -1)[positions], [
        str(values[at]).removesuffix(MIDNIGHT) for at in order
    ]
