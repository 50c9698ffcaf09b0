"""Checks that a table's labels are classes, and its last row is a case."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from mcges.errors import InputError, Option
from mcges.tables import limits
from mcges.tables.columns.kinds import FEW, MANY, Verdict
from mcges.tables.columns.nominal import loosely
from mcges.tables.columns.numbers import Numbers
from mcges.tables.files.sheet import NO_NUMBER, UNCALCULATED, Batch, matches

_NO_LABEL = re.compile(rf"(?i){NO_NUMBER}|[?.]*|[-\u2013\u2014]+|#[a-z/0]+[!?]")
_ABBREVIATIONS = {"y": "yes", "n": "no", "t": "true", "pos": "positive", "neg": "negative"}


class ContinuousTargetError(InputError):
    """The target is a measurement, which only a regression can predict."""


def class_verdict(numbers: Numbers) -> Verdict:
    """Nominal, unless the target is a measurement or an identifier."""
    cells = numbers.cells
    values = np.unique(numbers.values[np.isfinite(numbers.values)])
    n_cells = cells.counts.sum()
    if numbers.has_fractions:
        is_continuous = len(values) > FEW or (len(values) > 2 and 2 * len(values) > n_cells)
    else:
        is_continuous = len(values) > MANY or (len(values) > FEW and 4 * len(values) > n_cells)
    place = f"{cells.sheet.source}: the target {cells.name!r}"
    override = "If each value really is a class, use ", Option("nominal", [cells.name]), "."
    if is_continuous and len(values) > numbers.is_word.sum():
        raise ContinuousTargetError(
            f"{place} is continuous, with {len(values):,} different numbers from {values[0]:g} "
            f"to {values[-1]:g}. A classifier needs classes: group the numbers into ranges, or "
            "choose another column. ",
            *override,
        )
    if len(cells.texts) > 2 * FEW and 2 * len(cells.texts) > n_cells:
        raise InputError(
            f"{place} has {len(cells.texts):,} different values in {n_cells:,} rows, like an "
            "identifier. Choose another column. ",
            *override,
        )
    return Verdict("nominal")


def doubtful_label(labels: Collection[str]) -> str:
    """A phrase on a label that may be no class, or "" if there is none."""
    if marks := _missing_marks(labels):
        return f"{marks[0]!r}, which may mean that the label is missing"
    first_seen: dict[str, str] = {}
    for label in labels:
        word = loosely(label.strip())
        if (other := first_seen.setdefault(_ABBREVIATIONS.get(word, word), label)) != label:
            return f"{other!r} and {label!r}, which may be one class"
    return ""


def _missing_marks(labels: Collection[str]) -> list[str]:
    """In lower case, `none` is a usual class, and no program's word for a missing cell."""
    marks = (label for label in labels if _NO_LABEL.fullmatch(label.strip()))
    return [mark for mark in marks if mark != "none" and not (mark[:1] == "-" and "+" in labels)]


def refuse_doubtful_labels(source: str, labels: pd.Series) -> None:
    """Ask, where `NA` or a slip of the shift key would otherwise make a further class."""
    texts, name = labels.cat.categories.tolist(), str(labels.name)
    if not (doubt := doubtful_label(texts)):
        return
    marks = _missing_marks(texts)
    remedy: list[object] = ["use ", Option("na", marks) if marks else Option("merge", [name])]
    if not marks and len(set(map(loosely, texts))) == len(texts):
        remedy = ["write it in one way"]
    raise InputError(
        f"{source}: the target {name!r} holds {doubt}. If so, ",
        *remedy,
        ". If each label is a class of its own, use ",
        Option("keep", [name]),
        ".",
    )


def in_numeric_order(labels: pd.Series) -> pd.Series:
    """Labels such as 2 and 10 become numbers, as text would put 10 first."""
    texts = labels.cat.categories.tolist()
    if not all(re.fullmatch(r"0|-?[1-9]\d{0,14}", text) for text in texts):
        return labels
    if (ordered := sorted(numbers := list(map(int, texts)))) == numbers:
        return labels
    return labels.cat.rename_categories(numbers).cat.reorder_categories(ordered)


def check_labels(source: str, labels: pd.Series) -> None:
    """Refuse a target with a single class, or with more than the limit."""
    classes = labels.cat.categories
    if len(classes) == 1:
        raise InputError(
            f"{source}: the target {labels.name!r} has a single class, {classes[0]!r}. "
            "Add rows of another class, or choose another column."
        )
    if len(classes) > limits.MAX_CLASSES:
        raise InputError(
            f"{source}: the target {labels.name!r} has {len(classes):,} classes, and the limit "
            f"is {limits.MAX_CLASSES:,}. Merge the rare ones."
        )


def has_totals_row(rows: Batch) -> bool:
    """Whether the last row is the word Total, new to its column, and then only numbers."""
    last = [(column, column[-1].as_py()) for column in rows.columns if column[-1].is_valid]
    if len(last) < 2 or len(rows.lines) < 3:
        return False
    texts = pa.array([text for _, text in last])
    column, word = last[0]
    return bool(
        matches(texts, r"(grand )?totals?:?|sum:?")[0]
        and matches(texts[1:], rf"[^\pL]+|{UNCALCULATED}.*").all()
        and pc.sum(pc.equal(column, word)).as_py() == 1
    )
