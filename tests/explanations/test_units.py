"""Dates, durations and percentages are shown as a table writes them, and their labels are true."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import mcges
from mcges.assessment.spread import Spread
from mcges.model.bins import interval_labels
from mcges.model.schema import Schema
from mcges.tables.columns.notation import Notation
from mcges.tables.encoding.column import Column

DAY, MIDNIGHT = 86_400, 1_376_697_600  # 2013-08-17


def column(unit, *cuts):
    return Column("x", cuts=cuts, has_missing=True, notation=Notation(unit=unit))


@pytest.mark.parametrize(
    ("unit", "cuts", "middle"),
    [
        ("date", (MIDNIGHT - DAY, MIDNIGHT + 2400), "x in (2013-08-16, 2013-08-17T00:40:00]"),
        ("duration", (100, 5400), "x in (100 seconds, 1.5 hours]"),
        ("%", (0.07, 0.12345), "x in (7%, 12.345%]"),
        ("", (0.07, 5400), "x in (0.07, 5400]"),
    ],
)
def test_a_finding_is_in_the_columns_own_unit(unit, cuts, middle):
    schema = Schema((column(unit, *cuts),), "y", np.array([0, 1]))
    assert [schema.finding(0, state) for state in (1, 3)] == [middle, "x is missing"]


def test_reasons_sql_and_explain_show_dates(tmp_path):
    X = pd.DataFrame({"when": pd.date_range("2013-08-01 06:00", periods=40).repeat(5)})
    y = np.where(X["when"] > "2013-08-21", "yes", "no")
    fitted, last = mcges.NaiveBayes().fit(X, y), X.tail(1)
    (reason,) = mcges.predictions(fitted, last, reasons=1)["reason_1"]
    assert reason == "when > 2013-08-20T18:00:00"
    finding = mcges.explain(fitted, last).contributions[1].finding
    assert finding == "when = 2013-09-09T06:00:00 (> 2013-08-20T18:00:00)"
    mcges.export(fitted, tmp_path / "m.sql", dialect="sqlite", table="cases", reasons=1)
    with closing(sqlite3.connect(":memory:")) as database:
        last.astype(str).to_sql("cases", database, index=False)
        found = pd.read_sql((tmp_path / "m.sql").read_text(encoding="utf-8"), database)
    assert found["reason_1"].tolist() == [reason]


@pytest.mark.parametrize(
    ("step", "cut", "label"),
    [
        (3_600, MIDNIGHT + 2400, "up to 2013-08-17 00:40"),
        (3_600, MIDNIGHT, "up to 2013-08-17 00:00"),  # noon that day lies over it
        (DAY, MIDNIGHT, "up to 2013-08-17"),
        (DAY, MIDNIGHT + DAY / 2, "up to 2013-08-17"),
    ],
)
def test_a_label_has_the_time_of_day_unless_the_rows_are_whole_days(step, cut, label):
    spread = Spread.of(MIDNIGHT + step * np.arange(-48.0, 49))
    assert interval_labels([cut], column("date", cut), spread)[0] == label
