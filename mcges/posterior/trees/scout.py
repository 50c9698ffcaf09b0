"""The scout: a search that fills a chain's library with the subtrees that matter.

It is never sampled, so it may do what no Markov chain could. Nor does it look at the chain, so the
library may go on growing for the whole run. It descends from the root in two ways. A
*refining* descent draws a likely tree and walks about it at length, which fills in the regions that
are known. An *exploring* descent takes detours, which find new regions.

A new split looks poor until good subtrees are found under it, and those seldom come by chance. So
a detour also names *guides*: nodes of the library whose splits its two branches should imitate.
"""

from math import inf, log, sqrt
from typing import Any, NamedTuple

import numpy as np
from numba import int64
from numpy.random import Generator

from mcges.graph.bitsets import lean_kernel
from mcges.posterior.trees.data import MAX_LEAVES, TreeData
from mcges.posterior.trees.library import (
    ABSENT,
    Library,
    Options,
    add_node,
    find_node,
    look_ahead,
    new_library,
    new_options,
    scrambled,
    store_draft,
    sum_up,
)
from mcges.posterior.trees.preorder import (
    END,
    LEAF,
    Scratch,
    copy_subtree,
    enter,
    graft,
    new_scratch,
    next_depth,
    place_of,
    score_whole_draft,
    scored_tree,
    subtree_end,
)
from mcges.posterior.trees.random_draws import accept, below, coin, flip, pick
from mcges.posterior.trees.regrowth import draw_entry, draw_option, draw_split
from mcges.posterior.trees.row_sets import Arrays, allows, large_kernel, shared_weight
from mcges.posterior.trees.split_moves import MIX, step

MAX_ENTRIES = 2**19  # 34 MB
SPARE_ENTRIES = 8 * MAX_LEAVES  # the most that growing and storing a tree can add
REFINING_SHARE = 0.6  # of the work
REFINING_BOLDNESS = 0.3  # on half of the refining descents; an exploring one has 1
IMITATING, INNOVATING, GAMBLING = 0.9, 0.15, 0.15  # the chances of each detour, where it applies
REFINING_STOPS, EXPLORING_STOPS = (10, 300), 3  # at which a walk stores its tree
STEPS_PER_NODE = 4  # between stops

Detour = tuple[int, int, int]
"""A split and the guides of its branches. LEAF stands for no detour."""


class Descent(NamedTuple):
    """The working state of the scout's descents from the root."""

    tree: np.ndarray
    guides: np.ndarray  # [depth, branch]: a node of the library to imitate there, if any
    refining_work: np.ndarray


class Scout:
    """Grows a library of subtrees, by descents that are independent of the chain."""

    def __init__(self, data: TreeData, rng: Generator) -> None:
        self.arrays, self.rng = data.arrays, rng
        self.scratch, self.options = new_scratch(data), new_options(data)
        guides = np.zeros((len(self.arrays.split_chances), 2), np.int64)
        self.descent = Descent(scored_tree(data, [LEAF], self.scratch), guides, np.zeros(1))
        self.library, self.next_sum = new_library(2 * SPARE_ENTRIES), 0.0

    def work_until(self, work: float) -> None:
        """Work is counted in steps of a chain that would take about as long."""
        while (done := self.options.work[0]) < work and self._make_room():
            if done >= self.next_sum:
                sum_up(self.library)
                self.next_sum = done + 2000 + 2 * self.library.used[0]
            tools = self.descent, self.scratch, self.options, self.rng
            _explore(self.arrays, self.library, min(work, self.next_sum), *tools)

    def learn(self, tree: np.ndarray) -> None:
        """Store a tree that was found elsewhere."""
        if self._make_room():
            _store(self.arrays, self.library, tree, self.scratch, self.options)

    def save(self) -> dict[str, Any]:
        """The library and the counts of work done, for a checkpoint."""
        entries = self.library.entries[: self.library.used[0]]
        counts = [self.options.work[0], self.descent.refining_work[0], self.next_sum]
        return {"entries": entries, "capacity": len(self.library.entries), "counts": counts}

    def restore(self, saved: dict[str, Any]) -> None:
        """Go on from what `save` returned."""
        self.library = new_library(saved["capacity"], saved["entries"])
        self.options.work[0], self.descent.refining_work[0], self.next_sum = saved["counts"]

    def _make_room(self) -> bool:
        while not _has_room(self.library):
            entries, count = self.library.entries, self.library.used[0]
            if len(entries) >= MAX_ENTRIES:
                return False
            self.library = new_library(2 * len(entries), entries[:count])
        return True


