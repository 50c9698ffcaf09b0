"""Each method's score against the number of rows that it is trained on."""

from dataclasses import dataclass
from statistics import fmean, stdev

from mcges.experiment.results.run_results import RunResults


@dataclass(frozen=True)
class CurvePoint:
    """The mean and standard deviation over folds. Both are None if a fit failed."""

    dataset: str
    method: str
    train_size: float
    train_rows: float
    measure: str
    mean: float | None
    sd: float | None


def curve_points(results: RunResults) -> list[CurvePoint]:
    """By data set, method and size. Empty if the run has no `train_sizes`."""
    points, runs = [], results.curve.items()
    for dataset in results.datasets:
        for method in results.methods:
            for size, run in runs:
                values = run.by_fold(dataset, method, results.measure)
                figures = fmean(values) if values else None, stdev(values) if values[1:] else None
                rows = run.record.datasets[dataset].train_rows or 0
                points.append(CurvePoint(dataset, method, size, rows, results.measure, *figures))
    return points
