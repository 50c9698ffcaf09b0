"""From a typed table to the integer codes that learners see, with numbers cut into intervals."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from mcges.errors import InputError, Option, suggest
from mcges.tables.columns.notation import PLAIN, notations_of
from mcges.tables.columns.weights import are_whole
from mcges.tables.encoding.column import (
    UNSEEN,
    Column,
    Value,
    as_numbers,
    encode,
    factorize,
    holds_numbers,
    in_order,
    time_unit,
)
from mcges.tables.encoding.date_parts import parts_of, with_date_parts
from mcges.tables.encoding.mdl import mdl_cuts

PART_LEVEL = 0.05  # of the test that a part of a date must pass, before a learner judges it


@dataclass(frozen=True, eq=False)
class TrainingData:
    """Encoded training rows. Features are nodes 0 to n - 1, and the class is node n.

    Attributes
    ----------
    node_codes : numpy.ndarray
        The state of each node in each row, as [node, row].
    weights : numpy.ndarray
        For how many rows each one counts.
    classes : numpy.ndarray
        The labels, which `y` numbers.
    """

    frame: pd.DataFrame
    columns: tuple[Column, ...]
    target: str
    classes: np.ndarray
    node_codes: np.ndarray
    """int32, one row per node."""
    weights: np.ndarray
    """For how many rows each counts: whole numbers, or else weights scaled by `as_evidence`."""
    kept: np.ndarray
    """Which of the rows given are here: not those without weight, or dropped as incomplete."""
    groups: np.ndarray | None = None

    @property
    def codes(self) -> np.ndarray:
        """The features' states, as [feature, row]."""
        return self.node_codes[:-1]

    @property
    def y(self) -> np.ndarray:
        """Each row's class, as its position in `classes`."""
        return self.node_codes[-1]

    @cached_property
    def counts(self) -> np.ndarray | None:
        """How often each row occurred, if the weights say that and some row was repeated."""
        return self.weights if self.weights.max() > 1 and are_whole(self.weights) else None

    @cached_property
    def has_gaps(self) -> bool:
        """Whether some codes may be `UNSEEN`, as `as_available_cases` leaves them."""
        return any(column.sums_out_missing for column in self.columns)

    @property
    def class_node(self) -> int:
        """The class's node, which is also the number of features."""
        return len(self.columns)

    @cached_property
    def sizes(self) -> np.ndarray:
        """The number of states of each node."""
        return np.array([*(column.n_states for column in self.columns), len(self.classes)])

    @property
    def names(self) -> list[str]:
        """Each node's name: the features, and then the target."""
        return [*(column.name for column in self.columns), self.target]


def prepare(
    frame: pd.DataFrame,
    labels: pd.Series,
    *,
    weights: np.ndarray | None = None,
    groups: Any = None,
    nominal: Iterable[str | int] | None = None,
    missing: str = "category",
    declared: bool = False,
    columns: Sequence[Column] | None = None,
    cut: bool = True,
) -> TrainingData:
    """Fit each column's states on these rows, and encode them.

    With `declared`, values and classes come from the categorical dtypes, so one that these rows
    lack has a count of zero. `columns` gives states fitted beforehand, and must cover every cell.
    Without `cut`, a number has one interval, for a learner that makes its own.
    """
    weights = np.ones(len(frame)) if weights is None else weights
    kept = _rows_to_keep(frame, labels, weights, missing)
    if not kept.all():
        frame, labels, weights = frame[kept], labels[kept], weights[kept]
    classes, y = encode_labels(labels, declared)
    if columns is None:
        node_codes = np.empty((frame.shape[1] + 1, len(y)), np.int32)
        node_codes[-1] = y
        columns = fit_columns(
            frame, y, weights, nominal=nominal, declared=declared, cut=cut, codes=node_codes
        )
    else:
        node_codes = np.vstack([encode(columns, frame), y])
    if node_codes.min() < 0:
        raise ValueError("The columns given lack a state that the training rows hold.")
    return TrainingData(
        frame=frame,
        columns=tuple(columns),
        target=_target_name(labels, columns),
        classes=classes,
        node_codes=node_codes,
        weights=np.array(weights, dtype=np.float64),
        kept=kept,
        groups=None if groups is None else _group_codes(groups, kept),
    )


