"""The terms of the log-odds, each a table that is a weighted sum of a few fixed shapes.

Shapes come in components, such as a number's trend or its small steps. The weights of one
component share a Gaussian prior, whose scale is learned (`prior_scales.py`).
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from mcges.assessment.disclosure import FEWEST_ROWS
from mcges.mgd.bins import Feature

COMMON = 10  # rows, from which a value may have any effect, and may take part in interactions
RARE_VARIANCE = 0.1  # times the rows squared: the most prior variance of a value's own effect
MOST_CONTRASTS = 64  # beyond so many values, each has a shape of its own
MOST_SHAPES = 100  # of an interaction
TILT = 1e-6  # far above rounding, and far below what a fit can feel

MOST_BANDS = 14
COMMON_VALUE = 0.1  # the share of the rows from which a single value is kept in a band of its own
DESCRIBING_BANDS, MOST_DESCRIBING_VALUES = 6, 40  # of a feature without interactions
RATE_CUT = 6.0  # the chi-square from which two neighbours' rates differ
LEAST_RATE_GAIN = 1e-5  # the same for each row, so that a large table keeps no trifling cut
NEARBY_ROWS = 15  # the standard deviation of the kernel that smooths a number's rates
TIE = 1e-9  # costs this near are equal, lest a processor's rounding choose between them


@dataclass(frozen=True, eq=False)
class Component:
    """Shapes whose weights share one prior, such as a number's trend."""

    kind: str
    shapes: np.ndarray
    """A row for each cell of the term, and a column for each shape."""
    lone_cells: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    """Each of these has a further shape, which is one there and zero elsewhere."""
    ceilings: np.ndarray | float = np.inf
    """The most prior variance that each shape's weight may have."""


@dataclass(eq=False)
class Term:
    """One table of the log-odds: the intercept, a feature's own effect or an interaction."""

    features: tuple[int, ...]
    components: list[Component]
    bands: tuple[np.ndarray, ...] = ()
    """In an interaction: for each feature, the band of each state."""
    coefficients: np.ndarray = field(init=False)
    """A row for each shape, and a column for each class, or one column for two classes."""
    log_scales: np.ndarray = field(init=False)
    """For each component, the logarithm of its prior's standard deviation."""
    evidence: float = 0.0
    """The log marginal likelihood that the term adds, at its best prior scale."""
    price: float = 0.0
    """The evidence that it needed, for having been chosen among many."""

    @cached_property
    def shapes(self) -> csr_array:
        """All the components' shapes, side by side."""
        cells, columns, values, start = [], [], [], 0
        for component in self.components:
            (n_cells, n_dense), lone = component.shapes.shape, component.lone_cells
            dense = component.shapes.nonzero()
            cells += [dense[0], lone]
            columns += [start + dense[1], start + n_dense + np.arange(len(lone))]
            values += [component.shapes[dense], np.ones(len(lone))]
            start += n_dense + len(lone)
        entries = np.concatenate(values), (np.concatenate(cells), np.concatenate(columns))
        return csr_array(entries, shape=(n_cells, start))

    @cached_property
    def widths(self) -> list[int]:
        """The number of shapes in each component."""
        return [each.shapes.shape[1] + len(each.lone_cells) for each in self.components]

    def broadest(self, number: int) -> np.ndarray:
        """An interaction's first shapes, as float32 [shape, cell]."""
        return np.ascontiguousarray(self.components[0].shapes[:, :number].T, np.float32)

    @cached_property
    def ceilings(self) -> np.ndarray:
        """The most prior variance that each shape's weight may have."""
        pairs = zip(self.components, self.widths, strict=True)
        return np.concatenate([np.broadcast_to(c.ceilings, width) for c, width in pairs])

    @property
    def table(self) -> np.ndarray:
        """The scores of each cell under the current coefficients."""
        return self.shapes @ self.coefficients

    def cells(self, codes: np.ndarray) -> np.ndarray:
        """The cell of each column of `codes`."""
        if len(self.features) == 1:
            return codes[self.features[0]]
        cells = np.zeros(codes.shape[1], np.int32)
        for feature, bands in zip(self.features, self.bands, strict=True):
            cells = cells * int(bands.max() + 1) + bands.take(codes[feature])
        return cells


@dataclass(frozen=True, eq=False)
class Banding:
    """A feature as interactions see it: in a few bands, with shapes that go from broad to fine."""

    bands: np.ndarray
    shapes: np.ndarray
    variances: np.ndarray
    """Of each shape, over the rows."""


