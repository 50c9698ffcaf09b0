"""What `edit` and `recalibrate` share: reading their rows, and recording what they did."""

from __future__ import annotations

import copy
import hashlib
import math
import pickle
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from mcges.api.evaluation import _truth, _weights, as_series, check_length
from mcges.assessment.disclosure import FEWEST_OF_A_CLASS
from mcges.assessment.measures import MEASURES
from mcges.assessment.predictions import Predictions
from mcges.errors import InputError, Option
from mcges.graph.constraints import Constraints, make_constraints
from mcges.mgd.editing.request import holds_of
from mcges.mgd.estimator import MCDiscriminativeClassifier
from mcges.mgd.model import DiscriminativeNetwork
from mcges.model.effects import EffectReader
from mcges.model.estimator import load_model
from mcges.model.history import EffectChange, Holds, Revision
from mcges.model.profiling import hashes_of, numbers_of
from mcges.model.rates import worst_miss
from mcges.outputs.kinds import MODEL
from mcges.outputs.single_file import check_output
from mcges.tables.columns.numeric import NumberReader
from mcges.tables.columns.warnings import ColumnWarnings
from mcges.tables.columns.weights import as_evidence, check_one_of
from mcges.tables.encoding.column import UNSEEN, encode
from mcges.tables.encoding.training import TrainingData
from mcges.tables.files.opening import Source, place_of
from mcges.tables.matching import OutcomeReader, read_features
from mcges.wording import counted, percent

SHOWN = ("accuracy", "balanced_accuracy", "auc", "log_loss", "brier", "cost")
FEWEST_FITTED = 20  # rows: with fewer, the result would tell of each one
LEAST_SHARE = 0.5  # of the rows of the fit, for an edit to refit on others...
AMPLE = 2_000  # ...unless every class has this many
STRUCTURE = ("max_parents", "required_arcs", "forbidden_arcs", "keep_features")


