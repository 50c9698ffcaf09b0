"""From fitted terms to the tables that a person reads: no idle feature, and no idle cut."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from mcges.beyond.discriminative.bands import merged_runs, runs_of_like_rates
from mcges.beyond.discriminative.binning import Feature
from mcges.beyond.discriminative.blending import Blend
from mcges.beyond.discriminative.laplace import Fit
from mcges.beyond.discriminative.likelihood import Block
from mcges.beyond.discriminative.model import DECIMALS, for_each_class
from mcges.model.lookup import Lookup
from mcges.tables.encoding.column import Column

LEAST_GAIN = 0.15  # in log-likelihood, of a feature that is kept
LEAST_JOINT_GAIN = 1.0  # that the features left out may have had, beyond their own gains
IDLE_CUT = 2e-4  # the variance of the log-odds that a cut must explain
WIDENING = 1.15  # of the draws, as the learned strengths and the bins are uncertain too
N_DRAWS, MANY_CELLS = 64, 20_000  # a model with more cells keeps half as many draws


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
    idle = [t for t in tables if len(t.features) == 1 and t.features[0] not in kept]
    for least in LEAST_GAIN / 3.0 ** np.arange(8):
        idle = [table for table in idle if table.gain < least]
        # Many related features may each say little, and much together.
        if _gain_together(fit, idle) < 2 * sum(table.gain for table in idle) + LEAST_JOINT_GAIN:
            return [table for table in tables if table not in idle]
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
            worth=IDLE_CUT * main.information.sum(),
            walls=np.diff(runs) > 0,
        )
    runs = np.unique(runs, return_inverse=True)[1]
    return np.concatenate([runs, states[n_ordered:] - n_ordered + runs[-1] + 1])


def merged_column(column: Column, joined: np.ndarray) -> Column:
    if column.cuts is None:
        return column
    stays = np.diff(joined[: len(column.cuts) + 1]) > 0
    return replace(column, cuts=tuple(np.array(column.cuts)[stays].tolist()))


def merged_table(
    main: Table, feature: Feature, joined: np.ndarray, generator: np.random.Generator
) -> Table:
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


def as_lookup(table: Table, bands: Mapping[int, np.ndarray] | Sequence[np.ndarray]) -> Lookup:
    groups = tuple(bands[node] for node in table.features) if len(table.features) > 1 else None
    shape = [each.max() + 1 for each in groups] if groups else [-1] * len(table.features)
    scores = table.scores.round(DECIMALS).reshape(*shape, table.scores.shape[1])
    departures = np.moveaxis(table.departures, 1, 0).reshape(-1, *scores.shape).astype(np.float16)
    values = for_each_class(scores)
    return Lookup(table.features, values, groups, draws=values + for_each_class(departures))


def _spread_within(scores: np.ndarray) -> np.ndarray:
    """An interval has one score, where a smooth effect would run on to meet its neighbours'."""
    if len(scores) < 2:
        return np.zeros_like(scores)
    changes = np.abs(np.diff(scores, axis=0))
    either_side = np.pad(changes, ((1, 1), (0, 0)), "edge")
    return np.minimum(either_side[1:], either_side[:-1]) / np.sqrt(12)
