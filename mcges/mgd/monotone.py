"""The best fit in which the log-odds never fall, or never rise, along some ordered features.

At each step between two states, the change in the main effect must make up for the worst change
in each interaction. That is a convex constraint, and each Newton step is projected onto it.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls
from scipy.sparse import csr_array, vstack

from mcges.mgd.fit import Fit
from mcges.model.score_table import ScoreTable

NEWTON_STEPS, MOST_CUTTING_ROUNDS = 6, 15
TOLERANCE = 1e-3  # in log-odds; `made_exact` removes what is left


@dataclass(frozen=True)
class Direction:
    """A feature's declared sign, and how many of its states it holds along."""

    sign: int
    n_ordered: int


def constrain(fit: Fit, directions: Mapping[int, Direction]) -> None:
    """Move the fit to the best coefficients that keep to these directions."""
    for done in range(NEWTON_STEPS):
        fit.measure_curvature()
        newton = fit.coefficients + fit.covariance.times(fit.gradient())
        target = _projected(fit, newton, directions)
        change = target - fit.coefficients
        if done == 0:
            fit.move_to(target)
        elif np.vdot(fit.gradient(), change) > 0.01:
            fit.search_line(change, longest=1.0)
        else:
            break
    fit.store()


def made_exact(score_tables: Sequence[ScoreTable], directions: Mapping[int, Direction]) -> None:
    """Raise each main effect, in place, by what its constraint still lacks after rounding."""
    for main in score_tables:
        if len(main.features) != 1 or (direction := directions.get(main.features[0])) is None:
            continue
        log_odds = direction.sign * main.values[: direction.n_ordered, 1]
        worst = np.zeros(len(log_odds) - 1)
        for score_table in score_tables:
            if score_table.groups is not None and main.features[0] in score_table.features:
                axis = score_table.features.index(main.features[0])
                bands = score_table.groups[axis][: len(log_odds)]
                changes = direction.sign * _changes(score_table.values[..., 1], axis, bands)
                worst += changes.min(axis=1) - 1e-6 * (np.diff(bands) > 0)
        floor = np.concatenate([[0], -np.cumsum(worst)])
        raised = np.maximum.accumulate(log_odds - floor) + floor
        main.values[: len(raised), 1] = direction.sign * raised


def _projected(fit: Fit, start: np.ndarray, directions: Mapping[int, Direction]) -> np.ndarray:
    """The permitted coefficients nearest to `start` by the posterior's metric: cutting planes."""
    point, planes = start, csr_array((0, len(start)))
    for _ in range(MOST_CUTTING_ROUNDS):
        broken = list(_broken(fit, fit.shapes @ point, directions))
        if not broken:
            break
        planes = vstack([planes, vstack(broken) @ fit.shapes], format="csr")
        pushes = fit.covariance.times(planes.T.toarray())
        gram = planes @ pushes
        root = np.linalg.cholesky(gram + np.diag(1e-8 * np.diag(gram) + 1e-14))
        forces = nnls(root.T, -np.linalg.solve(root, planes @ start)[:, 0], maxiter=50 * len(root))[
            0
        ]
        point = start + pushes @ forces[:, None]
    return point


def _broken(
    fit: Fit, tables: np.ndarray, directions: Mapping[int, Direction]
) -> Iterator[csr_array]:
    """For each step that goes the wrong way, a row that takes its worst change from the cells."""
    for node, direction in directions.items():
        steps = np.arange(direction.n_ordered - 1)
        worst = csr_array((len(steps), len(tables)))
        for term, start in zip(fit.terms, fit.cell_starts, strict=False):
            if node not in term.features:
                continue
            groups = term.bands or (np.arange(term.shapes.shape[0]),)
            axis = term.features.index(node)
            cells = start + np.arange(term.shapes.shape[0]).reshape([g.max() + 1 for g in groups])
            cells = _by_state(cells, axis, groups[axis][: direction.n_ordered])
            others = (direction.sign * np.diff(tables[cells, 0], axis=0)).argmin(axis=1)
            for sign, states in ((direction.sign, steps + 1), (-direction.sign, steps)):
                entries = np.full(len(steps), sign), (steps, cells[states, others])
                worst += csr_array(entries, shape=worst.shape)
        if len(wrong := np.flatnonzero(worst @ tables < -TOLERANCE)):
            yield worst[wrong]


def _by_state(table: np.ndarray, axis: int, bands: np.ndarray) -> np.ndarray:
    """A row for each ordered state, and a column for each combination of the other features."""
    return np.moveaxis(table, axis, 0)[bands].reshape(len(bands), -1)


def _changes(table: np.ndarray, axis: int, bands: np.ndarray) -> np.ndarray:
    return np.diff(_by_state(table, axis, bands), axis=0)
