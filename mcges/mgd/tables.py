"""From fitted terms to the tables that a person reads.

The fitted effects are scaled, since the prior makes them too timid where classes barely overlap.
A share of naive Bayes' effects is added, since counted tables need fewer rows than fitted ones do
(Ng and Jordan, 2002). Both sums have the same terms, so the result is still one network. Last, all
effects are multiplied by the chance that they are more than noise.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit

from mcges.mgd.bins import Feature
from mcges.mgd.fit import Block, Fit, misfit, prior_scores, probabilities
from mcges.mgd.model import DECIMALS, for_each_class
from mcges.mgd.prior_scales import log_odds_of_signal
from mcges.mgd.rows import Rows
from mcges.mgd.terms import COMMON, merged_runs, ordered_counts, runs_of_like_rates
from mcges.model.score_table import ScoreTable
from mcges.tables.encoding.column import Column

LEAST_GAIN = 0.15  # in log-likelihood, of a feature that is kept
LEAST_JOINT_GAIN = 1.0  # that the features left out may have had, beyond their own gains
LEAST_CUT_VARIANCE = 2e-4  # the variance of the log-odds that a cut must explain
WIDENING = 1.15  # of the draws, as the learned prior scales and the bins are uncertain too
N_DRAWS, MANY_CELLS = 64, 20_000  # a model with more cells keeps half as many draws

MOST_BLOCKS = 2  # more rows need no correction
SCALE_SPREAD, SHARE_SPREAD = 0.35, 0.3  # of the priors, about one and about zero
SHARE_PRICE = 0.25  # in log-likelihood

PSEUDO_ROWS = 1.0  # of each class
BANDWIDTH = 0.25  # in ranks, times the rows of a class to the power of -1/5


@dataclass(frozen=True, eq=False)
class Table:
    """A term's scores, with a row for each cell."""

    features: tuple[int, ...]
    scores: np.ndarray
    departures: np.ndarray
    """From the scores, in each draw from the posterior: [cell, draw, score]."""
    information: np.ndarray
    """How much the rows of each cell say about it."""

    @property
    def gain(self) -> float:
        """About how much log-likelihood would be lost if the table were flat."""
        mean = np.average(self.scores, axis=0, weights=self.information)
        return float(self.information @ ((self.scores - mean) ** 2).sum(axis=1)) / 2


def tables_of(
    fit: Fit, blend: Blend, kept: Collection[int], generator: np.random.Generator
) -> list[Table]:
    """The terms that matter, and the main effects of `kept`."""
    factors = np.minimum(
        blend.scale, fit.ceilings[:, None] / fit.variances
    )  # rare values stay weak
    scores = fit.shapes @ (blend.belief * factors * fit.coefficients) + blend.added
    n_draws = N_DRAWS if scores.size <= MANY_CELLS else N_DRAWS // 2
    draws = [
        fit.shapes @ (WIDENING * factors * fit.covariance.draw(generator)) for _ in range(n_draws)
    ]
    information = fit.covariance.cell_curvatures.mean(axis=1)
    counts = fit.likelihood.total(lambda block: block.transposed @ block.weights)[:, 0]
    information = information + 0.01 * information[0] * counts / counts[0] + 1e-9
    parts = map(fit.by_term, (scores, np.stack(draws, axis=1), information))
    tables = list(map(Table, (term.features for term in fit.terms), *parts))
    weak = [t for t in tables if len(t.features) == 1 and t.features[0] not in kept]
    for least in LEAST_GAIN / 3.0 ** np.arange(8):
        weak = [table for table in weak if table.gain < least]
        # Many related features may each say little, and much together.
        if _gain_together(fit, weak) < 2 * sum(table.gain for table in weak) + LEAST_JOINT_GAIN:
            return [table for table in tables if table not in weak]
    return tables


def _gain_together(fit: Fit, mains: Sequence[Table]) -> float:
    """The log-likelihood that would be lost if the sum of these effects were flat."""

    def moments(block: Block) -> np.ndarray:
        scores = sum(table.scores[block.codes[table.features[0]]] for table in mains)
        return np.array([(block.curvatures * scores**power).sum(axis=0) for power in range(3)])

    total, first, second = fit.likelihood.total(moments)
    return float((second - first**2 / (total + 1e-12)).sum() / 2)


