"""The search of MG+: each feature in turn chooses its family and weight, given all the others."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mcges.counts.left_out import Rows, WeightPrior, best_weight, hard_rows, loss_with, prior_scores
from mcges.graph.constraints import Constraints
from mcges.plus.smoothed_tables import (
    Table,
    best_parent,
    family_table,
    finer_table,
    smoother_for,
    tempered_column,
)
from mcges.progress import Progress

SMALLEST_LIMIT = 128  # on a table's cells per class, however few the rows
LARGEST_TABLE = 50_000


@dataclass(frozen=True)
class BackfittingSettings:
    """One set for all data. benchmarks/ablation.py measures what each is worth."""

    bins_factor: float = 2.2
    """A number has this many bins for each unit of the fourth root of the rows."""
    blur: float = 0.25
    back_off: float = 6.0
    jump: float = 0.75
    """Fayyad-Irani cuts are kept if their loss is below this share of the fine bins'."""
    weight_prior: WeightPrior = WeightPrior(0.6, 10.0)  # noqa: RUF009 (a tuple)
    arc_cost: float = 2.5
    """In units of log-likelihood."""
    n_sweeps: int = 4
    n_tries: int = 24
    patience: int = 2
    keep_share: float = 0.6
    n_hard_rows: int = 600

    def n_bins(self, n_rows: float) -> int:
        """The bins for a number: `bins_factor` * n_rows ** (1 / 4), kept within 2 to 20."""
        return int(np.clip(round(self.bins_factor * n_rows**0.25), 2, 20))


class Choice(NamedTuple):
    """A feature's parents, the class first, and the weight of its evidence. Both may be nil."""

    parents: tuple[int, ...]
    weight: float


class Change(NamedTuple):
    """One move of the search: a feature's new parents, and the score after it."""

    child: int
    parents: tuple[int, ...]
    score: float


class Backfitting:
    """`scores` always holds the left-out log-joint of the network in `choices`."""

    def __init__(
        self,
        rows: Rows,
        constraints: Constraints,
        settings: BackfittingSettings,
        rng: np.random.Generator,
    ) -> None:
        self.rows, self.constraints, self.settings, self.rng = rows, constraints, settings, rng
        self.class_node, self.n_candidates = len(rows.sizes), 0
        self.smoother = smoother_for(rows, settings.blur, settings.back_off)
        self.changes: list[Change] = []
        self.most_cells = min(
            max(rows.weights.sum(), SMALLEST_LIMIT), LARGEST_TABLE / rows.n_classes
        )
        self.dag = constraints.start(from_naive_bayes=True)
        self.dag[-1, :-1] &= (rows.sizes > 1) | constraints.required[-1, :-1]
        self.scores = prior_scores(rows)
        self.posterior = np.empty_like(self.scores)
        self._start()
        self.start_score = self.score()

    def run(self, progress: Progress) -> None:
        """Refit each child of the class, in a random order, `n_sweeps` times over."""
        children = np.flatnonzero(self.dag[-1])
        sweeps = [self.rng.permutation(children) for _ in range(self.settings.n_sweeps)]
        visits = np.concatenate(sweeps).tolist()
        for done, child in enumerate(visits, 1):
            self._refit(child)
            progress("Choosing families", done, len(visits))

    def score(self) -> float:
        """The mean left-out log-likelihood of the class."""
        return -self._loss() / float(self.rows.weights.sum())

    def table(self, child: int, parents: tuple[int, ...]) -> Table:
        """Count and smooth the table that `child` would have under these parents."""
        return family_table(self.rows, child, parents, self.smoother)

    def _start(self) -> None:
        """Naive Bayes and the required arcs, with one weight for all."""
        rows, evidence = self.rows, np.zeros_like(self.scores)
        families = [tuple(np.flatnonzero(arcs)[::-1].tolist()) for arcs in self.dag.T[:-1]]
        for child, parents in enumerate(families):
            evidence += self._column(child, Choice(parents, 1.0))
        prior = self.settings.weight_prior
        weight, _ = best_weight(self.scores, evidence, rows.y, rows.weights, prior, 0.3)
        self.choices = [Choice(parents, weight) for parents in families]
        for child, choice in enumerate(self.choices):
            self.scores += self._column(child, choice)

    def _column(self, child: int, choice: Choice) -> np.ndarray:
        return tempered_column(self.rows, self.table(child, choice.parents), choice.weight)[0]

    def _loss(self) -> float:
        rows = self.rows
        return loss_with(self.scores, self.scores, 0.0, rows.y, rows.weights, self.posterior)

    def _refit(self, child: int) -> None:
        old = self.choices[child]
        current = self.table(child, old.parents)
        self.scores -= tempered_column(self.rows, current, old.weight)[0]
        required = tuple(np.flatnonzero(self.constraints.required[:-1, child])[::-1].tolist())
        best, least, best_table = Choice((), old.weight), self._loss(), None
        least += self.settings.weight_prior.cost(0.0)
        if self.constraints.required[-1, child]:
            least = np.inf
        n_worse = 0
        for parents, table, is_new in self._candidates(child, required, current):
            weight, loss = self._weighed(table, old.weight)
            loss += self.settings.arc_cost * len(parents)
            n_worse = n_worse + is_new if loss >= least else 0
            if loss < least:
                best, least, best_table = Choice(parents, weight), loss, table
            if n_worse >= self.settings.patience:
                break
        if best_table is not None:
            self.scores += tempered_column(self.rows, best_table, best.weight)[0]
        self.choices[child] = best
        if set(best.parents) != set(old.parents):
            self.dag[:, child] = False
            self.dag[list(best.parents), child] = True
            self.changes.append(Change(child, best.parents, self.score()))

    def _candidates(
        self, child: int, required: tuple[int, ...], current: Table
    ) -> Iterator[tuple[tuple[int, ...], Table, bool]]:
        """The present family, then a growing one: some of the present parents, then new ones."""
        rows, settings, present = self.rows, self.settings, self.choices[child].parents
        hard = hard_rows(self.posterior, rows.y, rows.weights, settings.n_hard_rows, self.rng)
        if present:
            yield present, current, False
        parents = (self.class_node, *required)
        kept = [x for x in present[len(parents) :] if self.rng.random() < settings.keep_share]
        table, is_new = self.table(child, parents), False
        allowed = ~self.constraints.forbidden[:-1, child] & ~self._below(child) & (rows.sizes > 1)
        while True:
            if parents != present:
                yield parents, table, is_new
            allowed[list(parents[1:])] = False
            allowed &= rows.sizes * (table.chances.size // rows.n_classes) <= self.most_cells
            if len(parents) > self.constraints.max_parents or not allowed.any():
                return
            if is_new := not kept:
                tries = self.rng.permutation(np.flatnonzero(allowed))[: settings.n_tries]
                kept = [best_parent(rows, table, tries, hard, self.smoother)]
                self.n_candidates += len(tries)
            parents += (kept.pop(0),)
            table = finer_table(rows, table, parents[-1], self.smoother)

    def _weighed(self, table: Table, weight: float) -> tuple[float, float]:
        """The best weight and its loss, with the column taken as linear about `weight`."""
        rows = self.rows
        column, slope = tempered_column(rows, table, weight)
        column += self.scores
        column -= weight * slope
        return best_weight(column, slope, rows.y, rows.weights, self.settings.weight_prior, weight)

    def _below(self, node: int) -> np.ndarray:
        """The node and its descendants, any of which would close a cycle as its parent."""
        below = newest = np.arange(self.class_node) == node
        while newest.any():
            newest = self.dag[:-1, :-1][newest].any(axis=0) & ~below
            below = below | newest
        return below
