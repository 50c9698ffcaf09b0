"""`mcges monitor` on a large file, beside `mcges predict` on the same."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import MCGES, measure_process, section
from benchmarks.predict import write_rows
from mcges.datasets.loading import load_dataset
from mcges.presets import build_preset

ROWS = 300_000


def run() -> str:
    crx = load_dataset("crx", missing="category")
    table = pd.concat([crx.features.join(crx.labels)] * 10, ignore_index=True)
    days = np.random.default_rng(0).integers(0, 730, len(table))
    table["day"] = (np.datetime64("2024-01-01") + days).astype(str)
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        model, data, out = (Path(folder, name) for name in ("m.json", "in.csv", "out"))
        write_rows(data, table, ROWS)
        for method in ("MGD", "TAN"):
            build_preset(method).fit(crx.features, crx.labels).save(model)
            measure_process(*MCGES, "monitor", model, "crx")  # compiles, if nothing has yet
            base = measure_process(*MCGES, "predict", model, data, "--proba", "-o", f"{out}.csv")
            for periods, flags in (("1", ()), ("24", ("--time", "day"))):
                own = measure_process(*MCGES, "monitor", model, data, "--out", out, *flags)
                figures = base.cpu_seconds, own.cpu_seconds, own.cpu_seconds / base.cpu_seconds
                texts = (f"{figure:.2f}" for figure in figures)
                rows.append([method, periods, *texts, f"{own.peak_megabytes:.0f}"])
    return section(
        "Monitoring a large file",
        f"`mcges monitor --out` beside `mcges predict --proba -o`, on {ROWS:,} labelled rows drawn "
        "from crx, whose dates span two years in random order. Times are CPU seconds of the whole "
        "process, from one run.",
        ["model", "periods", "predict", "monitor", "ratio", "peak memory, MB"],
        rows,
    )