def merged_states(
    feature: Feature, bands: np.ndarray, main: Table | None, most: float, counts: np.ndarray
) -> np.ndarray:
    """The state that each one joins. Neighbours in one band join if their effects are alike.

    Their rates must be alike too, as those are the answer when nothing else is known. `counts` are
    [state, class].
    """
    states, n_ordered = np.arange(len(feature.counts)), feature.n_ordered
    if feature.fixed:
        return states
    runs = bands[:n_ordered]
    if most >= len(states):
        runs = runs + runs_of_like_rates(counts[:n_ordered])
    if main is not None:
        runs = merged_runs(
            main.scores[:n_ordered],
            main.information[:n_ordered],
            most=int(most),
            worth=LEAST_CUT_VARIANCE * main.information.sum(),
            walls=np.diff(runs) > 0,
        )
    runs = np.unique(runs, return_inverse=True)[1]
    return np.concatenate([runs, states[n_ordered:] - n_ordered + runs[-1] + 1])


def merged_column(column: Column, joined: np.ndarray) -> Column:
    """The column without the cuts between states that were joined."""
    if column.cuts is None:
        return column
    stays = np.diff(joined[: len(column.cuts) + 1]) > 0
    return replace(column, cuts=tuple(np.array(column.cuts)[stays].tolist()))


def merged_table(
    main: Table, feature: Feature, joined: np.ndarray, generator: np.random.Generator
) -> Table:
    """A main effect over the joined states, each the mean of its parts."""
    information = np.bincount(joined, main.information)
    shares = main.information / information[joined]
    averaging = csr_array((shares, (joined, np.arange(len(joined)))))
    scores = averaging @ main.scores
    departures = averaging @ main.departures.reshape(len(joined), -1)
    departures = departures.reshape(-1, *main.departures.shape[1:])
    if feature.column.is_numeric:
        intervals = joined[: feature.n_ordered]
        is_wide = np.bincount(intervals, 2 - feature.is_point) > 1
        spread = is_wide[:, None] * _spread_within(scores[: len(is_wide)])
        departures[: len(spread)] += spread[:, None] * generator.standard_normal(
            departures[: len(spread)].shape
        )
    return Table(main.features, scores, departures, information)


def as_score_table(
    table: Table, bands: Mapping[int, np.ndarray] | Sequence[np.ndarray]
) -> ScoreTable:
    """The table as a model holds it: rounded, with a column for each class, and with its draws."""
    groups = tuple(bands[node] for node in table.features) if len(table.features) > 1 else None
    shape = [each.max() + 1 for each in groups] if groups else [-1] * len(table.features)
    scores = table.scores.round(DECIMALS).reshape(*shape, table.scores.shape[1])
    departures = np.moveaxis(table.departures, 1, 0).reshape(-1, *scores.shape).astype(np.float16)
    values = for_each_class(scores)
    return ScoreTable(table.features, values, groups, draws=values + for_each_class(departures))


def _spread_within(scores: np.ndarray) -> np.ndarray:
    """An interval has one score, where a smooth effect would run on to meet its neighbours'."""
    if len(scores) < 2:
        return np.zeros_like(scores)
    changes = np.abs(np.diff(scores, axis=0))
    either_side = np.pad(changes, ((1, 1), (0, 0)), "edge")
    return np.minimum(either_side[1:], either_side[:-1]) / np.sqrt(12)


@dataclass(frozen=True, eq=False)
class Blend:
    """The last correction of a fit: its effects are scaled, and counted ones are added."""

    scale: float = 1.0
    added: np.ndarray | float = 0.0
    """To the scaled scores of each cell."""
    belief: float = 1.0
    """The chance that the features tell anything. It has multiplied `added`, but not `scale`."""


class _Stack(NamedTuple):
    merit: float
    scale: float
    share: float
    shift: np.ndarray


def best_blend(fit: Fit, features: Sequence[Feature], constrained: Collection[int]) -> Blend:
    """The features in `constrained` get no counted effect, which could break their constraint."""
    fit.measure_curvature()
    rows, blocks = fit.likelihood.rows, fit.likelihood.blocks
    if len(blocks) > MOST_BLOCKS:
        return Blend()
    prior = prior_scores(rows)
    fitted = np.vstack([_left_out_scores(fit, block) for block in blocks]) - prior
    counted, tables = np.zeros_like(fitted), np.zeros((fit.cell_starts[-1], len(prior)))
    for term, table in zip(fit.terms, fit.by_term(tables), strict=True):
        if len(term.features) == 1 and (node := term.features[0]) not in constrained:
            table[:], left_out = counted_effect(features[node], rows.codes[node], rows)
            counted += left_out
    plain, mixed = (_stacked(fit, fitted, counted, most_share) for most_share in (0.0, 2.0))
    best = mixed if mixed.merit > plain.merit + SHARE_PRICE else plain
    belief = float(expit(log_odds_of_signal(fit)))
    tables *= belief * best.share
    tables[0] = (1 - belief * best.scale) * prior + belief * best.shift
    return Blend(best.scale, tables, belief)