def intercept() -> Term:
    """The term that every row shares."""
    return Term((), [Component("intercept", np.ones((1, 1)))])


def main_effect(node: int, feature: Feature, steps: np.ndarray) -> Term | None:
    """None for a constant. `steps` are the variances of a random walk over the ordered states."""
    if np.count_nonzero(feature.counts) < 2:
        return None
    if feature.n_ordered < 2:
        term = Term((node,), [_levels(feature)])
        return term if sum(term.widths) else None
    components, counts = _curves(feature, steps), np.where(feature.is_rare, 0, feature.counts)
    outside = feature.n_ordered + np.flatnonzero(counts[feature.n_ordered :])
    if len(outside):  # a missing cell and a special code stand outside the order
        ceilings = RARE_VARIANCE * feature.counts[outside] ** 2
        components.append(Component("level", np.zeros((len(feature.counts), 0)), outside, ceilings))
    return Term((node,), components)


def interaction(features: tuple[int, ...], bandings: Sequence[Banding]) -> Term:
    """The broadest products of the features' shapes. As each is centred, so is the product."""
    variances = np.ones(())
    for banding in bandings:
        variances = np.multiply.outer(variances, banding.variances)
    broadest = broadest_first(variances.ravel())[:MOST_SHAPES]
    broadest = broadest[variances.ravel()[broadest] > 0.003 * variances.max()]
    shapes = np.ones((1, len(broadest)))
    for banding, chosen in zip(bandings, np.unravel_index(broadest, variances.shape), strict=True):
        shapes = (shapes[:, None] * banding.shapes[:, chosen]).reshape(-1, len(broadest))
    bands = tuple(banding.bands for banding in bandings)
    return Term(features, [Component("interaction", shapes)], bands)


def broadest_first(variances: np.ndarray) -> np.ndarray:
    """Variances that differ only by rounding keep their order."""
    return np.argsort(-variances.astype(np.float32), kind="stable")


def even_steps(feature: Feature) -> np.ndarray:
    """Steps in proportion to the rows that they pass, with a sum of one."""
    counts = ordered_counts(feature)
    steps = counts[:-1] + counts[1:]
    return steps / steps.sum() if len(steps) else steps


def steps_following(feature: Feature, table: np.ndarray) -> np.ndarray:
    """Larger steps where a first fit changes fast, so that a jump can stay a jump."""
    changes = np.linalg.norm(np.diff(table[: feature.n_ordered], axis=0), axis=1)
    steps = even_steps(feature) + changes / (changes.sum() + 1)
    return steps / steps.sum()


def ordered_counts(feature: Feature) -> np.ndarray:
    """The rows in each ordered state, kept above zero."""
    return np.maximum(feature.counts[: feature.n_ordered], 1e-3)  # a declared state may be empty


def random_walk(steps: np.ndarray) -> np.ndarray:
    """Shapes whose weighted sum is a walk with steps of these variances."""
    return np.tri(len(steps) + 1, len(steps), -1) * np.sqrt(steps)


def principal_shapes(
    shapes: np.ndarray, counts: np.ndarray, n_cells: int, *, finest: float = 1e-3
) -> np.ndarray:
    """The same prior, as shapes that are centred and uncorrelated over the rows, broadest first.

    Their variances add up to one. Cells beyond those of `counts` get zeros.
    """
    shares = counts / counts.sum()
    centred = shapes - shares @ shapes
    # Equally common values tie the eigenvalues, and rounding would then choose the eigenvectors.
    tilted = shares * (1 + TILT * np.linspace(0, 1, len(shares)))
    variances, turn = np.linalg.eigh(centred.T @ (tilted[:, None] * centred))
    kept = np.flatnonzero(variances > variances[-1] * finest**2)[::-1]
    padded = np.zeros((n_cells, len(kept)))
    padded[: len(counts)] = centred @ turn[:, kept] / np.sqrt(variances[kept].sum())
    return padded


def _curves(feature: Feature, steps: np.ndarray) -> list[Component]:
    counts, n_states = ordered_counts(feature), len(feature.counts)

    def component(kind: str, shapes: np.ndarray, finest: float = 1e-3) -> Component:
        return Component(kind, principal_shapes(shapes, counts, n_states, finest=finest))

    if feature.n_ordered == 2:
        shapes = np.zeros((n_states, 1))
        shapes[:2, 0] = 2 * (np.arange(2) - counts[1] / counts.sum())
        return [Component("trend", shapes, ceilings=RARE_VARIANCE / 4 * counts.min() ** 2)]
    ranks = (np.cumsum(counts) - counts / 2) / counts.sum()
    lines = np.column_stack([_standardised(line, counts) for line in (feature.places, ranks)])
    components = [component("trend", lines), component("steps", random_walk(steps))]
    if feature.n_ordered > 4:
        components.append(component("curve", _bends(ranks, counts), finest=0.03))
        common = counts >= max(2 * COMMON, 0.01 * feature.counts.sum())
        if len(spikes := np.flatnonzero(feature.is_point & common)):
            components.append(Component("spike", np.zeros((n_states, 0)), spikes))
    return components


