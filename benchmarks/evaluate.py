"""`mcges evaluate` on a million rows, beside `mcges predict` on the same file."""

import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.measuring import MCGES, Usage, least_cpu_seconds, measure_process, section
from benchmarks.predict import write_rows
from mcges import evaluate, load_dataset, load_model
from mcges.presets import build_preset

ROWS = 1_000_000
REPEATS = 2


def run() -> str:
    crx = load_dataset("crx", missing="category")
    with tempfile.TemporaryDirectory() as folder:
        model, data, output = (Path(folder, name) for name in ("m.json", "in.csv", "out.csv"))
        build_preset("MGD").fit(crx.features, crx.labels).save(model)
        write_rows(data, pd.concat([crx.features, crx.labels], axis=1), ROWS)
        commands: dict[str, list[str | Path]] = {
            "predict -o": ["-o", output],
            "predict --proba -o": ["--proba", "-o", output],
            "evaluate": [],
            "evaluate --out": ["--out", folder],
            "evaluate --out --by": ["--out", folder, "--by", "A4"],
        }
        usages = {
            name: _quickest(name.split()[0], model, data, *flags)
            for name, flags in commands.items()
        }
        if pd.read_csv(Path(folder, "groups.csv"))["rows"][0] != ROWS:
            raise RuntimeError("Not every row was evaluated.")
        in_memory = _in_memory(model, data)
    least = usages["predict -o"].seconds
    rows = [
        [f"`{name}`", f"{u.seconds:.1f}", f"{u.seconds / least:.2f}", f"{u.peak_megabytes:.0f}"]
        for name, u in usages.items()
    ]
    method = (
        f"An MGD model of crx, on {ROWS:,} labelled rows drawn from crx with noise added to the "
        f"numbers. Times are for the whole process, the least of {REPEATS} runs. The target is at "
        "most twice the time of predicting."
    )
    headers = ["command", "seconds", "times `predict -o`", "peak memory, MB"]
    return section("Evaluating a large file", method, headers, rows) + in_memory


def _in_memory(model: Path, data: Path) -> str:
    classifier, X = load_model(model), pd.read_csv(data)
    y = X.pop("class")
    predicting = least_cpu_seconds(lambda: classifier.predict_proba(X), REPEATS)
    evaluating = least_cpu_seconds(lambda: evaluate(classifier, X, y).measures, REPEATS)
    return (
        f"From Python, with the rows in a DataFrame, `evaluate(...).measures` takes "
        f"{evaluating:.2f} CPU seconds: {evaluating / predicting:.2f} times `predict_proba`."
    )


def _quickest(*arguments: str | Path) -> Usage:
    runs = (measure_process(*MCGES, *arguments) for _ in range(REPEATS))
    return min(runs, key=lambda usage: usage.seconds)
