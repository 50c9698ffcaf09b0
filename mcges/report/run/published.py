"""A run's scores beside published ones, and beside an earlier run's.

Those are of the measure that the config names, whichever the rest of a report follows.
"""

import math
from dataclasses import dataclass
from statistics import fmean, stdev

import numpy as np

from mcges.experiment.results.comparisons import Published, Reference
from mcges.experiment.results.run_results import RunResults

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
class Column:
    """One method's cells, summed up. `within_noise` counts cells, and is None without spreads."""

    method: str
    cells: list[Cell]

    @property
    def bias(self) -> float:
        return fmean(cell.difference for cell in self.cells)

    @property
    def distance(self) -> float:
        return fmean(abs(cell.difference) for cell in self.cells)

    @property
    def farthest(self) -> Cell:
        return max(self.cells, key=lambda cell: abs(cell.difference))

    @property
    def with_spread(self) -> int:
        return sum(cell.beyond_noise is not None for cell in self.cells)

    @property
    def within_noise(self) -> int | None:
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
    measure = results.record.evaluation.measure
    return {
        dataset: {
            m: draws for m in results.methods if (draws := results.by_repeat(dataset, m, measure))
        }
        for dataset in results.datasets
    }


def shares_protocol(results: RunResults, reference: Reference) -> bool:
    ours, theirs = results.record.evaluation, reference.evaluation
    return (ours.folds, ours.discretize) == (theirs.folds, theirs.discretize)


def compare_with_published(
    results: RunResults, published: Published, repeats: Repeats
) -> list[Column]:
    """`repeats` gives the spread between seeds, where it has two or more for a cell."""
    # A published figure is rounded, and counts as one cross-validation. Ours may be of several.
    rounding = 0.5 * 10**-published.decimals + 1e-12
    reach = 2 * math.sqrt(1 + 1 / results.record.evaluation.repeats)
    cells: dict[str, list[Cell]] = {method: [] for method in results.methods}
    scores = results.by(results.record.evaluation.measure).scores
    for dataset in results.datasets:
        for method in scores.loc[dataset].dropna().index:
            if (figure := published.figures.get(dataset, {}).get(method)) is None:
                continue
            ours = float(scores.loc[dataset, method])
            draws = repeats.get(dataset, {}).get(method, [])
            sd = stdev(draws) if len(draws) > 1 else None
            beyond = None if sd is None else abs(ours - figure) > rounding + reach * sd
            cells[method].append(Cell(dataset, method, ours, figure, ours - figure, sd, beyond))
    return [Column(method, column) for method, column in cells.items() if column]


def starts_like(ours: Repeats, reference: Reference) -> bool:
    """Whether the reference's first repeat is this run's, as it is for one seed and one code."""
    return all(
        math.isclose(draws[0], reference.repeats[dataset][method][0])
        for dataset, row in ours.items()
        for method, draws in row.items()
        if method in reference.repeats.get(dataset, {})
    )


def contrast_with(ours: Repeats, reference: Reference) -> list[Contrast]:
    """Only the repeats that both runs have are used: under one seed they have the same folds."""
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