@dataclass(eq=False)
class Parent:
    """A classifier that is about to be revised, with any labelled rows, in its own states."""

    classifier: MCDiscriminativeClassifier
    sha256: str
    data: TrainingData | None = None
    source: str | None = None
    overlap: float = 0.0
    """The share of the rows from which the model has learnt already."""

    @classmethod
    def of(cls, classifier: Any, X: Any, y: Any, weights: Any, counts: Any) -> Parent:
        """From Python. The checksum is that of the file which `save` would write."""
        parent = cls(_editable(classifier), _checksum(classifier))
        if (X is None) != (y is None):
            raise InputError("Give both X and its labels y, or neither.")
        if X is not None:
            check_one_of(weights, counts)
            names = list(getattr(classifier, "feature_names_in_", ()))
            if names and isinstance(X, pd.DataFrame) and {*names} <= {*X.columns}:
                X = X[names]
            frame = classifier._as_fitted_frame(X)
            truth = _truth(as_series(y, len(frame), "y"), parent.model.classes)
            if (given := weights if counts is None else counts) is not None:
                check_length(given := as_series(given, None, "weights"), len(frame), "weights")
            parent._take(frame, truth, _weights(given, counts is not None), counts is not None)
        return parent

    @classmethod
    def of_files(
        cls, model: str | Path, data: Source | None, output: str | Path, **options: Any
    ) -> Parent:
        """From a model file and a table, neither of which may be the `output`."""
        check_output(output, MODEL, [model, data])
        classifier = _editable(load_model(model))
        parent = cls(classifier, hashlib.sha256(Path(model).read_bytes()).hexdigest())
        if data is not None:
            parent._read(data, **options)
        return parent

    @property
    def model(self) -> DiscriminativeNetwork:
        """The classifier's."""
        return self.classifier.model_

    @property
    def holds(self) -> Holds:
        """What a revision must respect."""
        return holds_of(self.model, self.classifier.monotone)

    @property
    def constraints(self) -> Constraints:
        """On the arcs, as they were declared at fit."""
        given = {k: getattr(self.classifier, k) for k in (*STRUCTURE, "augmented_naive_bayes")}
        return make_constraints(self.model.schema.names, **given)

    def check_enough_to_refit(self) -> None:
        """Refuse rows so much fewer than the fit's that a refit would lose what it had learnt."""
        if (data := self.data) is None:
            return
        rows = np.bincount(data.y, data.counts, len(data.classes))
        least = math.ceil(LEAST_SHARE * (fitted := self.model.fitted_on()[0]))
        if rows.sum() < least and rows.min() < AMPLE:
            raise InputError(
                f"{self.source or 'X'} has {rows.sum():,.0f} labelled rows, and the model was "
                f"fitted on {fitted:,}. A refit on so few would lose what it has learnt. Give the "
                f"rows that it was fitted on, or at least {least:,} others, or edit it with no "
                "rows. To suit its probabilities to these rows, recalibrate it."
            )

    def rows_in_words(self) -> str:
        """How many rows there are, and whether the model had learnt from them."""
        assert self.data is not None
        n_rows = len(self.data.y) if self.data.counts is None else int(self.data.counts.sum())
        rows = f"Measured on {counted(n_rows, 'row')}{f' of {self.source}' if self.source else ''}"
        if self.overlap > 0.95:
            said = "Both models learnt from them, so both figures flatter."
        elif self.overlap:
            said = f"The new model learnt from them all, and the old from {percent(self.overlap)}."
        elif self.model.training is None or any(
            step.startswith("Pooled") for each in self.model.history for step in each.steps
        ):  # pooling changes the states by which earlier rows were known
            said = "The new model learnt from them, and the old may have."
        else:
            said = "The new model learnt from them, and the old seems not to have, so the change "
            said += "flatters the new one."
        return f"{rows}. {said} For a fair figure, evaluate it on other rows."

    def revised(
        self, model: DiscriminativeNetwork, revision: Revision, touched: Iterable[int]
    ) -> MCDiscriminativeClassifier:
        """A new classifier with this model, whose history gains the revision and its figures."""
        old = self.model
        model.doubts = old.doubts
        if (c := model.described_class()) is None:
            c = int(model.log_prior.argmax())
        effects = [
            EffectChange(
                old.schema.names[node],
                old.schema.labels[c],
                *(_effect(each, node, c) for each in (old, model)),
            )
            for node in touched
        ]
        revision = replace(
            revision, parent=self.sha256, effects=effects, was_rough=bool(worst_miss(old))
        )
        if (training := old.training) is not None:
            table = training.table or ""
            revision = replace(revision, parent_rows=training.rows, parent_table=table)
        if self.data is not None:
            before, after = (_measures(each, self.data) for each in (old, model))
            measures = {name: [before[name], after[name]] for name in before}
            revision = replace(revision, measures=measures, has_rows=True)
        model.history = (*old.history, revision)
        classifier: Any = object.__new__(type(self.classifier))
        own = {k: v for k, v in vars(self.classifier).items() if k not in ("model_", "_predictor")}
        classifier.__dict__.update(copy.deepcopy(own))
        classifier._adopt(model)
        if model.positive is not None:
            classifier.positive = model.classes.tolist()[model.positive]
        if signs := revision.holds.signs:
            towards = 1 if model.positive_class() else -1
            classifier.monotone = {old.schema.names[n]: s * towards for n, s in signs.items()}
        else:
            classifier.monotone = None
        return classifier

    def _read(
        self,
        data: Source,
        target: str | None = None,
        weights: str | None = None,
        counts: str | None = None,
        **file_options: Any,
    ) -> None:
        check_one_of(weights, counts)
        schema, self.source = self.model.schema, Path(place_of(data)).name
        notations = {column.name: column.notation for column in schema.columns}
        numbers = NumberReader(file_options.get("decimal"), notations, ColumnWarnings())
        weighing = counts or weights, bool(counts)
        reader = OutcomeReader(
            target or schema.target, schema.classes, *weighing, (), numbers, schema.names
        )
        frames, parts = [], []
        for frame in read_features(data, schema.columns, on_batch=reader.read, **file_options):
            frames.append(frame)
            parts.append(np.ones(len(frame)) if reader.weights is None else reader.weights)
        reader.warn_of_unlabelled()
        truth = np.concatenate(reader.truth)
        self._take(pd.concat(frames), truth, np.concatenate(parts), reader.are_counts)

    def _take(
        self, frame: pd.DataFrame, truth: np.ndarray, weights: np.ndarray | None, are_counts: bool
    ) -> None:
        model, weights = self.model, np.ones(len(truth)) if weights is None else weights
        kept = (truth != UNSEEN) & (weights > 0)
        frame, truth, weights = frame[kept], truth[kept], weights[kept].astype(float)
        rows = np.bincount(truth, weights if are_counts else None, len(model.classes))
        _check_rows(rows, model.schema.labels, self.source or "y")
        if not are_counts and (weights != 1).any():
            weights = as_evidence(weights, truth)
        codes = np.vstack([encode(model.columns, frame), truth]).astype(np.int32)
        data = TrainingData(frame, model.columns, model.target, model.classes, codes, weights, kept)
        hashes = hashes_of(numbers_of(model.columns, frame), data.codes, truth, data.counts)
        self.data, self.overlap = data, model.training.overlap(hashes) if model.training else 0.0


