"""How far new rows have moved from the training rows.

It needs no labels, and keeps only counts, so the rows may come in batches without end.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import betainc, chdtrc, chndtr

from mcges.assessment.intervals import FALSE_ALARMS, LEVEL, Verdict, exact
from mcges.assessment.spread import Spread, rows_among

SOME_SHIFT, LARGE_SHIFT = 0.1, 0.25  # the customary limits of the population stability index
MOST_NOVEL = 0.05  # of the rows: the margin for values that training never had
FEWEST_EXPECTED = 5  # rows in a bin, for chi-squared to hold
MOST_POOLED = 0.1  # of the rows: with more in bins too thin to test, a shift could hide there
FEWEST_NOVEL = 5  # rows, for a fault
FEWEST_BESIDE_SPIKE = 25  # rows, with which a change of their unit would surely show
MOST_FAR_VALUES = 100
TESTS_OF_A_FEATURE = 3


@dataclass(frozen=True, eq=False)
class Shift:
    """The rows in each bin, in training and now."""

    name: str
    bins: list[str]
    before: np.ndarray
    after: np.ndarray

    @cached_property
    def psi(self) -> float:
        """The population stability index. An empty bin counts as half a row of the fewer."""
        return _psi(self.before, self.after)

    def differs(self, chance: float) -> bool:
        """A small sample has a high index by chance, so a shift must also pass Pearson's test."""
        if not self.psi >= SOME_SHIFT:
            return False
        before, after, _ = self._testable
        n, m = before.sum(), after.sum()
        statistic = n * m * ((after / m - before / n) ** 2 / (before + after)).sum()
        return len(before) > 1 and bool(chdtrc(len(before) - 1, statistic) < chance)

    @property
    def is_surely_stable(self) -> bool:
        """Whether the index's 95% interval ends below `SOME_SHIFT`.

        Times n m / (n + m), the index has a noncentral chi-squared law.
        """
        before, after, pooled = self._testable
        if not self.psi < SOME_SHIFT or pooled > MOST_POOLED:
            return False
        rows, degrees = 1 / (1 / before.sum() + 1 / after.sum()), max(len(before) - 1, 1)
        statistic = rows * max(_psi(before, after), degrees / rows / 2)  # luck may give 0
        return bool(chndtr(statistic, degrees, rows * SOME_SHIFT) < (1 - LEVEL) / 2)

    def largest_change(self) -> tuple[str, float, float]:
        """The bin that adds most to the index, with its share in training and now."""
        before, after = self.before / self.before.sum(), self.after / self.after.sum()
        at = int(np.round(_psi_parts(self.before, self.after), 9).argmax())
        return self.bins[at], float(before[at]), float(after[at])

    def without(self, at: int) -> Shift:
        """Among the rows of the other bins."""
        bins = [*self.bins[:at], *self.bins[at + 1 :]]
        return Shift(self.name, bins, np.delete(self.before, at), np.delete(self.after, at))

    @cached_property
    def _testable(self) -> tuple[np.ndarray, np.ndarray, float]:
        """The counts with the thin bins pooled, and the share of the rows that those hold."""
        counts = np.array([self.before, self.after], float)
        shares, fewer = counts.sum(axis=0) / counts.sum(), counts.sum(axis=1).min()
        expected = shares * fewer
        # Unseen values are rare ones that training missed, so they join those that it barely saw.
        expected[-1] *= self.before[-1] > 0
        order = np.argsort(expected, kind="stable")
        order = order[shares[order] > 0]
        n_thin = int((expected[order] < FEWEST_EXPECTED).sum())
        pooled = float(shares[order[:n_thin]].sum())
        if n_thin and pooled * fewer < 1:  # still far too thin, so the next bin joins them
            n_thin += 1
        starts = [0, *range(max(n_thin, 1), len(order))]
        before, after = np.add.reduceat(counts[:, order], starts, axis=1)
        return before, after, pooled


def _psi(before: np.ndarray, after: np.ndarray) -> float:
    return float(_psi_parts(before, after).sum())


