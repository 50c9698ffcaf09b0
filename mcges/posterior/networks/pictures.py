"""Pictures of a posterior over networks, and of a comparison."""

import pandas as pd
from matplotlib.figure import Figure

from mcges.errors import InputError
from mcges.model.drawing.network import MAX_ARCS, Arc, draw_network
from mcges.posterior.networks.comparison import reaches


def consensus(arcs: pd.DataFrame, threshold: float) -> list[Arc]:
    """The arcs that reach the threshold, and the links that do so only with both directions added.

    Equivalent graphs share a score, so a certain link is often split evenly between them.
    """
    likely = arcs[arcs.probability > 0]
    chance = dict(
        zip(zip(likely.parent, likely.child, strict=True), likely.probability, strict=True)
    )
    found = []
    for (parent, child), forward in chance.items():
        backward = chance.get((child, parent), 0.0)
        either = min(forward + backward, 1.0)
        if reaches(forward, threshold):
            found.append(Arc(parent, child, forward, f"{forward:.2f}"))
        elif reaches(either, threshold) and (forward, child) > (backward, parent):
            found.append(Arc(parent, child, either, f"{either:.2f}", directed=False, dashed=True))
    return sorted(found, key=lambda arc: -arc.weight)


def draw_consensus(nodes: tuple[str, ...], arcs: list[Arc], title: str) -> Figure:
    notes = []
    if not all(arc.directed for arc in arcs):
        notes.append("A dashed line is a link that reaches the threshold, but in no one direction.")
    if len(arcs) > MAX_ARCS:
        notes.append(f"Only the likeliest {MAX_ARCS:,} of {len(arcs):,} are drawn.")
    return draw_network(nodes, arcs[:MAX_ARCS], title=title, note=" ".join(notes))


def draw_comparison(table: pd.DataFrame, directed: bool, title: str) -> Figure:
    """Of the table that `compare_networks` returns."""
    arcs = [
        Arc(
            parent,
            child,
            weight=0.3 if status == "common" else 1.0,
            label="" if status == "common" else f"{status} {ours:.2f} / {theirs:.2f}",
            directed=directed,
            dashed=status == "missing",
        )
        for parent, child, status, ours, theirs in table.itertuples(index=False)
    ]
    if not arcs:
        raise InputError("No arc reaches the threshold, so there is nothing to draw. Lower it.")
    nodes = list(dict.fromkeys([*table.parent, *table.child]))
    note = "Pale arcs are common. The others show the probability in the first / in the reference."
    return draw_network(nodes, arcs, title=title, note=note)
