"""Fitting g, so that the network's answers to partial cases are those of the data.

P(x, c) is proportional to g(x) exp(score of c at x), and the scores are fixed. g maximises a
composite likelihood: that of each feature with the class, and of each arc's two features with the
class. The first of these is what makes P(class | one finding) the rate in the training rows.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.optimize import OptimizeResult, minimize

from mcges.beyond.discriminative.chordal import Parents
from mcges.beyond.discriminative.joint import Background
from mcges.beyond.discriminative.model import DECIMALS
from mcges.beyond.discriminative.rows import Rows
from mcges.model.lookup import Lookup
from mcges.model.rates import compare_rates

PAIR_WEIGHT = 0.2  # of an arc's likelihood, where a feature's has 1
PSEUDO_ROWS = 1.0  # spread over each table
LEAST_GAIN = 0.1  # in log-likelihood for each feature, over ten steps
JUDGED_ROWS = 100
NUDGE = 1e-6  # the most by which a finite difference changes a factor
FLOOR = 1e-3  # of a cell's true share, which bounds its ratio
LARGEST = 80  # of a logarithm
TINY = 1e-200

Arc = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Margins:
    """Tables whose last axis is the class: by each feature's states, and by each arc's bands."""

    singles: list[np.ndarray]
    pairs: list[np.ndarray]

    def joined(self) -> np.ndarray:
        """All the cells, as [cell, class]."""
        tables = (*self.singles, *self.pairs)
        return np.concatenate([table.reshape(-1, table.shape[-1]) for table in tables])


@dataclass(frozen=True, eq=False)
class Attempt:
    """One try at g: on which graph, how hard, and with what weight on each feature."""

    parents: Parents
    most_steps: int
    emphasis: np.ndarray
    by_state: Collection[int]
    """The features whose arcs see each of their states, and not only their bands."""


def fit_background(
    rows: Rows,
    bands: Sequence[np.ndarray],
    lookups: Sequence[Lookup],
    counts: Sequence[np.ndarray],
    attempt: Attempt,
) -> tuple[Background, np.ndarray]:
    """g, and for each feature the largest error of P(class | that feature), in tolerances.

    `counts` are each feature's, [state, class]. `rows`, which may be a sample, give the arcs'.
    """
    totals = counts[0].sum(axis=0)
    shares = (totals + 0.5) / (totals + 0.5).sum()
    shell = Background(attempt.parents, bands, [], {}, shares)
    network = _Propagation(shell, lookups, attempt.by_state)
    singles = [_smoothed(each, shares / len(each)) for each in counts]
    groups = [(bands[parent], network.groups[child]) for parent, child in network.arcs]
    data = Margins(singles, list(map(partial(_pair_shares, rows, singles), network.arcs, groups)))
    weights = np.full(len(data.joined()), PAIR_WEIGHT)
    weights[: sum(map(len, singles))] = attempt.emphasis.repeat(list(map(len, singles)))
    logs = _maximised(network, data, totals.sum() * weights, attempt.most_steps).round(DECIMALS)
    given_class, log_shares = network.margins(np.exp(logs)[:, None])
    tables, found = network.split(logs), network.split(given_class * np.exp(log_shares))
    links = {arc: link[..., 0] for arc, link in zip(network.arcs, tables.pairs, strict=True)}
    background = replace(shell, singles=[single[:, 0] for single in tables.singles], links=links)
    return background, np.array(list(map(_error, counts, found.singles)))


def _error(counts: np.ndarray, joint: np.ndarray) -> float:
    """The tolerance is two standard errors of a rate, or 0.02 if that is more."""
    found = compare_rates(counts, joint / (joint.sum(axis=1, keepdims=True) + TINY), JUDGED_ROWS)
    return float((found.gaps / np.maximum(2 * found.standard_errors, 0.02)).max(initial=0))


def _smoothed(counts: np.ndarray, prior: np.ndarray) -> np.ndarray:
    return (counts + PSEUDO_ROWS * prior) / (counts.sum() + PSEUDO_ROWS)


def _pair_shares(
    rows: Rows, singles: Sequence[np.ndarray], arc: Arc, groups: Sequence[np.ndarray]
) -> np.ndarray:
    """P(parent, child, class), drawn a little towards independence in each class."""
    parent, child = (_membership(own) @ singles[x] for x, own in zip(arc, groups, strict=True))
    apart = parent[:, None] * child / child.sum(axis=0)
    places = (own[rows.codes[x]] for x, own in zip(arc, groups, strict=True))
    cells = np.ravel_multi_index((*places, rows.y), apart.shape)
    return _smoothed(np.bincount(cells, rows.weights, apart.size).reshape(apart.shape), apart)


def _start(network: "_Propagation", data: Margins) -> np.ndarray:
    """The g of a tree with these pairs, in which the scores' own pull on a feature is undone."""
    shares = network.shell.class_shares
    singles = [
        np.log(single.sum(axis=1) / (main @ shares))
        for single, main in zip(data.singles, network.mains, strict=True)
    ]
    links, children = [], [child for _, child in network.arcs]
    for child, pair in zip(children, data.pairs, strict=True):
        apart = pair.sum(axis=0) * pair.sum(axis=1, keepdims=True) / pair.sum(axis=(0, 1))
        links.append(np.log(pair.sum(axis=2) / apart.sum(axis=2)).ravel() / children.count(child))
    return np.concatenate([*singles, *links])


