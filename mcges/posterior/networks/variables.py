"""From a table without a target to the discrete variables of a network."""

import logging
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mcges.errors import InputError
from mcges.posterior.mcmc.chains import check_count
from mcges.tables.columns.kinds import FEW
from mcges.tables.encoding.column import Column, as_numbers, encode, holds_numbers
from mcges.tables.encoding.training import fit_columns
from mcges.wording import listed

MAX_VARIABLES = 1000
MAX_BINS = 1000

logger = logging.getLogger("mcges")


@dataclass(frozen=True, eq=False)
class Variables:
    """The columns of a table, and each row's states as int32[variable, row]."""

    columns: tuple[Column, ...]
    codes: np.ndarray  # int32[variable, row]

    @property
    def names(self) -> tuple[str, ...]:
        """The columns' names, in the order of the network's nodes."""
        return tuple(column.name for column in self.columns)

    @property
    def sizes(self) -> np.ndarray:
        """Each variable's number of states."""
        return np.array([column.n_states for column in self.columns])


def discrete_variables(frame: pd.DataFrame, bins: int) -> Variables:
    """Numbers with many values are cut into `bins` intervals of about equal counts."""
    check_count("bins", bins, 2)
    _check_table(frame)
    columns = _columns(frame, min(bins, MAX_BINS))
    if cut := [column.name for column in columns if column.is_numeric]:
        logger.info(f"Cut into up to {bins} intervals of about equal counts: {listed(cut)}.")
    if constant := [column.name for column in columns if column.n_states == 1]:
        logger.info(
            f"With one value, so that the data say nothing of their arcs: {listed(constant)}. "
            "They still count as parents, which shifts the other arcs, so it is best to drop them."
        )
    if unique := [c.name for c in columns if c.n_states > max(len(frame) / 2, 2 * FEW, bins + 1)]:
        raise InputError(
            f"Most rows have a value of their own in {listed(unique)}, as in an identifier. BDeu "
            "finds arcs to such a column even in noise, so drop it, or pool its values."
        )
    return Variables(columns, encode(columns, frame))


def check_width(n_variables: int) -> None:
    """Refuse a table with fewer than 2 variables, or more than `MAX_VARIABLES`."""
    if not 2 <= n_variables <= MAX_VARIABLES:
        raise InputError(
            f"Sampling networks needs 2 to {MAX_VARIABLES:,} variables, and the data has "
            f"{n_variables:,}. Check which columns are read."
        )


def _check_table(frame: pd.DataFrame) -> None:
    if not isinstance(frame, pd.DataFrame) or len(frame) == 0:
        raise InputError("The data must be a DataFrame with a column for each variable, and rows.")
    check_width(frame.shape[1])
    name, count = Counter(map(str, frame.columns)).most_common(1)[0]
    if count > 1:
        raise InputError(f"The column name {name!r} is repeated. Rename or drop one.")


def _columns(frame: pd.DataFrame, bins: int) -> tuple[Column, ...]:
    cells = [series for _, series in frame.items()]
    few = [
        at for at, c in enumerate(cells) if not holds_numbers(c) or c.nunique() <= max(FEW, bins)
    ]
    uncut = fit_columns(frame, np.zeros(len(frame), np.int32), nominal=few)  # one class: no cuts
    return tuple(
        replace(column, cuts=_even_cuts(as_numbers(series), bins)) if column.is_numeric else column
        for column, series in zip(uncut, cells, strict=True)
    )


def _even_cuts(numbers: np.ndarray, bins: int) -> tuple[float, ...]:
    values, counts = np.unique(numbers[~np.isnan(numbers)], return_counts=True)
    # Cuts lie between values, so a column that is mostly one value still gets at least one.
    below = np.cumsum(counts)[:-1] / counts.sum()
    nearest = {int(np.abs(below - share / bins).argmin()) for share in range(1, bins)}
    return tuple(float(values[at]) for at in sorted(nearest))
