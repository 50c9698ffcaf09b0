"""More rows of headings below the names, as SurveyMonkey, Qualtrics and Orange write them."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import zip_longest

from mcges.tables.files.header import ROWS_TO_JUDGE, Rows
from mcges.tables.files.sheet import MISSING, NO_NUMBER

MAX_EXTRA_ROWS = 3
_HEADING = re.compile(
    r'(Open-Ended )?Response|Other \(please specify\)|\{"ImportId".*|continuous|discrete|string'
)
_FIGURES = re.compile(r"\W{0,3}\d[\d\W]*")  # numbers, amounts, dates and times


def count_extra_headers(names: list[str], below: Rows, na: Collection[str]) -> tuple[int, bool]:
    """How many of the rows below the names are headings too, and whether that is beyond doubt."""
    count, is_sure = 0, False
    for index, row in enumerate(below[:MAX_EXTRA_ROWS]):
        columns = zip_longest(row, *below[index + 1 :], fillvalue="")
        found = Counter(_nature(cell, cells, na) for cell, *cells in columns)
        foreign = found["heading"] + found["word over figures"] + found["new"]
        fills_gaps = index == 0 and bool(gaps_in(names, row))
        needed = 0 if fills_gaps else 1 if count or found["heading"] else 2
        is_clear = foreign >= max(needed, 3 * found["value"] + bool(found["value"]))
        is_alone = sum(map(bool, row)) == 1 or found["word over figures"]  # as a unit may be
        if not (is_clear or (foreign and is_alone and len(row) > 1 and not found["value"])):
            break
        count += 1
        is_sure |= is_clear and bool(found["heading"] or found["word over figures"])
    return count, is_sure


def gaps_in(names: list[str], row: list[str]) -> list[int]:
    """The columns that have a cell in `row`, and no name, to the right of one that has a name."""
    first = next(at for at, name in enumerate(names) if name)
    return [at for at in range(first, len(row)) if row[at] and not any(names[at : at + 1])]


def completed(names: list[str], skipped: list[str]) -> list[str]:
    """A heading over several columns names them all, with the help of the row below it."""
    filled = names + [""] * (len(skipped) - len(names))
    for at in gaps_in(names, skipped):
        filled[at] = f"{next(filter(None, reversed(names[:at])))} {skipped[at]}"
    return filled


def _nature(cell: str, column: Sequence[str], na: Collection[str]) -> str:
    """What a cell is to the cells below it. "" where it could be a value or a heading."""

    def is_filled(text: str) -> bool:
        return not (text in MISSING or text in na or re.fullmatch(NO_NUMBER, text, re.IGNORECASE))

    if not is_filled(cell):
        return ""
    counts = Counter(filter(is_filled, column))
    if _FIGURES.fullmatch(cell) and (not counts or any(map(_FIGURES.fullmatch, counts))):
        return "value"
    if cell in counts:  # a box to tick holds its own heading, or nothing
        return "value" if len(counts) > 1 or counts.total() == len(column) else ""
    if _HEADING.fullmatch(cell) and counts:
        return "heading"
    words = sum(count for text, count in counts.items() if not _FIGURES.fullmatch(text))
    if words <= MAX_EXTRA_ROWS - 1 and counts.total() - words > 2:
        return "word over figures"
    n_once = sum(count == 1 for count in counts.values())
    return "new" if counts.total() >= ROWS_TO_JUDGE * max(n_once - 1, 1) else ""
