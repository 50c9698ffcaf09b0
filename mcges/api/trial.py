"""Trying a model on labelled rows, a batch at a time."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mcges.api.answers import Answers
from mcges.assessment.predictions import Predictions
from mcges.assessment.quality import Quality
from mcges.errors import InputError, McgesWarning, Option
from mcges.model.costs import as_cost_matrix
from mcges.model.training import hashes_of, numbers_of
from mcges.report.signoff.card import Card
from mcges.report.signoff.commands import Commands
from mcges.report.signoff.evaluation import ModelEvaluation
from mcges.report.signoff.findings import overlap_message
from mcges.report.signoff.movement import MovementCounter
from mcges.report.signoff.subgroups import subgroups_of
from mcges.tables.encoding.column import UNSEEN, encode


class Trial:
    """Keeps each row's probabilities, and only counts of its features."""

    def __init__(self, card: Card, threshold: float | None, costs: Any) -> None:
        self._card, self._model, self._threshold = card, card.model, threshold
        self._costs = (
            self._model.costs if costs is None else as_cost_matrix(costs, card.model.classes)
        )
        self._movement = MovementCounter(card.model, card.positive)
        self._hashes: list[np.ndarray] = []
        self._parts: list[Predictions] = []
        self._kept: list[np.ndarray] = []
        named = None if card.positive_is_assumed else card.positive
        positive = None if named is None else card.model.classes[named]
        self._answers = Answers(card.model, threshold=threshold, positive=positive)

    def add(
        self,
        frame: pd.DataFrame,
        truth: np.ndarray,
        weights: np.ndarray | None,
        are_counts: bool,
    ) -> None:
        """A row with no label, or no weight, is left out."""
        kept = truth != UNSEEN if weights is None else (truth != UNSEEN) & (weights > 0)
        self._kept.append(kept)
        if not kept.all():
            frame, truth = frame[kept], truth[kept]
            weights = None if weights is None else weights[kept]
        if len(truth):
            codes = encode(self._model.columns, frame)
            log_posterior = self._model.log_posterior(frame, codes)
            predicted = self._answers.decide(log_posterior)
            chances = np.exp(log_posterior)
            part = Predictions(truth, predicted, chances, weights, self._costs, are_counts)
            self._parts.append(part)
            numbers = numbers_of(self._model.columns, frame)
            self._movement.add(frame, numbers, codes, chances, part.counts)
            self._hashes.append(hashes_of(numbers, codes, truth, part.counts))

    def result(
        self, source: str | None, groups: Sequence[pd.Series], commands: Commands
    ) -> ModelEvaluation:
        """Each of `groups` has a value for each row that was given."""
        overall, kept = self._overall(source or "y"), np.concatenate(self._kept)
        numeric = {column.name: column for column in self._model.columns if column.is_numeric}
        divisions = {
            str(cells.name): subgroups_of(overall, cells[kept], numeric.get(str(cells.name)))
            for cells in groups
        }
        training, movement = self._model.training, self._movement.result()
        overlap = 0.0 if training is None else training.fingerprint.overlap(np.hstack(self._hashes))
        if overlap:
            advice = "The figures flatter it: evaluate it on rows that it has not seen."
            warnings.warn(f"{overlap_message(overlap)} {advice}", McgesWarning, stacklevel=3)
        return ModelEvaluation(
            self._card, overall, movement, commands, overlap, source, divisions, self._threshold
        )

    def _overall(self, source: str) -> Quality:
        if not self._parts:
            raise InputError(
                f"{source} has no row with a label, or none with any weight. Fill in the true "
                "classes: a model is evaluated against those."
            )
        given = self._parts[0] if len(self._parts) == 1 else Predictions.pooled(self._parts)
        overall, labels = Quality(given, self._card.positive), self._model.schema.labels
        if len(present := np.flatnonzero(overall.class_rows)) == 1:
            raise InputError(
                f"{source} holds only one class, {labels[present[0]]!r}, so it cannot show how "
                "well the model tells classes apart. Add rows of another class."
            )
        if overall.positive is not None and not overall.class_rows[overall.positive]:
            raise InputError(
                f"{source} has no row of the positive class, {labels[overall.positive]!r}. Add "
                "some, or choose another with ",
                Option("positive", labels[present[0]]),
                ".",
            )
        return overall