def _maximised(
    network: "_Propagation", data: Margins, rows: np.ndarray, most_steps: int
) -> np.ndarray:
    """By L-BFGS, on a scale on which each cell's curvature is about one.

    `rows` has, for each cell, the number of rows for which its table counts.
    """
    cells, class_shares = data.joined(), network.shell.class_shares
    wanted, given_class = rows[:, None] * cells, cells / class_shares
    scales = 1 / np.sqrt(rows.min() / PAIR_WEIGHT * cells.sum(axis=1) + 1)
    by_class, start = wanted.sum(axis=0), _start(network, data)

    def loss(point: np.ndarray) -> tuple[float, np.ndarray]:
        factors = np.exp(np.clip(start + scales * point, -LARGEST, LARGEST))[:, None]
        found, log_shares = network.margins(factors)
        padded = found + FLOOR * given_class
        fit = (wanted * np.log(padded / given_class)).sum() + by_class @ log_shares
        # Within a class, the gradient is each cell's covariance with the sum of these ratios over
        # the tables. That is how far the margins move when every table is tilted by its ratios.
        ratios = wanted / padded - rows[:, None] * class_shares
        step = NUDGE / (np.abs(ratios).max() + 1)
        moved = (network.margins(factors * (1 + step * ratios))[0] - found).sum(axis=1) / step
        moved += found @ (by_class - by_class.sum() * np.exp(log_shares))
        return -float(fit), -scales * moved

    losses: list[float] = []

    def stop_when_flat(intermediate_result: OptimizeResult) -> None:
        losses.append(intermediate_result.fun)
        if len(losses) > 10 and losses[-11] - losses[-1] < LEAST_GAIN * len(data.singles):
            raise StopIteration

    options = {"maxiter": most_steps, "ftol": 0, "maxcor": 20}
    best = minimize(
        loss,
        np.zeros(len(start)),
        jac=True,
        method="L-BFGS-B",
        callback=stop_when_flat,
        options=options,
    )
    return np.clip(start + scales * best.x, -LARGEST, LARGEST)


