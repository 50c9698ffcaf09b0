"""What the page shows of one method on one data set: its errors, calibration and network."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mcges.assessment.calibration import Calibration, calibration
from mcges.assessment.intervals import wilson
from mcges.formats import share
from mcges.model.drawing.arcs import Arc
from mcges.model.drawing.diagram import Diagram
from mcges.model.drawing.network import network_diagram
from mcges.report.kit.charts import Plot, calibration_plot
from mcges.report.run.analysis import Analysis
from mcges.report.run.arcs import Link, between_features
from mcges.report.run.cautions import describe_errors
from mcges.wording import counted

MOST_CLASSES_IN_MATRIX = 30
COMMONEST_ERRORS = 15
PANELS_PER_RUN = 400  # keeps the page's size in step with the number of data sets alone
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


@dataclass(frozen=True, eq=False)
class Panel:
    """Too many classes for a `matrix` leave only the commonest `errors`."""

    method: str
    remark: str
    matrix: np.ndarray | None
    errors: list[tuple[str, str, float]]
    calibration: Calibration | None
    links: list[Link]
    picture: Picture | None

    @property
    def calibration_plot(self) -> Plot:
        assert self.calibration is not None
        bins = pd.DataFrame(self.calibration.bins, columns=["stated", "observed", "rows"])
        low, high = wilson(bins["observed"].to_numpy(), bins["rows"].to_numpy())
        return calibration_plot(bins.assign(low=low, high=high))


def panels_of(analysis: Analysis, dataset: str) -> list[Panel]:
    most = max(1, PANELS_PER_RUN // len(analysis.results.datasets))
    return [_panel(analysis, dataset, method) for method in list(analysis.summary[dataset])[:most]]


def _panel(analysis: Analysis, dataset: str, method: str) -> Panel:
    facts, links = analysis.results.record.datasets[dataset], analysis.links[dataset].get(method)
    counts = analysis.confusion(dataset, method)
    has_matrix = len(facts.classes) <= MOST_CLASSES_IN_MATRIX
    return Panel(
        method,
        remark=" ".join(describe_errors(analysis, dataset, method)),
        matrix=counts if has_matrix else None,
        errors=[] if has_matrix else _commonest_errors(counts, facts.classes),
        calibration=calibration(analysis.pooled(dataset, method), facts.positive_class),
        links=between_features(links or [], facts.target),
        picture=None if links is None else picture_of(links, facts.target),
    )


def _commonest_errors(counts: np.ndarray, classes: list[str]) -> list[tuple[str, str, float]]:
    cells = np.argwhere(counts).tolist()
    errors = [(classes[t], classes[p], counts.item(t, p)) for t, p in cells if t != p]
    return sorted(errors, key=lambda error: -error[2])[:COMMONEST_ERRORS]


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
