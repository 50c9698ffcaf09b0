"""The picture of the arcs that come back most often across folds.

Its nodes stand in one column, with the class's arcs on the left and the others on the right. So it
is as narrow as a phone, and its names keep their size, however many arcs there are.
"""

from collections import defaultdict
from dataclasses import dataclass

from mcges.formats import share
from mcges.report.figures.labels import labels_of
from mcges.report.statistics.arcs import Link, between_features
from mcges.wording import counted

RARE = 0.2
USUAL_ARCS = 14
MOST_ARCS = 40
MOST_FEATURES = 20


@dataclass(frozen=True)
class Picture:
    """What templates/network.svg draws. `rows` has each node's row, and the class is in row 0."""

    rows: dict[str, int]
    class_arcs: list[Link]
    arcs: list[Link]
    omitted: str

    @property
    def labels(self) -> list[str]:
        return labels_of(self.rows)


def commonest(links: list[Link], target: str) -> list[Link]:
    """The arcs between features to draw. Those that are equally common go in or out together."""
    common = [link for link in between_features(links, target) if link.share >= RARE]
    if len(common) <= USUAL_ARCS:
        return common
    cut = common[USUAL_ARCS].share
    above, down_to = [k for k in common if k.share > cut], [k for k in common if k.share >= cut]
    return down_to if len(above) < USUAL_ARCS / 2 and len(down_to) <= MOST_ARCS else above


def picture_of(links: list[Link], target: str) -> Picture:
    """It has no rows if any choice of arcs would mislead."""
    arcs, inner = commonest(links, target), between_features(links, target)
    if inner and inner[0].share >= RARE and not arcs:
        tied = sum(link.share == inner[0].share for link in inner)
        reason = f"{tied:,} pairs of features are each joined in {share(inner[0].share)} of folds"
        return Picture({}, [], [], f"{reason}, which is too many to draw.")
    nodes, class_arcs = dict.fromkeys([target, *_neighbours_together(arcs)]), []
    for link in links:
        if target in (link.parent, link.child) and link.share >= RARE:
            if len(nodes) <= MOST_FEATURES:
                nodes |= dict.fromkeys((link.parent, link.child))
            if link.parent in nodes and link.child in nodes:
                class_arcs.append(link)
    n_features = len({name for link in links for name in (link.parent, link.child)} - {target})
    counts = {"arc": len(links) - len(arcs + class_arcs), "feature": n_features - len(nodes) + 1}
    omitted = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    rows = {name: row for row, name in enumerate(nodes)}
    return Picture(rows, class_arcs, arcs, f"Not drawn: {omitted}." if omitted else "")


def _neighbours_together(arcs: list[Link]) -> list[str]:
    """The features, depth first from those with the fewest arcs, which keeps most arcs short."""
    neighbours = defaultdict(list)
    for link in arcs:
        neighbours[link.parent].append(link.child)
        neighbours[link.child].append(link.parent)
    ordered: list[str] = []

    def visit(names: list[str]) -> None:
        for name in sorted(names, key=lambda name: len(neighbours[name])):
            if name not in ordered:
                ordered.append(name)
                visit(neighbours[name])

    visit(list(neighbours))
    return ordered