def fit_columns(
    frame: pd.DataFrame,
    y: np.ndarray,
    weights: np.ndarray | None = None,
    *,
    nominal: Iterable[str | int] | None = None,
    declared: bool = False,
    cut: bool = True,
    codes: np.ndarray | None = None,
) -> tuple[Column, ...]:
    """Numeric columns get Fayyad-Irani cuts, unless `nominal` gives their name or position.

    `codes` is filled as `encode` would fill it, which spares a second reading of each column.
    """
    names = [str(name) for name in frame.columns.tolist()]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"The column name {repeated[0]!r} is repeated. Rename or drop one.")
    forced = {find_node(name, names, "nominal") for name in ([] if nominal is None else nominal)}
    columns, notations = [], notations_of(frame)
    for position, (_, cells) in enumerate(frame.items()):
        notation = notations.get(names[position], PLAIN)
        if position not in forced and holds_numbers(cells) and cells.notna().any():
            numbers = as_numbers(cells)
            cuts = tuple(mdl_cuts(numbers, y, weights).tolist()) if cut else ()
            has_missing = bool(np.isnan(numbers).any())
            notation = notation.covering(numbers, time_unit(cells))
            column = Column(names[position], cuts=cuts, has_missing=has_missing, notation=notation)
            if codes is not None:
                codes[position] = column.encode(cells)
        else:
            positions, distinct = factorize(cells)
            is_declared = declared and isinstance(cells.dtype, pd.CategoricalDtype)
            column = _nominal_column(names[position], positions, distinct, is_declared)
            if notation != PLAIN:
                column = replace(column, notation=notation.of_values(column.knows))
            if codes is not None:
                codes[position] = column.encode_factorized(positions, distinct)
        columns.append(column)
    return tuple(columns)


def find_node(name: str | int, names: Sequence[str], setting: str) -> int:
    """The position of a column that a user gave by name or by position."""
    if isinstance(name, int | np.integer) and 0 <= name < len(names):
        return int(name)
    if name not in names:
        raise InputError(f"{setting} names {name!r}, which is no column. {suggest(name, names)}")
    return names.index(name)


