"""The rows, given or simulated, from which a changed model's joint and summary are made."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import combinations

import numpy as np

from mcges.graph.chordal import Limits, triangulated
from mcges.graph.constraints import Constraints
from mcges.mgd.editing.draft import Draft
from mcges.mgd.joint import Background
from mcges.mgd.marginals import describe_features
from mcges.mgd.model import DiscriminativeNetwork
from mcges.mgd.rows import Rows
from mcges.model.base import normalised
from mcges.model.history import Holds
from mcges.model.profiling import answers_to_states
from mcges.model.score_table import ScoreTable, features_of, sum_at
from mcges.model.training import Answers, Effects

SIMULATED_ROWS = 20_000
RAKINGS = 20
DESCRIBING_LINES = 60_000  # rows times classes


def simulated(model: DiscriminativeNetwork) -> Rows:
    """Rows drawn from the network, whose features go together as they did in training."""
    generator, background = np.random.default_rng(0), model.background
    tables, _ = background.log_tables(model.score_tables())
    training = model.training
    shares = background.class_shares if training is None else training.class_counts
    if model.history:  # its own probabilities, and not the labels, are what g was fitted to
        shares = np.exp(model.log_prior - np.array(model.history[-1].holds.tilt or 0.0))
    y = generator.choice(len(shares), SIMULATED_ROWS, p=shares / shares.sum())
    codes = np.zeros((len(tables), len(y)), np.int32)
    for child, parents in background.parents.items():
        table = np.exp(np.moveaxis(tables[child], -1, 0)).cumsum(axis=-1)
        places = (background.bands[parent][codes[parent]] for parent in parents)
        below = table[(y % len(table), *places)][:, :-1]
        codes[child] = (below < generator.random((len(y), 1))).sum(axis=1)
    return Rows(codes, y, np.ones(len(y)), len(shares))


def background_for(
    draft: Draft, rows: Rows, constraints: Constraints, holds: Holds, earlier: Background
) -> Background:
    """The g under which the features go together as in the rows, whatever the draft's scores.

    The rows' classes are the draft's own probabilities, or g would work to undo the edit. A
    removed feature gets no arc, so it cannot stand in for one that is not observed. If no
    unused feature had an arc, as after a fit with `max_features`, none gets one.
    """
    tables, n_classes = draft.tables(), rows.n_classes
    tables[0] = replace(tables[0], values=tables[0].values - np.array(holds.tilt or 0.0))
    rows = replace(rows, codes=rows.codes.astype(np.uint32))  # as `distinct` hashes them
    some = rows.distinct().take(slice(DESCRIBING_LINES // n_classes))
    weights = some.weights[:, None] * np.exp(normalised(sum_at(tables, some.codes)))
    y = np.tile(np.arange(n_classes), len(some.y))
    soft = Rows(some.codes.repeat(n_classes, axis=1), y, weights.ravel(), n_classes)
    counts = [soft.by_class(node, len(bands)) for node, bands in enumerate(draft.bands)]
    forbidden, removed = constraints.forbidden.copy(), list(holds.removed)
    forbidden[removed] = forbidden[:, removed] = True
    sizes = {node: len(bands) for node, bands in enumerate(draft.bands)}
    limits = Limits(replace(constraints, forbidden=forbidden), sizes, np.inf)
    cliques = [nodes for nodes in draft.stacks if len(nodes) > 1]
    cliques += map(tuple, np.argwhere(constraints.required[:-1, :-1]).tolist())
    if (core := triangulated(cliques, limits)) is None:  # the old graph holds every clique
        kept = ((child, others) for child, others in earlier.parents.items())
        core = {x: tuple(n for n in others if n not in removed) for x, others in kept}
        core = {x: others for x, others in core.items() if x not in removed}
    linked = {x for child, others in earlier.parents.items() if others for x in (child, *others)}
    only_used = linked <= {*features_of(tables), *removed}
    return describe_features(soft, draft.bands, tables, counts, core, limits, only_used)


def estimated_answers(
    old: DiscriminativeNetwork,
    new: DiscriminativeNetwork,
    codes: Sequence[np.ndarray],
    slope: float = 1.0,
) -> Answers:
    """What `new` would say of the training rows, from simulated ones in each model's states.

    An importance is the stored one, moved by as much as it moves in the simulation. A mean part
    is counted, and keeps what the counts missed of the stored one, times a recalibration's `slope`.
    """
    assert old.training is not None
    before, after = map(answers_to_states, (old, new), codes)
    if not (old.training.effects and before.effects and after.effects):
        return after
    was, now = before.effects.importances, after.effects.importances
    ratios = np.divide(old.training.effects.importances, was, np.ones(len(was)), where=was > 1e-3)
    means = _counted_means(new, codes[1])
    if (stored := old.training.effects.means) is not None:
        missed = stored - _counted_means(old, codes[0])
        missed[list(_in_triples(old) - _in_triples(new))] = 0  # their counts now miss nothing
        used = features_of(new.score_tables())
        means[used] += slope * missed[used]
    return after._replace(effects=Effects(now * ratios, means))


def _in_triples(model: DiscriminativeNetwork) -> set[int]:
    return set(features_of([table for table in model.score_tables() if len(table.features) > 2]))


def _counted_means(model: DiscriminativeNetwork, codes: np.ndarray) -> np.ndarray:
    """[feature, class]: each part's mean in training, which is exact for terms of one or two."""
    attribution, frequencies = model.attribution(model.frequencies), model.frequencies()
    means = np.array([attribution.mean_part(node) for node in range(len(model.columns))])
    for table in (table for table in model.score_tables() if len(table.features) > 1):
        apart = reduce(np.multiply.outer, table.position_shares(frequencies))
        gap = np.tensordot(_cell_shares(model, table, codes) - apart, table.values, apart.ndim)
        means[list(table.features)] += gap / apart.ndim
    return means


def _cell_shares(model: DiscriminativeNetwork, table: ScoreTable, codes: np.ndarray) -> np.ndarray:
    """Of the simulated rows in each cell, raked to the training rows' counts of each pair."""
    assert model.training is not None
    assert table.groups is not None
    shape, nodes, margins = table.values.shape[:-1], table.features, {}
    for i, j in combinations(range(len(shape)), 2):
        a, b = sorted((nodes[i], nodes[j]))
        if (counts := model.training.pairs.get((a, b))) is not None and counts.any():
            down, across = (np.eye(shape[axis])[table.groups[axis]] for axis in (i, j))
            others = tuple(axis for axis in range(len(shape)) if axis not in (i, j))
            banded = down.T @ (counts if a == nodes[i] else counts.T) @ across
            margins[others] = np.expand_dims(banded, others)
    cells = np.bincount(table.cell_of(codes), minlength=math.prod(shape)).reshape(shape) + 0.01
    for _ in range(RAKINGS):
        for others, margin in margins.items():
            cells *= margin / np.maximum(cells.sum(axis=others, keepdims=True), 1e-300)
    return cells / cells.sum()
