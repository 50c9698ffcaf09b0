"""The scout's ways to choose another split than the library would.

A new split looks poor until good subtrees are found under it, and those seldom come by chance. So
a detour also names *guides*: nodes of the library whose splits its two branches should imitate.
"""

from math import inf, log, sqrt

import numpy as np
from numba import int64
from numpy.random import Generator

from mcges.graph.bitsets import lean_kernel
from mcges.posterior.trees.library import ABSENT, Library, scrambled
from mcges.posterior.trees.lookahead import Options, look_ahead
from mcges.posterior.trees.preorder import LEAF
from mcges.posterior.trees.random_draws import below, coin, flip, pick
from mcges.posterior.trees.regrowth import draw_entry
from mcges.posterior.trees.row_sets import Arrays, allows, large_kernel, shared_weight

Detour = tuple[int, int, int]
"""A split and the guides of its branches. LEAF stands for no detour."""


@large_kernel
def imitation(
    data: Arrays, library: Library, guide: int, rows: np.ndarray, rng: Generator
) -> Detour:
    """A split of the guide's or, if these rows do not allow it, one from its larger branch."""
    size, position = shared_weight(data, rows, rows), draw_entry(library, guide, rng)
    while position >= 0:
        entry = library.entries[position]
        split = entry["split"] + below(rng, entry["alike"])
        yes = shared_weight(data, rows, data.yes_rows[split])
        if allows(data, yes, size):
            return split, _branch(library, position, True), _branch(library, position, False)
        position = draw_entry(library, _branch(library, position, 2 * yes > size), rng)
    return LEAF, ABSENT, ABSENT


@large_kernel
def novelty(
    data: Arrays, library: Library, node: int, rows: np.ndarray, options: Options, rng: Generator
) -> Detour:
    """A split that is lifted from further down, or else a fresh one."""
    usual = draw_entry(library, node, rng)
    if usual >= 0 and flip(rng, 0.25):
        below_usual = _descendant(library, usual, rng)
        split, yes, no = imitation(data, library, below_usual, rows, rng)
        return (split, yes, no) if flip(rng, 0.25) else (split, node, node)
    split = _fresh_split(data, rows, library.entries[node]["depth"], options, rng)
    if usual < 0 or coin(rng):
        return split, ABSENT, ABSENT
    if coin(rng):  # above the usual subtree, and otherwise in place of its first split
        return split, node, node
    side = coin(rng) == 1
    return split, _branch(library, usual, side), _branch(library, usual, not side)


@large_kernel
def underdog(data: Arrays, library: Library, node: int, boldness: float, rng: Generator) -> int:
    """The best known split once all get random handicaps, which nearby thresholds share."""
    entries = library.entries
    spread = boldness * rng.random() * sqrt(entries[node]["total"] - entries[node]["own"])
    salt, width = below(rng, 2**30), 2 ** (1 + 8 * rng.random())
    best, split, position = -inf, LEAF, int64(entries[node]["next"])
    while position != ABSENT:
        entry = entries[position]
        group = salt + (data.run_of[entry["split"]] << 32) + int((entry["split"] + salt) / width)
        luck = (scrambled(np.uint64(group)) + 0.5) / 2.0**64
        merit = entry["total"] - spread * log(-log(luck)) - log(-log(rng.random()))
        if merit > best:
            best, split = merit, int64(entry["split"])
        position = entry["next"]
    return split


@lean_kernel
def _branch(library: Library, position: int, is_yes: bool) -> int:
    entry = library.entries[position]
    return int64(entry["yes"] if is_yes else entry["no"])


@lean_kernel
def _descendant(library: Library, position: int, rng: Generator) -> int:
    """A node some way under a split's entry."""
    node = _branch(library, position, coin(rng) == 1)
    while coin(rng):
        under = draw_entry(library, node, rng)
        if under < 0:
            break
        node = _branch(library, under, coin(rng) == 1)
    return node


@lean_kernel
def _fresh_split(
    data: Arrays, rows: np.ndarray, depth: int, options: Options, rng: Generator
) -> int:
    """Of any feature, by the weights of `look_ahead`, which are flattened at random."""
    count, first, end = look_ahead(data, rows, depth, options)[0], 0, 0
    feature = below(rng, len(data.first_runs) - 1)
    if count and coin(rng):
        feature = data.feature_of[options.splits[below(rng, count)]]
    for at in range(count):
        first += data.feature_of[options.splits[at]] < feature
        end += data.feature_of[options.splits[at]] <= feature
    if first == end:
        return LEAF
    power = rng.random() ** 2
    for at in range(first, end):
        options.weights[at] **= power
    return options.splits[first + pick(rng, options.weights[first:end])]
