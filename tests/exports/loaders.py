"""The user's way: a CSV file goes through a database's own loader, or the manual's ONNX recipe."""

import re
import shutil
import sqlite3
import subprocess
from contextlib import chdir, closing
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from mcges import export
from mcges.api import predict_file
from mcges.model.file import read_model
from tests.exports.engines import Database, unavailable
from tests.model.random_models import quietly

MANUAL = Path(__file__).parents[2] / "docs/guides/deploying.md"
TRUE, FALSE = "yes|t|true", "no|f|false"
TYPES = {
    "BOOLEAN": f"(?i){TRUE}|{FALSE}",
    "BIGINT": r"-?\d{1,15}",
    "DECIMAL(30, 12)": r"-?\d{1,15}(\.\d{1,12})?",
    "DOUBLE PRECISION": r"-?\d+(\.\d+)?(e-?\d+)?",
    "DATE": r"\d{4}-\d\d-\d\d",
}


def types_of(path, is_typed):
    """Those that someone would declare on looking at the file, or else text for every column."""

    def declared(cells):
        fitting = (kind for kind, form in TYPES.items() if cells.str.fullmatch(f"{form}|").all())
        return next(fitting, "TEXT") if is_typed else "TEXT"

    rows = pd.read_csv(path, dtype=str, keep_default_na=False)
    return {name: declared(cells) for name, cells in rows.items()}


def by_query(database, model, **options):
    query = model.with_suffix(".sql")
    export(read_model(model), query, dialect=database.dialect, **options)
    return database.run(query.read_text("utf-8"))


def duckdb_read_csv(database, model, path):
    database.run(f"CREATE OR REPLACE TABLE data AS SELECT * FROM read_csv('{path}')")
    return by_query(database, model)


def postgres_copy(database, model, path, is_typed):
    """COPY fills gaps in earlier pages, so the rows need a number to keep their order."""
    types = types_of(path, is_typed)
    database.create(types | {"line": "SERIAL"})
    statement = f"COPY data ({', '.join(map(database.quoted, types))}) FROM STDIN CSV HEADER"
    with path.open("rb") as file:
        database.connection.cursor().execute(statement, stream=file)
    return by_query(database, model, id="line").set_index("line").sort_index()


def mysql_load_data(database, model, path, is_typed):
    """Left to itself, it would store a blank among numbers as 0, and so would the word yes."""
    database.create(types := types_of(path, is_typed))
    values = {"TEXT": "@c{0}", "BOOLEAN": f"NULLIF(@c{{0}}, '') REGEXP '^({TRUE})$'"}
    fields = ", ".join(f"@c{at}" for at in range(len(types)))
    settings = ", ".join(
        f"{database.quoted(name)} = " + values.get(kind, "NULLIF(@c{0}, '')").format(at)
        for at, (name, kind) in enumerate(types.items())
    )
    database.run(
        f"LOAD DATA LOCAL INFILE '{path}' INTO TABLE data CHARACTER SET utf8mb4 FIELDS TERMINATED "
        f"BY ',' OPTIONALLY ENCLOSED BY '\"' ESCAPED BY '' IGNORE 1 LINES ({fields}) SET {settings}"
    )
    return by_query(database, model)


def sqlite_import(_, model, path):
    if not (program := shutil.which("sqlite3")):
        unavailable("sqlite3 is not installed")
    file = model.with_suffix(".db")
    file.unlink(missing_ok=True)
    subprocess.run([program, file, f".import --csv {path.name} data"], cwd=path.parent, check=True)
    with closing(sqlite3.connect(file)) as connection:
        return by_query(Database("sqlite", connection), model)


def pandas_to_sql(database, model, path):
    pd.read_csv(path).to_sql("data", database.connection, if_exists="replace", index=False)
    return by_query(database, model)


def onnx_recipe(_, model, path):
    """The manual's own lines, with the files named as they are there."""
    blocks = re.findall(r"```python\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    (recipe,) = (block for block in blocks if "InferenceSession" in block)
    export(saved := read_model(model), model.with_name("loans.onnx"))
    shutil.copy(path, model.with_name("loans-test.csv"))
    with chdir(model.parent):
        exec(recipe, names := {})
    found = pd.DataFrame(names["probabilities"], columns=saved.model.schema.labels).add_prefix("p_")
    found.insert(0, "prediction", [label or None for label in names["labels"]])
    return found


LOADERS = {
    "DuckDB read_csv": ("duckdb", duckdb_read_csv),
    "PostgreSQL COPY as text": ("postgres", partial(postgres_copy, is_typed=False)),
    "PostgreSQL COPY with types": ("postgres", partial(postgres_copy, is_typed=True)),
    "MySQL LOAD DATA as text": ("mysql", partial(mysql_load_data, is_typed=False)),
    "MySQL LOAD DATA with types": ("mysql", partial(mysql_load_data, is_typed=True)),
    "SQLite import": ("sqlite", sqlite_import),
    "pandas to_sql": ("sqlite", pandas_to_sql),
    "ONNX recipe": ("onnx", onnx_recipe),
}


def predicted(model, path):
    """What `mcges predict` writes."""
    quietly(predict_file, model, path, output := model.with_name("predicted.csv"), proba=True)
    return pd.read_csv(output, dtype={"prediction": str}, keep_default_na=False)


def assert_agrees(found, expected):
    """Every row has its answer, in the file's order."""
    assert list(found.columns) == list(expected.columns)
    np.testing.assert_allclose(found.iloc[:, 1:].astype(float), expected.iloc[:, 1:], 0, 1e-9)
    assert list(map(str, found["prediction"])) == list(expected["prediction"])