class _Propagation:
    """Message passing over the families, for any tables of g.

    A family's table has an axis for the bands of each parent, one for the child's `groups` of
    states, and one for the class.
    """

    def __init__(
        self, shell: Background, lookups: Sequence[Lookup], by_state: Collection[int]
    ) -> None:
        self.shell, n_classes = shell, len(shell.class_shares)
        self.arcs = [
            (parent, child) for child, others in shell.parents.items() for parent in others
        ]
        self.groups = [np.arange(len(b)) if x in by_state else b for x, b in enumerate(shell.bands)]
        self.sizes = [int(groups.max()) + 1 for groups in self.groups]
        self._in_band = {node: _membership(shell.bands[node]) for node in by_state}
        self.mains = [np.ones((len(bands), n_classes)) for bands in shell.bands]
        self.fixed = {child: np.ones(1) for child in shell.parents}
        self.intercept = np.zeros(n_classes)
        for lookup in lookups:
            scores = shell.centred(lookup)
            if not lookup.features:
                self.intercept = scores
            elif len(lookup.features) == 1:
                self.mains[lookup.features[0]] = np.exp(scores)
            else:
                home = shell.home(lookup.features)
                self.fixed[home] = self.fixed[home] * self._placed(np.exp(scores), lookup.features)
        self._shapes: list[tuple[int, ...]] = [(len(bands),) for bands in shell.bands]
        self._shapes += [(shell.bands[a].max() + 1, self.sizes[b]) for a, b in self.arcs]
        self._ends = np.cumsum([np.prod(shape) for shape in self._shapes])
        self._mains, firsts = np.concatenate(self.mains), np.cumsum([0, *self.sizes])
        self._group_of = np.concatenate(list(map(np.add, self.groups, firsts)))
        self._own = list(map(slice, firsts[:-1], firsts[1:]))
        self._homes = {c: shell.home(others) for c, others in shell.parents.items() if others}

    def split(self, cells: np.ndarray) -> Margins:
        """The inverse of `Margins.joined`."""
        parts = zip(np.split(cells, self._ends[:-1]), self._shapes, strict=True)
        tables = [part.reshape(*shape, -1) for part, shape in parts]
        return Margins(tables[: len(self.sizes)], tables[len(self.sizes) :])

    def _placed(self, table: np.ndarray, nodes: Sequence[int]) -> np.ndarray:
        """A table by the bands of `nodes`, then by class, on the axes of their home's family."""
        child = self.shell.home(nodes)
        family = (*self.shell.parents[child], child)
        order = [nodes.index(node) for node in family if node in nodes]
        shape = [table.shape[nodes.index(node)] if node in nodes else 1 for node in family]
        table = table.transpose(*order, -1).reshape(*shape, -1)
        is_by_band = table.shape[-2] < self.sizes[child]
        return table.take(self.shell.bands[child], axis=-2) if is_by_band else table

    def margins(self, factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The `Margins` given the class, joined, and log P(class), where g has these factors."""
        parents, links = self.shell.parents, self.split(factors).pairs
        by_state = factors[: len(self._mains)] * self._mains
        by_group = np.column_stack([np.bincount(self._group_of, each) for each in by_state.T])
        tables = {child: fixed * by_group[self._own[child]] for child, fixed in self.fixed.items()}
        for arc, link in zip(self.arcs, links, strict=True):
            tables[arc[1]] = tables[arc[1]] * self._placed(link, arc)
        of_class = self.intercept.copy()
        for child in reversed(parents):
            totals = tables[child].sum(axis=-2) + TINY
            tables[child] = tables[child] / totals[..., None, :]
            if parents[child]:
                home = self._homes[child]
                tables[home] = tables[home] * self._placed(totals / totals.max(), parents[child])
            else:
                of_class += np.log(totals)
        found, pairs = np.empty_like(by_group), []
        for child, others in parents.items():
            above = np.ones(len(of_class))
            if others:
                home = self._homes[child]
                above = _kept(tables[home], [(*parents[home], home).index(x) for x in others])
            joint = tables[child] = above[..., None, :] * tables[child]
            own = [_kept(joint, [axis, len(others)]) for axis in range(len(others))]
            found[self._own[child]] = own[0].sum(axis=0) if own else joint
            pairs += own
            if child in self._in_band:
                tables[child] = self._in_band[child] @ joint
        margins = Margins([by_state * (found / (by_group + TINY))[self._group_of]], pairs)
        return margins.joined(), of_class - np.logaddexp.reduce(of_class)


def _kept(joint: np.ndarray, axes: list[int]) -> np.ndarray:
    """Summed over all but these axes and the class's, in that order."""
    return np.einsum(joint, range(joint.ndim), [*axes, joint.ndim - 1])


def _membership(bands: np.ndarray) -> np.ndarray:
    """[band, state]."""
    return (np.arange(bands.max() + 1)[:, None] == bands).astype(float)
