"""What a user waits for: the help, a first run, Table 1 and a large table."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import MCGES, Usage, measure_process, section

ROOT = Path(__file__).parents[1]
TABLE1 = ("run", "table1", "--fresh", "--no-report")
FIT = ("fit", "crx.csv", "--target", "class", "-o", "model.json")
PREDICT = ("predict", "model.json", "ten.csv")


def run() -> str:
    with tempfile.TemporaryDirectory() as name:
        waits = _waits(_fresh_copy(Path(name)))
    rows = [
        [work, f"{usage.seconds:.2f}", f"{usage.cpu_seconds:.2f}", f"{usage.peak_megabytes:.0f}"]
        for work, usage in waits.items()
    ]
    method = (
        "Each figure is for the whole process, and `fit` uses the default method. The large "
        "table's time on the clock is that of `fit` alone, while its CPU time includes making the "
        "table and compiling whatever the runs above it did not need."
    )
    headers = ["work", "seconds", "CPU seconds", "peak MB"]
    return section("What a user waits for", method, headers, rows)


def _fresh_copy(folder: Path) -> Path:
    """Laid out as an installed package, which a command run in that folder imports."""
    compiled = shutil.ignore_patterns("__pycache__")
    for part in ("mcges", "benchmarks"):
        shutil.copytree(ROOT / part, folder / part, ignore=compiled)
    for part in ("cli", "configs", "data"):
        shutil.copytree(ROOT / part, folder / "mcges" / part, ignore=compiled)
    lines = (ROOT / "data/crx.csv").read_text(encoding="utf-8").splitlines(keepends=True)
    (folder / "crx.csv").write_text("".join(lines), encoding="utf-8")
    (folder / "ten.csv").write_text("".join(lines[:11]), encoding="utf-8")
    subprocess.run([sys.executable, "-m", "compileall", "-q", "mcges"], cwd=folder, check=True)
    return folder


def _waits(folder: Path) -> dict[str, Usage]:
    def measured(*command: str, kernels: str = "kernels", tries: int = 1) -> Usage:
        options = {"cwd": folder, "env": os.environ | {"NUMBA_CACHE_DIR": str(folder / kernels)}}
        usages = (measure_process(*command, **options) for _ in range(tries))
        return min(usages, key=lambda usage: usage.cpu_seconds)

    fit, predict = (measured(*MCGES, *command, kernels="first") for command in (FIT, PREDICT))
    waits = {
        "`mcges --help`": measured(*MCGES, "--help", tries=5),
        "A first `fit` and `predict`, nothing compiled": Usage(
            fit.seconds + predict.seconds,
            fit.cpu_seconds + predict.cpu_seconds,
            fit.peak_megabytes,
            "",
        ),
        "`predict` on ten rows": measured(*MCGES, *PREDICT, kernels="first", tries=3),
        "Table 1's methods on iris, nothing compiled": measured(*MCGES, *TABLE1, "--datasets=iris"),
    }
    measured(*MCGES, *TABLE1, "--datasets=voting,soybean", "--methods=MG_NB^1,DB_CL^1")  # compiles
    for jobs in "12":
        waits[f"Table 1, `--jobs {jobs}`"] = measured(
            *MCGES, *TABLE1, "--jobs", jobs, "--out", jobs
        )
    for threads in "12":
        usage = measured(sys.executable, "-m", "benchmarks.large", "1000000", "30", threads)
        seconds = json.loads(usage.output.splitlines()[-1])[0]
        work = f"MG_NB on 1,000,000 rows of 30 features, `n_jobs={threads}`"
        waits[work] = Usage(seconds, usage.cpu_seconds, usage.peak_megabytes, "")
    return waits
