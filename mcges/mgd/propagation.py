"""Message passing over the network's families: its margins for any g, and their derivatives.

A family's table has a row for each combination of its parents' bands, and a column for each group
of the child's states. What it is the product of lies in smaller tables with the same columns, one
for each set of parents. Each is multiplied into the smallest that holds it, so a large family has
few factors, however many arcs, interactions and messages it has.

All the tables lie end to end in one array for each class, and the plan is a list of steps on it.
"""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from mcges.compiled import kernel
from mcges.mgd.joint import Background
from mcges.model.score_table import ScoreTable

TINY = 1e-200
ABSORB, ELIMINATE = 0, 1
"""The kinds of step: multiply a table by a smaller one, or sum the child out of a family's."""

Nodes = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Beliefs:
    """What the network says for one g. The arrays are by class first."""

    margins: np.ndarray
    """P(cell | class), for the cells of g's tables."""
    log_shares: np.ndarray
    """log P(class)."""
    in_group: np.ndarray
    """P(state | its group, class)."""
    conditionals: np.ndarray
    joints: np.ndarray


class Propagation:
    """A plan for one graph. The cells of g are each feature's states, then each arc's table."""

    def __init__(
        self, shell: Background, score_tables: Sequence[ScoreTable], by_state: Collection[int]
    ) -> None:
        """The arcs into a feature of `by_state` see each of its states, and not only its bands."""
        self.shell, n_classes = shell, len(shell.class_shares)
        self.arcs = [(each, child) for child, parents in shell.parents.items() for each in parents]
        self.groups = [np.arange(len(b)) if x in by_state else b for x, b in enumerate(shell.bands)]
        self._widths = [int(groups.max()) + 1 for groups in self.groups]
        self._n_bands = [int(bands.max()) + 1 for bands in shell.bands]
        self._band_of = [
            bands if x in by_state else np.arange(self._n_bands[x])
            for x, bands in enumerate(shell.bands)
        ]
        self._shapes = [(len(bands),) for bands in shell.bands] + [*map(self._shape, self.arcs)]
        self._ends = np.cumsum([math.prod(shape) for shape in self._shapes])
        self.n_cells, self.n_states = int(self._ends[-1]), sum(map(len, shell.bands))

        # Place 0 takes the roots' messages. A table is named by its parents and then its child.
        self._size = 1
        self._tables: dict[int, dict[Nodes, int]] = {child: {} for child in shell.parents}
        firsts = [self._table((node,)) for node in range(len(shell.bands))]
        self._first_link = self._size
        for arc in self.arcs:
            self._table(arc)
        self._links = slice(self._first_link, self._size)
        self._group_of = np.concatenate(list(map(np.add, self.groups, firsts)))
        self._bins = (self._group_of + self._first_link * np.arange(n_classes)[:, None]).ravel()

        mains = [np.zeros((len(bands), n_classes)) for bands in shell.bands]
        self._intercept, interactions = np.zeros(n_classes), []
        for score_table in score_tables:
            scores = shell.centred(score_table)
            if not score_table.features:
                self._intercept = scores
            elif len(score_table.features) == 1:
                mains[score_table.features[0]] = scores
            else:
                start, cells = self._placed(score_table.features)
                interactions.append((start, np.exp(scores).reshape(-1, n_classes)[cells].T))
        self.mains = np.ascontiguousarray(np.exp(np.concatenate(mains)).T)
        self._steps, self._sources = self._planned()
        self._fixed = np.ones((n_classes, self._size))
        for start, factors in interactions:
            self._fixed[:, start : start + factors.shape[1]] *= factors

    def split(self, cells: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """The features' tables and the arcs', from an array whose first axis is g's cells."""
        parts = zip(np.split(cells, self._ends[:-1]), self._shapes, strict=True)
        tables = [part.reshape(*shape, *cells.shape[1:]) for part, shape in parts]
        return tables[: len(self.groups)], tables[len(self.groups) :]

    def beliefs(self, factors: np.ndarray) -> Beliefs:
        """Where g has these factors in its cells."""
        by_state, tables = factors[: self.n_states] * self.mains, self._fixed.copy()
        tables[:, : self._first_link] = self._by_group(by_state)
        tables[:, self._links] *= factors[self.n_states :]
        in_group = by_state / (tables.take(self._group_of, axis=1) + TINY)
        joints, of_class = np.zeros(tables.shape), self._intercept.copy()
        joints[:, 0] = 1
        for c, (own, joint) in enumerate(zip(tables, joints, strict=True)):
            of_class[c] += _collect(self._steps, self._sources, own)
            _distribute(self._steps, self._sources, own, joint)
        margins = np.hstack([in_group * joints.take(self._group_of, 1), joints[:, self._links]])
        return Beliefs(margins, of_class - np.logaddexp.reduce(of_class), in_group, tables, joints)

    def gradient(self, beliefs: Beliefs, slopes: np.ndarray) -> np.ndarray:
        """Of the sum of `slopes * beliefs.margins`, by the logarithms of g's factors.

        Within a class, it is each cell's covariance with the sum of the slopes over the tables.
        """
        of_states = slopes[:, : self.n_states]
        means = self._by_group(beliefs.in_group * of_states)
        sums, moved = np.zeros(beliefs.joints.shape), np.zeros(beliefs.joints.shape)
        sums[:, : self._first_link], sums[:, self._links] = means, slopes[:, self.n_states :]
        for c, own in enumerate(beliefs.conditionals):
            _collect_means(self._steps, self._sources, own, beliefs.joints[c], sums[c], moved[c])
            _distribute(self._steps, self._sources, own, moved[c])
        states = beliefs.margins[:, : self.n_states] * (of_states - means.take(self._group_of, 1))
        states += beliefs.in_group * moved.take(self._group_of, axis=1)
        return np.concatenate([states.sum(axis=0), moved[:, self._links].sum(axis=0)])

    def _by_group(self, by_state: np.ndarray) -> np.ndarray:
        return np.bincount(self._bins, by_state.ravel()).reshape(len(by_state), -1)

    def _shape(self, nodes: Nodes) -> tuple[int, ...]:
        return (*(self._n_bands[node] for node in nodes[:-1]), self._widths[nodes[-1]])

    def _table(self, nodes: Nodes) -> int:
        """Where a table starts. It gets its place when it is first asked for."""
        tables = self._tables[nodes[-1]]
        if nodes not in tables:
            tables[nodes] = self._size
            self._size += math.prod(self._shape(nodes))
        return tables[nodes]

    def _placed(self, clique: Nodes) -> tuple[int, np.ndarray]:
        """The start of a clique's table, and where its cells lie in one by the clique's bands."""
        child = self.shell.home(clique)
        nodes = (*(node for node in self.shell.parents[child] if node in clique), child)
        shape = [self._n_bands[node] for node in clique]
        cells = np.arange(math.prod(shape)).reshape(shape).transpose(*map(clique.index, nodes))
        return self._table(nodes), cells.take(self._band_of[child], axis=-1).ravel()

    def _planned(self) -> tuple[np.ndarray, np.ndarray]:
        """The steps, children first, and for each row of each step where its other table starts.

        A step is its kind, its table's start, rows and columns, and its start among the sources.
        """
        steps, sources, n_sources = [], [], 0

        def add(kind: int, start: int, width: int, others: np.ndarray) -> None:
            nonlocal n_sources
            steps.append((kind, start, len(others), width, n_sources))
            sources.append(others)
            n_sources += len(others)

        for child, parents in reversed(self.shell.parents.items()):
            tables, width = self._tables[child], self._widths[child]
            for n_parents in range(2, len(parents) + 1):
                self._table((*parents[:n_parents], child))
            ordered = sorted(tables, key=lambda nodes: (len(nodes), math.prod(self._shape(nodes))))
            for at, nodes in enumerate(ordered[:-1]):
                host = next(other for other in ordered[at + 1 :] if set(nodes) < set(other))
                rows = _rows_within(self._shape(host)[:-1], tuple(x in nodes for x in host[:-1]))
                add(ABSORB, tables[host], width, tables[nodes] + width * rows)
            message = self._size if parents else 0
            n_rows = math.prod(self._shape(ordered[-1])[:-1])
            add(ELIMINATE, tables[ordered[-1]], width, message + np.arange(n_rows))
            if parents:
                self._size += n_rows
                start, cells = self._placed(parents)
                add(ABSORB, start, 1, message + cells)
        # Unsigned, so that the kernels need not look for negative indices.
        return np.array(steps, np.uint64), np.concatenate(sources).astype(np.uint64)


def _rows_within(shape: tuple[int, ...], is_kept: tuple[bool, ...]) -> np.ndarray:
    """For each cell of a table, its place in the table that has only some of its axes."""
    kept = [size if keep else 1 for size, keep in zip(shape, is_kept, strict=True)]
    return np.broadcast_to(np.arange(math.prod(kept)).reshape(kept), shape).ravel()


@kernel(_nrt=False)
def _collect(steps: np.ndarray, sources: np.ndarray, tables: np.ndarray) -> float:
    """Makes each family's table conditional on its parents. Gives the log of the network's sum."""
    log_total = 0.0
    for step in range(len(steps)):
        at, width, first = steps[step, 1], steps[step, 3], steps[step, 4]
        last = first + steps[step, 2]
        if steps[step, 0] == ABSORB:
            for row in range(first, last):
                source = sources[row]
                for k in range(width):
                    tables[at + k] *= tables[source + k]
                at += width
            continue
        largest = 0.0
        for row in range(first, last):
            total = TINY
            for k in range(width):
                total += tables[at + k]
            inverse = 1 / total
            for k in range(width):
                tables[at + k] *= inverse
            tables[sources[row]] = total
            largest = total if total > largest else largest
            at += width
        for row in range(first, last):
            tables[sources[row]] *= 1 / largest
        log_total += math.log(largest)
    return log_total


@kernel(_nrt=False)
def _collect_means(
    steps: np.ndarray,
    sources: np.ndarray,
    conditionals: np.ndarray,
    joints: np.ndarray,
    sums: np.ndarray,
    moved: np.ndarray,
) -> None:
    """Passes up the means of `sums`. `moved` gets each family's covariance given its parents."""
    for step in range(len(steps)):
        at, width, first = steps[step, 1], steps[step, 3], steps[step, 4]
        is_absorbed = steps[step, 0] == ABSORB
        for row in range(first, first + steps[step, 2]):
            source = sources[row]
            if is_absorbed:
                for k in range(width):
                    sums[at + k] += sums[source + k]
            else:
                mean = 0.0
                for k in range(width):
                    mean += conditionals[at + k] * sums[at + k]
                for k in range(width):
                    moved[at + k] = joints[at + k] * (sums[at + k] - mean)
                sums[source] = mean
            at += width


@kernel(_nrt=False)
def _distribute(
    steps: np.ndarray, sources: np.ndarray, conditionals: np.ndarray, masses: np.ndarray
) -> None:
    """The steps backwards: shares the parents' mass out to each family, and sums its margins."""
    for step in range(len(steps) - 1, -1, -1):
        at, width, first = steps[step, 1], steps[step, 3], steps[step, 4]
        is_absorbed = steps[step, 0] == ABSORB
        for row in range(first, first + steps[step, 2]):
            source = sources[row]
            if is_absorbed:
                for k in range(width):
                    masses[source + k] += masses[at + k]
            else:
                above = masses[source]
                for k in range(width):
                    masses[at + k] += above * conditionals[at + k]
            at += width
