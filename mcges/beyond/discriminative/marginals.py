"""Iterative proportional fitting of g, until the features are spread as in the data."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import numpy as np

from mcges.beyond.discriminative.chordal import Parents
from mcges.beyond.discriminative.joint import Background
from mcges.beyond.discriminative.model import DECIMALS
from mcges.beyond.discriminative.rows import Rows
from mcges.model.lookup import Lookup

MOST_SWEEPS, MOST_TILTS = 12, 8
TOLERANCE = 0.002  # of a probability
PSEUDO_ROWS = 1.0  # spread over each table
TINY = 1e-30


def fit_background(
    rows: Rows,
    counts: Sequence[np.ndarray],
    class_counts: np.ndarray,
    parents: Parents,
    bands: Sequence[np.ndarray],
    lookups: Sequence[Lookup],
    apart: Collection[int],
) -> Background:
    """`counts` are each feature's, by state. `rows` hold bands, and give the counts of pairs.

    The arcs of the features in `apart` get no table of their own.
    """
    singles = [(each + PSEUDO_ROWS / len(each)) / (each.sum() + PSEUDO_ROWS) for each in counts]
    arcs = [(parent, child) for child in parents for parent in parents[child]]
    pairs = {arc: _given_parent(rows, arc, singles, bands) for arc in arcs if not {*arc} & {*apart}}
    background = Background(
        parents,
        bands,
        [np.log(single) for single in singles],
        {arc: np.zeros_like(pair) for arc, pair in pairs.items()},
        class_counts / class_counts.sum(),
    )
    for _ in range(MOST_SWEEPS):
        if _sweep(background, lookups, singles, pairs) < TOLERANCE:
            break
    background = _with_true_class_shares(background, lookups)
    return replace(
        background,
        singles=[single.round(DECIMALS) for single in background.singles],
        links={arc: link.round(DECIMALS) for arc, link in background.links.items()},
    )


def _given_parent(
    rows: Rows, arc: tuple[int, int], singles: Sequence[np.ndarray], bands: Sequence[np.ndarray]
) -> np.ndarray:
    """P(child's band | parent's band), drawn a little towards the child's own shares."""
    parent, child = arc
    alone = np.bincount(bands[child], singles[child])
    shape = bands[parent].max() + 1, len(alone)
    cells = np.ravel_multi_index((rows.codes[parent], rows.codes[child]), shape)
    counts = np.bincount(cells, rows.weights, np.prod(shape)).reshape(shape) + PSEUDO_ROWS * alone
    return counts / counts.sum(axis=1, keepdims=True)


def _descend(background: Background, tables: list[np.ndarray]) -> Iterator[tuple[int, np.ndarray]]:
    """Each feature with P(its parents' bands, class). The caller may change its table meanwhile.

    The classes keep the data's shares. So no feature can mend its own marginal by moving them,
    which would undo the others', and a few sweeps are enough.
    """
    joints: dict[int, np.ndarray] = {}
    for child, parents in background.parents.items():
        above = background.class_shares
        if parents:
            home = background.home(parents)
            family = (*background.parents[home], home)
            axes = [family.index(node) for node in parents]
            above = np.einsum(joints[home], range(len(family) + 1), [*axes, len(family)])
        yield child, above[..., None, :]
        in_band = _membership(background.bands[child])
        joints[child] = in_band @ (above[..., None, :] * tables[child])


def _sweep(
    background: Background,
    lookups: Sequence[Lookup],
    singles: Sequence[np.ndarray],
    pairs: dict[tuple[int, int], np.ndarray],
) -> float:
    """Scale each table of g once, in place. Returns the largest error that it met."""
    tables, worst = [np.exp(table) for table in background.log_tables(lookups)[0]], 0.0

    def scale(child: int, ratios: np.ndarray) -> None:
        table = tables[child] * ratios
        tables[child] = table / table.sum(axis=-2, keepdims=True)

    for child, above in _descend(background, tables):
        axes = range(above.ndim)
        for axis, parent in enumerate(background.parents[child]):
            if (arc := (parent, child)) in pairs:
                found = np.einsum(above * tables[child], axes, [axis, axes[-2]])
                found = found @ _membership(background.bands[child]).T + TINY
                wanted = pairs[arc] * found.sum(axis=1, keepdims=True)
                background.links[arc] += np.log(wanted / found)
                scale(child, background.spread((wanted / found)[..., None], arc))
                worst = max(worst, np.abs(wanted - found).max())
        found = np.einsum(above * tables[child], axes, [axes[-2]]) + TINY
        background.singles[child] += np.log(singles[child] / found)
        scale(child, (singles[child] / found)[:, None])
        worst = max(worst, np.abs(singles[child] - found).max())
    return worst


def _with_true_class_shares(background: Background, lookups: Sequence[Lookup]) -> Background:
    """Tilt g along the main effects, by Newton's method, until P(class) is the data's too."""
    mains = {lookup.features[0]: lookup.values for lookup in lookups if len(lookup.features) == 1}
    shares, reach = background.class_shares, 0.25
    tables, errors = _class_errors(background, lookups)
    for _ in range(MOST_TILTS):
        if not mains or shares @ errors**2 < 1e-5 * (1 - shares.max()):
            break
        means = np.zeros((len(shares),) * 2)  # of each class's score, within each class
        for child, above in _descend(background, tables):
            if child in mains:
                joint = (above * tables[child]).reshape(-1, *mains[child].shape).sum(axis=0)
                means += (joint / shares).T @ mains[child]
        weighted = np.sqrt(shares)[:, None] * (means - shares @ means)
        tilt = -np.linalg.lstsq(weighted, np.sqrt(shares) * errors, rcond=1e-3)[0]
        tilt *= min(1, reach / (np.abs(tilt).max() + TINY))
        singles = [
            single + mains[node] @ tilt if node in mains else single
            for node, single in enumerate(background.singles)
        ]
        tilted = replace(background, singles=singles)
        new_tables, new_errors = _class_errors(tilted, lookups)
        if shares @ new_errors**2 < shares @ errors**2:
            background, tables, errors = tilted, new_tables, new_errors
        else:
            reach = np.abs(tilt).max() / 3
    return background


def _class_errors(
    background: Background, lookups: Sequence[Lookup]
) -> tuple[list[np.ndarray], np.ndarray]:
    tables, of_class = background.log_tables(lookups)
    errors = of_class - np.log(background.class_shares)
    return [np.exp(table) for table in tables], errors - background.class_shares @ errors


def _membership(bands: np.ndarray) -> np.ndarray:
    """[band, state]."""
    return (np.arange(bands.max() + 1)[:, None] == bands).astype(float)
