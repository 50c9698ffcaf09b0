"""What the page shows of one method on one data set: its errors, calibration and network."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from mcges.assessment.calibration import Calibration, calibration
from mcges.assessment.intervals import wilson
from mcges.report.figures.network import Picture, picture_of
from mcges.report.findings.cautions import describe_errors
from mcges.report.kit.charts import Plot, calibration_plot
from mcges.report.statistics.analysis import Analysis
from mcges.report.statistics.arcs import Link, between_features

MOST_CLASSES_IN_MATRIX = 30
COMMONEST_ERRORS = 15
PANELS_PER_RUN = 400  # keeps the page's size in step with the number of data sets alone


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
