"""Counted networks, the slow and obvious way. A row is a tuple that ends in its class.

None is a missing cell, and a graph is each node's list of parents.
"""

import math
from collections import Counter
from itertools import product

import numpy as np
import pandas as pd


def made_up(seed, n_rows=60, gaps=0.0):
    """Five features, of which some matter only together, and one of three classes."""
    random = np.random.default_rng(seed)
    a, b, noise = random.integers(0, [[2], [3], [3]], (3, n_rows))
    y = np.where(random.random(n_rows) < 0.85, (a + b) % 3, random.integers(0, 3, n_rows))
    hint = np.where(random.random(n_rows) < 0.4, y, random.integers(0, 3, n_rows))
    echo = np.where(random.random(n_rows) < 0.8, hint, random.integers(0, 4, n_rows))
    frame = pd.DataFrame({"a": a, "noise": noise, "hint": hint, "b": b, "echo": echo})
    frame = frame.map("v{}".format).astype(object)
    return frame.mask(random.random(frame.shape) < gaps, None), pd.Series(y, name="y")


def rows_of(frame, labels):
    """The rows, and each node's values."""
    rows = [(*cells, label) for cells, label in zip(frame.to_numpy(), labels, strict=True)]
    return rows, [sorted(set(cells) - {None}) for cells in zip(*rows, strict=True)]


def graph_of(network):
    return [sorted(family.parents) for family in network.families]


def with_all(rows, nodes):
    return [row for row in rows if all(row[node] is not None for node in nodes)]


def information(rows, x, y, given=()):
    rows = with_all(rows, [x, y])

    def entropy(*nodes):
        counts = Counter(tuple(row[node] for node in (*nodes, *given)) for row in rows)
        return -sum(n / len(rows) * math.log(n / len(rows)) for n in counts.values())

    return round(entropy(x) + entropy(y) - entropy(x, y) - entropy(), 11)


def kdb_ranking(rows, k):
    c = len(rows[0]) - 1
    order = sorted(range(c), key=lambda x: -information(rows, x, c))
    return {
        x: sorted(order[:rank], key=lambda z: -information(rows, x, z, [c]))[:k]
        for rank, x in enumerate(order)
    }


def table(rows, values, x, parents, smoothing="additive", alpha=1.0):
    """P(x | parents), as a function of a whole row."""
    whole = with_all(rows, [x, *parents])
    cells = Counter((row[x], *(row[z] for z in parents)) for row in whole)
    seen = {value: sum(row[x] == value for row in rows) or 0.5 for value in values[x]}
    added = {
        value: {
            "additive": alpha,
            "bdeu": alpha / math.prod(len(values[z]) for z in (x, *parents)),
            "m_estimate": alpha / len(seen),
            "marginal": alpha * seen[value] / sum(seen.values()),
        }[smoothing]
        for value in seen
    }

    def chance(row):
        counts = {value: cells[value, *(row[z] for z in parents)] + added[value] for value in seen}
        return counts[row[x]] / sum(counts.values())

    return chance


def joints(rows, values, graph, asked, **smoothing):
    """[asked row, class]: P(c, x), summed over all the ways to fill the missing cells."""
    tables = [table(rows, values, x, parents, **smoothing) for x, parents in enumerate(graph)]

    def joint(row, c):
        ways = [values[x] if cell is None else [cell] for x, cell in enumerate(row[:-1])]
        return sum(math.prod(each(way) for each in tables) for way in product(*ways, [c]))

    return np.array([[joint(row, c) for c in values[-1]] for row in asked])


def posteriors(rows, values, graphs, **smoothing):
    """Of the rows themselves, under the mean of these networks."""
    total = sum(joints(rows, values, graph, rows, **smoothing) for graph in graphs)
    return total / total.sum(axis=1, keepdims=True)
