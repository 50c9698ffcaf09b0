"""Judging a fitted model on labelled rows: what `evaluate` does."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mcges.api.beside_rows import as_series, check_length, features_of, named_column, truth_of
from mcges.api.challenging import RivalColumn, RivalModel, check_challenger
from mcges.api.fitted import last_step, model_and_observed
from mcges.api.prediction import Answers
from mcges.assessment.disclosure import FEWEST_ROWS
from mcges.assessment.predictions import Predictions
from mcges.assessment.quality import Quality
from mcges.errors import InputError, McgesWarning, Option
from mcges.model.base import Model
from mcges.model.costs import as_cost_matrix
from mcges.model.file import read_model
from mcges.model.profiling import hashes_of, numbers_of
from mcges.model.schema import Schema
from mcges.outputs.folder import Claim, claimed
from mcges.outputs.kinds import EVALUATION
from mcges.outputs.single_file import Reads
from mcges.progress import Progress, no_progress
from mcges.report.signoff.card import Card, card_of
from mcges.report.signoff.commands import Commands, PythonCalls
from mcges.report.signoff.evaluation import ModelEvaluation
from mcges.report.signoff.examination import subgroups_of
from mcges.report.signoff.findings import overlap_message
from mcges.report.signoff.movement import MovementCounter
from mcges.tables.columns.numeric import NumberReader
from mcges.tables.columns.warnings import ColumnWarnings
from mcges.tables.columns.weights import are_whole, check_one_of, refuse_counts_as_weights
from mcges.tables.encoding.column import UNSEEN, encode, plain
from mcges.tables.files.opening import Source, place_of
from mcges.tables.files.sheet import Batch, ColumnFinder, Sheet
from mcges.tables.files.writing import csv_text
from mcges.tables.matching import OutcomeReader, read_features
from mcges.wording import counted

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from sklearn.base import BaseEstimator

ROWS_AT_ONCE = 50_000  # few enough to stay in the processor's cache


def evaluate(
    classifier: BaseEstimator,
    X: ArrayLike,
    y: ArrayLike,
    *,
    positive: Any = None,
    by: str | Sequence[str] | ArrayLike | None = None,
    weights: str | ArrayLike | None = None,
    counts: str | ArrayLike | None = None,
    threshold: float | None = None,
    costs: Mapping[Any, Mapping[Any, float]] | ArrayLike | None = None,
    against: BaseEstimator | None = None,
    against_column: str | ArrayLike | None = None,
    out: str | Path | None = None,
) -> ModelEvaluation:
    """Judge a fitted classifier on rows whose true classes are known, as `mcges evaluate` does.

    Parameters
    ----------
    classifier
        A fitted classifier, or a pipeline or search that ends in one.
    X, y
        Rows that it has not seen, and their labels. A row with no label is left out. Columns are
        matched by name, and others are ignored.
    positive
        The class that matters most. By default, the one that the model remembers or, of two
        classes, the rarer.
    by
        Also judge each subgroup: the name of a column of X, a list of them, or a value for each
        row.
    weights, counts
        How important each row is, or how often it occurred: the name of a column of X, or a number
        for each row.
    threshold
        Predict the positive class from this probability up, in place of the model's own rule.
    costs
        `{true class: {predicted class: cost}}`, in place of the model's own costs. They price its
        decisions and each threshold, and do not change the decisions.
    against
        A challenger: another fitted classifier of the same classes, to try on the same rows.
    against_column
        Or any library's probabilities of the positive class: the name of a column of X, or a number
        for each row. They are turned into decisions as the model's are.
    out
        A folder for `report.html`, and for its numbers as CSV files.

    Returns
    -------
    ModelEvaluation
        Print it for a summary. Its `measures` and its other tables are DataFrames.
    """
    check_one_of(weights, counts)
    X = X.to_pandas() if hasattr(X, "to_pandas") else X
    are_counts = counts is not None
    given_weights = named_column(
        X, counts if are_counts else weights, "counts" if are_counts else "weights"
    )
    are_names = isinstance(by, list | tuple) and len(by) != np.shape(y)[0]
    asked: Any = by if are_names else [by]
    groups = [cells for each in asked if (cells := named_column(X, each, "by")) is not None]
    features = "X" if features_of(classifier, X) is X else "X[classifier.feature_names_in_]"
    options = {"by": by, "weights": weights, "counts": counts, "costs": costs}
    options |= {"against": against, "against_column": against_column}
    model, frame = model_and_observed(classifier, X, among_others=True)
    trial = Trial(card_of(last_step(classifier), model, positive), threshold, costs)
    labels = as_series(y, len(frame), "y")
    for name, cells in (*(("by", each) for each in groups), ("weights", given_weights)):
        if cells is not None:
            check_length(cells, len(frame), Option(name))
    truth, row_weights = _truth(labels, model.classes), _weights(given_weights, are_counts)
    if row_weights is not None and not are_counts:
        _check_not_counts(
            "X", frame, truth, weights if isinstance(weights, str) else ..., row_weights
        )
    rival = _rival(model, X, against, against_column, _is_used(truth, row_weights))
    with _claimed(out) as claim:
        for start in range(0, len(frame), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            part = None if row_weights is None else row_weights[rows]
            trial.add(frame.iloc[rows], truth[rows], part, are_counts)
        commands = PythonCalls.on_rows(features, options)
        return _written(trial.result(None, groups, commands, rival), claim)


def evaluate_file(
    model: str | Path,
    data: Source,
    *,
    target: str | None = None,
    positive: str | None = None,
    by: str | Sequence[str] | None = None,
    weights: str | None = None,
    counts: str | None = None,
    threshold: float | None = None,
    costs: Mapping[str, Mapping[str, float]] | None = None,
    against: str | Path | None = None,
    against_column: str | None = None,
    out: str | Path | None = None,
    commands: Commands | None = None,
    progress: Progress = no_progress,
    **file_options: Any,
) -> ModelEvaluation:
    """Judge a model file on a file of labelled rows, as `mcges evaluate` does.

    `target` is the column of labels, by default the one that the model was fitted on. `by`,
    `weights`, `counts` and `against_column` name columns too, and `against` is a model file.
    `file_options` say how to read the file, as for `load_table`.
    `commands` spell the report's instructions, by default as calls in Python. See
    `evaluate` for the rest.
    """
    options = {"target": target, "by": by, "weights": weights, "counts": counts, "costs": costs}
    options |= {"against": str(against) if against else None, "against_column": against_column}
    commands = commands or PythonCalls.on_files(str(model), place_of(data), file_options, options)
    saved = read_model(model)
    schema = saved.model.schema
    trial = Trial(card_of(saved, saved.model, positive), threshold, costs)
    check_one_of(weights, counts)
    measured, others = _numeric_features(schema, [by] if isinstance(by, str) else by or ())
    notations = {column.name: column.notation for column in schema.columns}
    numbers = NumberReader(file_options.get("decimal"), notations, ColumnWarnings())
    reader = OutcomeReader(
        target or schema.target,
        schema.classes,
        counts or weights,
        bool(counts),
        others,
        numbers,
        schema.names,
    )
    check_challenger(saved.model, against, against_column)
    rival = _rival_in_file(saved.model, data, against, against_column, file_options)

    def read(sheet: Sheet, batch: Batch) -> None:
        reader.read(sheet, batch)
        if isinstance(rival, RivalColumn):
            rival.read(sheet, batch, numbers, _is_used(reader.truth[-1], reader.weights))

    parts = []
    optional = set(saved.model.columns_not_needed).difference(measured)
    with _claimed(out, reads=[model, data, *([against] if against else [])]) as claim:
        for frame in read_features(data, schema.columns, (), read, optional, **file_options):
            trial.add(frame, reader.truth[-1], reader.weights, reader.are_counts)
            parts.append(frame[measured])
            progress("Predicting rows", frame.index[-1] + 1, None)
        if weights and reader.weights is not None and len(parts) == 1:
            _check_not_counts(place_of(data), frame, reader.truth[0], weights, reader.weights)
        reader.warn_of_unlabelled()
        groups = [*reader.groups(), *(cells for _, cells in pd.concat(parts).items())]
        found = trial.result(place_of(data), groups, commands, rival)
        progress("Writing the report", 0, None)
        return _written(found, claim)


def _rival_in_file(
    model: Model, data: Source, against: str | Path | None, column: str | None, reading: Any
) -> RivalModel | RivalColumn | None:
    if against is None:
        return None if column is None else RivalColumn(column)
    other = read_model(against).model

    def frames() -> Iterator[pd.DataFrame]:
        """It may have other features, or read them otherwise, so it gets a pass of its own."""
        try:
            yield from read_features(
                data, other.columns, optional=other.columns_not_needed, **reading
            )
        except InputError as error:
            raise InputError(f"For the challenger, {against}: ", error) from None

    return RivalModel(Path(against).name, other, frames(), model)


def _numeric_features(schema: Schema, names: Sequence[str]) -> tuple[list[str], list[str]]:
    """Those of the names that the model reads as numbers, and the rest."""
    finder = ColumnFinder("The model", schema.names[:-1])
    nodes = {name: finder.find(name) for name in names}
    numeric = {
        n: schema.names[at]
        for n, at in nodes.items()
        if at is not None and schema.columns[at].is_numeric
    }
    return list(dict.fromkeys(numeric.values())), [name for name in names if name not in numeric]


def _check_not_counts(
    source: str, frame: pd.DataFrame, truth: np.ndarray, name: Any, weights: np.ndarray
) -> None:
    cells = pd.concat([frame, pd.Series(truth, frame.index)], axis=1, ignore_index=True)
    refuse_counts_as_weights(source, cells, name, weights)


def _claimed(out: str | Path | None, reads: Reads = ()) -> AbstractContextManager[Claim | None]:
    return nullcontext() if out is None else claimed(out, EVALUATION, reads)


def _written(found: ModelEvaluation, claim: Claim | None) -> ModelEvaluation:
    if claim is not None:
        from mcges.report.signoff.pages import evaluation_page

        if found.overall.rows < FEWEST_ROWS:
            raise InputError(
                f"A report on under {FEWEST_ROWS} rows would show each one's outcome. Add rows, or "
                "leave out ",
                Option("out"),
                ".",
            )
        tables = found.tables() | found.card.tables()
        texts = {f"{name}.csv": csv_text(table) for name, table in tables.items()}
        claim.replace(texts | {"report.html": evaluation_page(found)})
    return found


def _truth(labels: pd.Series, classes: np.ndarray) -> np.ndarray:
    truth = truth_of(labels, classes)
    if len(absent := np.flatnonzero(truth == UNSEEN)):
        message = (
            f"Left out {counted(len(absent), 'row')} with no label, from position {absent[0]}."
        )
        warnings.warn(message, McgesWarning, stacklevel=3)
    return truth


def _is_used(truth: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    return truth != UNSEEN if weights is None else (truth != UNSEEN) & (weights > 0)


def _rival(
    model: Model, X: Any, against: BaseEstimator | None, column: Any, is_used: np.ndarray
) -> RivalModel | RivalColumn | None:
    check_challenger(model, against, column)
    if against is not None:
        other, frame = model_and_observed(against, X, among_others=True)
        return RivalModel(card_of(last_step(against), other).method, other, [frame], model)
    if (cells := named_column(X, column, "against_column")) is None:
        return None
    check_length(cells, len(is_used), Option("against_column"))
    rival = RivalColumn(column if isinstance(column, str) else "the given probabilities")
    rival.take(cells, is_used)
    return rival


def _weights(given: pd.Series | None, are_counts: bool) -> np.ndarray | None:
    if given is None:
        return None
    weights = pd.to_numeric(given, errors="coerce").to_numpy(float, na_value=np.nan)
    if (faulty := ~(np.isfinite(weights) & (weights >= 0))).any():
        raise InputError(
            f"The weight at position {faulty.argmax()} is {plain(given.iloc[faulty.argmax()])!r}. "
            "Give every row a finite weight of 0 or more."
        )
    if are_counts and not are_whole(weights):
        raise InputError("Counts are whole numbers. Give any others as ", Option("weights"), ".")
    return weights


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
        kept = _is_used(truth, weights)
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
        self,
        source: str | None,
        groups: Sequence[pd.Series],
        commands: Commands,
        rival: RivalModel | RivalColumn | None = None,
    ) -> ModelEvaluation:
        """Each of `groups` has a value for each row that was given."""
        overall, kept = self._overall(source or "y"), np.concatenate(self._kept)
        numeric = {column.name: column for column in self._model.columns if column.is_numeric}
        divisions = {
            str(cells.name): subgroups_of(overall, cells[kept], numeric.get(str(cells.name)))
            for cells in groups
        }
        training, movement = self._model.training, self._movement.result()
        overlap = 0.0 if training is None else training.overlap(np.hstack(self._hashes))
        if overlap:
            advice = "The figures flatter it: evaluate it on rows that it has not seen."
            warnings.warn(f"{overlap_message(overlap)} {advice}", McgesWarning, stacklevel=3)
        challenge = rival.challenge(overall, kept, self._answers) if rival else None
        return ModelEvaluation(
            self._card,
            overall,
            movement,
            commands,
            overlap,
            source,
            divisions,
            self._threshold,
            challenge,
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
