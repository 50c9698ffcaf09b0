"""`mcges predict` on a large file: its time beside that of merely reading it, and its memory."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from tabulate import tabulate

from benchmarks.measuring import MCGES, measure_process
from mcges.datasets.loading import load_dataset
from mcges.presets import build_preset
from mcges.tables.files.writing import csv_text

SIZES = (10, 100_000, 1_000_000)
BLOCK = 100_000
PANDAS = (sys.executable, "-c", "import sys, pandas; pandas.read_csv(sys.argv[1])")


def run() -> str:
    crx = load_dataset("crx", missing="category")
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        model, data, output = (Path(folder, name) for name in ("m.json", "in.csv", "out.csv"))
        build_preset("TAN").fit(crx.features, crx.labels).save(model)
        measure_process(*MCGES, "predict", model, "crx")  # compiles, if nothing has yet
        for size in SIZES:
            write_rows(data, crx.features, size)
            usage = measure_process(*MCGES, "predict", model, data, "--proba", "-o", output)
            if output.read_bytes().count(b"\n") != size + 1:
                raise RuntimeError("The output does not have one line for each row.")
            ratio = usage.seconds / measure_process(*PANDAS, data).seconds
            rows.append(
                [size, data.stat().st_size / 1e6, usage.seconds, ratio, usage.peak_megabytes]
            )
    headers = ["rows", "file, MB", "seconds", "times `read_csv`", "peak memory, MB"]
    table = tabulate(
        rows, headers, "pipe", floatfmt=(",.0f", ".0f", ".1f", ".1f", ".0f"), intfmt=","
    )
    return (
        "## Predicting a large file\n\n"
        "`mcges predict --proba -o` with a TAN model of crx (6 numeric and 9 nominal features, "
        "with missing cells), on rows drawn from crx with noise added to the numbers. Times are "
        "for the whole process, start-up included, beside a process that only reads the file "
        f"with `pandas.read_csv`.\n\n{table}\n"
    )


def write_rows(path: Path, table: pd.DataFrame, size: int) -> None:
    """So many of the table's rows, drawn at random, with noise added to their numbers."""
    random = np.random.default_rng(0)
    with path.open("w", encoding="utf-8") as file:
        for start in range(0, size, BLOCK):
            block = table.sample(min(BLOCK, size), replace=True, random_state=random)
            for name in block.select_dtypes("number"):
                block[name] = (block[name] + random.random(len(block))).round(2)
            file.write(csv_text(block, header=start == 0))
