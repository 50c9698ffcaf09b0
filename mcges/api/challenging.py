"""The challenger of an evaluation: another model, or a column of probabilities."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from mcges.api.prediction import Answers
from mcges.assessment.quality import Quality
from mcges.errors import InputError, Option
from mcges.model.base import Model
from mcges.model.profiling import hashes_of, numbers_of
from mcges.report.signoff.challenge import Challenge
from mcges.tables.columns.numbers import parse_numbers
from mcges.tables.columns.numeric import NumberReader
from mcges.tables.encoding.classes import positions_among
from mcges.tables.encoding.column import encode, plain
from mcges.tables.files.sheet import Batch, Cells, ColumnFinder, Sheet
from mcges.wording import listed, shown

_REMEDY = "Give each labelled row the challenger's probability of the positive class, from 0 to 1."


def check_challenger(model: Model, against: object, column: object) -> None:
    """Refuse two challengers, or one probability for a model of more than two classes."""
    if against is not None and column is not None:
        options = Option("against"), " and ", Option("against_column")
        raise InputError(*options, " each name a challenger. Keep one.")
    if column is not None and len(model.classes) > 2:
        raise InputError(
            Option("against_column"),
            f" is one probability, which cannot decide among the {len(model.classes)} classes of "
            f"{model.target!r}. Give a model with ",
            Option("against"),
            ".",
        )


class RivalModel:
    """Another model, which decides by its own rule unless a threshold is given."""

    def __init__(self, name: str, rival: Model, frames: Iterable[pd.DataFrame], of: Model) -> None:
        """`frames` hold every row, in the rival's own columns. `of` is the model challenged."""
        self._name, self._rival, self._frames = name, rival, frames
        self._places = positions_among(pd.Series(rival.classes, dtype=object), of.classes)
        if sorted(self._places) != list(range(len(of.classes))):
            own, theirs = (listed(map(shown, m.schema.labels), 6) for m in (of, rival))
            raise InputError(
                f"The challenger, {name}, has the classes {theirs}, and the model has {own}. "
                "Compare two models of the same classes."
            )

    def challenge(self, own: Quality, kept: np.ndarray, answers: Answers) -> Challenge:
        """`own` is of the rows that are `kept`, as decided by `answers`."""
        rival, given, order = self._rival, own.given, np.argsort(self._places)
        positive = None if own.positive is None else rival.classes[order[own.positive]]
        rule = Answers(rival, threshold=answers.threshold, positive=positive)
        parts, hashes, start, done = [], [], 0, 0
        for frame in self._frames:
            frame = frame[kept[start : (start := start + len(frame))]]
            if len(frame):
                rows, codes = slice(done, done := done + len(frame)), encode(rival.columns, frame)
                parts.append(rival.log_posterior(frame, codes))
                counts = None if given.counts is None else given.counts[rows]
                numbers = numbers_of(rival.columns, frame)
                hashes.append(hashes_of(numbers, codes, order[given.truth[rows]], counts))
        log_posterior, training = np.concatenate(parts), rival.training
        predicted = self._places[rule.decide(log_posterior)]
        other = replace(given, predicted=predicted, probabilities=np.exp(log_posterior[:, order]))
        overlap = 0.0 if training is None else training.fingerprint.overlap(np.hstack(hashes))
        labels, positions = answers.model.schema.labels, np.flatnonzero(kept)
        return Challenge(self._name, labels, own, replace(own, given=other), positions, overlap)


@dataclass
class RivalColumn:
    """Probabilities of the positive class, which are turned into decisions as the model's are."""

    name: str
    _parts: list[np.ndarray] = field(default_factory=list)

    def read(self, sheet: Sheet, batch: Batch, reader: NumberReader, is_used: np.ndarray) -> None:
        """Take a batch of a file. A row that is not used may lack its probability."""
        at = ColumnFinder(sheet.source, sheet.names).require(self.name, "to compare the model with")
        cells = Cells.of(sheet, batch, at).calculated()
        reader.read([numbers := parse_numbers(cells)])
        chances = cells.per_row(numbers.values, np.nan)
        if (row := _first_fault(chances, is_used)) is not None:
            what = "a blank" if np.isnan(chances[row]) else f"{chances[row]:g}"
            place = f"{sheet.source}, {sheet.row_word} {batch.lines[row]}, column {cells.name!r}"
            raise InputError(f"{place}: {what} is no probability. {_REMEDY}")
        self._parts.append(chances)

    def take(self, cells: pd.Series, is_used: np.ndarray) -> None:
        """The same for a column in memory."""
        chances = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
        if (row := _first_fault(chances, is_used)) is not None:
            problem = f" holds {plain(cells.iloc[row])!r} at position {row}."
            raise InputError(Option("against_column"), f"{problem} {_REMEDY}")
        self._parts.append(chances)

    def challenge(self, own: Quality, kept: np.ndarray, answers: Answers) -> Challenge:
        """As for `RivalModel`."""
        chances = np.concatenate(self._parts)[kept]
        both = np.column_stack([1 - chances, chances] if own.positive else [chances, 1 - chances])
        with np.errstate(divide="ignore"):
            predicted = answers.decide(np.log(both))
        if answers.threshold is not None and own.positive is not None:
            # A rounded probability may lie right on the threshold, and exp(log(p)) just below it.
            predicted = np.where(chances >= answers.threshold, own.positive, 1 - own.positive)
        other = replace(own, given=replace(own.given, predicted=predicted, probabilities=both))
        return Challenge(self.name, answers.model.schema.labels, own, other, np.flatnonzero(kept))


def _first_fault(chances: np.ndarray, is_used: np.ndarray) -> int | None:
    faulty = is_used & ~((chances >= 0) & (chances <= 1))
    return int(faulty.argmax()) if faulty.any() else None
