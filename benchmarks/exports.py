"""The part of the serving benchmark that runs the exports, on every engine."""

import sqlite3
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cache, partial
from itertools import chain, product
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np
import onnxruntime
import pandas as pd

from benchmarks import servers
from benchmarks.measuring import section
from mcges import NaiveBayes
from mcges.api.inspection import deploy
from mcges.wording import counted

EXPORTED_ROWS, FEW_ROWS = 100_000, 10_000
N_VALUES = (1_000, 3_000, 9_900)


class Runner(NamedTuple):
    name: str
    n_bytes: int
    answer: Callable[[], np.ndarray]


def exports_section(classifier: Any, batch: pd.DataFrame) -> str:
    """Rows a second, for one model."""
    rows = batch.sample(EXPORTED_ROWS, replace=True, random_state=0)
    expected, table = classifier.predict_proba(rows), []
    own = Runner("mcges", 0, lambda: classifier.predict_proba(rows))
    for name, n_bytes, answer in chain([own], _runners(classifier, rows)):
        seconds, error = _timed(answer, expected)
        size = f"{n_bytes / 1e3:,.0f}" if n_bytes else ""
        table.append([name, size, f"{len(rows) / seconds:,.0f}", f"{error:.0e}"])
    method = (
        f"That MGD on {EXPORTED_ROWS:,} rows, with one thread. A query's planning is timed. From "
        "here on, times are by the clock, as two of the databases are servers."
    )
    headers = ["run by", "file, kB", "rows a second", "largest error"]
    return section("Exports", method, headers, table)


def many_values_section() -> str:
    """How the time grows with the number of a column's values."""
    times: dict[str, list[str]] = defaultdict(list)
    for n_rows, n_values in product((1, FEW_ROWS), N_VALUES):
        classifier, rows = _with_values(n_values)
        expected = classifier.predict_proba(rows[:n_rows])
        for name, _, answer in _runners(classifier, rows[:n_rows]):
            seconds, error = _timed(answer, expected)
            assert error < 1e-9, name
            times[name].append(f"{seconds:.3f}")
    method = (
        "Seconds for naive Bayes on three columns, each with so many values. A query's planning "
        "is timed, and the loading of an ONNX file is not."
    )
    headers = [f"{n:,} values, {counted(rows, 'row')}" for rows in (1, FEW_ROWS) for n in N_VALUES]
    table = [[name, *figures] for name, figures in times.items()]
    return section("Many values", method, ["run by", *headers], table)


@cache
def _with_values(n_values: int) -> tuple[Any, pd.DataFrame]:
    """With weights, so that no two values share a score."""
    random, names = np.random.default_rng(0), np.tile([f"code {n}" for n in range(n_values)], 12)
    X = pd.DataFrame({name: random.permutation(names) for name in "abc"})
    return NaiveBayes().fit(X, random.integers(0, 2, len(X)), random.random(len(X)) + 0.1), X


def _timed(answer: Callable[[], np.ndarray], expected: np.ndarray) -> tuple[float, float]:
    """The lesser time of two runs, and the largest error."""
    times = []
    for _ in range(2):
        start, found = time.perf_counter(), answer()
        times.append(time.perf_counter() - start)
    return min(times), np.abs(found - expected).max()


def _runners(classifier: Any, rows: pd.DataFrame) -> Iterator[Runner]:
    """Each is good until the next is asked for."""
    yield _onnx("onnxruntime", classifier, rows.astype(str), doubles=False)
    if rows.dtypes.iloc[0].kind == "f":
        yield _onnx("onnxruntime, `--doubles`", classifier, rows, doubles=True)
    for name, dialect, connect in (
        ("SQLite", "sqlite", lambda: closing(sqlite3.connect(":memory:", cached_statements=0))),
        ("DuckDB", "duckdb", lambda: duckdb.connect(config={"threads": 1})),
        ("PostgreSQL", "postgres", servers.postgres),
        ("MariaDB", "mysql", servers.mysql),
    ):
        with connect() as connection:
            query = _written(classifier, "model.sql", dialect=dialect)
            _load(cursor := connection.cursor(), rows)
            yield Runner(name, len(query), partial(_fetched, cursor, query.decode()))


def _written(classifier: Any, name: str, **options: Any) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        deploy(classifier.model_, Path(folder, name), **options)
        return Path(folder, name).read_bytes()


def _onnx(name: str, classifier: Any, rows: pd.DataFrame, doubles: bool) -> Runner:
    graph = _written(classifier, "model.onnx", doubles=doubles)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, settings)
    kind = float if doubles else object
    feed = {each.name: rows[[each.name]].to_numpy(kind) for each in session.get_inputs()}
    return Runner(name, len(graph), lambda: session.run(["probabilities"], feed)[0])


def _load(cursor: Any, rows: pd.DataFrame) -> None:
    """The columns are all numbers or all plain words."""
    is_text = rows.dtypes.iloc[0].kind != "f"
    kind, literal = ("TEXT", "'{}'") if is_text else ("DOUBLE PRECISION", "{:.17e}")
    cursor.execute(f"CREATE TABLE data ({', '.join(f'{name} {kind}' for name in rows)})")
    lines = [f"({', '.join(map(literal.format, row))})" for row in rows.to_numpy().tolist()]
    for start in range(0, len(lines), 500):
        cursor.execute(f"INSERT INTO data VALUES {', '.join(lines[start : start + 500])}")


def _fetched(cursor: Any, query: str) -> np.ndarray:
    cursor.execute(query)
    return np.array(cursor.fetchall(), float)[:, 1:]
