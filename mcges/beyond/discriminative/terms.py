"""The terms of the log-odds, each a table that is a weighted sum of a few fixed shapes.

Shapes come in components, such as a number's trend or its small steps. The weights of one
component share a Gaussian prior, whose strength is learned (`strengths.py`).
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from mcges.assessment.disclosure import FEWEST_ROWS
from mcges.beyond.discriminative.binning import Feature

COMMON = 10  # rows, from which a value may have any effect, and may take part in interactions
RARE_VARIANCE = 0.1  # times the rows squared: the most prior variance of a value's own effect
MOST_CONTRASTS = 64  # beyond so many values, each has a shape of its own
MOST_SHAPES = 100  # of an interaction
TILT = 1e-6  # far above rounding, and far below what a fit can feel


@dataclass(frozen=True, eq=False)
class Component:
    kind: str
    shapes: np.ndarray
    """A row for each cell of the term, and a column for each shape."""
    lone_cells: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    """Each of these has a further shape, which is one there and zero elsewhere."""
    ceilings: np.ndarray | float = np.inf
    """The most prior variance that each shape's weight may have."""


@dataclass(eq=False)
class Term:
    features: tuple[int, ...]
    components: list[Component]
    bands: tuple[np.ndarray, ...] = ()
    """In an interaction: for each feature, the band of each state."""
    coefficients: np.ndarray = field(init=False)
    """A row for each shape, and a column for each class, or one column for two classes."""
    log_scales: np.ndarray = field(init=False)
    """For each component, the logarithm of its prior's standard deviation."""
    evidence: float = 0.0
    """The log marginal likelihood that the term adds, at its best strength."""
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
        return [each.shapes.shape[1] + len(each.lone_cells) for each in self.components]

    def broadest(self, number: int) -> np.ndarray:
        """An interaction's first shapes, as float32 [shape, cell]."""
        return np.ascontiguousarray(self.components[0].shapes[:, :number].T, np.float32)

    @cached_property
    def ceilings(self) -> np.ndarray:
        pairs = zip(self.components, self.widths, strict=True)
        return np.concatenate([np.broadcast_to(c.ceilings, width) for c, width in pairs])

    @property
    def table(self) -> np.ndarray:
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
    return np.maximum(feature.counts[: feature.n_ordered], 1e-3)  # a declared state may be empty


def random_walk(steps: np.ndarray) -> np.ndarray:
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
