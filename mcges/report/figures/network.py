"""The picture of the arcs that come back most often across folds."""

from dataclasses import dataclass

from mcges.formats import share
from mcges.model.drawing.arcs import Arc
from mcges.model.drawing.diagram import Diagram
from mcges.model.drawing.network import network_diagram
from mcges.report.statistics.arcs import Link, between_features
from mcges.wording import counted

RARE = 0.2
USUAL_ARCS = 14
MOST_ARCS = 40
MOST_FEATURES = 20
SHAPE = 0.9  # width over height, to stand beside a matrix or on a phone


@dataclass(frozen=True)
class Picture:
    """`omitted` says what the diagram leaves out, or why there is none."""

    diagram: Diagram | None
    omitted: str


def commonest(links: list[Link], target: str) -> list[Link]:
    """The arcs between features to draw. Those that are equally common go in or out together."""
    common = [link for link in between_features(links, target) if link.share >= RARE]
    if len(common) <= USUAL_ARCS:
        return common
    cut = common[USUAL_ARCS].share
    above, down_to = [k for k in common if k.share > cut], [k for k in common if k.share >= cut]
    return down_to if len(above) < USUAL_ARCS / 2 and len(down_to) <= MOST_ARCS else above


def picture_of(links: list[Link], target: str) -> Picture:
    """It has no diagram if any choice of arcs would mislead."""
    arcs, inner = commonest(links, target), between_features(links, target)
    if inner and inner[0].share >= RARE and not arcs:
        tied = sum(link.share == inner[0].share for link in inner)
        reason = f"{tied:,} pairs of features are each joined in {share(inner[0].share)} of folds"
        return Picture(None, f"{reason}, which is too many to draw.")
    ends = (name for link in arcs for name in (link.parent, link.child))
    nodes, class_arcs = dict.fromkeys([target, *ends]), []
    for link in links:
        if target in (link.parent, link.child) and link.share >= RARE:
            if len(nodes) <= MOST_FEATURES:
                nodes |= dict.fromkeys((link.parent, link.child))
            if link.parent in nodes and link.child in nodes:
                class_arcs.append(link)
    n_features = len({name for link in links for name in (link.parent, link.child)} - {target})
    counts = {"arc": len(links) - len(arcs + class_arcs), "feature": n_features - len(nodes) + 1}
    omitted = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    drawn = [
        Arc(k.parent, k.child, k.share, directed=not k.share_reversed) for k in class_arcs + arcs
    ]
    diagram = network_diagram(list(nodes), drawn, target, shape=SHAPE)
    return Picture(diagram, f"Not drawn: {omitted}." if omitted else "")
