"""Running an export for real. Each engine answers with a frame of `prediction` and `p_<label>`."""

import os
import secrets
import shutil
import socket
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import pandas as pd
import pytest

from mcges import export

DIALECTS = ["sqlite", "duckdb", "postgres"]
TYPES = {"f": "DOUBLE PRECISION", "i": "BIGINT", "b": "BOOLEAN", "M": "TIMESTAMP"}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Database:
    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def run(self, query):
        cursor = self.connection if self.dialect == "duckdb" else self.connection.cursor()
        cursor.execute(query)
        if cursor.description:
            return pd.DataFrame(cursor.fetchall(), columns=[c[0] for c in cursor.description])

    def load(self, frame, table="data"):
        columns = (f"{quoted(n)} {TYPES.get(c.dtype.kind, 'TEXT')}" for n, c in frame.items())
        self.run(f"DROP TABLE IF EXISTS {table}")
        self.run(f"CREATE TABLE {table} ({', '.join(columns)})")
        rows = (", ".join(map(self.literal, row)) for row in frame.astype(object).to_numpy())
        self.run(f"INSERT INTO {table} VALUES ({'), ('.join(rows)})")

    def literal(self, cell):
        if pd.isna(cell):
            return "NULL"
        if isinstance(cell, float):
            return f"{cell:.17e}"
        return str(cell) if isinstance(cell, int) else "'" + str(cell).replace("'", "''") + "'"

    def answers(self, classifier, frame, folder, **options):
        export(classifier, folder / "model.sql", dialect=self.dialect, id="row no", **options)
        self.load(frame.assign(**{"row no": range(len(frame))}))
        found = self.run((folder / "model.sql").read_bytes().decode())
        return found.set_index("row no").sort_index().reset_index(drop=True)


class Runtime:
    dialect = "onnx"

    def answers(self, classifier, frame, folder, **options):
        onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
        export(classifier, path := folder / "model.onnx", **options)
        onnx.checker.check_model(path, full_check=True)
        settings = runtime.SessionOptions()
        settings.intra_op_num_threads = 1
        session = runtime.InferenceSession(path, settings)
        feed = {
            each.name: self.column(frame[each.name], each.type) for each in session.get_inputs()
        }
        labels, probabilities = session.run(["label", "probabilities"], feed)
        table = pd.DataFrame(probabilities, columns=[f"p_{c}" for c in classifier.classes_])
        table.insert(0, "prediction", [label or None for label in labels])
        return table

    def column(self, cells, kind):
        if kind == "tensor(double)":
            return cells.to_numpy(float)[:, None]
        return cells.astype(object).fillna("").map(str).to_numpy(object)[:, None]


@contextmanager
def engine_named(name):
    if name == "onnx":
        yield Runtime()
    elif name == "postgres":
        with postgres() as connection:
            yield Database(name, connection)
    else:
        library = sqlite3 if name == "sqlite" else pytest.importorskip("duckdb")
        with closing(library.connect(":memory:")) as connection:
            yield Database(name, connection)


@contextmanager
def postgres():
    """A server of our own, on a free local port. Debian keeps its programs off the PATH."""
    driver = pytest.importorskip("pg8000.dbapi")
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    if os.name != "posix" or not found[0]:
        pytest.skip("PostgreSQL's server is not installed: there is no initdb")
    programs, password = Path(found[0]).resolve().parent, secrets.token_hex()
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL will not run as root
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # which that user can reach

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(password)
        for path in [folder, Path(folder, "password")] * bool(user):
            shutil.chown(path, user)
        run(
            "initdb",
            "-U",
            "test",
            "-A",
            "md5",
            "--pwfile=password",
            "-E",
            "UTF8",
            "--no-locale",
            "-N",
        )
        settings = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off -c TimeZone=Asia/Tokyo"
        run("pg_ctl", "start", "--wait", "-t", "600", "-l", "log", "-o", settings)
        try:
            with closing(driver.connect("test", "127.0.0.1", "postgres", port, password)) as client:
                client.autocommit = True
                yield client
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
