"""Section 5 of the paper: scoring a candidate takes as long with 1,000 features as with 10."""

from collections.abc import Callable
from functools import partial

from matplotlib.ticker import NullFormatter, ScalarFormatter

from benchmarks.generated import generated_table
from benchmarks.measuring import RESULTS, least_cpu_seconds, section
from mcges.counts.smoothing import Smoothing
from mcges.drawing.figures import BLUE, drawing, new_figure, save_figure
from mcges.ges.estimator import inner_folds
from mcges.ges.local_scoring import HeldOutJoint
from mcges.ges.operators import MCDagSpace
from mcges.ges.pruning.scorer import PruningScorer
from mcges.graph.constraints import make_constraints
from mcges.graph.equivalence import complete
from mcges.tables.encoding.training import prepare

N_ROWS = 2000
WIDTHS = (10, 20, 50, 100, 200, 500, 1000)


def run() -> str:
    times = [least_cpu_seconds(_first_step(n), 3 + 3000 // n**2 * 9) / (n * n - n) for n in WIDTHS]
    _plot([seconds * 1e6 for seconds in times])
    rows = [
        [f"{n:,}", f"{n * n - n:,}", f"{seconds * 1e6:.2f}", f"{seconds / times[0]:.2f}"]
        for n, seconds in zip(WIDTHS, times, strict=True)
    ]
    return section(
        "Time per candidate, with the cache off",
        f"One step from naive Bayes on {N_ROWS:,} generated rows with `cache_mb=0`: listing the "
        "inserts, counting each one's family, scoring it and choosing the best.\n\n"
        "![Time per candidate against the number of features](per_candidate.png)",
        ["features", "candidates", "µs per candidate", "against 10 features"],
        rows,
    )


def _first_step(n_features: int) -> Callable[[], object]:
    data = prepare(*generated_table(N_ROWS, n_features))
    joint = HeldOutJoint(data, inner_folds(10, data, 0), Smoothing())
    scorer, constraints = (
        PruningScorer(joint, "accuracy", cache_mb=0),
        make_constraints(data.names),
    )
    dag = constraints.start(from_naive_bayes=True)
    scorer.adopt(dag)
    neighbours = partial(MCDagSpace.within(constraints).operators, complete(dag), True)
    return lambda: scorer.best(neighbours())


@drawing()
def _plot(microseconds: list[float]) -> None:
    figure = new_figure(5.5, 3.2)
    axes = figure.subplots()
    axes.semilogx(WIDTHS, microseconds, "o-", color=BLUE)
    axes.set(xlabel="features", ylabel="µs per candidate", ylim=(0, 1.5 * max(microseconds)))
    axes.set_xticks(WIDTHS)
    axes.xaxis.set(major_formatter=ScalarFormatter(), minor_formatter=NullFormatter())
    save_figure(figure, RESULTS / "per_candidate.png")
