"""How often each arc comes back across folds."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from mcges.experiment.results.outcome import FoldResult


@dataclass(frozen=True)
class Link:
    """The share of folds that join two nodes, and the shares with an arc each way."""

    parent: str
    child: str
    share: float
    share_forward: float
    share_reversed: float


def links_of(folds: Sequence[FoldResult]) -> list[Link]:
    """The commonest first. Equivalent graphs turn arcs round, so both directions count as one."""
    graphs = [fold.graph for fold in folds if fold.graph]
    arcs = [{*graph.class_arcs, *graph.arcs} for graph in graphs]
    joined = Counter(pair for fold in arcs for pair in {frozenset(arc) for arc in fold})
    directed = Counter(arc for fold in arcs for arc in fold)
    links = []
    for pair, count in joined.items():
        parent, child = sorted(pair)
        if directed[child, parent] > directed[parent, child]:
            parent, child = child, parent
        counts = count, directed[parent, child], directed[child, parent]
        links.append(Link(parent, child, *(number / len(arcs) for number in counts)))
    return sorted(links, key=lambda link: (-link.share, link.parent, link.child))


def is_pooled(links: list[Link]) -> bool:
    """Whether some fold has an arc both ways, as only the members of an ensemble can."""
    return any(link.share_forward + link.share_reversed > link.share + 1e-9 for link in links)


def between_features(links: list[Link], target: str) -> list[Link]:
    return [link for link in links if target not in (link.parent, link.child)]
