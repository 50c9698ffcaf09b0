"""A naive Bayes whose tables are no plain counts, which is what WANBIA and MANB both fit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from mcges.baselines.naive_bayes import UnsearchedClassifier
from mcges.counts.smoothing import Smoothing
from mcges.model.estimator import SingleNetworkMixin
from mcges.model.network import Network
from mcges.model.schema import Schema
from mcges.model.score_table import ScoreTable, sum_at
from mcges.parameters import one_of
from mcges.tables.encoding.training import TrainingData


@dataclass(frozen=True, eq=False)
class ListedFamily:
    """P(child | parents) as one table of logarithms."""

    child: int
    parents: tuple[int, ...]
    table: ScoreTable

    @cached_property
    def score_tables(self) -> list[ScoreTable]:
        """Just the one table."""
        return [self.table]

    def log_probs(self, codes: np.ndarray) -> np.ndarray:
        """log P(child | parents) as [row, class], from `codes` as [feature, row]."""
        return sum_at(self.score_tables, codes)

    def to_record(self) -> dict[str, Any]:
        """The logarithms, for a model file."""
        return {"log_probs": self.table.values.tolist()}


class AdjustedNaiveBayes(Network):
    """Each feature's arc from the class has a strength from 0, which is no arc, to 1."""

    def __init__(
        self,
        schema: Schema,
        log_prior: np.ndarray,
        log_tables: Sequence[np.ndarray],
        strengths: np.ndarray,
    ) -> None:
        """A table is [state, class]. Without an arc its columns are equal, and one is kept."""
        n = schema.class_node
        families = [
            ListedFamily(x, (n,), ScoreTable((x,), table))
            if strength > 0
            else ListedFamily(x, (), ScoreTable((x,), table[:, :1]))
            for x, (table, strength) in enumerate(zip(log_tables, strengths, strict=True))
        ]
        super().__init__(schema, [*families, ListedFamily(n, (), ScoreTable((), log_prior))])
        self.strengths = strengths

    def strengths_by_name(self) -> dict[str, float]:
        """Each feature's name, with the strength of its arc."""
        return dict(zip(self.schema.names[:-1], self.strengths.tolist(), strict=True))

    def to_record(self) -> dict[str, Any]:
        return super().to_record() | {"strengths": self.strengths.tolist()}

    @classmethod
    def from_record(cls, record: dict[str, Any], schema: Schema) -> Self:
        *sizes, n_classes = schema.sizes
        strengths = np.array(record["strengths"], float)
        if strengths.shape != (len(sizes),) or not ((strengths >= 0) & (strengths <= 1)).all():
            raise ValueError("the arcs' strengths are not valid")
        tables = [np.array(family["log_probs"], float) for family in record["families"]]
        shapes = [(size, n_classes if strengths[x] else 1) for x, size in enumerate(sizes)]
        if [table.shape for table in tables] != [*shapes, (n_classes,)]:
            raise ValueError("the tables do not match the columns")
        if not all(map(_is_distribution, tables)):
            raise ValueError("a table's probabilities are not valid")
        return cls(schema, tables[-1], tables[:-1], strengths)


class AdjustedClassifier(SingleNetworkMixin, UnsearchedClassifier):
    """The base of the classifiers that fit an `AdjustedNaiveBayes`."""

    _rules: ClassVar = {
        "smoothing": one_of("additive", "bdeu"),
    }


def counts_by_class(data: TrainingData) -> list[np.ndarray]:
    """For each feature, the weight of the rows as [state, class]."""
    n_classes = len(data.classes)
    return [
        np.bincount(states * n_classes + data.y, data.weights, size * n_classes).reshape(size, -1)
        for states, size in zip(data.codes, data.sizes[:-1], strict=True)
    ]


def log_table(counts: np.ndarray, smoothing: Smoothing) -> np.ndarray:
    """The smoothed log-probability of each position on the first axis."""
    smoothed = counts + smoothing.pseudo_count(list(counts.shape))
    return np.log(smoothed) - np.log(smoothed.sum(axis=0))


def _is_distribution(logs: np.ndarray) -> bool:
    return bool(np.isfinite(logs).all() and np.allclose(np.logaddexp.reduce(logs), 0, atol=1e-6))