def encode_labels(labels: pd.Series, declared: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """The classes, sorted unless declared, and each row's position among them."""
    if declared and isinstance(labels.dtype, pd.CategoricalDtype):
        classes, y = labels.dtype.categories.to_numpy(), labels.array.codes
    else:
        positions, distinct = pd.factorize(labels)
        seen = np.asarray(distinct)
        try:
            order = np.argsort(seen)
        except TypeError:
            order = np.argsort([str(label) for label in seen], kind="stable")
        classes, y = seen[order], np.argsort(order)[positions]
    if len(classes) < 2:
        raise InputError(
            f"The training rows hold only one class, {classes.tolist()[0]!r}. "
            "A classifier needs rows of at least two."
        )
    return classes, y.astype(np.int32)


def _nominal_column(
    name: str, positions: np.ndarray, distinct: list[Value], declared: bool
) -> Column:
    has_missing, *occurs = np.bincount(np.add(positions, 1, dtype=np.intp)).tolist()
    values = tuple(distinct) if declared else in_order(compress(distinct, occurs))
    return Column(name, values=values, has_missing=bool(has_missing))


def _rows_to_keep(
    frame: pd.DataFrame, labels: pd.Series, weights: np.ndarray, missing: str
) -> np.ndarray:
    unlabelled = pd.isna(labels.array)
    if missing != "drop" and unlabelled.any():
        raise InputError(
            f"The label at position {unlabelled.argmax()} is missing (NaN). "
            "Fill it in, remove the row, or use ",
            Option("missing", "drop"),
            ".",
        )
    kept = (weights > 0) & ~unlabelled
    if missing == "drop":
        kept &= frame.notna().all(axis=1).to_numpy()
    if not kept.any():
        raise InputError(
            "No training row is left: each has a weight of zero, or a missing cell under ",
            Option("missing", "drop"),
            ". Keep some rows, for instance with ",
            Option("missing", "category"),
            ".",
        )
    return kept


def _group_codes(groups: Any, kept: np.ndarray) -> np.ndarray:
    if np.shape(groups) != kept.shape:
        raise InputError(f"groups must hold one value for each of the {len(kept)} rows.")
    return pd.factorize(np.asarray(groups)[kept], use_na_sentinel=False)[0]


def _target_name(labels: pd.Series, columns: Sequence[Column]) -> str:
    name = labels.name if isinstance(labels.name, str) else "class"
    taken = {column.name for column in columns}
    while name in taken:
        name += "_"
    return name


def as_available_cases(data: TrainingData) -> TrainingData:
    """The same rows, with `UNSEEN` in place of each state for missing cells.

    A column with no other state keeps that one, and so says nothing.
    """
    columns, node_codes = list(data.columns), data.node_codes.copy()
    for node, column in enumerate(data.columns):
        if column.has_missing and column.n_states > 1:
            node_codes[node, node_codes[node] == column.missing_state] = UNSEEN
            columns[node] = replace(column, has_missing=False, sums_out_missing=True)
    return replace(data, columns=tuple(columns), node_codes=node_codes)


def with_parts_of(data: TrainingData, dates: Container[str]) -> TrainingData:
    """The same rows, with each month, weekday and hour of these dates that the class depends on."""
    found = [c for c in parts_of(data.columns, dates, data.frame) if c.name != data.target]
    if not found or data.columns[-1].part:  # or they have been added already
        return data
    cells = with_date_parts(data.frame, (*data.columns, *found)).iloc[:, data.class_node :]
    codes = encode(found, cells)
    matter = [
        _p_value(c, states, data) < PART_LEVEL for c, states in zip(found, codes, strict=True)
    ]
    columns = (*data.columns, *compress(found, matter))
    frame = with_date_parts(data.frame, columns) if any(matter) else data.frame
    node_codes = np.vstack([data.codes, codes[matter], data.y])
    return replace(data, frame=frame, columns=columns, node_codes=node_codes)


def _p_value(column: Column, states: np.ndarray, data: TrainingData) -> float:
    """Of Pearson's test that the class is independent of a column, where that is not missing."""
    from scipy.special import chdtrc  # predicting needs no SciPy

    counts = np.zeros((column.n_states, len(data.classes)))
    np.add.at(counts, (states, data.y), data.weights * (states != column.missing_state))
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    freedom = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    return float(chdtrc(freedom, ((counts - expected) ** 2 / expected).sum())) if freedom else 1.0


def with_fine_bins(data: TrainingData, n_bins: int) -> TrainingData:
    """The same rows, with each numeric column cut afresh into at most `n_bins` bins."""
    columns, node_codes = list(data.columns), data.node_codes.copy()
    for node, (_, cells) in enumerate(data.frame.items()):
        if columns[node].is_numeric:
            cuts = fine_cuts(as_numbers(cells), data.weights, n_bins)
            columns[node] = replace(columns[node], cuts=tuple(cuts.tolist()))
            node_codes[node] = columns[node].encode(cells)
    return replace(data, columns=tuple(columns), node_codes=node_codes)


def fine_cuts(values: np.ndarray, weights: np.ndarray, n_bins: int) -> np.ndarray:
    """Half-way between equal frequency, which blurs the tails, and equal width."""
    present = ~np.isnan(values)
    distinct, rank = np.unique(values[present], return_inverse=True)
    above = np.arange(1, len(distinct))
    if len(distinct) > n_bins:
        places = mid_ranks(np.bincount(rank, weights[present])) + _unit_scale(distinct / 2)
        above = np.unique(np.searchsorted(places / 2, np.arange(1, n_bins) / n_bins))
    low, high = distinct[above - 1], distinct[above]
    midpoints = low / 2 + high / 2
    return np.where(midpoints < high, midpoints, low)  # adjacent floats have no midpoint


def mid_ranks(counts: np.ndarray) -> np.ndarray:
    """Where each of several ordered values lies among the rows, from 0 to 1."""
    return _unit_scale(np.cumsum(counts) - counts / 2)


def _unit_scale(ascending: np.ndarray) -> np.ndarray:
    return (ascending - ascending[0]) / (ascending[-1] - ascending[0] or 1)
