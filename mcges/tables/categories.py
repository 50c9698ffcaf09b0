"""What a user declares of a column's categories: their order, and which count as one."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from mcges.errors import InputError, Option, suggest
from mcges.tables.columns.notation import PLAIN, ColumnReading, notations_of, set_notations
from mcges.tables.encoding.column import (
    Column,
    Value,
    factorize,
    holds_numbers,
    in_order,
    plain,
)
from mcges.tables.encoding.values import Matcher
from mcges.tables.files.sheet import ColumnFinder, folded, tidy
from mcges.tables.labelled import LabelledTable
from mcges.wording import listed

Orders = Mapping[str, Sequence[Any]]
Pools = Mapping[str, Sequence[Any] | Sequence[Sequence[Any]]]


def with_categories(
    X: pd.DataFrame, *, order: Orders | None = None, pool: Pools | None = None
) -> pd.DataFrame:
    """A copy of X to fit on, in which some categories have an order, or count as one.

    A model that is fitted on it reads every pooled value itself, so new rows need no change.

    Parameters
    ----------
    X
        The features.
    order
        Such as ``{"risk": ["low", "medium", "high"]}``: all of a column's values, lowest first.
    pool
        Such as ``{"job": ["clerk", "typist"]}``: values that count as one. Several pools of one
        column are a list of lists.
    """
    if not isinstance(X, pd.DataFrame):
        raise InputError(f"X must be a DataFrame, not a {type(X).__name__}.")
    return _declared(X, "X", order, pool, {})


def table_with_categories(
    table: LabelledTable, order: Orders | None, pool: Pools | None
) -> LabelledTable:
    """The same for a loaded table, whose readings then say what was declared."""
    if not (order or pool):
        return table
    others = {r.name: f"left out ({r.note})" for r in table.readings if r.kind == "left out"}
    others[str(table.labels.name)] = "the target"
    features = _declared(table.features, table.name, order, pool, others)
    notations = notations_of(features)

    def noted(reading: ColumnReading) -> ColumnReading:
        if reading.kind != "nominal":
            return reading
        pools = notations.get(reading.name, PLAIN).pools
        notes = [reading.note, "ordered" * features[reading.name].cat.ordered]
        notes += [f"{len(values)} pooled as {values[0]}" for values in pools]
        return replace(reading, note=", ".join(filter(None, notes)))

    return replace(table, features=features, readings=tuple(map(noted, table.readings)))


def _declared(
    X: pd.DataFrame, source: str, order: Orders | None, pool: Pools | None, others: dict[str, str]
) -> pd.DataFrame:
    """`others` says what each of the table's columns is that is no feature."""
    X, notations = X.copy(deep=False), notations_of(X)
    finder = ColumnFinder(source, [*map(str, X.columns), *others])
    for at, given in _by_position(X, pool, "pool", finder, others):
        name = finder.names[at]
        if (notation := notations.get(name, PLAIN)).pools:
            raise InputError(f"{name!r} is pooled already. Give all its pools at once.")
        cells, pools = _pooled(_as_categorical(X.iloc[:, at]), name, given)
        notations[name] = replace(notation, pools=pools)
        X.isetitem(at, cells)
        set_notations(X, notations)
    for at, given in _by_position(X, order, "order", finder, others):
        cells, name = _as_categorical(X.iloc[:, at]), finder.names[at]
        column = Column(name, tuple(cells.categories), notation=notations.get(name, PLAIN))
        X.isetitem(at, cells.reorder_categories(_ordered(column, given), ordered=True))
    return X


