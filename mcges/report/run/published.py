"""A run's scores beside published ones, and beside an earlier run's.

Those are of the measure that the config names, whichever the rest of a report follows.
"""

import math
from dataclasses import dataclass
from statistics import fmean, stdev

import numpy as np

from mcges.assessment.significance import Estimate
from mcges.experiment.claims.evidence import Verdict
from mcges.experiment.results.record import Published, Reference
from mcges.experiment.results.run_results import RunResults

CLOSE = 0.02  # the margin within which a method reproduces, on average over its cells

Repeats = dict[str, dict[str, list[float]]]
"""The score of each repeat, by data set and method."""


@dataclass(frozen=True)
class Cell:
    """`seed_sd` is the standard deviation between single cross-validations, if it is known."""

    dataset: str
    method: str
    ours: float
    published: float
    difference: float
    seed_sd: float | None
    beyond_noise: bool | None


@dataclass(frozen=True)
class LongRun:
    """A method's mean distance from the published figures over `repeats`, with its 95% interval.

    `noise` is how far a seed or the rounding may have moved a published figure.
    """

    distance: float
    low: float
    high: float
    noise: float
    repeats: int

    @property
    def verdict(self) -> Verdict:
        """Whether the method reproduces."""
        return Verdict.of(self.high <= CLOSE, self.low > CLOSE + self.noise)


@dataclass(frozen=True)
class Column:
    """One method's cells, summed up. `within_noise` counts cells, and is None without spreads."""

    method: str
    cells: list[Cell]
    long_run: LongRun

    @property
    def bias(self) -> float:
        """The mean of the cells' differences from the published figures, with their signs."""
        return fmean(cell.difference for cell in self.cells)

    @property
    def distance(self) -> float:
        """The mean absolute difference from the published figures."""
        return fmean(abs(cell.difference) for cell in self.cells)

    @property
    def farthest(self) -> Cell:
        """The cell that differs most from its published figure."""
        return max(self.cells, key=lambda cell: abs(cell.difference))

    @property
    def with_spread(self) -> int:
        """How many cells have a known spread between seeds, and so can be judged."""
        return sum(cell.beyond_noise is not None for cell in self.cells)

    @property
    def within_noise(self) -> int | None:
        """How many cells differ by no more than noise, or None if none can be judged."""
        return sum(cell.beyond_noise is False for cell in self.cells) if self.with_spread else None


@dataclass(frozen=True)
class Contrast:
    """One data set here and in the reference run, as means over the methods that both have."""

    dataset: str
    here: float
    reference: float
    difference: float
    sd_between_repeats: float | None
    least_by_method: float
    most_by_method: float


def repeats_of(results: RunResults) -> Repeats:
    """Each repeat's score by data set and method, without the methods that failed."""
    measure = results.record.evaluation.measure
    return {
        dataset: {
            m: draws for m in results.methods if (draws := results.by_repeat(dataset, m, measure))
        }
        for dataset in results.datasets
    }


def shares_protocol(results: RunResults, reference: Reference) -> bool:
    """Whether both runs have as many folds, or the same hold-out, and fit their cuts alike."""
    ours, theirs = results.record.evaluation, reference.evaluation
    return all(
        getattr(ours, key) == getattr(theirs, key) for key in ("folds", "holdout", "discretize")
    )


def compare_with_published(
    results: RunResults, published: Published, ours: Repeats, repeats: Repeats
) -> list[Column]:
    """`ours` are all the repeats that stand for this run, and `repeats` give the seeds' spread."""
    rounding = 0.5 * 10**-published.decimals + 1e-12
    results = results.by(results.record.evaluation.measure)
    columns = []
    for method in results.methods:
        figures = {name: row[method] for name, row in published.figures.items() if method in row}
        cells = [
            _cell(results, name, method, figures[name], rounding, repeats[name][method])
            for name in results.datasets
            if name in figures and method in ours[name] and results.cell(name, method)
        ]
        if cells:
            columns.append(Column(method, cells, _long_run(results, cells, ours, rounding)))
    return columns


def _cell(
    results: RunResults,
    dataset: str,
    method: str,
    figure: float,
    rounding: float,
    draws: list[float],
) -> Cell:
    # A published figure is rounded, and counts as one cross-validation. Ours may be of several.
    reach = 2 * math.sqrt(1 + 1 / results.record.evaluation.repeats)
    ours = float(results.scores.loc[dataset, method])
    sd = stdev(draws) if len(draws) > 1 else None
    beyond = None if sd is None else abs(ours - figure) > rounding + reach * sd
    return Cell(dataset, method, ours, figure, ours - figure, sd, beyond)


def _long_run(results: RunResults, cells: list[Cell], ours: Repeats, rounding: float) -> LongRun:
    draws = [ours[cell.dataset][cell.method] for cell in cells]
    distances = [abs(fmean(own) - cell.published) for own, cell in zip(draws, cells, strict=True)]
    spreads = np.array([_spread(results, cell) for cell in cells])
    variances = spreads**2 / list(map(len, draws))
    degrees = _degrees_of_freedom(variances, [len(own) for own in draws], results)
    estimate = Estimate(fmean(distances), math.sqrt(variances.sum()) / len(cells), degrees)
    low, high = estimate.interval or (estimate.mean, estimate.mean)
    noise = float(np.maximum(spreads, rounding).mean())
    return LongRun(estimate.mean, max(low, 0), high, noise, min(map(len, draws)))


def _degrees_of_freedom(variances: np.ndarray, repeats: list[int], results: RunResults) -> int:
    """Satterthwaite's, for a sum of variances that each rest on repeats, or else on folds."""
    each = [count - 1 or results.record.evaluation.folds - 1 for count in repeats]
    return max(1, int(variances.sum() ** 2 / ((variances**2 / each).sum() or 1)))


def _spread(results: RunResults, cell: Cell) -> float:
    """Between seeds. One cross-validation has none, and its folds' standard error stands in."""
    if cell.seed_sd is not None:
        return cell.seed_sd
    if results.record.datasets[cell.dataset].split not in (
        "folds",
        "holdout",
    ):  # no seed deals those
        return 0.0
    values = results.by_fold(cell.dataset, cell.method, results.measure)
    return stdev(values) / math.sqrt(len(values)) if len(values) > 1 else 0.0


def starts_like(ours: Repeats, reference: Reference) -> bool:
    """Whether the reference's first repeat is this run's, as it is for one seed and one code."""
    return all(
        math.isclose(draws[0], reference.repeats[dataset][method][0])
        for dataset, row in ours.items()
        for method, draws in row.items()
        if method in reference.repeats.get(dataset, {})
    )


def contrast_with(ours: Repeats, reference: Reference) -> list[Contrast]:
    """Compare each data set with the reference, over the repeats that both runs have."""
    contrasts = []
    for dataset, row in ours.items():
        other = reference.repeats.get(dataset, {})
        if not (methods := [method for method in row if method in other]):
            continue
        n = min(len(side[method]) for side in (row, other) for method in methods)
        here, there = (np.array([side[method][:n] for method in methods]) for side in (row, other))
        gaps = here - there
        sd = stdev(gaps.mean(axis=0).tolist()) if n > 1 else None
        by_method = gaps.mean(axis=1).tolist()
        means = float(here.mean()), float(there.mean()), float(gaps.mean())
        contrasts.append(Contrast(dataset, *means, sd, min(by_method), max(by_method)))
    return contrasts