def _bends(ranks: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """A random walk of the slope, less its straight line."""
    hinges = np.maximum(ranks[:, None] - ranks[1:-1], 0) * np.sqrt(ranks[2:] - ranks[:-2])
    line = _standardised(ranks, counts)
    return hinges - np.outer(line, (line * counts / counts.sum()) @ hinges)


def _levels(feature: Feature) -> Component:
    """Contrasts among the common values. A less common one departs a little from their mean.

    The rare values have one effect between them, if there are enough to hide each other.
    """
    counts = np.where(feature.is_rare, 0, feature.counts)
    rare = feature.is_rare & (feature.counts > 0)
    common = np.argsort(-counts, kind="stable")[:MOST_CONTRASTS]
    common = common[counts[common] >= COMMON]
    others = np.setdiff1d(np.flatnonzero(counts), common)
    contrasts = np.zeros((len(counts), 0))
    if len(common) > 1:
        shares = counts[common] / counts[common].sum()
        shapes = principal_shapes(np.eye(len(common)), shares, len(common))
        contrasts = np.zeros((len(counts), shapes.shape[1]))
        contrasts[common] = shapes * np.sqrt(1 - shares @ shares)
    shared = np.c_[rare][:, : int(rare.sum() >= FEWEST_ROWS)]
    sizes = np.concatenate([np.full(contrasts.shape[1], np.inf), feature.counts @ shared])
    ceilings = RARE_VARIANCE * np.concatenate([sizes, counts[others]]) ** 2
    return Component("level", np.hstack([np.sqrt(2) * contrasts, shared]), others, ceilings)


def _standardised(values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    shares = counts / counts.sum()
    centred = values - shares @ values
    return centred / (np.sqrt(shares @ centred**2) or 1)


def banding(feature: Feature, steps: np.ndarray) -> Banding:
    """Runs of ordered states, then each common state outside the order, then all the rare."""
    if feature.groups is not None:
        counts = np.bincount(feature.groups, feature.counts)
        n_runs = int(feature.groups[: feature.n_ordered].max(initial=-1)) + 1
        coarse = Feature(feature.column, counts, np.arange(float(n_runs)), np.ones(n_runs, bool))
        found = banding(coarse, even_steps(coarse))
        return replace(found, bands=found.bands[feature.groups])
    n_ordered = feature.n_ordered if feature.n_ordered > 1 else 0
    bands = np.zeros(len(feature.counts), np.int32)
    bands[:n_ordered] = _ordered_bands(feature, steps, MOST_BANDS) if n_ordered else 0
    n_runs = int(bands.max()) + 1 if n_ordered else 0
    n_common = _band_the_rest(feature, bands, n_ordered, MOST_BANDS + 2)
    counts = np.bincount(bands, feature.counts)
    if n_ordered:
        shapes = _run_shapes(feature, steps, bands[:n_ordered], len(counts))
        apart = np.eye(len(counts))[:, n_runs : n_runs + n_common]
        apart[: n_runs + n_common] -= counts @ apart / counts.sum()
        shapes = np.hstack([shapes, apart])
    elif n_common > 1:
        shapes = principal_shapes(np.eye(n_common), counts[:n_common], len(counts))
    else:
        shapes = np.zeros((len(counts), 0))
    shapes[counts < COMMON] *= not n_ordered or n_runs > 2  # a rare side of a yes-or-no number
    variances = counts @ shapes**2 / counts.sum()
    order = broadest_first(variances)[: np.count_nonzero(variances > 1e-9)]
    return Banding(bands, shapes[:, order], variances[order])


def describing_bands(feature: Feature, counts: np.ndarray) -> np.ndarray:
    """For a feature without interactions. States whose classes differ in rate stay apart.

    `counts` are [state, class].
    """
    n_ordered = feature.n_ordered if feature.n_ordered > 1 else 0
    bands = np.zeros(len(counts), np.int32)
    if n_ordered:
        even = _ordered_bands(feature, even_steps(feature), DESCRIBING_BANDS)
        is_cut = (np.diff(even) > 0) | (np.diff(runs_of_like_rates(counts[:n_ordered])) > 0)
        bands[1:n_ordered] = is_cut.cumsum()
    _band_the_rest(feature, bands, n_ordered, MOST_DESCRIBING_VALUES)
    return bands


def smoothed_counts(counts: np.ndarray, n_ordered: int) -> np.ndarray:
    """[state, class], where an ordered state with few rows takes the rates of those around it."""
    ordered, smoothed = counts[:n_ordered], counts.astype(float)
    rows = ordered.sum(axis=1)
    ranks = rows.cumsum() - rows / 2
    nearby = np.exp(-(((ranks[:, None] - ranks) / NEARBY_ROWS) ** 2) / 2) @ ordered
    smoothed[:n_ordered] = nearby * (rows / np.maximum(nearby.sum(axis=1), TIE))[:, None]
    return smoothed


def _band_the_rest(feature: Feature, bands: np.ndarray, n_ordered: int, most: int) -> int:
    """Give each common state outside the order a band, and the rest one. Counts the former."""
    n_runs = int(bands.max()) + 1 if n_ordered else 0
    common = n_ordered + np.argsort(-feature.counts[n_ordered:], kind="stable")[:most]
    common = np.sort(common[np.where(feature.is_rare, 0, feature.counts)[common] >= COMMON])
    bands[n_ordered:] = n_runs + len(common)
    bands[common] = n_runs + np.arange(len(common))
    return len(common)


def runs_of_like_rates(counts: np.ndarray) -> np.ndarray:
    """The run of each ordered state, where neighbours join unless their rates clearly differ."""
    rows, shares = counts.sum(axis=1) + 1e-3, counts.sum(axis=0) / (counts.sum() or 1)
    # On this scale a sum of squares is about Pearson's statistic (Freeman and Tukey 1950).
    roots = 2 * np.sqrt((counts + shares) / (rows[:, None] + 1))
    walls = np.zeros(len(rows) - 1, bool)
    worth = max(RATE_CUT, LEAST_RATE_GAIN * rows.sum())
    return merged_runs(roots, rows, most=len(rows), worth=worth, walls=walls)


def merged_runs(
    values: np.ndarray, weights: np.ndarray, *, most: int, worth: float, walls: np.ndarray
) -> np.ndarray:
    """Ward's merging of neighbours, which gives the run of each row of `values`.

    It goes on while there are over `most` runs, or a merge adds under `worth` to the weighted sum
    of squares. The neighbours between which `walls` is true stay apart. A tie goes to the first.
    """
    values, weights = values.astype(float), weights.astype(float)
    blocked, starts = np.where(walls, np.inf, 0), np.arange(len(values))
    while len(starts) > 1:
        means, sizes = values[starts], weights[starts]
        gaps = ((means[1:] - means[:-1]) ** 2).sum(axis=1)
        costs = gaps * sizes[1:] * sizes[:-1] / (sizes[1:] + sizes[:-1]) + blocked[starts[1:] - 1]
        at = int(np.argmax(costs <= costs.min() * (1 + TIE)))
        if costs[at] == np.inf or (len(starts) <= most and costs[at] >= worth):
            break
        weights[starts[at]] = sizes[at] + sizes[at + 1]
        values[starts[at]] = sizes[at : at + 2] @ means[at : at + 2] / weights[starts[at]]
        starts = np.concatenate([starts[: at + 1], starts[at + 2 :]])
    return np.searchsorted(starts, np.arange(len(values)), "right") - 1


def around_common_values(feature: Feature) -> np.ndarray:
    """Whether each step between ordered states leads to or from a value that many rows hold."""
    counts = ordered_counts(feature)
    common = feature.is_point & (counts >= COMMON_VALUE * counts.sum())
    return common[1:] | common[:-1]


def _ordered_bands(feature: Feature, steps: np.ndarray, most: int) -> np.ndarray:
    places = np.concatenate([[0], np.cumsum(steps)])[:, None]
    walls = around_common_values(feature)
    return merged_runs(places, ordered_counts(feature), most=most, worth=0, walls=walls)


def _run_shapes(feature: Feature, steps: np.ndarray, runs: np.ndarray, n_bands: int) -> np.ndarray:
    """A random walk over the runs."""
    counts = ordered_counts(feature)
    sizes = np.bincount(runs, counts)
    places = np.bincount(runs, counts * np.concatenate([[0], np.cumsum(steps)])) / sizes
    return principal_shapes(random_walk(np.diff(places)), sizes, n_bands)