def _by_position(
    X: pd.DataFrame, given: Any, setting: str, finder: ColumnFinder, others: dict[str, str]
) -> Iterator[tuple[int, list[Any]]]:
    option, named = Option(setting), set()
    if not isinstance(given := given or {}, Mapping) or not all(
        map(pd.api.types.is_list_like, given.values())
    ):
        raise InputError(option, " takes a list of values for each column: {'size': ['S', 'M']}.")
    for typed, values in given.items():
        name = finder.names[at := finder.require(str(typed), "for ", option)]
        start = option, f" names {name!r}"
        if at >= X.shape[1]:
            raise InputError(*start, f", which is {others[name]}. It applies only to features.")
        if holds_numbers(X.iloc[:, at]):
            remedy = Option("nominal", [name]), ", or in a DataFrame with astype('category')."
            raise InputError(*start, ", which holds numbers. Make them categories with ", *remedy)
        if at in named:
            raise InputError(*start, " twice. Keep one.")
        named.add(at)
        yield at, list(values)


def _as_categorical(cells: pd.Series) -> pd.Categorical:
    positions, distinct = factorize(cells)
    found = pd.Categorical.from_codes(positions, distinct, getattr(cells.dtype, "ordered", False))
    return found if cells.dtype == "category" else found.reorder_categories(in_order(distinct))


def advice_on_value(typed: object, known: Sequence[str]) -> str:
    """What to write for a value that is not `known`. It may be a piece of one with a comma."""
    for value in known:
        if "," in value and folded(str(typed)) in (folded(p.strip()) for p in value.split(",")):
            return f"To name {value!r}, which holds a comma, put ';' between the values."
    return suggest(str(typed), known)


def _values(column: Column, typed: Sequence[Any], setting: str) -> list[Value]:
    """As the table spells them. They are found as a new row's cells are."""
    matcher, start, values = Matcher(column), (Option(setting), f" gives {column.name!r} "), []
    for each in map(plain, typed):
        value = each if each in column.states else matcher.value(tidy(str(each)))
        if value is None or value not in column.states:
            advice = advice_on_value(each, list(map(str, column.states)))
            raise InputError(*start, f"the value {each!r}, which it does not hold. {advice}")
        values.append(value)
    if repeated := [value for value, count in Counter(values).items() if count > 1]:
        raise InputError(*start, f"the value {repeated[0]!r} twice. Keep one.")
    return values


def _pooled(
    cells: pd.Categorical, name: str, given: list[Any]
) -> tuple[pd.Categorical, tuple[tuple[Value, ...], ...]]:
    """The cells with each pool's first value in place of its others, and the pools."""
    lists = given if given and all(map(pd.api.types.is_list_like, given)) else [given]
    if any(len(typed) < 2 for typed in lists):
        raise InputError(Option("pool"), f" needs at least two values of {name!r} in each pool.")
    values = cells.categories.tolist()
    found = iter(_values(Column(name, tuple(values)), [v for some in lists for v in some], "pool"))
    pools = tuple(tuple(next(found) for _ in typed) for typed in lists)
    first = {value: pool[0] for pool in pools for value in pool}
    kept = tuple(value for value in values if first.get(value, value) == value)
    column = Column(name, kept, notation=replace(PLAIN, pools=pools))
    if cells.ordered:
        _ordered(column, values)  # refuses a pool that has no one place in the order
    states = np.array([*(column.states[value] for value in values), -1])
    return pd.Categorical.from_codes(states[cells.codes], kept, cells.ordered), pools


def _ordered(column: Column, typed: Sequence[Any]) -> list[Value]:
    """The column's values in the order given. Any of a pool's values stands for them all."""
    values = column.values or ()
    states = (column.states[value] for value in _values(column, typed, "order"))
    ranked = [state for state, _ in groupby(states)]
    if parted := [state for state, count in Counter(ranked).items() if count > 1]:
        raise InputError(
            Option("pool"),
            f" joins {column.state_names[parted[0]]} in {column.name!r}, but the column's order "
            "puts another value between them. Pool only neighbours, or change the order.",
        )
    if absent := [repr(values[state]) for state in sorted({*range(len(values))} - {*ranked})]:
        raise InputError(
            Option("order"),
            f" gives no place to {listed(absent)} in {column.name!r}. List them all.",
        )
    return [values[state] for state in ranked]
