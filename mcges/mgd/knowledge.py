"""What a user declares about the columns and the classes, checked for contradictions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from mcges.errors import InputError, Option, suggest
from mcges.model.costs import class_weights
from mcges.tables.columns.notation import DATE
from mcges.tables.encoding.classes import known_positive, which_is_positive
from mcges.tables.encoding.column import Column, as_numbers, plain
from mcges.tables.encoding.training import TrainingData, find_node
from mcges.wording import listed

MOST_CUTS = 250
NO_THEN_YES = ({"false": 0, "true": 1}, {"no": 0, "yes": 1}, {"n": 0, "y": 1}, {"0": 0, "1": 1})


@dataclass(frozen=True)
class Declared:
    """By node."""

    signs: dict[int, int]
    cuts: dict[int, tuple[float, ...]]
    special: dict[int, tuple[float, ...]]
    min_bin: float | None
    class_weights: np.ndarray | None

    def sentences(self, names: Sequence[str], classes: np.ndarray) -> list[str]:
        """What was declared, in words, for the model to keep."""
        said = [
            f"As {names[node]} rises, P({classes[int(sign > 0)]}) never falls, and "
            f"P({classes[int(sign < 0)]}) never rises."
            for node, sign in self.signs.items()
        ]
        said += [f"{names[node]} is cut at {_listed(cuts)}." for node, cuts in self.cuts.items()]
        said += [
            f"Special codes of {names[n]}: {_listed(codes)}." for n, codes in self.special.items()
        ]
        if self.min_bin is not None:
            said.append(f"Every interval holds at least {self.min_bin:,} training rows.")
        if self.class_weights is not None:
            weights = [f"{c} by {w:.3g}" for c, w in zip(classes, self.class_weights, strict=True)]
            said.append(f"The classes are weighted: {', '.join(weights)}.")
        return said


def declare(
    data: TrainingData,
    *,
    positive: Any,
    monotone: Any,
    cuts: Any,
    special: Any,
    min_bin: Any,
    class_weight: Any,
) -> Declared:
    """Check the estimator's parameters against the columns and classes."""
    n_classes = len(data.classes)
    return Declared(
        _signs(data, monotone, positive),
        {n: _numbers(data, n, each, "cuts") for n, each in _by_node(data, cuts, "cuts").items()},
        {
            n: _numbers(data, n, each, "special")
            for n, each in _by_node(data, _by_column(data, special), "special").items()
        },
        min_bin,
        class_weights(class_weight, data.classes, np.bincount(data.y, data.weights, n_classes)),
    )


def ordered_values(column: Column, cells: pd.Series) -> tuple[Any, ...] | None:
    """The values of an ordered pandas category, or no before yes. None if they have no order."""
    if isinstance(cells.dtype, pd.CategoricalDtype) and cells.dtype.ordered:
        return tuple(map(plain, cells.dtype.categories.tolist()))
    words = {str(value).casefold(): value for value in column.values or ()}
    for ranks in NO_THEN_YES:
        if len(words) == len(column.values or ()) and words.keys() <= ranks.keys():
            return tuple(words[word] for word in ranks if word in words)
    return None


def _by_column(data: TrainingData, special: Any) -> Mapping[Any, Any] | None:
    """A code alone is one of every numeric column that holds it, except for dates."""
    if special is None or isinstance(special, Mapping):
        return special
    codes = list(special)
    names = [c.name for c in data.columns if c.is_numeric and c.notation.unit != DATE]
    if codes and not names:
        raise InputError(Option("special"), " gives codes, but no feature holds numbers.")
    held, strays = {}, set[float]()
    for at, name in enumerate(names if codes else ()):
        node = data.names.index(name)
        numbers = _numbers(data, node, codes, "special")
        is_held = np.isin(numbers, as_numbers(data.frame.iloc[:, node]))
        held[name] = np.compress(is_held, numbers).tolist()
        strays = (strays if at else set(numbers)).difference(held[name])
    if strays:
        raise InputError(
            Option("special"),
            f" gives the code {plain(min(strays))}, which is in no numeric column. Correct it, or "
            "leave it out.",
        )
    return {name: own for name, own in held.items() if own}


def _by_node(data: TrainingData, given: Mapping[Any, Any] | None, setting: str) -> dict[int, Any]:
    names, by_node = data.names[:-1], {}
    for name, value in (given or {}).items():
        is_position = isinstance(name, int | np.integer) and 0 <= name < len(names)
        if str(name) not in names and not is_position:
            raise InputError(
                Option(setting), f" names {name!r}, which is no feature. {suggest(name, names)}"
            )
        node = find_node(str(name) if str(name) in names else name, names, setting)
        if node in by_node:
            raise InputError(Option(setting), f" names {names[node]!r} twice. Keep one.")
        by_node[node] = value
    return by_node


def _signs(data: TrainingData, monotone: Any, positive: Any) -> dict[int, int]:
    """The directions of the second class's probability, from those of the positive class's."""
    signs = {n: _sign(data, n, sign) for n, sign in _by_node(data, monotone, "monotone").items()}
    position = known_positive(positive, data.classes)
    if position is None and any(signs.values()):
        raise which_is_positive("A direction", data.target, data.classes)
    return {node: sign if position else -sign for node, sign in signs.items() if sign}


def _sign(data: TrainingData, node: int, sign: Any) -> int:
    column = data.columns[node]
    if not np.isscalar(sign) or isinstance(sign, bool) or sign not in (-1, 0, 1):
        raise InputError(
            Option("monotone"),
            f" gives {column.name!r} the direction {sign!r}. Give 1 for rising, or -1 for falling.",
        )
    if sign and len(data.classes) != 2:
        raise InputError(
            Option("monotone"),
            f" needs two classes, and {data.target!r} has {len(data.classes)}. "
            "Leave it out, or merge the classes into two.",
        )
    if sign and not column.is_numeric and ordered_values(column, data.frame.iloc[:, node]) is None:
        raise InputError(
            Option("monotone"),
            f" names {column.name!r}, whose categories have no order. "
            "Write them as numbers, make it an ordered category in pandas, or list them with ",
            Option("order"),
            ".",
        )
    return 1 if sign == 1 else -1 if sign == -1 else 0


def _numbers(data: TrainingData, node: int, given: Any, setting: str) -> tuple[float, ...]:
    """Ascending."""
    name = data.columns[node].name
    if not data.columns[node].is_numeric:
        raise InputError(
            Option(setting), f" names {name!r}, which holds categories. It applies only to numbers."
        )
    try:
        cells = pd.Series(
            list(given) if pd.api.types.is_list_like(given) else [given], dtype=object
        )
        is_date = data.frame.dtypes.iloc[node].kind == "M" and all(
            isinstance(c, str) for c in cells
        )
        numbers = as_numbers(pd.to_datetime(cells, format="ISO8601") if is_date else cells).tolist()
    except (ValueError, TypeError):
        numbers = [math.nan]
    if (
        not np.isfinite(numbers).all()
        or len(set(numbers)) < len(numbers)
        or len(numbers) > MOST_CUTS
    ):
        raise InputError(
            Option(setting),
            f" gives {name!r} {given!r:.60}. Give up to {MOST_CUTS} finite numbers, none twice.",
        )
    return tuple(sorted(numbers))


def _listed(numbers: Sequence[float]) -> str:
    return listed([f"{number:.12g}" for number in numbers], limit=MOST_CUTS) or "no point"
