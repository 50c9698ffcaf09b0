"""HNB beside Weka's: fitting and predicting together, as a ratio of CPU times."""

import tempfile
import warnings
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.measuring import least_cpu_seconds, section
from benchmarks.peer_programs.in_python import MOST_RUNS, read
from benchmarks.peers import measure, write_halves
from mcges import HNB, McgesWarning
from mcges.tables.encoding.column import encode
from mcges.tables.encoding.training import prepare

DATASETS = ("car", "nursery", "mushroom", "kr-vs-kp", "soybean", "molecular")


def run() -> str:
    rows = []
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", McgesWarning)  # half of soybean lacks a value
        for name in DATASETS:
            files = write_halves(name, Path(folder))
            try:
                fit, predict, accuracy, _ = measure("Weka", "HNB", files)
            except (RuntimeError, OSError) as error:
                return f"## HNB against Weka\n\n**Weka could not be run:** {error}"
            *times, our_accuracy = _ours(*files)
            row = [name, f"{(fit + predict) * 1e3:.1f}"]
            for seconds in times:
                row += [f"{seconds * 1e3:.1f}", f"{(fit + predict) / seconds:.1f}"]
            rows.append([*row, f"{accuracy:.4f}", f"{our_accuracy:.4f}"])
    return section(
        "HNB against Weka",
        "Each program fits on a stratified half of the rows and predicts the other half. Times are "
        f"the least CPU time on one thread of {MOST_RUNS} runs in one process, so the JVM is warm. "
        "Weka starts from its `Instances`, in which values are numbered already. *From codes* "
        "starts at the same point, as a method in an experiment does. *From a DataFrame* is `fit` "
        "and `predict`, which also check, screen and encode the columns. A speed-up is Weka's time "
        "over ours. Weka is Debian's 3.6.14, whose jar has no A2DE, KDB, WANBIA or MANB.",
        [
            *("data", "Weka, ms", "from codes, ms", "speed-up", "from a DataFrame, ms"),
            *("speed-up", "Weka's accuracy", "ours"),
        ],
        rows,
    )


def _ours(train: Path, test: Path) -> tuple[float, float, float]:
    """Seconds to fit and predict from codes, and from DataFrames; and the accuracy."""
    training, (features, labels) = read(str(train)), read(str(test))
    data = prepare(*training)
    codes = encode(data.columns, features)

    def from_codes() -> object:
        model = HNB()._fit_encoded(data).model_
        return model.decide(model.log_posterior(features, codes))

    return (
        least_cpu_seconds(from_codes, MOST_RUNS),
        least_cpu_seconds(lambda: HNB().fit(*training).predict(features), MOST_RUNS),
        HNB().fit(*training).score(features, labels),
    )
