"""Tiny throwaway experiments."""

import os
import re
import subprocess
import sys
import time
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from click.testing import CliRunner

from mcges.cli.main import main
from mcges.tables.labelled import LabelledTable

ROOT = Path(__file__).parents[2]
OUTPUTS = ("accuracy.csv", "folds.csv", "table.md", "table.tex", "run.json")


def write_config(folder, datasets=("iris",), methods=("NB", "TAN"), **evaluation):
    content = {
        "name": "tiny",
        "datasets": list(datasets),
        "methods": list(methods),
        "evaluation": {"folds": 5, **evaluation},
    }
    path = folder / "tiny.yaml"
    path.write_text(yaml.safe_dump(content))
    return path


def sklearn_method(path, **params):
    return {"name": path.rpartition(".")[2], "estimator": f"sklearn.{path}", "params": params}


def spy(**params):
    return {"name": "spy", "estimator": "tests.experiment.toys.Spy", "params": params}


def moody(folder, *moods):
    """The entry of a `Moody` that obeys the files in folder/moods."""
    (folder / "moods").mkdir(exist_ok=True)
    for mood in moods:
        (folder / "moods" / mood).touch()
    params = {"folder": str(folder / "moods")}
    return {"name": "moody", "estimator": "tests.experiment.toys.Moody", "params": params}


def stalled_pids(folder):
    return [int(path.name.partition("-")[2]) for path in (folder / "moods").glob("stalled-*")]


def table_of(labels, **columns):
    """Columns of floats are numeric, and the others nominal."""
    frame = pd.DataFrame(columns)
    nominal = {name: "category" for name in frame if frame[name].dtype != float}
    return LabelledTable(
        "toy", frame.astype(nominal), pd.Series(labels, name="y", dtype="category")
    )


def loans(rows=300):
    """Made-up loans in no order of time, about a quarter of them bad."""
    random = np.random.default_rng(0)
    job, income = random.choice(["fixed", "freelance", "none"], rows), random.normal(50, 15, rows)
    risk = (job == "none") + (40 - income) / 15 + random.normal(-0.5, 1, rows)
    issued = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 90, rows), unit="D")
    status = np.where(risk > 0, "bad", "good")
    return pd.DataFrame({"issued": issued, "job": job, "income": income.round(2), "status": status})


def every_protocol(folder):
    """Entries for each way to split a data set, and for each way to tune and feed a method."""
    rows = loans()
    rows.to_csv(folder / "by_time.csv", index=False)
    rows[:200].to_csv(folder / "train.csv", index=False)
    rows[200:].to_csv(folder / "test.csv", index=False)
    datasets = [
        "iris",
        {"path": "by_time.csv", "target": "status", "time": "issued", "positive": "bad"},
        {"path": "train.csv", "target": "status", "test": "test.csv"},
    ]
    methods = [
        "MG_NB",
        {"name": "TAN", "tune": {"alpha": [0.1, 10]}},
        sklearn_method("tree.ExtraTreeClassifier") | {"tune": {"max_depth": [1, None]}},
        sklearn_method("naive_bayes.CategoricalNB") | {"input": "discretized"},
        sklearn_method("ensemble.HistGradientBoostingClassifier", max_iter=3) | {"input": "native"},
    ]
    return datasets, methods


def mcges(*arguments):
    """A command in this process. An exception that would be a traceback fails the test."""
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def words_of(page):
    return " ".join(unescape(re.sub(r"(?s)<style.*?</style>|<[^>]+>", " ", page)).split())


def invoke(*arguments):
    return mcges("run", *arguments, "--no-report")


def start(program, *arguments, cwd=None, **environment):
    """One of the installed commands, as a process that can import the toys."""
    script = Path(sys.executable).with_name(program)
    return subprocess.Popen(
        [
            *([script] if program == "mcges" else [sys.executable, "-m", program]),
            *map(str, arguments),
        ],
        env={**os.environ, "PYTHONPATH": str(ROOT), **environment},
        cwd=cwd,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE if program == "mcges" else subprocess.DEVNULL,
        text=True,
    )


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
    return found


def outputs_in(folder):
    return {name: (folder / name).read_bytes() for name in OUTPUTS}


def untimed(results):
    """All that a run measures but its times, in an order that the config does not decide."""
    folds = results.folds.drop(columns="fit_seconds")
    return folds.sort_values(["dataset", "method", "repeat", "fold"]).to_csv(index=False)
