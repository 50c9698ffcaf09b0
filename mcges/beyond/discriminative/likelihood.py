"""The conditional likelihood of the rows, in blocks that threads can share.

Scores have a column for each class or, with two classes, one column: the log-odds of the second.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logsumexp

from mcges.beyond.discriminative.rows import ABSENT_CLASS_ROWS, Rows
from mcges.beyond.discriminative.terms import Term

BLOCK_ROWS = 2**14  # the same for any number of threads, and so is every sum

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]
"""`map`, or that of a pool of threads."""

ChosenShapes = Sequence[tuple[int, np.ndarray]]
"""Positions of terms, each with some of its shapes as float32 [shape, cell]."""


def probabilities(scores: np.ndarray) -> np.ndarray:
    if scores.shape[1] == 1:
        return expit(scores)
    chances = np.exp(scores - scores.max(axis=1, keepdims=True))
    return chances / chances.sum(axis=1, keepdims=True)


def misfit(scores: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> float:
    """Minus the log-likelihood."""
    totals = np.logaddexp(0, scores[:, 0]) if scores.shape[1] == 1 else logsumexp(scores, axis=1)
    return float(weights @ (totals - (targets * scores).sum(axis=1)))


def prior_scores(rows: Rows) -> np.ndarray:
    logs = np.log(rows.class_counts)
    return logs[1:] - logs[0] if len(logs) == 2 else logs - logs.mean()


class Block:
    """Some rows, with their scores under the current coefficients."""

    def __init__(self, rows: Rows, targets: np.ndarray) -> None:
        self.codes, self.weights = rows.codes, rows.weights[:, None]
        self.targets = targets[rows.y]

    def lay_out(self, terms: Sequence[Term], starts: np.ndarray, tables: np.ndarray) -> None:
        """Mark each row's cell of each term. `starts` says where each term's cells begin."""
        self.cells = np.array([term.cells(self.codes) for term in terms], np.int32)
        marked = (self.cells + starts[:-1, None].astype(np.int32)).T.ravel()
        ends = np.arange(0, len(marked) + 1, len(terms), dtype=np.int32)
        shape = (self.cells.shape[1], starts[-1])
        self.design = csr_array((_ones(len(marked)), marked, ends), shape=shape)
        self.transposed = self.design.T
        self._set(self.design @ tables)

    def _set(self, scores: np.ndarray) -> None:
        self.scores, self.chances = scores, probabilities(scores)
        self.residuals = self.weights * (self.targets - self.chances)

    @property
    def curvatures(self) -> np.ndarray:
        return self.weights * self.chances * (1 - self.chances)

    def gain_over(self, scores: np.ndarray) -> float:
        """In log-likelihood, over giving every row these scores."""
        rest = self.targets, self.weights[:, 0]
        return misfit(scores[None], *rest) - misfit(self.scores, *rest)

    def aim(self, tables: np.ndarray) -> np.ndarray:
        """Start a line search towards these changes of the tables. Returns as `move` does."""
        self._origin, self._direction = self.scores, self.design @ tables
        return self._derivatives()

    def move(self, step: float) -> np.ndarray:
        """The log-likelihood's slope, and minus its second derivative, so far along the line."""
        self._set(self._origin + step * self._direction)
        return self._derivatives()

    def _derivatives(self) -> np.ndarray:
        expected = self.chances * self._direction
        spread = (expected * self._direction).sum(axis=1) - expected.sum(axis=1) ** 2
        return np.array([np.vdot(self.residuals, self._direction), self.weights[:, 0] @ spread])

    def shapes_at(self, chosen: ChosenShapes) -> np.ndarray:
        """A row for each chosen shape, and a column for each row of the block."""
        values = np.empty((sum(len(shapes) for _, shapes in chosen), len(self.weights)), np.float32)
        start = 0
        for term, shapes in chosen:
            shapes.take(self.cells[term], 1, values[start : start + len(shapes)], "clip")
            start += len(shapes)
        return values

    def hessians(self, chosen: ChosenShapes) -> np.ndarray:
        """Minus the second derivatives among the chosen shapes, within each class."""
        values = self.shapes_at(chosen)
        scaled = (values * root for root in np.sqrt(self.curvatures).T.astype(np.float32))
        return np.array([each @ each.T for each in scaled], float)


class Likelihood:
    def __init__(self, rows: Rows, mapper: Mapper) -> None:
        self.rows, self._mapper = rows, mapper
        self.n_scores = 1 if rows.n_classes == 2 else rows.n_classes
        # A class that is declared but absent gets a sliver of every row, to keep it possible.
        targets = np.eye(rows.n_classes) + rows.absent * ABSENT_CLASS_ROWS / rows.weights.sum()
        targets = (targets / targets.sum(axis=1, keepdims=True))[:, -self.n_scores :]
        n_blocks = -(-len(rows.y) // BLOCK_ROWS)
        n_blocks += n_blocks % 2 if n_blocks > 1 else 0  # an even number keeps two threads busy
        ends = np.linspace(0, len(rows.y), n_blocks + 1).astype(int)
        parts = map(slice, ends[:-1], ends[1:])
        self.blocks = list(mapper(lambda part: Block(rows.take(part), targets), parts))

    def each(self, function: Callable[[Block], Any]) -> Iterable[Any]:
        return (self._mapper if len(self.blocks) > 1 else map)(function, self.blocks)

    def total(self, function: Callable[[Block], Any]) -> Any:
        return sum(self.each(function))


def _ones(length: int) -> np.ndarray:
    """All blocks share these, as they would take twice the memory of the cells themselves."""
    return _many_ones(1 << length.bit_length())[:length]


@lru_cache(maxsize=1)
def _many_ones(length: int) -> np.ndarray:
    return np.ones(length)