def _stacked(fit: Fit, fitted: np.ndarray, counted: np.ndarray, most_share: float) -> _Stack:
    """A logistic regression of the classes on the two sums of effects."""
    weights, prior = fit.likelihood.rows.weights, prior_scores(fit.likelihood.rows)
    targets = np.vstack([block.targets for block in fit.likelihood.blocks])
    start = np.array([1.0, 0.0, *np.zeros(len(prior))])
    spreads = np.array([SCALE_SPREAD, SHARE_SPREAD, *np.ones(len(prior))])

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        scores = prior + point[0] * fitted + point[1] * counted + point[2:]
        errors = weights[:, None] * (probabilities(scores) - targets)
        slopes = [np.vdot(errors, fitted), np.vdot(errors, counted), *errors.sum(axis=0)]
        departures = (point - start) / spreads
        return misfit(
            scores, targets, weights
        ) + departures @ departures / 2, slopes + departures / spreads

    bounds = [(0.2, 3), (0, most_share), *[(None, None)] * len(prior)]
    found = minimize(loss, start, jac=True, bounds=bounds, options={"ftol": 1e-6})
    return _Stack(-found.fun, found.x[0], found.x[1], found.x[2:])


def _left_out_scores(fit: Fit, block: Block) -> np.ndarray:
    """Leaving a row out is approximated by one Newton step (Rad and Maleki, 2020)."""
    covariance = fit.covariance
    outside = covariance.diagonal.copy()
    outside[covariance.core] = 0
    variances = block.design @ (fit.squared_shapes @ outside)
    values = block.shapes_at(covariance.core_shapes)
    for column, root in enumerate(covariance.roots.astype(np.float32)):
        variances[:, column] += ((root @ values) ** 2).sum(axis=0)
    one_row = variances / np.maximum(block.weights, 1)  # of several equal rows, one is left out
    slack = np.maximum(1 - block.curvatures * one_row, 0.1)
    return block.scores - block.residuals * one_row / slack


def counted_effect(
    feature: Feature, codes: np.ndarray, rows: Rows
) -> tuple[np.ndarray, np.ndarray]:
    """The scores of each state, and those of each row when it is not counted."""
    counts, by_class = _smoothed_counts(feature, codes, rows), rows.class_counts
    is_level = np.arange(len(counts)) >= feature.n_ordered
    totals = np.where(is_level & feature.is_rare, 0, counts.sum(axis=1))[:, None]
    pseudo_share = PSEUDO_ROWS * rows.n_classes / by_class.sum()

    def scores(counts: np.ndarray, by_class: np.ndarray, totals: np.ndarray) -> np.ndarray:
        logs = np.log(counts / by_class + pseudo_share) * (totals >= COMMON)
        return np.diff(logs) if rows.n_classes == 2 else logs - logs.mean(axis=1, keepdims=True)

    own = np.minimum(rows.weights, 1)[:, None] * np.eye(rows.n_classes)[rows.y]
    others = np.maximum(counts[codes] - own, 0), np.maximum(by_class - own, 0.5)
    return scores(counts, by_class, totals), scores(*others, totals[codes])


def _smoothed_counts(feature: Feature, codes: np.ndarray, rows: Rows) -> np.ndarray:
    """[state, class]. An ordered state also counts its neighbours, by a Gaussian kernel."""
    shape = len(feature.counts), rows.n_classes
    cells = np.ravel_multi_index((codes, rows.y), shape)
    counts = np.bincount(cells, rows.weights, shape[0] * shape[1]).reshape(shape)
    if (n_ordered := feature.n_ordered) > 2:
        sizes = ordered_counts(feature)
        ranks = (np.cumsum(sizes) - sizes / 2) / sizes.sum()
        distances = (ranks[:, None] - ranks) / BANDWIDTH * (sizes.sum() / rows.n_classes) ** 0.2
        counts[:n_ordered] = np.exp(-(distances**2) / 2) @ counts[:n_ordered]
    return counts
