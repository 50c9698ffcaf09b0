"""The picture of the arcs that come back most often across folds."""

from dataclasses import dataclass

from mcges.formats import share
from mcges.model.drawing.figures import svg_text
from mcges.model.drawing.network import Arc, draw_network
from mcges.report.statistics.arcs import Link, between_features
from mcges.wording import counted

RARE = 0.2
USUAL_ARCS = 14
MOST_ARCS = 40
MOST_FEATURES = 20


@dataclass(frozen=True)
class Picture:
    """`omitted` says what is not drawn. There is no `svg` if any choice of arcs would mislead."""

    method: str
    svg: str | None
    omitted: str


def commonest(links: list[Link], target: str) -> list[Link]:
    """The arcs between features to draw. Those that are equally common go in or out together."""
    common = [link for link in between_features(links, target) if link.share >= RARE]
    if len(common) <= USUAL_ARCS:
        return common
    cut = common[USUAL_ARCS].share
    above, down_to = [k for k in common if k.share > cut], [k for k in common if k.share >= cut]
    return down_to if len(above) < USUAL_ARCS / 2 and len(down_to) <= MOST_ARCS else above


def picture_of(method: str, links: list[Link], target: str) -> Picture:
    shown, inner = commonest(links, target), between_features(links, target)
    if inner and inner[0].share >= RARE and not shown:
        tied = sum(link.share == inner[0].share for link in inner)
        reason = f"{tied:,} pairs of features are each joined in {share(inner[0].share)} of folds"
        return Picture(method, None, f"{reason}, which is too many to draw.")
    nodes = dict.fromkeys([target, *(name for link in shown for name in (link.parent, link.child))])
    for link in links:
        if target in (link.parent, link.child) and link.share >= RARE:
            if len(nodes) <= MOST_FEATURES:
                nodes |= dict.fromkeys((link.parent, link.child))
            if link.parent in nodes and link.child in nodes:
                shown.append(link)
    n_features = len({name for link in links for name in (link.parent, link.child)} - {target})
    counts = {"arc": len(links) - len(shown), "feature": n_features - len(nodes) + 1}
    omitted = " and ".join(counted(count, noun) for noun, count in counts.items() if count)
    figure = draw_network(list(nodes), [_arc(link) for link in shown], target)
    return Picture(method, svg_text(figure), f"Not drawn: {omitted}." if omitted else "")


def _arc(link: Link) -> Arc:
    label = share(link.share) if link.share < 1 else ""
    return Arc(link.parent, link.child, link.share, label, directed=not link.share_reversed)
