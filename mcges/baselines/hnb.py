"""Hidden naive Bayes (Zhang, Jiang and Su 2005).

Each feature has a hidden parent, which blends all the other features:

    P(c, x) = P(c) prod_i sum_j W_ij P(x_i | x_j, c), with W_ij proportional to I(X_i; X_j | C).

As in Weka, probabilities are m-estimates, and a feature with no such information has no parent.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import xlogy

from mcges.baselines.m_estimated import MEstimatedClassifier, checked_pairs, m_in
from mcges.compiled import kernel
from mcges.counts.cells import first_states
from mcges.drawing.arcs import Arc
from mcges.model.base import GraphModel
from mcges.model.description import COMMON, Description, describe
from mcges.model.family import LARGEST_COUNT
from mcges.model.schema import Schema
from mcges.progress import Progress
from mcges.tables.encoding.column import UNSEEN
from mcges.tables.encoding.training import TrainingData

LEAST_INFORMATION = 1e-12  # anything less is rounding
TINY = 1e-300  # stands for 0 in a logarithm
CELLS_AT_ONCE = 2**16  # rows x features x classes


class HNB(MEstimatedClassifier):
    """Hidden naive Bayes: each feature depends on the class, and on a blend of all the others.

    It needs no search. The model explains and saves, but is no Bayesian network, and so does not
    export as one. A value that training never saw is skipped. The features' values in all, squared,
    times the classes, may be at most 8,388,608.

    Parameters
    ----------
    alpha : float, default=1.0
        The m of the m-estimate: a count that is shared among the values of each distribution.
    missing : {"category", "drop"}, default="category"
        Whether a missing cell is a value of its own, or its row is left out of training.
    positive, costs, nominal, keep
        The class to find, what each mistake costs, and how columns are read. See `MCGESClassifier`.
    """

    def _learn(self, data: TrainingData, progress: Progress) -> HiddenParents:
        pairs = checked_pairs("HNB", data.node_codes, data.sizes, data.weights)
        return HiddenParents(Schema.of(data), pairs, self._m)


class HiddenParents(GraphModel):
    """HNB's model. `pairs` is [state, state, class], and `weights` is W, as [child, parent]."""

    why_no_network = "in HNB every feature depends on all the others, so its arcs form cycles"

    def __init__(self, schema: Schema, pairs: np.ndarray, m: float) -> None:
        super().__init__(schema)
        self.pairs, self.m = pairs, m
        self._firsts = first_states(schema.sizes)[:-1]
        self._singles = pairs.diagonal().T
        self._by_class = self._singles[: schema.sizes[0]].sum(axis=0)
        information = self._information()
        self.weights = information / information.sum(axis=1, keepdims=True).clip(LEAST_INFORMATION)

    def _information(self) -> np.ndarray:
        """I(X; Y | C) = H(X, C) + H(Y, C) - H(X, Y, C) - H(C), unsmoothed, and 0 if Y is X."""
        total = self._by_class.sum()
        shares, prior = self.pairs / total, self._by_class / total
        by_states = np.einsum("abc,abc->ab", shares, np.log(np.maximum(shares, TINY)))
        entropies = -np.add.reduceat(np.add.reduceat(by_states, self._firsts), self._firsts, axis=1)
        alone = entropies.diagonal()
        information = alone[:, None] + alone - entropies + xlogy(prior, prior).sum()
        np.fill_diagonal(information, 0)
        return np.where(information > LEAST_INFORMATION, information, 0)

    @cached_property
    def log_prior(self) -> np.ndarray:
        smoothed = self._by_class + self.m / len(self.classes)
        return np.log(smoothed) - np.log(smoothed.sum())

    @cached_property
    def _tables(self) -> tuple[np.ndarray, np.ndarray]:
        """W_ij P(x_i | x_j, c) as [x_i, c, x_j], and P(x_i | c). A last state is the unseen one."""
        sizes, n_states = np.array(self.schema.sizes[:-1]), len(self.pairs)
        added = (self.m / sizes).repeat(sizes)[:, None]
        weights = self.weights.repeat(sizes, axis=0).repeat(sizes, axis=1)
        blended = np.zeros((n_states + 1, len(self.classes), n_states + 1))
        given = (self.pairs.transpose(0, 2, 1) + added[..., None]) / (self._singles.T + self.m)
        blended[:-1, :, :-1] = weights[:, None] * given
        alone = (self._singles + added) / (self._by_class + self.m)
        return blended, np.vstack([alone, np.ones(len(self.classes))])

    def parts(self, codes: np.ndarray) -> np.ndarray:
        """log P(x_i | its hidden parent, c). The known parents share an unseen one's weight."""
        (blended, alone), is_known = self._tables, codes.T != UNSEEN
        states = np.where(is_known, codes.T + self._firsts, len(self.pairs))
        chances = np.empty((*states.shape, len(self.classes)))
        _blend(np.ascontiguousarray(states, np.uint32), blended, alone, chances)
        if not is_known.all():
            known_weight = (is_known @ self.weights.T) * is_known
            chances /= np.where(known_weight > 0, known_weight, 1)[..., None]
        return np.log(chances, out=chances)

    def scores(self, codes: np.ndarray) -> np.ndarray:
        scores = np.tile(self.log_prior, (codes.shape[1], 1))
        step = max(1, CELLS_AT_ONCE // (len(codes) * len(self.classes)))
        for start in range(0, len(scores), step):
            rows = slice(start, start + step)
            scores[rows] += np.ones(len(codes)) @ self.parts(codes[:, rows])
        return scores

    @property
    def all_arcs(self) -> list[tuple[str, str]]:
        return list(self.arc_shares())

    def arc_shares(self) -> dict[tuple[str, str], float]:
        """An arc between features has its weight in the child's hidden parent."""
        names = self.schema.names
        return {(self.target, name): 1.0 for name in names[:-1]} | {
            (names[j], names[i]): self.weights.item(i, j)
            for i, j in np.argwhere(self.weights).tolist()
        }

    def to_record(self) -> dict[str, Any]:
        """The counts are symmetric, so one triangle is kept, as a list for each class."""
        return {"m": self.m, "pairs": self.pairs[np.tril_indices(len(self.pairs))].T.tolist()}

    @classmethod
    def from_record(cls, record: dict[str, Any], schema: Schema) -> Self:
        (*firsts, n_states), n_classes = first_states(schema.sizes).tolist(), schema.sizes[-1]
        counts = np.array(record["pairs"], float)
        if counts.shape != (n_classes, n_states * (n_states + 1) // 2):
            raise ValueError("the counts do not match the columns")
        if not (((counts >= 0) & (counts < LARGEST_COUNT)).all() and counts.any()):
            raise ValueError("the counts are not valid")
        pairs, (a, b) = np.empty((n_states, n_states, n_classes)), np.tril_indices(n_states)
        pairs[a, b] = pairs[b, a] = counts.T
        if not np.allclose(np.add.reduceat(pairs, firsts), pairs.diagonal().T, atol=0):
            raise ValueError("the counts of pairs disagree with each other")
        return cls(schema, pairs, m_in(record))


@kernel(_nrt=False, fastmath=True)
def _blend(states: np.ndarray, blended: np.ndarray, alone: np.ndarray, chances: np.ndarray) -> None:
    """Fill in `chances`, [row, child, class]. A sum is 0 only if no known parent has a weight."""
    for row in range(len(states)):
        for i in range(states.shape[1]):
            child = states[row, i]
            for c in range(chances.shape[2]):
                total = 0.0
                for j in range(states.shape[1]):
                    total += blended[child, c, states[row, j]]
                chances[row, i, c] = total if total > 0 else alone[child, c]


@describe.register(HiddenParents)
class _HiddenParentsDescription(Description[HiddenParents]):
    def structure(self, whole: bool) -> str:
        cut = "" if whole else f", if that is {COMMON:.0%} or more"
        return (
            "Each has a hidden parent, which blends the others.\n"
            f"A parent is listed with its weight in that blend{cut}."
        )

    def diagram(self) -> tuple[list[str], list[Arc], list[str]]:
        nodes, arcs, notes = super().diagram()
        if any(arc.label for arc in arcs):
            notes[0] = "A percentage is the arc's weight in its child's hidden parent."
        return nodes, arcs, notes
