"""Screening the columns of a table in memory, by the rules that a command applies to a file."""

import warnings
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mcges.errors import InputError, McgesWarning, Option
from mcges.progress import no_progress
from mcges.tables.columns.identifiers import REPEATED, find_identifiers, may_name_rows
from mcges.tables.columns.kinds import FEW, ID_NAME, LeftOut
from mcges.tables.columns.nominal import are_words_respelled, merged
from mcges.tables.columns.notation import ColumnReading, attach_notations, notations_of
from mcges.tables.columns.typed import typed_columns
from mcges.tables.columns.warnings import ColumnWarnings
from mcges.tables.columns.weights import refuse_counts_as_feature
from mcges.tables.encoding.column import holds_numbers
from mcges.tables.files.sheet import Batch, Sheet
from mcges.tables.files.typed_files import as_texts
from mcges.tables.labelled import screened_names
from mcges.wording import listed

SOURCE = "X"
LONGEST_SCALE = 100  # a shorter run of whole numbers, made in Python, is likelier a grid of ages


@dataclass(frozen=True, eq=False)
class Screened:
    """The columns to learn from, those left out, and the groups that an identifier shows."""

    frame: pd.DataFrame
    left_out: list[LeftOut]
    groups: np.ndarray | None


def screen(
    frame: pd.DataFrame,
    y: np.ndarray,
    *,
    kept: Collection[int],
    nominal: Collection[int],
    has_names: bool,
    groups: np.ndarray | None = None,
    has_weights: bool = False,
) -> Screened:
    """Leave out identifiers, free text and dates that are text, and read numbers that are text.

    The columns at the positions `kept` and `nominal` stay. So do the numbers of a table without
    names. A column of pandas' dates was made so on purpose, and stays too.
    """
    names, done = [str(name) for name in frame.columns.tolist()], screened_names(frame)
    columns = {at: frame.iloc[:, at] for at, name in enumerate(names) if name not in done}
    columns = {at: c for at, c in columns.items() if has_names or not holds_numbers(c)}
    if not has_weights:
        refuse_counts_as_feature(SOURCE, frame, y, done | {names[at] for at in kept})
    frame = frame.copy(deep=False)
    for at, cells in columns.items():
        if at not in kept and (tidied := _with_words_merged(cells)) is not None:
            frame.isetitem(at, tidied)
    doubtful = [
        at
        for at, c in columns.items()
        if at not in nominal and _needs_reading(c, names[at], len(names) == 1)
    ]
    readings = _read(frame, doubtful, kept)
    reasons = {at: reading.note for at, reading in readings if reading.kind == "left out"}
    others = [at for at in columns if at not in kept]
    others = [at for at in others if at not in reasons or may_name_rows(names[at], reasons[at])]
    found = find_identifiers(((names[at], columns[at]) for at in others), y, groups is not None)
    found.tell(SOURCE, are_grouped=groups is None)
    groups = found.groups if groups is None else groups
    reasons |= {names.index(name): REPEATED for name in found.names}
    left_out = [LeftOut(at, names[at], reason) for at, reason in sorted(reasons.items())]
    _tell(left_out, len(names))
    return Screened(without(frame, left_out), left_out, groups)


def with_numbers_read(frame: pd.DataFrame, nominal: Collection[int]) -> pd.DataFrame:
    """The frame with numbers in place of text such as 1,200 or ?, and with nothing left out."""
    texts = [at for at, kind in enumerate(frame.dtypes) if kind.kind == "O" and at not in nominal]
    texts = [at for at in texts if len(_values(frame.iloc[:, at])) > 2 * FEW]
    _read(frame := frame.copy(deep=False), texts, kept=())
    return frame


def without(frame: pd.DataFrame, left_out: Collection[LeftOut]) -> pd.DataFrame:
    """The frame less the columns that were left out at fit."""
    gone = {column.position for column in left_out}
    return frame.iloc[:, [at for at in range(frame.shape[1]) if at not in gone]] if gone else frame