@lean_kernel
def _has_room(library: Library) -> bool:
    return bool(library.used[0] + SPARE_ENTRIES <= len(library.entries))


@large_kernel
def _store(
    data: Arrays, library: Library, tree: np.ndarray, scratch: Scratch, options: Options
) -> None:
    store_draft(data, library, copy_subtree(tree, 0, scratch.draft), scratch, options)


@large_kernel
def _explore(
    data: Arrays,
    library: Library,
    until: float,
    descent: Descent,
    scratch: Scratch,
    options: Options,
    rng: Generator,
) -> None:
    tree = descent.tree
    while options.work[0] < until and _has_room(library):
        began = options.work[0]
        is_refining = descent.refining_work[0] < REFINING_SHARE * began
        novelty_rate, boldness = (
            (0.0, REFINING_BOLDNESS * coin(rng)) if is_refining else (rng.random(), 1.0)
        )
        length = _draft_tree(
            data, library, novelty_rate, boldness, descent.guides, scratch, options, rng
        )
        options.work[0] += length + 1
        if length == 0:
            continue
        store_draft(data, library, length, scratch, options)
        score_whole_draft(data, scratch, length)
        graft(tree, 0, scratch.draft, length)
        fewest, most = REFINING_STOPS
        n_stops = (
            fewest * (most / fewest) ** rng.random() if is_refining else EXPLORING_STOPS * coin(rng)
        )
        for _ in range(int(n_stops)):
            changed, n_steps = False, STEPS_PER_NODE * subtree_end(tree, 0)
            for _ in range(n_steps):
                changed |= step(data, tree, MIX[below(rng, len(MIX))], 1.0, scratch, rng)
            options.work[0] += n_steps
            if changed and _has_room(library):
                _store(data, library, tree, scratch, options)
        descent.refining_work[0] += (options.work[0] - began) * is_refining


@large_kernel
def _draft_tree(
    data: Arrays,
    library: Library,
    novelty_rate: float,
    boldness: float,
    guides: np.ndarray,
    scratch: Scratch,
    options: Options,
    rng: Generator,
) -> int:
    """Grow a tree by the library's sums, but for some detours. Give its length, 0 if too long."""
    draft, entries, depth, waiting = scratch.draft, library.entries, 0, 0
    guides[0, 0] = ABSENT
    for at in range(len(data.all_rows)):
        scratch.rows[0, 0, at] = data.all_rows[at]
    for at in range(len(draft) - 1):
        draft[at]["depth"] = depth
        place = place_of(draft, at)
        rows, guide = scratch.rows[place], guides[place]
        node, split, yes_guide, no_guide = find_node(library, rows, depth), LEAF, ABSENT, ABSENT
        is_known, count = node != ABSENT, 0
        if not is_known:
            count, leaf, total = look_ahead(data, rows, depth, options)
            node = add_node(library, rows, depth, leaf, total)
        if data.split_chances[depth] > 0 and (is_known or count):
            if guide != ABSENT and entries[node]["next"] == ABSENT and flip(rng, IMITATING):
                split, yes_guide, no_guide = imitation(data, library, guide, rows, rng)
            elif is_known and flip(rng, novelty_rate * INNOVATING):
                split, yes_guide, no_guide = novelty(data, library, node, rows, options, rng)
            elif is_known and boldness > 0 and flip(rng, GAMBLING):
                split = underdog(data, library, node, boldness, rng)
            if split == LEAF and is_known:
                split = draw_split(data, library, node, rows, options, rng)
            elif split == LEAF and not accept(rng, entries[node]["own"] - entries[node]["total"]):
                split = draw_option(count, options, rng)
        draft[at]["split"] = split
        if split != LEAF:
            enter(data, scratch, at)
            guides[depth + 1, 0], guides[depth + 1, 1] = yes_guide, no_guide
        depth, waiting = next_depth(split, depth, waiting)
        if depth == END:
            return at + 1
    return 0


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
