"""A float32 means its shortest decimal, on every way in."""

import numpy as np
import pandas as pd
import pytest

from mcges import NaiveBayes, load_table, query
from mcges.presets import build_preset
from mcges.tables.encoding.column import Column, as_decimals
from tests.model.random_models import on_the_edge

pytestmark = pytest.mark.filterwarnings("error")
TYPES = ["float32", "Float32", "float32[pyarrow]", "Sparse[float32]"]


@pytest.mark.parametrize("dtype", [*TYPES, "category", "objects"])
def test_a_frame_gets_the_answers_of_its_decimals(dtype):
    classifier, rows = on_the_edge()
    narrow = rows.astype("float32")
    if dtype == "objects":
        narrow = pd.DataFrame({"x": pd.Series(list(narrow["x"].to_numpy()), dtype=object)})
    else:
        narrow = narrow.astype(dtype)
    expected = classifier.predict_proba(rows)
    np.testing.assert_array_equal(classifier.predict_proba(narrow), expected)
    alone = [classifier.predict_proba(narrow[at : at + 1])[0] for at in range(len(rows))]
    np.testing.assert_allclose(alone, expected)


def test_so_does_one_case_even_after_pandas_has_made_doubles_of_it():
    classifier, rows = on_the_edge()
    for at, expected in enumerate(classifier.predict_proba(rows)):
        narrow = rows.astype("float32").iloc[at]
        for case in (dict(narrow), narrow.to_dict()):
            assert list(classifier.predict_one(case).values()) == pytest.approx(expected)
            np.testing.assert_allclose(query(classifier, case), expected)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_so_does_an_array(dtype):
    X = np.repeat([0.2, 0.4], 20)[:, None]
    classifier = NaiveBayes().fit(X, X[:, 0] > 0.3)
    assert classifier.predict(np.array([[0.3], [0.31]], dtype)).tolist() == [False, True]
    assert classifier.predict(np.array([[0.3]], dtype)).tolist() == [False]
    assert classifier.predict_one({"x0": dtype(0.3)})[False] > 0.9


@pytest.mark.parametrize("dtype", TYPES)
def test_it_fits_the_model_that_parquet_gives(dtype, tmp_path):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"x": random.choice([0.1, 0.3, 0.7, 999.9], 400).astype("float32")})
    rows["grade"] = random.choice([0.1, 0.7], 400).astype("float32")
    y = (rows["x"] > 0.5) ^ (random.random(400) < 0.1)
    rows.assign(y=y).to_parquet(tmp_path / "rows.parquet")
    read = load_table(tmp_path / "rows.parquet", "y", nominal=["grade"]).features
    ours, theirs = (
        build_preset("MGD", special={"x": [999.9]}, nominal=["grade"]).fit(X, y).model_
        for X in (rows.astype(dtype), read)
    )
    assert [c.state_names for c in ours.columns] == [c.state_names for c in theirs.columns]
    assert ours.training.counts[0][-1].sum() == (read["x"] == 999.9).sum()


def test_a_mark_with_more_digits_than_a_float32_is_still_missing(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n" + "99999999,a\n5,b\n" * 9)
    table = load_table(tmp_path / "t.csv", "y", na=["99999999"])
    classifier = NaiveBayes().fit(table.features, table.labels)
    assert classifier.predict(pd.DataFrame({"x": np.float32([99999999, 5])})).tolist() == ["a", "b"]


def test_no_other_double_leaves_its_interval():
    column = Column("x", cuts=(0.3, 2500000.22))
    wide = float(np.float32(0.3))
    cells = [wide, np.nextafter(0.3, 1), np.nextafter(wide, 0), np.nextafter(wide, 1), 2500000.25]
    assert column.encode(pd.Series(cells)).tolist() == [0, 1, 1, 1, 2]


def test_the_decimals_are_those_that_numpy_prints():
    numbers = np.random.default_rng(0).lognormal(0, 9, 2000).astype(np.float32)
    assert as_decimals(numbers).tolist() == [float(str(number)) for number in numbers]


def test_a_float16_in_parquet_is_its_shortest_decimal_too(tmp_path):
    rows = pd.DataFrame({"x": np.float16([0.3, 0.7, np.nan] * 4), "y": list("ab") * 6})
    rows.to_parquet(tmp_path / "rows.parquet")
    read = load_table(tmp_path / "rows.parquet", "y").features["x"]
    np.testing.assert_array_equal(read[:3], [0.3, 0.7, np.nan])
