"""Keeps held-out tables from step to step, in one block of memory under a budget.

A table depends on its family alone, and a move changes only a few families. Each of a step's
families has a slot per node x: the table with x toggled or, in the child's slot, its own.
"""

import weakref
from typing import NamedTuple

import numpy as np

from mcges.compiled import kernel
from mcges.ges.held_out_tables import Sample, list_nodes, n_cells, table_size
from mcges.ges.operators import Candidates

NO_ROOM = -1
UNFILLED = -1.0
# When the block fills up it is started afresh, with room for this many times what is in use.
GROWTH = 4
SMALLEST_BLOCK = 1 << 24  # 128 MB, of which only what is filled is ever touched


# The smallest blocks pass from fit to fit, as the system takes long to clear fresh memory.
_spare_blocks: list[np.ndarray] = []


class Slots(NamedTuple):
    """Where the tables of one step's families are."""

    block: np.ndarray
    children: np.ndarray
    parents: np.ndarray
    offsets: np.ndarray  # [family, x]
    bounds: np.ndarray  # [family, x]: the most that the toggle moves a gap, or `UNFILLED`
    extents: np.ndarray  # how much of the block each family holds
    used: int
    unplaced: int  # the size of the tables that found no room


class TableCache:
    """Owns the block of memory, and decides when to grow it or start it afresh."""

    slots: Slots

    def __init__(self, sample: Sample, megabytes: float) -> None:
        self._sample = sample
        self._budget = int(megabytes * 2**20) // 8
        try:
            block = _spare_blocks.pop()
        except IndexError:
            block = np.empty(SMALLEST_BLOCK)
        weakref.finalize(self, _spare_blocks.append, block)
        self._start_in(block[: self._budget])

    def slots_for(self, candidates: Candidates) -> Slots:
        """Carries over the tables of the families that the last step had too."""
        slots = self.slots = assign_slots(self._sample, self.slots, *candidates)
        if slots.unplaced:
            # Starting afresh helps if the block can still grow, or if much of it is stale.
            live = int(slots.extents.sum())
            size = min(GROWTH * (live + slots.unplaced), self._budget)
            if size > len(slots.block) or slots.used - live > len(slots.block) / 4:
                self._start_in(np.empty(size) if size > len(slots.block) else slots.block)
                self.slots = assign_slots(self._sample, self.slots, *candidates)
        return self.slots

    def _start_in(self, block: np.ndarray) -> None:
        none, shape = np.empty(0, np.int64), (0, len(self._sample.sizes))
        parents, offsets = np.empty(shape, bool), np.empty(shape, np.int64)
        self.slots = Slots(block, none, parents, offsets, np.empty(shape), none, 0, 0)


@kernel(_nrt=False, forceinline=True)
def toggle_node(child: int, own: np.ndarray, x: int, class_node: int, nodes: np.ndarray) -> int:
    """Write the family `own` with x toggled into `nodes`, and return its length."""
    if x == class_node:
        nodes[0] = child
        return 0 if len(own) else 1
    n_nodes = 0
    for node in own:
        nodes[n_nodes] = node
        n_nodes += node != x
    nodes[n_nodes] = x
    return n_nodes + 1 if n_nodes == len(own) else n_nodes


@kernel
def assign_slots(
    sample: Sample, last: Slots, children: np.ndarray, parents: np.ndarray, toggles: np.ndarray
) -> Slots:
    """Keep the slots of families that `last` had, and place new tables while there is room."""
    n = len(sample.sizes) - 1
    offsets, bounds = np.empty(parents.shape, np.int64), np.empty(parents.shape)
    extents = np.empty(len(children), np.int64)
    own, nodes = np.empty(n + 1, np.int64), np.empty(n + 1, np.int64)
    first = unplaced = 0
    used = last.used
    for f, child in enumerate(children):
        while first < len(last.children) and last.children[first] < child:  # both lists ascend
            first += 1
        old = _find_family(last.children, last.parents, first, child, parents[f])
        extents[f] = 0 if old < 0 else last.extents[old]
        for x in range(n + 1):
            offsets[f, x] = NO_ROOM if old < 0 else last.offsets[old, x]
            bounds[f, x] = UNFILLED if old < 0 else last.bounds[old, x]
        family = own[: list_nodes(child, parents[f], own)]
        for x in range(n + 1):
            if offsets[f, x] != NO_ROOM or not (toggles[f, x] or x == child):
                continue
            size = _slot_size(sample, child, family, x, nodes)
            if used + size <= len(last.block):
                offsets[f, x] = used
                used += size
                extents[f] += size
            else:
                unplaced += size
    return Slots(last.block, children, parents, offsets, bounds, extents, used, unplaced)


@kernel(_nrt=False)
def _find_family(
    children: np.ndarray, parents: np.ndarray, first: int, child: int, family: np.ndarray
) -> int:
    for f in range(first, len(children)):
        if children[f] != child:
            break
        differs = False
        for x in range(len(family)):
            differs |= parents[f, x] != family[x]
        if not differs:
            return f
    return -1


@kernel(_nrt=False)
def _slot_size(sample: Sample, child: int, family: np.ndarray, x: int, nodes: np.ndarray) -> int:
    if x != child:
        family = nodes[: toggle_node(child, family, x, len(sample.sizes) - 1, nodes)]
    return table_size(sample, n_cells(sample, family))
