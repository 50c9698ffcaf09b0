"""A2DE (Webb, Boughton, Zheng, Ting and Salem 2012): averaged two-dependence estimators.

Each pair s of features makes a *member*, in which both are parents of all the other features:

    P(c, x) is proportional to sum_s delta(x_s) P(c, x_s) prod_i P(x_i | c, x_s).

delta is 1 if the row's two values occurred together in training. If no two did, the same sum over
single features takes its place (A1DE). Here that is the member which pairs a feature with itself.
All probabilities are m-estimates.

A *line* holds log P(x_i | c, x_s) for every state of every feature, for one class and pair of
values. Those combinations that never occurred share line 0, which is uniform.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Self

import numpy as np

from mcges.baselines.m_estimated import MEstimatedClassifier, checked_pairs, m_in, too_large
from mcges.compiled import kernel
from mcges.counts.cells import first_states
from mcges.model.base import GraphModel
from mcges.model.description import COMMON, Description, describe
from mcges.model.family import LARGEST_COUNT
from mcges.model.schema import Schema
from mcges.progress import Progress, no_progress
from mcges.tables.encoding.column import UNSEEN
from mcges.tables.encoding.training import TrainingData
from mcges.wording import counted

MOST_CELLS = 50_000_000  # in all the lines: 400 MB
CELLS_AT_ONCE = 2**20  # rows x members x classes
ABSENT = -1e300  # the log-joint of a member that has no say in a row
NEGLIGIBLE = -40.0  # the log of a share that is lost in rounding


class A2DE(MEstimatedClassifier):
    """The average of one network per pair of features, which are parents of all the others.

    It needs no search, and with many rows is often more accurate than `AODE`. Its time grows with
    the cube of the number of features. It keeps a cell for each value, times each pair of values
    that occurs in each class, and refuses more than 50,000,000: about 185 binary features with two
    classes. A value that training never saw is skipped.

    The model explains and saves, but does not export as a network. Its file holds the distinct
    training rows, as states, since they take far less room than the counts of all triples.

    Parameters
    ----------
    alpha : float, default=1.0
        The m of the m-estimate: a count that is shared among the values of each distribution.
    missing : {"category", "drop"}, default="category"
        Whether a missing cell is a value of its own, or its row is left out of training.
    positive, costs, nominal, keep
        The class to find, what each mistake costs, and how columns are read. See `MCGESClassifier`.
    """

    def _learn(self, data: TrainingData, progress: Progress) -> TwoDependenceAverage:
        # Sorted and merged, so that the rows' order leaves no trace in a model file.
        order = np.lexsort(data.node_codes)
        codes = data.node_codes.take(order, axis=1)
        firsts = np.flatnonzero(np.append(True, np.diff(codes).any(axis=0)))
        codes, weights = codes.take(firsts, axis=1), np.add.reduceat(data.weights[order], firsts)
        return TwoDependenceAverage(Schema.of(data), codes, weights, self._m, progress)


class TwoDependenceAverage(GraphModel):
    """A2DE's model, counted from distinct rows: `codes` as [node, row], and their `weights`."""

    holds = "rows"
    why_no_network = "A2DE averages many networks, and chooses them afresh for each row"

    def __init__(
        self,
        schema: Schema,
        codes: np.ndarray,
        weights: np.ndarray,
        m: float,
        progress: Progress = no_progress,
    ) -> None:
        super().__init__(schema)
        self.codes, self.weights, self.m = codes, weights, m
        self._firsts = first_states(schema.sizes)
        self._members = np.column_stack(np.tril_indices(schema.class_node))
        pairs = checked_pairs("A2DE", codes, np.array(schema.sizes), weights)
        self._line_of, self._lines = self._count_lines(pairs, progress)
        self._roots = self._log_roots(pairs)

    def _count_lines(self, pairs: np.ndarray, progress: Progress) -> tuple[np.ndarray, np.ndarray]:
        """The line of each [state, earlier state, class], and the lines. Unseen states are last."""
        n_states, sizes = len(pairs), np.array(self.schema.sizes[:-1])
        occurs = (pairs > 0) & np.tri(n_states, dtype=bool)[..., None]
        n_lines = int(occurs.sum())
        if n_lines * n_states > MOST_CELLS:
            work = f"A2DE counts {n_states:,} values for each of {n_lines:,} pairs in a class"
            raise too_large(work, n_lines * n_states, MOST_CELLS, "AODE")
        line_of = np.zeros((n_states + 1, n_states + 1, len(self.classes)), np.uint32)
        line_of[:-1, :-1][occurs] = np.arange(1, n_lines + 1)
        lines, states = np.zeros((n_lines + 1, n_states + 1)), self._states(self.codes[:-1])
        for i in range(len(sizes)):
            progress("Counting", i, len(sizes))
            _count(i, states, self.codes[-1], self.weights, line_of, lines)
        known = lines[:, :-1]
        known += (self.m / sizes).repeat(sizes)
        known /= np.append(0, pairs[occurs])[:, None] + self.m
        np.log(known, out=known)
        return line_of, lines

    def _log_roots(self, pairs: np.ndarray) -> np.ndarray:
        """log P(c, x_s) as [state, state, class], or `ABSENT` where delta is 0."""
        sizes = np.repeat(self.schema.sizes[:-1], self.schema.sizes[:-1])
        n_cells = len(self.classes) * np.where(np.eye(len(sizes)), sizes, np.outer(sizes, sizes))
        roots = np.log(pairs + self.m / n_cells[..., None]) - np.log(self.weights.sum() + self.m)
        roots[~pairs.any(axis=2)] = ABSENT
        return np.pad(roots, ((0, 1), (0, 1), (0, 0)), constant_values=ABSENT)

    def _states(self, codes: np.ndarray) -> np.ndarray:
        """[row, feature]: the states numbered in one run."""
        states = np.where(codes.T == UNSEEN, self._firsts[-1], codes.T + self._firsts[:-1])
        return np.ascontiguousarray(states, np.uint32)

    @cached_property
    def log_prior(self) -> np.ndarray:
        n_classes = len(self.classes)
        smoothed = np.bincount(self.codes[-1], self.weights, n_classes) + self.m / n_classes
        return np.log(smoothed) - np.log(smoothed.sum())

    def _batches(self, codes: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Rows that some member answers, their states, and log P(c, x) as [member, row, class]."""
        all_states, tables = self._states(codes), (self._roots, self._line_of, self._lines)
        answered = np.flatnonzero((self._roots[..., 0].diagonal() > ABSENT)[all_states].any(axis=1))
        is_single = self._members[:, 0] == self._members[:, 1]
        step = max(1, CELLS_AT_ONCE // (len(self._members) * len(self.classes)))
        for start in range(0, len(answered), step):
            rows = answered[start : start + step]
            joints = np.empty((len(self._members), len(rows), len(self.classes)))
            _score_members(self._members, all_states[rows], *tables, joints)
            has_pair = (joints[~is_single, :, 0] > ABSENT).any(axis=0)
            joints[np.ix_(is_single, has_pair)] = ABSENT
            yield rows, all_states[rows], joints

    def scores(self, codes: np.ndarray) -> np.ndarray:
        scores = np.tile(self.log_prior, (codes.shape[1], 1))
        for rows, _, joints in self._batches(codes):
            scores[rows] = _log_sum(joints)
        return scores

    def parts(self, codes: np.ndarray) -> np.ndarray:
        """The members' parts, weighted by their shares q of each class's probability.

        They add up exactly, since log sum_s P_s = sum_s q_s (log P_s - log q_s).
        """
        parts = np.zeros((codes.shape[1], len(self.classes), len(codes)))
        tables = (self._roots - self.log_prior, self._line_of, self._lines)
        for rows, states, joints in self._batches(codes):
            some = parts[rows]
            _add_parts(self._members, states, *tables, joints - _log_sum(joints), some)
            parts[rows] = some
        return self._without_constants(parts.transpose(0, 2, 1), codes)

    def _without_constants(self, parts: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """A column of one state tells nothing, so the known others share its part as a parent."""
        is_constant = np.array(self.schema.sizes[:-1]) == 1
        if is_constant.any():
            takers = (codes.T != UNSEEN) & ~is_constant
            shares = takers / takers.sum(axis=1, keepdims=True).clip(1)
            parts += shares[..., None] * parts[:, is_constant].sum(axis=1, keepdims=True)
            parts[:, is_constant] = 0
        return parts

    @property
    def all_arcs(self) -> list[tuple[str, str]]:
        return list(self.arc_shares())

    def arc_shares(self) -> dict[tuple[str, str], float]:
        """Within a member's own pair, the arc is taken to leave the earlier feature."""
        names, n = self.schema.names[:-1], self.schema.class_node
        shares = {(self.target, name): 1.0 for name in names}
        for parent, child in np.ndindex(n, n):
            if parent != child and (n_members := n - 2 + (parent < child)):
                shares[names[parent], names[child]] = n_members / (n * (n - 1) / 2)
        constant = {column.name for column in self.columns if column.n_states == 1}
        return {arc: share for arc, share in shares.items() if constant.isdisjoint(arc)}

    def to_record(self) -> dict[str, Any]:
        return {"m": self.m, "rows": self.codes.T.tolist(), "weights": self.weights.tolist()}

    @classmethod
    def from_record(cls, record: dict[str, Any], schema: Schema) -> Self:
        rows, weights = np.array(record["rows"], float), np.array(record["weights"], float)
        if (
            weights.ndim != 1
            or rows.shape != (len(weights), len(schema.sizes))
            or not ((rows >= 0) & (rows < schema.sizes) & (rows == rows.round())).all()
            or not ((weights > 0) & (weights < LARGEST_COUNT)).all()
        ):
            raise ValueError("its rows or their weights are not valid")
        return cls(schema, np.ascontiguousarray(rows.T, np.int32), weights, m_in(record))


def _log_sum(joints: np.ndarray) -> np.ndarray:
    largest = joints.max(axis=0)
    return np.log(np.exp(joints - largest).sum(axis=0)) + largest


@kernel(_nrt=False)
def _count(
    i: int,
    states: np.ndarray,
    y: np.ndarray,
    weights: np.ndarray,
    line_of: np.ndarray,
    lines: np.ndarray,
) -> None:
    """Count the rows into the lines of the members whose later feature is i."""
    for row in range(len(states)):
        weight = weights[row]
        for j in range(i + 1):
            line = line_of[states[row, i], states[row, j], y[row]]
            for k in range(states.shape[1]):
                lines[line, states[row, k]] += weight


@kernel(_nrt=False, fastmath={"reassoc"})
def _score_members(
    members: np.ndarray,
    states: np.ndarray,
    roots: np.ndarray,
    line_of: np.ndarray,
    lines: np.ndarray,
    joints: np.ndarray,
) -> None:
    """Summing a line over all features, and taking the parents off again, saves a branch."""
    for member in range(len(members)):
        i, j = members[member, 0], members[member, 1]
        for row in range(len(states)):
            a, b = states[row, i], states[row, j]
            last, total = -1, 0.0
            for c in range(joints.shape[2]):
                line = line_of[a, b, c]
                if line != last:  # classes that never had this pair share a line
                    last, total = line, -lines[line, a] - (i != j) * lines[line, b]
                    for k in range(states.shape[1]):
                        total += lines[line, states[row, k]]
                joints[member, row, c] = roots[a, b, c] + total


@kernel(_nrt=False)
def _add_parts(
    members: np.ndarray,
    states: np.ndarray,
    roots: np.ndarray,
    line_of: np.ndarray,
    lines: np.ndarray,
    log_shares: np.ndarray,
    parts: np.ndarray,
) -> None:
    """`roots` is log P(x_s | c), which the parents divide by their Shapley values.

    A child takes its own term. `parts` is [row, class, feature].
    """
    for member in range(len(members)):
        i, j = members[member, 0], members[member, 1]
        for row in range(len(states)):
            a, b = states[row, i], states[row, j]
            for c in range(parts.shape[1]):
                if log_shares[member, row, c] < NEGLIGIBLE:
                    continue
                q, line = np.exp(log_shares[member, row, c]), line_of[a, b, c]
                for k in range(states.shape[1]):
                    if k != i and k != j:
                        parts[row, c, k] += q * lines[line, states[row, k]]
                both = roots[a, b, c] - log_shares[member, row, c]
                lead = roots[a, a, c] - roots[b, b, c]
                parts[row, c, i] += q * (both + lead) / 2
                parts[row, c, j] += q * (both - lead) / 2


@describe.register(TwoDependenceAverage)
class _TwoDependenceDescription(Description[TwoDependenceAverage]):
    def structure(self, whole: bool) -> str:
        n, cut = len(self.model.columns), "" if whole else f", if that is {COMMON:.0%} or more"
        return (
            f"An average of {counted(max(1, n * (n - 1) // 2), 'network')}, one for each pair of "
            f"features.\nA parent is listed with the share of them that have it{cut}."
        )