def _values(cells: pd.Series) -> list[object]:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return cells.dtype.categories.tolist()
    try:
        return cells.dropna().unique().tolist() if cells.dtype.kind == "O" else []
    except TypeError:  # a cell that is no value, which the encoder names
        return []


def _with_words_merged(cells: pd.Series) -> pd.Series | None:
    """None unless some word is typed in several ways. A categorical's values are as declared."""
    if isinstance(cells.dtype, pd.CategoricalDtype) or not are_words_respelled(_values(cells)):
        return None
    counts = cells[cells.map(type) == str].value_counts()  # noqa: E721
    texts = counts.index.tolist()
    return cells.replace(dict(zip(texts, merged([t.strip() for t in texts], counts), strict=True)))


def _needs_reading(cells: pd.Series, name: str, is_alone: bool) -> bool:
    """A quick look, after which most columns are used just as they are."""
    if cells.dtype.kind in "iuf":
        numbers = cells.to_numpy(np.float64, na_value=np.nan)
        if (numbers[:100] > np.floor(numbers[:100])).any() or np.isinf(numbers).any():
            return False
        counts_rows = len(numbers) > LONGEST_SCALE and np.ptp(numbers) == len(numbers) - 1
        return bool((counts_rows and not is_alone) or ID_NAME.fullmatch(name))
    values = _values(cells)
    if not any(isinstance(value, str) for value in values) and cells.dtype != "category":
        return False
    is_dated = bool(values) and sum(map(str.isdigit, str(values[0]))) >= 4
    return len(values) > 2 * FEW or is_dated or bool(values and ID_NAME.fullmatch(name))


def _read(
    frame: pd.DataFrame, positions: list[int], kept: Collection[int]
) -> list[tuple[int, ColumnReading]]:
    """Type these columns as a file's. Those that are numbers written as text change in place."""
    if not positions:
        return []
    cells = [frame.iloc[:, at] for at in positions]
    names = [str(each.name) for each in cells]
    declared = {
        name: "nominal" if each.dtype == "category" else "integer"
        for name, each in zip(names, cells, strict=True)
        if each.dtype == "category" or each.dtype.kind in "iuf"
    }
    sheet = Sheet(SOURCE, names, iter(()), "position", ",", declared, is_file=False)  # type: ignore[arg-type]
    rows = Batch(list(map(as_texts, cells)), np.arange(len(frame)))
    roles = [{"keep"} if at in kept else set() for at in positions]
    typed, readings = typed_columns(sheet, rows, roles, None, ColumnWarnings(), no_progress)
    written = [ColumnReading(name, "", notation=n) for name, n in notations_of(frame).items()]
    for at, reading, given in zip(positions, readings, cells, strict=True):
        if reading.kind == "numeric" and reading.name not in declared and not _are_codes(given):
            frame.isetitem(at, typed[reading.name].to_numpy())
            written.append(reading)
    attach_notations(frame, written)
    return list(zip(positions, readings, strict=True))


def _are_codes(cells: pd.Series) -> bool:
    """Digits of one width that somebody has kept as text, such as postcodes."""
    texts = list(map(str, _values(cells)))
    return all(map(str.isdigit, texts)) and len(set(map(len, texts))) == 1 and len(texts[0]) > 2


def _tell(left_out: list[LeftOut], n_columns: int) -> None:
    def listing(columns: list[LeftOut]) -> tuple[object, ...]:
        found = listed(f"{column.name!r} ({column.reason})" for column in columns)
        remedy = Option("keep", [column.name for column in columns[:3]])
        return f"Left out: {found}. To use such columns, list them as in ", remedy, "."

    if len(left_out) == n_columns:
        raise InputError(f"{SOURCE} has no column to learn from. ", *listing(left_out))
    if untold := [column for column in left_out if column.reason != REPEATED]:
        warnings.warn(McgesWarning(*listing(untold)), stacklevel=4)
