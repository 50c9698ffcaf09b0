"""MG_NB on many rows and on many features, each fit in a process of its own."""

import json
import sys
import time

from benchmarks.generated import generated_table
from benchmarks.measuring import measure_process, section
from mcges import MCGESClassifier

# Rows, features, threads.
CASES = (
    (250_000, 30, 1),
    (500_000, 30, 1),
    (1_000_000, 30, 1),
    (2_000, 500, 1),
    (2_000, 500, 2),
)


def run() -> str:
    rows = []
    for n_rows, n_features, threads in CASES:
        arguments = map(str, (n_rows, n_features, threads))
        usage = measure_process(sys.executable, "-m", "benchmarks.large", *arguments)
        seconds, moves, candidates = json.loads(usage.output.splitlines()[-1])
        rows.append(
            [
                *(f"{n_rows:,}", n_features, threads, f"{seconds:.1f}"),
                *(f"{usage.peak_megabytes:,.0f}", moves, f"{candidates:,}"),
                f"{seconds / moves / n_rows * 1e9:,.0f}",
            ]
        )
    return section(
        "Large tables",
        "`MCGESClassifier().fit` on tables of three-valued features and two classes, drawn from a "
        "random augmented naive Bayes. Memory is the whole process's, the table included. The "
        "number of moves depends on the sample, so the last column shows the growth with rows.",
        [
            "rows",
            "features",
            "threads",
            "seconds",
            "peak MB",
            "moves",
            "candidates",
            "ns per row and move",
        ],
        rows,
    )


def _fit(n_rows: int, n_features: int, threads: int) -> list[float]:
    for jobs in (1, 2):  # loads the kernels
        MCGESClassifier(n_jobs=jobs).fit(*generated_table(100, 3))
    frame, labels = generated_table(n_rows, n_features)
    start = time.perf_counter()
    classifier = MCGESClassifier(n_jobs=threads).fit(frame, labels)
    return [time.perf_counter() - start, len(classifier.moves_), classifier.n_candidates_]


if __name__ == "__main__":
    print(json.dumps(_fit(*map(int, sys.argv[1:]))))
