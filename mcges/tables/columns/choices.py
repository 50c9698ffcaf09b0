"""What a user says of the columns, laid over what their cells suggest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mcges.errors import InputError, Option
from mcges.tables.columns.kinds import Verdict, kind_of, reason_to_leave_out, refuse_units
from mcges.tables.columns.nominal import holds_lists
from mcges.tables.columns.numbers import Numbers
from mcges.tables.columns.target import class_verdict
from mcges.tables.files.names import ColumnFinder

Roles = set[str]  # the options that name one column
JOB_NOTES = {
    "groups": "groups the rows",
    "time": "orders the rows",
    "weights": "weighs the rows",
    "counts": "counts the rows",
}
_COMPATIBLE = ({"keep", "nominal"}, {"keep", "numeric"}, {"keep", "target"}, {"keep", "time"})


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
