"""A model's answers for a batch of rows: the columns that `predict` writes."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from mcges.errors import McgesWarning, Option
from mcges.model.base import Model
from mcges.model.explain.contributions import Contributions
from mcges.model.intervals import intervals, uncertain_lookups
from mcges.model.lookup import Lookup
from mcges.model.query import check_sums_out
from mcges.parameters import NONE, number, whole
from mcges.tables.encoding.column import UNSEEN, Column
from mcges.tables.files.names import ColumnFinder

CELLS_AT_ONCE = 500_000
PARTS_AT_ONCE = 2_000_000
FEW_ROWS = 5  # fewer may well all be blank by chance


@dataclass(frozen=True)
class Answers:
    """What to say of each row. `mcges.predictions` describes the fields."""

    model: Model
    proba: bool = False
    interval: bool = False
    reasons: int = 0
    contributions: bool = False
    threshold: float | None = None
    positive: object = None
    unobserved: Sequence[str] = ()

    def __post_init__(self) -> None:
        whole(0).check(Option("reasons"), self.reasons)
        (number(0, 1) | NONE).check(Option("threshold"), self.threshold)
        if self.threshold is not None:
            self.model.required_positive(self.positive, Option("threshold"))
        if len(self.observed) < len(self.model.columns):
            check_sums_out(self.model)

    @cached_property
    def positive_class(self) -> int | None:
        return self.model.positive_class(self.positive)

    @property
    def contributions_class(self) -> int | None:
        """A column of contributions keeps one meaning down the rows, if there are two classes."""
        is_open = self.positive_class is None and len(self.model.classes) == 2
        return 1 if is_open else self.positive_class

    @cached_property
    def observed(self) -> dict[int, Column]:
        """The features that are to be read, by their nodes."""
        finder = ColumnFinder("The model", self.model.schema.names[:-1])
        left_out = finder.require_all(self.unobserved, "for ", Option("unobserved"))
        return {node: c for node, c in enumerate(self.model.columns) if node not in left_out}

    def of(self, frame: pd.DataFrame) -> Iterator[pd.DataFrame]:
        """The answers for a frame of the `observed` columns, in pieces of bounded size."""
        n_classes, n_features = len(self.model.classes), len(self.model.columns)
        step = CELLS_AT_ONCE // n_classes
        if self.reasons or self.contributions:
            step = PARTS_AT_ONCE // (n_classes * max(n_features, len(self.model.networks())))
        for start in range(0, len(frame), step := max(1, step)):
            rows = frame.iloc[start : start + step]
            yield pd.concat(self._blocks(rows), axis=1).set_axis(rows.index)

    def encode(self, rows: pd.DataFrame) -> np.ndarray:
        codes = np.full((len(self.model.columns), len(rows)), UNSEEN, np.int32)
        for (node, column), (_, cells) in zip(self.observed.items(), rows.items(), strict=False):
            codes[node] = column.encode(cells)
        return codes

    def watched(self, frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        """The frames, and then a warning of columns that were blank in all of them."""
        used, shares = set(self.model.features_used), self.model.frequencies()
        blank = {
            at: column.name
            for at, (node, column) in enumerate(self.observed.items())
            if column.has_missing and column.name in used and shares[node][-1] <= 0.5
        }
        n_rows = 0
        for frame in frames:
            blank = {at: name for at, name in blank.items() if frame.iloc[:, at].isna().all()}
            n_rows += len(frame)
            yield frame
        if (names := list(blank.values())) and n_rows >= FEW_ROWS:
            doubt = (
                f"Every cell of {', '.join(map(repr, names))} is blank, which is read as "
                '"recorded as missing": a finding that the model has learned from. If it was '
                "simply not observed, use "
            )
            warnings.warn(McgesWarning(doubt, Option("unobserved", names), "."), stacklevel=2)

    @cached_property
    def _uncertain(self) -> list[Lookup]:
        return uncertain_lookups(self.model)

    def _blocks(self, rows: pd.DataFrame) -> Iterator[pd.DataFrame]:
        codes, labels = self.encode(rows), self.model.schema.labels
        log_posterior = self.model.log_posterior(rows, codes)
        predicted = self.decide(log_posterior)
        yield pd.DataFrame({"prediction": pd.Categorical.from_codes(predicted, labels)})
        if self.proba or self.interval:
            yield pd.DataFrame(np.exp(log_posterior), columns=[f"p_{label}" for label in labels])
        if self.interval:
            ends = np.dstack(intervals(self._uncertain, codes, log_posterior))
            names = [f"p_{label}_{end}" for label in labels for end in ("low", "high")]
            yield pd.DataFrame(ends.reshape(len(rows), -1), columns=names)
        if self.reasons or self.contributions:
            yield from self._attributions(codes, log_posterior, predicted)

    def _attributions(
        self, codes: np.ndarray, log_posterior: np.ndarray, predicted: np.ndarray
    ) -> Iterator[pd.DataFrame]:
        labels, about = self.model.schema.labels, self.contributions_class
        favoured = predicted if about is None else np.full_like(predicted, about)
        found = Contributions.of(self.model, codes, log_posterior, favoured)
        if len(labels) > 2:
            yield pd.DataFrame({"against": pd.Categorical.from_codes(found.rival, labels)})
        if self.reasons:
            is_for_prediction = self.positive_class is None
            turned = (favoured != predicted) & is_for_prediction
            yield found.turned(turned).reasons(self.reasons)
        if self.contributions:
            yield found.to_frame()

    def decide(self, log_posterior: np.ndarray) -> np.ndarray:
        positive = self.positive_class
        if self.threshold is None or positive is None:
            return self.model.decide(log_posterior)
        others = log_posterior.copy()
        others[:, positive] = -np.inf
        reaches = np.exp(log_posterior[:, positive]) >= self.threshold
        return np.where(reaches, positive, others.argmax(axis=1))
