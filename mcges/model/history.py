"""What was done to a model after its fit: each edit and recalibration, oldest first."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from mcges.assessment.measures import MEASURES
from mcges.wording import fixed, printable, signed, text_table

EDIT, RECALIBRATION = "edit", "recalibration"


@dataclass(frozen=True)
class Holds:
    """What later edits must respect, by node."""

    removed: tuple[int, ...] = ()
    signs: dict[int, int] = field(default_factory=dict)
    """The directions of the second class's probability."""
    set_states: dict[int, list[str]] = field(default_factory=dict)
    """The names of the states whose effects were set."""
    tilt: tuple[float, ...] = ()
    """What class weights and base rates have added to each class's score."""

    @classmethod
    def from_record(cls, record: dict[str, Any], n_features: int) -> Holds:
        """Raises ValueError for a node that the model lacks."""
        holds = cls(
            tuple(map(int, record["removed"])),
            {int(node): 1 if sign > 0 else -1 for node, sign in record["signs"].items()},
            {int(node): list(map(str, names)) for node, names in record["set_states"].items()},
            tuple(map(float, record["tilt"])),
        )
        if not {*holds.removed, *holds.signs, *holds.set_states} <= {*range(n_features)}:
            raise ValueError("an edit names a feature that the model lacks")
        return holds


@dataclass(frozen=True)
class EffectChange:
    """A feature's effect on the log-odds of the class `label`, by the name of each state."""

    feature: str
    label: str
    before: dict[str, float]
    after: dict[str, float]

    def lines(self) -> list[tuple[str, float | None, float | None]]:
        """Each state with its effect before and after, or None where it was no state."""
        names = self.before | self.after
        return [(name, self.before.get(name), self.after.get(name)) for name in names]


@dataclass(frozen=True)
class Revision:
    """One edit or recalibration."""

    kind: str
    steps: list[str]
    """What was done, as sentences."""
    holds: Holds
    basis: str = ""
    """Which rows were used, and how far the measures can be trusted."""
    has_rows: bool = False
    note: str = ""
    parent: str = ""
    """The SHA-256 of the model file from which this one was made."""
    measures: dict[str, list[float]] = field(default_factory=dict)
    """Each one before and after."""
    effects: list[EffectChange] = field(default_factory=list)
    parent_rows: int = 0
    """How many rows the parent's training summary was of, or 0 if that is unknown."""
    parent_table: str = ""
    """The name of their table."""
    was_rough: bool = False
    """Whether the parent's answers to partial cases missed the rates in its training rows."""

    def measure_rows(self) -> list[list[str]]:
        """Each measure's title, its value before and after, and the change, as text."""
        return [
            [MEASURES[name].title, fixed(old, 4), fixed(new, 4), signed(new - old, 4)]
            for name, (old, new) in self.measures.items()
        ]

    def __str__(self) -> str:
        table = text_table(["measure", "before", "after", "change"], self.measure_rows(), "lr")
        blocks = ["\n".join(map(printable, self.steps)), table * bool(self.measures), self.basis]
        return "\n\n".join(filter(None, blocks))

    def to_record(self) -> dict[str, Any]:
        """As the model file holds it."""
        return asdict(self)

    @classmethod
    def from_record(cls, record: dict[str, Any], n_features: int) -> Revision:
        """The inverse of `to_record`."""
        if record["kind"] not in (EDIT, RECALIBRATION) or record["measures"].keys() - MEASURES:
            raise ValueError("its history is not valid")
        return cls(
            record["kind"],
            list(map(str, record["steps"])),
            Holds.from_record(record["holds"], n_features),
            str(record["basis"]),
            bool(record["has_rows"]),
            str(record["note"]),
            str(record["parent"]),
            {name: [float(old), float(new)] for name, (old, new) in record["measures"].items()},
            list(map(_effect_from, record["effects"])),
            int(record.get("parent_rows", 0)),
            str(record.get("parent_table", "")),
            bool(record.get("was_rough")),
        )


def _effect_from(record: dict[str, Any]) -> EffectChange:
    before, after = ({k: float(v) for k, v in record[key].items()} for key in ("before", "after"))
    return EffectChange(str(record["feature"]), str(record["label"]), before, after)


def history_text(history: Sequence[Revision]) -> str:
    """The revisions as a numbered list, for `show`."""
    lines = ["Changed since it was fitted:"]
    for number, revision in enumerate(history, 1):
        lines.append(f"  {number}. {revision.kind.capitalize()} of SHA-256 {revision.parent}")
        said = [*revision.steps, *[f"Note: {revision.note}"] * bool(revision.note)]
        lines += [f"     {printable(sentence)}" for sentence in said]
    return "\n".join(lines)
