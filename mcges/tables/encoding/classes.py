"""Finding labels among a model's classes, and which of them is the positive one."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from mcges.errors import InputError, Option, suggest
from mcges.tables.encoding.column import UNSEEN, Column, as_number, plain
from mcges.tables.labelled import LabelledTable
from mcges.wording import listed, shown

USUAL_PAIRS = (
    (0.0, 1.0),
    (-1.0, 1.0),
    ("false", "true"),
    ("f", "t"),
    ("no", "yes"),
    ("n", "y"),
    ("nein", "ja"),
    ("non", "oui"),
    ("-", "+"),
    ("neg", "pos"),
    ("negative", "positive"),
    ("absent", "present"),
)
"""Labels that say by themselves which is positive: the second of each pair."""
CLEARLY_RARER = 0.4


def positions_among(labels: pd.Series, classes: np.ndarray) -> np.ndarray:
    """Each label's class, or `UNSEEN`. 1, 1.0 and "1" are one label, and so are Yes and yes."""
    codes, distinct = pd.factorize(labels)
    column = Column("", values=tuple(map(plain, pd.Index(classes).tolist())))
    found = column.encode(pd.Series(distinct.tolist(), dtype=object))
    keys = [_spelling(label) for label in classes]
    for at in np.flatnonzero(found == UNSEEN):
        if keys.count(key := _spelling(distinct[at])) == 1:
            found[at] = keys.index(key)
    return np.append(found, UNSEEN)[codes]


def find_positive(label: Any, classes: np.ndarray) -> int:
    """The label's position among the classes, or an error that offers the nearest."""
    (position,) = positions_among(pd.Series([label], dtype=object), classes)
    if position == UNSEEN:
        raise InputError(Option("positive", label), f" names no class. {suggest(label, classes)}")
    return int(position)


def known_positive(label: Any, classes: np.ndarray) -> int | None:
    """The position of `label` or, without one, of the positive class of a usual pair."""
    if label is not None:
        return find_positive(label, classes)
    keys = [_spelling(each) for each in classes]
    pairs = (pair for pair in USUAL_PAIRS if len(keys) == 2 and {*keys} == {*pair})
    return next((keys.index(positive) for _, positive in pairs), None)


def described_class(label: Any, classes: np.ndarray, counts: Sequence[float]) -> int | None:
    """The class that figures such as recall are of: the positive one, or else the rarer of two.

    No answer depends on it, so it need not be asked for. `counts` are by class, and may be empty.
    """
    if (known := known_positive(label, classes)) is not None or len(classes) != 2:
        return known
    are_numbers = all(isinstance(_spelling(each), float) for each in classes)
    first = counts[0] / sum(counts) if len(counts) else 0.5
    # Of two numbers the larger usually marks the event.
    return int(first >= (CLEARLY_RARER if are_numbers else 0.5 - 1e-9))


def which_is_positive(subject: object, target: str, classes: np.ndarray) -> InputError:
    """The question to ask where the meaning of `subject` would flip with the positive class."""
    labels = [plain(label) for label in classes]
    if len(labels) > 2:
        choice: list[object] = [Option("positive"), f": one of {listed(map(shown, labels), 6)}."]
    else:
        choice = [Option("positive", labels[0]), " or ", Option("positive", labels[1]), "."]
    return InputError(
        subject,
        f" speaks of the positive class, and the labels of {target!r} do not say which that is. "
        "Name the event to find, such as a default or a disease, with ",
        *choice,
    )


def _spelling(label: Any) -> str | float:
    text = str(label).strip().casefold()
    return text if (number := as_number(text)) is None else number


def with_positive(table: LabelledTable, label: str | None) -> LabelledTable:
    """The table with this positive class, in its own spelling. None changes nothing."""
    if label is None:
        return table
    classes = table.labels.cat.categories.to_numpy()
    return replace(table, positive=plain(classes[find_positive(label, classes)]))  # type: ignore[arg-type]
