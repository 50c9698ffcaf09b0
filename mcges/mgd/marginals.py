"""How the features go together, fitted so that answers to partial cases are those of the rows.

P(x, c) is proportional to g(x) exp(score of c at x), and the scores are fixed. g maximises a
composite likelihood: that of each feature with the class, and of each arc's two features with the
class. The first of these is what makes P(class | one finding) the rate in the training rows.

They let the network sum out a feature that was not observed, or answer a question about one.
"""

import math
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.optimize import OptimizeResult, minimize
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.special import xlogy

from mcges.graph.chordal import Limits, Parents, triangulated
from mcges.mgd.bins import dependence
from mcges.mgd.joint import Background
from mcges.mgd.model import DECIMALS
from mcges.mgd.rows import Rows
from mcges.model.rates import compare_rates
from mcges.model.score_table import ScoreTable, features_of

PAIR_WEIGHT = 0.2  # of an arc's likelihood, where a feature's has 1
PSEUDO_ROWS = 1.0  # spread over each table
LEAST_GAIN = 0.1  # in log-likelihood for each feature, over ten steps
JUDGED_ROWS = 100
NUDGE = 1e-6  # the most by which a finite difference changes a factor
FLOOR = 1e-3  # of a cell's true share, which bounds its ratio
LARGEST = 80  # of a logarithm
TINY = 1e-200

Arc = tuple[int, int]

MOST_CELLS = 4_000  # that one such arc may add to the tables, for each class
SECOND_PARENT_GAIN = 0.03  # in log-likelihood per row: more arcs would crowd the picture
BUDGET = 1e10  # multiplications, for the mutual information of all pairs
ROUNDS = ((60, 1.0), (100, 1.2), (250, 1.5), (400, 1.5), (400, 1.5))
"""For each try at g: its most steps, and the error, in tolerances, that calls for another."""
FEATURES_AT_FULL_EFFORT = 130
EMPHASIS = 3.0  # multiplies the weight of a feature each time that it is missed
MOST_NEW_ARCS, MOST_STATES_IN_A_LINK = 8, 64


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
    score_tables: Sequence[ScoreTable],
    counts: Sequence[np.ndarray],
    attempt: Attempt,
) -> tuple[Background, np.ndarray]:
    """g, and for each feature the largest error of P(class | that feature), in tolerances.

    `counts` are each feature's, [state, class]. `rows`, which may be a sample, give the arcs'.
    """
    totals = counts[0].sum(axis=0)
    shares = (totals + 0.5) / (totals + 0.5).sum()
    shell = Background(attempt.parents, bands, [], {}, shares)
    network = _Propagation(shell, score_tables, attempt.by_state)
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
    """The g of a tree with these pairs, in which the scores' influence on a feature is undone."""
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
        self, shell: Background, score_tables: Sequence[ScoreTable], by_state: Collection[int]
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
        for score_table in score_tables:
            scores = shell.centred(score_table)
            if not score_table.features:
                self.intercept = scores
            elif len(score_table.features) == 1:
                self.mains[score_table.features[0]] = np.exp(scores)
            else:
                home = shell.home(score_table.features)
                self.fixed[home] = self.fixed[home] * self._placed(
                    np.exp(scores), score_table.features
                )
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