def _check_rows(rows: np.ndarray, labels: tuple[str, ...], source: str) -> None:
    if np.count_nonzero(rows) == 1:
        raise InputError(
            f"{source} holds only one class, {labels[rows.argmax()]!r}. Add rows of another."
        )
    if rows.sum() < FEWEST_FITTED or np.sort(rows)[-2] < FEWEST_OF_A_CLASS:
        raise InputError(
            f"{source} has too few labelled rows: the new model would tell their outcomes. Give at "
            f"least {FEWEST_FITTED}, with {FEWEST_OF_A_CLASS} or more in each of two classes."
        )


def _editable(classifier: Any) -> MCDiscriminativeClassifier:
    if not isinstance(classifier, MCDiscriminativeClassifier):
        raise InputError(
            f"A {type(classifier).__name__} cannot be edited or recalibrated. Only the default "
            "method, MGD, can, as its effects are fitted together. Fit with ",
            Option("method", "auto"),
            ", or take the MGD out of its pipeline.",
        )
    if not hasattr(classifier, "model_"):
        raise InputError("This classifier has not been fitted. Call its `fit` first.")
    return classifier


def _checksum(classifier: MCDiscriminativeClassifier) -> str:
    with TemporaryDirectory() as folder:
        try:
            classifier.save(path := Path(folder, "model.json"))
        except InputError:  # its labels are of a type that only a pickle can hold
            return hashlib.sha256(pickle.dumps(classifier)).hexdigest()
        return hashlib.sha256(path.read_bytes()).hexdigest()


def _effect(model: DiscriminativeNetwork, node: int, c: int) -> dict[str, float]:
    """As the card shows it. A feature that is not used has none."""
    column = model.columns[node]
    if column.name not in model.features_used:
        return dict.fromkeys(column.state_names, 0.0)
    (effect,) = EffectReader(model, [c]).of([node])
    assert effect.log_odds is not None
    return dict(zip(column.state_names, effect.log_odds[:, 0].round(4).tolist(), strict=True))


def _measures(model: DiscriminativeNetwork, data: TrainingData) -> dict[str, float]:
    logs = model.log_posterior(data.frame)
    given = Predictions(data.y, model.decide(logs), np.exp(logs), data.weights, model.costs)
    found = {name: MEASURES[name].of(given) for name in SHOWN}
    return {name: round(float(value), 4) for name, value in found.items() if value is not None}
