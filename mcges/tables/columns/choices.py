"""What a user says of the columns, laid over what their cells suggest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from mcges.errors import InputError, Option
from mcges.tables.columns.kinds import Verdict, kind_of, reason_to_leave_out
from mcges.tables.columns.numbers import Numbers
from mcges.tables.columns.target import class_verdict
from mcges.tables.files.names import ColumnFinder

Decide = Callable[[Numbers], Verdict]
_COMPATIBLE = ({"keep", "nominal"}, {"keep", "numeric"}, {"keep", "target"})


@dataclass(frozen=True)
class Choices:
    """Columns to leave out, to keep whatever they look like, and to give a type."""

    drop: Sequence[str] = ()
    keep: Sequence[str] = ()
    nominal: Sequence[str] = ()
    numeric: Sequence[str] = ()
    missing: str = "category"

    def __post_init__(self) -> None:
        if self.missing not in ("category", "drop"):
            raise InputError(
                Option("missing", self.missing), " is not valid. Choose category or drop."
            )

    def resolve(
        self,
        finder: ColumnFinder,
        target: int | None = None,
        groups: int | None = None,
        regression: bool = False,
    ) -> list[Decide]:
        """For each column, the function that gives its verdict."""
        roles: list[set[str]] = [set() for _ in finder.names]
        for role in ("drop", "keep", "nominal", "numeric"):
            for position in finder.require_all(getattr(self, role), "for ", Option(role)):
                roles[position].add(role)
        if target is not None:
            roles[target].add("target")
        if groups is not None:
            roles[groups] = (roles[groups] - {"drop"}) | {"groups"}
        allowed = (*_COMPATIBLE, {"target", "numeric" if regression else "nominal"})
        for name, given in zip(finder.names, roles, strict=True):
            if len(given) > 1 and given not in allowed:
                options = [part for role in sorted(given) for part in (" and ", Option(role))]
                place = f"{finder.source}: {name!r}"
                raise InputError(place, " is named by ", *options[1:], ". Choose one.")
        if target is not None and regression:
            roles[target] = {"numeric"}
        return [partial(_verdict, given) for given in roles]


def _verdict(roles: set[str], numbers: Numbers) -> Verdict:
    cells = numbers.cells
    if "drop" in roles:
        return Verdict("left out", "as asked")
    if "groups" in roles:
        return Verdict("left out", "groups the rows")
    if "numeric" in roles:
        return Verdict("numeric", "as asked")
    if "nominal" in roles:
        return Verdict("nominal", "as asked")
    declared = cells.sheet.declared.get(cells.name)
    if "target" in roles:
        return Verdict("nominal") if declared == "nominal" else class_verdict(numbers)
    if len(cells.texts) == 0:
        return Verdict("nominal") if "keep" in roles else Verdict("left out", "empty")
    verdict = Verdict(declared) if declared else kind_of(numbers)
    reason = None if "keep" in roles else reason_to_leave_out(numbers, verdict)
    return Verdict("left out", reason) if reason else verdict
