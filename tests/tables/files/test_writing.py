import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcges.tables.files.writing import csv_text, safe_text, write_csv


@pytest.mark.parametrize("text", ["+", "-", "-1", "+1", "-0.5", "-1e-3", "<=50K", "+/-", "a=b"])
def test_ordinary_labels_are_unchanged(text):
    assert safe_text(text) == text


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-1+A1", "@SUM(A1)", " =A1", "\t1", "-1\n=A1"])
def test_a_formula_becomes_text(text):
    assert safe_text(text) == f"'{text}"


def test_names_and_cells_are_made_safe(tmp_path):
    write_csv(tmp_path / "a.csv", pd.DataFrame({"=x": ["=A1", None], "n": [-1.5, np.nan]}))
    assert (tmp_path / "a.csv").read_bytes() == b"'=x,n\n'=A1,-1.5\n,\n"


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.text('a,;"\r\n =-1é'), st.floats(allow_nan=False)), min_size=1))
def test_the_standard_reader_gets_every_cell_back(rows):
    text = csv_text(pd.DataFrame(rows, columns=["text", "number"]), header=False)
    read = [(word, float(number)) for word, number in csv.reader(io.StringIO(text, newline=""))]
    assert read == [(safe_text(word), number) for word, number in rows]