def describe_features(
    rows: Rows,
    bands: Sequence[np.ndarray],
    score_tables: Sequence[ScoreTable],
    counts: Sequence[np.ndarray],
    core: Parents,
    limits: Limits,
) -> Background:
    """Choose the arcs, and fit g. A feature whose answers miss the data gets weight and an arc."""
    banded = replace(rows, codes=np.array(list(map(np.take, bands, rows.codes))))
    describer, emphasis = Describer(banded, features_of(score_tables)), np.ones(len(bands))
    is_divided = [each.max() + 1 < len(each) <= MOST_STATES_IN_A_LINK for each in bands]
    best, least = None, np.inf
    for steps, tolerated in ROUNDS:
        steps = max(20, min(steps, steps * FEATURES_AT_FULL_EFFORT // len(bands)))
        by_state = np.flatnonzero(is_divided & (emphasis > 1)).tolist()
        attempt = Attempt(describer.extended(core, limits), steps, emphasis.copy(), by_state)
        background, errors = fit_background(rows, bands, score_tables, counts, attempt)
        if (excess := np.maximum(errors - 1, 0).sum()) < least or best is None:
            best, least = background, excess
        if errors.max() <= tolerated:
            break
        missed = np.argsort(-errors, kind="stable")[: np.count_nonzero(errors > 1)]
        emphasis[missed] *= EMPHASIS
        core = describer.with_arcs_for(missed[:MOST_NEW_ARCS], core, attempt.parents, limits)
    assert best is not None
    return best


class Describer:
    """Chooses the arcs that only describe the features."""

    def __init__(self, banded: Rows, used: Collection[int]) -> None:
        """`banded` holds bands in place of states."""
        self.rows, self.used = banded, used
        self.sizes = banded.codes.max(axis=1).astype(int) + 1
        self.information = mutual_information(banded, self.sizes)

    def extended(self, core: Parents, limits: Limits) -> Parents:
        """A graph over all the features. One that is not used is never a parent of one that is."""
        parents = self._linked(core, limits)
        limits = replace(limits, most_cells=MOST_CELLS)
        others = [node for node in range(len(self.sizes)) if node not in parents]
        for in_use in (True, False):
            waiting = [node for node in others if (node in self.used) == in_use]
            nearest = self.information[:, list(parents)].max(axis=1, initial=0)
            while waiting:
                child = waiting.pop(int(nearest[waiting].argmax()))
                parents[child] = self._parents_for(child, parents, limits)
                nearest = np.maximum(nearest, self.information[child])
        return parents

    def with_arcs_for(
        self, features: Iterable[int], core: Parents, graph: Parents, limits: Limits
    ) -> Parents:
        """`core`, with each of these joined to a strong feature that `graph` does not join it to.

        Features that are independent in the population depend on each other within a class, as one
        cause explains another away. Without such arcs, one finding would seem to say too much.
        """
        rows = self.rows
        tables = (rows.by_class(node, size) for node, size in enumerate(self.sizes))
        strengths = np.array([dependence(table) - table.size / 2 for table in tables])
        strongest = [
            node for node in np.argsort(-strengths, kind="stable").tolist() if node in self.used
        ]
        for node in map(int, features):
            if limits.constraints.forbidden[-1, node]:
                continue  # as a parent of one that is used, it would depend on the class
            others = (n for n in strongest[:6] if n != node and not _adjacent(graph, node, n))
            wider = (self._widened(core, node, other, limits, growth=1.5) for other in others)
            core = next(filter(None, wider), core)
        return core

    def _widened(
        self, graph: Parents, first: int, second: int, limits: Limits, growth: float
    ) -> Parents | None:
        """With that edge, unless the tables would grow too much."""
        families = [(child, *others) for child, others in graph.items()]
        wider = triangulated([*families, (first, second)], limits)
        fits = wider and _cells(wider, limits) <= growth * _cells(graph, limits) + MOST_CELLS
        return wider if fits else None

    def _linked(self, core: Parents, limits: Limits) -> Parents:
        """Adds those edges of the interacting features' own spanning tree that fit."""
        nodes, parents = list(core), dict(core)
        if not nodes:
            return parents
        tree = minimum_spanning_tree(-self.information[np.ix_(nodes, nodes)]).tocoo()
        for at in np.argsort(tree.data, kind="stable"):
            first, second = nodes[tree.row[at]], nodes[tree.col[at]]
            if not _adjacent(parents, first, second) and self._depends(first, second):
                parents = self._widened(parents, first, second, limits, growth=1) or parents
        return parents

    def _parents_for(self, child: int, graph: Parents, limits: Limits) -> tuple[int, ...]:
        placed = np.fromiter(graph, int)
        ranked = placed[np.argsort(-self.information[child, placed], kind="stable")].tolist()
        ranked = [node for node in ranked[:6] if self.information[child, node] > 0]
        first = next((node for node in ranked if limits.allow(child, [node])), None)
        if first is None or not self._depends(child, first):
            return ()
        for second in ranked:
            fits = _adjacent(graph, first, second) and limits.allow(child, [first, second])
            if fits and self._depends(child, second, given=first):
                return min(first, second), max(first, second)
        return (first,)

    def _depends(self, first: int, second: int, given: int | None = None) -> bool:
        """A likelihood-ratio test, within each class if the network ties both features to it."""
        rows = self.rows
        axes = [rows.codes[node] for node in (given, first, second) if node is not None]
        axes = [rows.y, *axes] if first in self.used else axes
        shape = [int(axis.max()) + 1 for axis in axes]
        counts = np.bincount(np.ravel_multi_index(axes, shape), rows.weights, math.prod(shape))
        counts = counts.reshape(shape)
        free = [np.maximum(np.count_nonzero(counts.sum(axis), axis=-1) - 1, 0) for axis in (-1, -2)]
        freedom, price = np.sum(free[0] * free[1]), 2 + 2 * math.log(len(self.sizes))
        by_chance = 0.6 * freedom + math.sqrt(freedom * price) + price
        worth_drawing = 0 if given is None else SECOND_PARENT_GAIN * counts.sum()
        return dependence(counts) > by_chance + worth_drawing


def mutual_information(rows: Rows, sizes: Sequence[int] | np.ndarray) -> np.ndarray:
    """Of all pairs, less what chance gives. It only ranks them, so a sample of the rows will do."""
    starts = np.cumsum(sizes) - sizes
    n_bands = int(np.sum(sizes))
    rows = rows.take(slice(max(500, int(BUDGET / n_bands**2))))
    shares = (rows.weights / rows.weights.sum()).astype(np.float32)
    marks = np.zeros((n_bands, len(shares)), np.float32)
    marks[rows.codes + starts[:, None], np.arange(len(shares))] = 1
    joint = np.empty((len(starts), len(starts)))
    for some in np.array_split(np.arange(len(starts)), 1 + n_bands**2 // 4_000_000):
        low, high = starts[some[0]], starts[some[-1]] + sizes[some[-1]]
        pairs = (marks[low:high] * shares) @ marks.T
        by_feature = np.add.reduceat(xlogy(pairs, pairs), starts, axis=1)
        joint[some] = np.add.reduceat(by_feature, starts[some] - low)
    own, free = np.diag(joint), np.asarray(sizes) - 1
    information = joint - own - own[:, None] - np.outer(free, free) / (2 * rows.weights.sum())
    np.fill_diagonal(information, 0)
    return np.maximum(information, 0)


def _adjacent(graph: Parents, first: int, second: int) -> bool:
    return first in graph[second] or second in graph[first]


def _cells(graph: Parents, limits: Limits) -> float:
    return sum(limits.cells([child, *parents]) for child, parents in graph.items())
