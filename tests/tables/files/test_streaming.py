"""What `predict` writes in each format, and above all the text that it copies."""

import csv

import openpyxl
import pandas as pd
import pytest
from openpyxl.utils.escape import unescape

from mcges import InputError, NaiveBayes, predictions
from mcges.api import predict_file
from mcges.tables.files import layout, streaming

KEYS = ["+44 20 7946 0001", "+1 (555) 010-0000", "-Nx3kPq", "@ann", "@ann99", "-a-b_c", "007"]
KEYS += ["@o'brien", "#N/A", "1e5", "a\x01b", "_x0041_", "f(x)"]
CALLS = ["=1+1", "@SUM(A1)", "+LOG10 (1)", "-2+3+cmd|' /C calc'!A0", "+[a.xlsx]b", "-'f:///a'#b"]
CALLS += ["\uff0bSUM\uff081\uff09"]
ROWS = pd.DataFrame({"key": [None, None, None, *KEYS, *CALLS]})
ROWS["x"] = ["a", "b"] * (len(ROWS) // 2) + ["a"] * (len(ROWS) % 2)
MODEL = NaiveBayes().fit(ROWS[["x"]], ROWS.x.map({"a": "+ve", "b": "-ve"}))
ASKED = {"proba": True, "reasons": 1, "positive": "+ve"}


@pytest.fixture
def predict(tmp_path, monkeypatch):
    """Several pieces are written, of which the first has no id."""
    monkeypatch.setattr(layout, "batch_rows", lambda width: 3)
    MODEL.save(tmp_path / "m.json")

    def run(name, rows=ROWS):
        rows.to_csv(tmp_path / "t.csv", index=False)
        predict_file(
            tmp_path / "m.json", tmp_path / "t.csv", tmp_path / name, id=rows.columns[0], **ASKED
        )
        return tmp_path / name

    return run


def test_csv_changes_only_text_that_could_call_something(predict):
    with predict("p.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["key"] for row in rows[3:]] == [*KEYS, *(f"'{call}" for call in CALLS)]
    assert {row["prediction"] for row in rows} == {"+ve", "-ve"}


def test_parquet_holds_every_text_and_number_as_it_is(predict):
    expected = ROWS[["key"]].join(predictions(MODEL, ROWS[["x"]], **ASKED))
    written = pd.read_parquet(predict("p.parquet"))
    assert list(written) == list(expected)
    assert written.astype(object).fillna("").equals(expected.astype(object).fillna(""))


def test_a_workbook_holds_text_as_text(predict):
    header, *rows = openpyxl.load_workbook(predict("p.xlsx")).active.rows
    assert [cell.value for cell in header[:3]] == ["key", "prediction", "p_+ve"]
    assert [unescape(row[0].value) for row in rows[3:]] == [*KEYS, *CALLS]
    assert {row[0].data_type for row in rows[3:]} == {"s"}
    expected = MODEL.predict_proba(ROWS[["x"]])[:, 0]
    assert [row[2].value for row in rows] == pytest.approx(expected, rel=1e-15)


@pytest.mark.parametrize(
    ("limit", "just_enough"),
    [("WORKSHEET_ROWS", len(ROWS) + 1), ("WORKSHEET_COLUMNS", 6), ("CELL_CHARACTERS", 22)],
)
def test_what_a_worksheet_cannot_hold_is_refused(predict, monkeypatch, limit, just_enough):
    monkeypatch.setattr(streaming, limit, just_enough)
    before = (path := predict("p.xlsx")).read_bytes()
    monkeypatch.setattr(streaming, limit, just_enough - 1)
    with pytest.raises(InputError, match=r"A worksheet holds at most .* in \.parquet or \.csv"):
        predict("p.xlsx")
    assert path.read_bytes() == before


def test_parquet_is_not_given_two_columns_of_one_name(predict):
    with pytest.raises(InputError, match="Two columns would be named 'prediction'"):
        predict("p.parquet", ROWS.rename(columns={"key": "prediction"}))