def _psi_parts(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    n, m = before.sum(), after.sum()
    if not (n and m):
        return np.array([np.nan])
    old, new = (np.where(s > 0, s, 0.5 / min(n, m)) for s in (before / n, after / m))
    return (new - old) * np.log(new / old)


@dataclass(frozen=True, eq=False)
class Drift:
    """One feature, or the score, against its training rows."""

    shift: Shift
    spread: Spread | None = None
    """That of training, if it is a number."""
    outside: int = 0
    """The rows whose number lies beyond the training range."""
    far: Counter[float] = field(default_factory=Counter)
    """The commonest numbers that lie beyond it by more than its width, with their rows."""
    chance: float = FALSE_ALARMS
    """Of a false alarm."""

    @property
    def name(self) -> str:
        """The feature's name, or a word for the score."""
        return self.shift.name

    @property
    def unseen(self) -> int:
        """The rows in the last bin, of new categories or of blanks, if training had none there."""
        return 0 if self.shift.before[-1] else int(self.shift.after[-1])

    @cached_property
    def has_shifted(self) -> bool:
        """Whether the rows show a shift beyond both the margin and chance."""
        return self.shift.differs(self._chance_of_a_test)

    @cached_property
    def shift_beside_spike(self) -> Shift | None:
        """If most rows share a bin, as zeros may, and the other rows have moved: their shift.

        It would barely show in the index of all the rows.
        """
        others = self._beside_spike
        return others if others and others.differs(self._chance_of_a_test) else None

    @cached_property
    def _beside_spike(self) -> Shift | None:
        before = self.shift.before
        has_spike = 2 * before.max() >= before.sum() and np.count_nonzero(before) > 2
        return self.shift.without(int(before.argmax())) if self.spread and has_spike else None

    @property
    def has_left_range(self) -> bool:
        """A long tail sets new records by chance, but does not repeat one far value."""
        is_code = max(self.far.values(), default=0) >= FEWEST_NOVEL
        return is_code or self._is_beyond_chance(self.outside, ends=2)

    @property
    def has_new_values(self) -> bool:
        """The values that training saw once foretell how many it missed (Good 1953)."""
        once, twice = (np.count_nonzero(self.shift.before == rows) for rows in (1, 2))
        ends = 1 if self.spread is not None else 1 + once + np.sqrt(2 * twice)
        return self._is_beyond_chance(self.unseen, ends)

    @cached_property
    def verdict(self) -> Verdict:
        """Whether a shift is shown, is ruled out, or is neither."""
        is_novel = self.has_left_range or self.has_new_values
        if self.has_shifted or self.shift_beside_spike or is_novel:
            return Verdict.FAULT
        if not (rows := self.shift.after.sum()):
            return Verdict.UNDECIDED
        _, most_novel = exact((self.outside + self.unseen) / rows, rows)
        is_sound = self.shift.is_surely_stable and most_novel < MOST_NOVEL
        if others := self._beside_spike:
            is_sound &= min(others.before.sum(), others.after.sum()) >= FEWEST_BESIDE_SPIKE
        return Verdict.SOUND if is_sound else Verdict.UNDECIDED

    @property
    def _chance_of_a_test(self) -> float:
        return self.chance / TESTS_OF_A_FEATURE

    def _is_beyond_chance(self, novel: int, ends: float) -> bool:
        """After n training rows, about `ends` / n of new ones are novel. That rate is unsure."""
        n, m = self.shift.before.sum(), self.shift.after.sum()
        is_rare = betainc(novel, ends, m / (n + m)) < self._chance_of_a_test / 2
        return novel >= FEWEST_NOVEL and bool(is_rare)


class NumberCounter:
    """Counts a number's new rows in the bins of its training rows."""

    def __init__(self, name: str, bins: list[str], spread: Spread, has_range: bool = True) -> None:
        """Without `has_range`, as for a score, no number counts as outside."""
        self._name, self._bins, self._spread, self._has_range = name, bins, spread, has_range
        self._rows, self._outside = np.zeros_like(spread.rows), 0
        self._far: Counter[float] = Counter()

    def add(self, numbers: np.ndarray, counts: np.ndarray | None = None) -> None:
        """`counts` say how many rows each number stands for."""
        self._rows = self._rows + self._spread.count(numbers, counts)
        if self._has_range and (outside := rows_among(self._spread.is_outside(numbers), counts)):
            self._outside += outside
            is_far = self._spread.is_outside(numbers, widths=1)
            values, places = np.unique(numbers[is_far], return_inverse=True)
            rows = np.bincount(places, None if counts is None else counts[is_far]).astype(int)
            top = np.argsort(rows, kind="stable")[::-1][:MOST_FAR_VALUES]
            self._far.update(dict(zip(values[top].tolist(), rows[top].tolist(), strict=True)))
            self._far = Counter(dict(self._far.most_common(MOST_FAR_VALUES)))

    def absorb(self, other: Self) -> None:
        """Add the rows of another counter of the same number."""
        self._rows, self._outside = self._rows + other._rows, self._outside + other._outside
        self._far = Counter(dict((self._far + other._far).most_common(MOST_FAR_VALUES)))

    def result(self) -> Drift:
        """Of the rows so far."""
        shift = Shift(self._name, self._bins, self._spread.rows, self._rows)
        return Drift(shift, self._spread, self._outside, self._far.copy())


class CategoryCounter:
    """Counts a nominal feature's new rows by state, with one more bin for unseen values."""

    def __init__(self, name: str, bins: list[str], rows: np.ndarray) -> None:
        """`rows` are those of training in each state."""
        self._name, self._bins, self._before = name, bins, np.append(rows, 0)
        self._rows = np.zeros(len(self._before), np.int64)

    def add(self, states: np.ndarray, counts: np.ndarray | None = None) -> None:
        """An unseen value's state is -1."""
        rows = np.bincount(states + np.intp(1), counts, len(self._rows))
        self._rows = self._rows + np.roll(rows, -1).astype(np.int64)

    def absorb(self, other: Self) -> None:
        """Add the rows of another counter of the same feature."""
        self._rows = self._rows + other._rows

    def result(self) -> Drift:
        """Of the rows so far."""
        return Drift(Shift(self._name, self._bins, self._before, self._rows))


def drifts_of(counters: Sequence[NumberCounter | CategoryCounter], among: int = 1) -> list[Drift]:
    """Their results, which share one chance of a false alarm `among` so many sets like them."""
    return [replace(c.result(), chance=FALSE_ALARMS / (len(counters) * among)) for c in counters]
