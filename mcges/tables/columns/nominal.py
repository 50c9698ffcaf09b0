"""The values of a nominal column."""

import re
import unicodedata
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from mcges.errors import InputError, McgesWarning, Option
from mcges.tables import limits
from mcges.tables.files.sheet import AMBIGUOUS, NO_NUMBER, Cells, matches

_DECIMAL = r"[+-]?\d+([.,]\d+)?"
_WORD = re.compile(r"(?<!\w)[^\W\d_]{3,}(?!\d)")
_SHORT_WORDS = {"no", "ja", "si", "sí", "ok", "on", "up"}
_CAMEL_CASE = re.compile(r"(?<!Mc)(?<=[a-z])[A-Z]")  # as in a genotype, or a random key


def to_categorical(cells: Cells, roles: Collection[str] = ()) -> pd.Categorical:
    """The column with its values sorted, so that neither row order nor format matters.

    An order that the file declares is kept. `roles` are the options that name the column.
    """
    if len(cells.texts) > limits.MAX_VALUES:
        raise InputError(
            f"{cells.sheet.source}, column {cells.name!r} has {len(cells.texts):,} different "
            f"values, and the limit is {limits.MAX_VALUES:,}. Group them, or drop the column."
        )
    spellings = _spellings(cells)
    is_open = "keep" not in roles and "target" not in roles
    if "merge" in roles or (is_open and are_words_respelled(spellings)):
        spellings = merged(spellings, cells.counts)
    elif is_open:
        _warn_of_look_alikes(cells, spellings)
    values = sorted({value for value in spellings if value is not None})
    order = () if "target" in roles else cells.sheet.orders.get(cells.name, ())
    if order:
        ranks = dict(
            zip(spellings, pd.Index(order).get_indexer(cells.texts.to_pylist()), strict=True)
        )
        values.sort(key=ranks.__getitem__)
    code_of = {None: -1} | {value: code for code, value in enumerate(values)}
    codes = np.array([code_of[value] for value in spellings], np.int32)
    return pd.Categorical.from_codes(cells.per_row(codes, -1), values, bool(order))


def are_words_respelled(values: Iterable[object]) -> bool:
    """Whether some values are one word typed in several ways, and none is a code such as m or M."""
    spellings = defaultdict(set)
    for value in values:
        if isinstance(value, str):
            spellings[loosely(value.strip())].add(value.strip())
    respelled = {word: typed for word, typed in spellings.items() if len(typed) > 1}
    return bool(respelled) and all(
        (word in _SHORT_WORDS or _WORD.search(word)) and not any(map(_CAMEL_CASE.search, typed))
        for word, typed in respelled.items()
    )


def loosely(text: str) -> str:
    """The form shared by labels that differ only by case, width or a final full stop."""
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


def holds_lists(cells: Cells, decimal: str | None = None) -> bool:
    """Whether cells such as 1,2 list the boxes that were ticked, and are no decimal fractions."""
    if not pc.match_substring(cells.texts, ",").true_count:
        return False
    listing = matches(cells.texts, r"\d\d?(, ?\d\d?)*")
    if not (listing | matches(cells.texts, NO_NUMBER)).all():
        return False
    texts = cells.texts.filter(listing).to_pylist()
    lists = [[int(item) for item in text.split(",")] for text in texts if "," in text]
    if any(len(set(items)) < len(items) for items in lists):
        return False
    if sum(len(items) > 2 for items in lists) > len(lists) / 20:
        return True
    expects_points = decimal == "." or cells.sheet.separator == ","
    has_zero = any(",0" in text or (text.startswith("0,") and not expects_points) for text in texts)
    if decimal == "," or has_zero or {items[1] for items in lists} == {5}:  # 1, 1,5, 2, 2,5
        return False
    options = {item for items in lists for item in items}
    stand_alone = 2 * sum(str(option) in texts for option in options) > len(options)
    are_numbered = max(options) <= max(15, 2 * len(options))  # as the boxes of one question are
    in_order = all(items == sorted(items) for items in lists)
    return stand_alone or (expects_points and are_numbered and in_order)


def merged(spellings: Sequence[str | None], rows: Iterable[int]) -> list[str | None]:
    """Look-alikes take their commonest spelling, without a final full stop if any has none."""
    counts: Counter[str] = Counter()
    for value, count in zip(spellings, rows, strict=True):
        counts[value or ""] += count
    by_merit = sorted(counts, key=lambda value: (not value.endswith("."), counts[value], value))
    best = {loosely(value): value for value in by_merit}
    return [value and best[loosely(value)] for value in spellings]


def _spellings(cells: Cells) -> list[str | None]:
    """Each text as a value. Programs spell Booleans and numbers in their own ways; words stay."""
    texts = cells.texts.to_pylist()
    absent = matches(cells.texts, NO_NUMBER)
    if absent.all():
        return texts
    if (absent | matches(cells.texts, "true|false")).all():
        return [None if gap else text.title() for text, gap in zip(texts, absent, strict=True)]
    if not (absent | matches(cells.texts, _DECIMAL)).all() or holds_lists(cells):
        return texts
    short = [None if gap else _shortest(text) for text, gap in zip(texts, absent, strict=True)]
    fractions = [value for value in short if value and "." in value]
    return short if len(set(fractions)) == len(fractions) else texts  # versions 1.1 and 1.10


def _shortest(number: str) -> str:
    if re.fullmatch(AMBIGUOUS, number) or not re.search("[.,]", number):
        return number
    return number.replace(",", ".").rstrip("0").removesuffix(".")


def _warn_of_look_alikes(cells: Cells, spellings: list[str | None]) -> None:
    first_seen: dict[str, str] = {}
    for index, value in enumerate(spellings):
        if value is not None and (other := first_seen.setdefault(loosely(value), value)) != value:
            place, _ = cells.first(np.arange(len(spellings)) == index)
            message = McgesWarning(
                f"{place}: {value!r} and {other!r} differ only by case or a final full stop, "
                "and are kept apart. If they mean the same, use ",
                Option("merge", [cells.name]),
                ".",
            )
            warnings.warn(message, stacklevel=2)
            return
