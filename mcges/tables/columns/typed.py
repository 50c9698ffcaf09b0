"""Giving each column of a table to learn from its type and its values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from mcges.errors import InputError, Option, Questions
from mcges.progress import Progress
from mcges.tables.columns.kinds import Verdict, kind_of, reason_to_leave_out, refuse_units
from mcges.tables.columns.nominal import holds_lists, to_categorical
from mcges.tables.columns.notation import ColumnReading, Notation
from mcges.tables.columns.numbers import Numbers, parse_numbers
from mcges.tables.columns.numeric import NumberReader
from mcges.tables.columns.target import class_verdict
from mcges.tables.columns.warnings import ColumnWarnings
from mcges.tables.files.sheet import Batch, Cells, ColumnFinder, Sheet

Roles = set[str]  # the options that name one column
JOB_NOTES = {
    "groups": "groups the rows",
    "time": "orders the rows",
    "weights": "weighs the rows",
    "counts": "counts the rows",
}
_COMPATIBLE = ({"keep", "nominal"}, {"keep", "numeric"}, {"keep", "target"}, {"keep", "time"})


def typed_columns(
    sheet: Sheet,
    rows: Batch,
    roles: Sequence[Roles],
    decimal: str | None,
    doubts: ColumnWarnings,
    progress: Progress,
) -> tuple[pd.DataFrame, tuple[ColumnReading, ...]]:
    """The columns that are kept, and how each column was read. One error lists all that ask."""
    columns: dict[str, Any] = {}
    readings, questions = [], Questions()
    for position, given in enumerate(roles):
        progress("Typing columns", position, len(roles))
        cells = Cells.of(sheet, rows, position)
        if not cells.name:
            if len(cells.texts):
                readings.append(ColumnReading(f"column {position + 1}", "left out", "no name"))
            continue
        if not given and _is_note(cells, position):
            readings.append(ColumnReading(cells.name, "left out", "a note beside the table"))
            continue
        with questions.noted():
            verdict = verdict_of(numbers := parse_numbers(cells), given, decimal)
            notation = Notation(tuple(sheet.na))
            readings.append(ColumnReading(cells.name, verdict.kind, verdict.note, notation))
            if verdict.kind != "left out":
                is_numeric = verdict.kind == "numeric"
                columns[cells.name] = numbers if is_numeric else to_categorical(cells, given)
    numeric = [column for column in columns.values() if isinstance(column, Numbers)]
    asked = {name for name, given in zip(sheet.names, roles, strict=True) if "numeric" in given}
    with questions.noted():
        written = NumberReader(decimal, {}, doubts).read(numeric, asked)
    questions.ask()
    notations = {numbers.cells.name: each for numbers, each in zip(numeric, written, strict=True)}
    columns |= {each.cells.name: each.cells.per_row(each.values, float("nan")) for each in numeric}
    noted = (replace(r, notation=notations.get(r.name, r.notation)) for r in readings)
    return pd.DataFrame(columns, copy=False), tuple(noted)


def _is_note(cells: Cells, position: int) -> bool:
    """A few cells, to the right of a gap in the header."""
    before = "".join("x" if name else " " for name in cells.sheet.names[:position])
    return " " in before.lstrip() and 10 * int(cells.counts.sum()) < len(cells.codes)


@dataclass(frozen=True)
class Choices:
    """Columns to leave out, to keep whatever they look like, to give a type, and to tidy."""

    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    nominal: Sequence[str] = ()
    numeric: Sequence[str] = ()
    merge: Sequence[str] = ()
    missing: str = "category"

    def __post_init__(self) -> None:
        if self.missing == "available":
            raise InputError(
                Option("missing", self.missing),
                " is a setting of some classifiers, such as TAN, and does not apply here. "
                "Choose category or drop.",
            )
        if self.missing not in ("category", "drop"):
            raise InputError(
                Option("missing", self.missing), " is not valid. Choose category or drop."
            )

    def resolve(
        self, finder: ColumnFinder, jobs: Mapping[str, int], regression: bool = False
    ) -> list[Roles]:
        """`jobs` has the positions of the target and of any groups, time, weights or counts."""
        roles: list[Roles] = [set() for _ in finder.names]
        for role in ("drop", "keep", "nominal", "numeric", "merge"):
            for position in finder.require_all(getattr(self, role), "for ", Option(role)):
                roles[position].add(role)
        for job, position in jobs.items():
            if job != "target":
                roles[position] &= {*jobs, "keep"} if job == "time" else {*jobs}
            roles[position].add(job)
        allowed = (*_COMPATIBLE, {"target", "numeric" if regression else "nominal"})
        for name, given in zip(finder.names, roles, strict=True):
            if len(given := given - {"merge"}) > 1 and given not in allowed:
                options = [part for role in sorted(given) for part in (" and ", Option(role))]
                place = f"{finder.source}: {name!r}"
                raise InputError(place, " is named by ", *options[1:], ". Choose one.")
        if regression:
            roles[jobs["target"]] = {"numeric", "target"}
        return roles


def verdict_of(numbers: Numbers, roles: Roles, decimal: str | None) -> Verdict:
    """Whether a column is numeric, nominal or left out: by the user's word, or by its cells."""
    if "drop" in roles:
        return Verdict("left out", "as asked")
    cells = numbers.cells.calculated()
    for job, note in JOB_NOTES.items():
        if roles == {job}:
            return Verdict("left out", note)
    if "numeric" in roles:
        return Verdict("numeric", "as asked")
    if "nominal" in roles:
        return Verdict("nominal", "as asked")
    if "target" in roles:
        return Verdict("nominal") if cells.declared == "nominal" else class_verdict(numbers)
    if len(cells.texts) == 0:
        return Verdict("nominal") if "keep" in roles else Verdict("left out", "empty")
    verdict = _kind(numbers, decimal)
    reason = reason_to_leave_out(numbers, verdict)
    if "keep" in roles:
        return Verdict("numeric") if reason in ("dates", "times") else verdict
    if verdict.kind == "nominal" and not cells.declared and reason != "dates":
        refuse_units(cells)
    return Verdict("left out", reason) if reason else verdict


def _kind(numbers: Numbers, decimal: str | None) -> Verdict:
    cells = numbers.cells
    if cells.declared and cells.declared != "integer":  # long integers may be codes
        return Verdict("numeric" if cells.holds_numbers else "nominal")
    if not holds_lists(cells, decimal):
        return kind_of(numbers)
    if not numbers.is_word.any() and not decimal:
        place, text = cells.first(numbers.values % 1 > 0)
        raise InputError(
            f"{place}: {text!r} could be a list of choices, or a decimal fraction. Use ",
            Option("nominal", [cells.name]),
            " or ",
            Option("numeric", [cells.name]),
            ".",
        )
    return Verdict("nominal", "lists")
