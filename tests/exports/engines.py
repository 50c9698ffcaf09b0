"""Running an export for real. Each engine answers with a frame of `prediction` and `p_<label>`."""

import os
import sqlite3
from contextlib import ExitStack, closing, contextmanager
from importlib import import_module

import pandas as pd
import pytest

from benchmarks import servers
from mcges import export

DIALECTS = ["sqlite", "duckdb", "postgres", "mysql"]
TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "M": "TIMESTAMP"}


def unavailable(reason):
    """CI installs every engine, and so must not pass without one."""
    (pytest.fail if os.environ.get("REQUIRE_ENGINES") else pytest.skip)(reason)


class Database:
    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def quoted(self, name):
        quote = "`" if self.dialect == "mysql" else '"'
        return quote + name.replace(quote, 2 * quote) + quote

    def run(self, query):
        cursor = self.connection if self.dialect == "duckdb" else self.connection.cursor()
        cursor.execute(query)
        if cursor.description:
            return pd.DataFrame(cursor.fetchall(), columns=[c[0] for c in cursor.description])

    def create(self, types, table="data"):
        columns = (f"{self.quoted(name)} {kind}" for name, kind in types.items())
        self.run(f"DROP TABLE IF EXISTS {table}")
        self.run(f"CREATE TABLE {table} ({', '.join(columns)})")

    def load(self, frame, table="data", types=None):
        usual = {name: TYPES.get(cells.dtype.kind, "TEXT") for name, cells in frame.items()}
        self.create(usual | (types or {}), table)
        rows = (", ".join(map(self.literal, row)) for row in frame.astype(object).to_numpy())
        self.run(f"INSERT INTO {table} VALUES ({'), ('.join(rows)})")

    def literal(self, cell):
        if pd.isna(cell):
            return "NULL"
        if isinstance(cell, float):
            return f"{cell:.17e}"
        if self.dialect == "mysql" and not isinstance(cell, int):
            return f"_utf8mb4 X'{str(cell).encode().hex()}'"
        return str(cell) if isinstance(cell, int) else "'" + str(cell).replace("'", "''") + "'"

    def answers(self, classifier, frame, folder, types=None, **options):
        """With no column to sort by: users paste the answers beside their rows."""
        export(classifier, folder / "model.sql", dialect=self.dialect, **options)
        self.load(frame, types=types)
        return self.run((folder / "model.sql").read_text("utf-8"))


class Runtime:
    dialect = "onnx"

    def answers(self, classifier, frame, folder, **options):
        export(classifier, folder / "model.onnx", **options)
        return self.run(folder / "model.onnx", frame, classifier.classes_)

    def run(self, path, frame, classes):
        onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
        onnx.checker.check_model(path, full_check=True)
        settings = runtime.SessionOptions()
        settings.intra_op_num_threads = 1
        session = runtime.InferenceSession(path, settings)
        feed = {
            each.name: self.column(frame[each.name], each.type) for each in session.get_inputs()
        }
        labels, probabilities = session.run(["label", "probabilities"], feed)
        table = pd.DataFrame(probabilities, columns=[f"p_{c}" for c in classes])
        table.insert(0, "prediction", [label or None for label in labels])
        return table

    def column(self, cells, kind):
        if kind == "tensor(double)":
            return cells.to_numpy(float)[:, None]
        return cells.astype(str).mask(cells.isna(), "").to_numpy(object)[:, None]


@contextmanager
def engine_named(name):
    with ExitStack() as stack:
        try:
            engine = (
                Runtime() if name == "onnx" else Database(name, stack.enter_context(_opened(name)))
            )
        except (servers.NotInstalledError, ImportError) as error:
            unavailable(str(error))
        yield engine


def _opened(name):
    if name in ("postgres", "mysql"):
        return getattr(servers, name)()
    return closing((sqlite3 if name == "sqlite" else import_module(name)).connect(":memory:"))
