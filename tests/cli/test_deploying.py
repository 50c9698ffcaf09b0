import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
from click.testing import CliRunner

from mcges import load_dataset
from mcges.cli.main import main
from mcges.presets import build_preset

CRX = load_dataset("crx", missing="category")


def run(*arguments):
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    build_preset("TAN").fit(CRX.features, CRX.labels).save("model.json")


def test_the_query_on_an_imported_file_says_what_predict_says():
    CRX.features.to_csv("rows.csv", index_label="n", na_rep="?")
    options = ("--id", "n", "--threshold", "0.2", "--positive", "+")
    assert not run("show", "model.json", "-o", "q.sql", "--table", "my rows", *options).exit_code
    run("predict", "model.json", "rows.csv", "--proba", "-o", "p.csv", *options)
    with closing(sqlite3.connect(":memory:")) as database:
        pd.read_csv("rows.csv", dtype=str).to_sql("my rows", database)
        found = pd.read_sql(Path("q.sql").read_text("utf-8"), database).astype({"n": int})
    pd.testing.assert_frame_equal(found, pd.read_csv("p.csv"), rtol=0, atol=1e-9)


def test_points_come_with_their_scale_and_their_rounding():
    result = run("show", "model.json", "-o", "card.csv", "--points", "600,50,20", "--positive", "+")
    assert "odds of 50 to 1 against '+'" in result.stderr and "at most 0." in result.stderr
    assert pd.read_csv("card.csv")["points"].dtype.kind == "i"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--dialect", "duckdb"), "--dialect is only for writing a .sql file"),
        (("-o", "m.sql", "--doubles"), "--doubles is only for writing a .onnx file"),
        (("-o", "m.onnx", "--points", "600,50,20"), "--points is only for writing a .csv or .sql"),
        (("-o", "m.csv", "--reasons", "2"), "--reasons is only for writing a .sql file"),
        (("-o", "m.csv", "--threshold", "0"), "--threshold is only for writing a .sql or .onnx"),
        (("-o", "m.sql", "--threshold", "30"), "--threshold must be a number from 0"),
        (("-o", "m.csv", "--positive", "maybe"), "names no class"),
    ],
)
def test_an_option_that_does_not_apply_is_refused(arguments, message):
    result = run("show", "model.json", *arguments)
    assert result.exit_code == 2 and message in result.stderr


@pytest.mark.slow
def test_an_ensemble_is_refused_with_a_method_that_exports(tmp_path):
    build_preset("MGE").fit(CRX.features[::10], CRX.labels[::10]).save("model.json")
    for output in ("m.sql", "m.onnx", "m.csv"):
        result = run("show", "model.json", "-o", output)
        assert result.exit_code == 2 and "--method MGD" in result.stderr
        assert not (tmp_path / output).exists()
