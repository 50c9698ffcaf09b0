"""What Parquet files and workbooks store, and a text file could not."""

import datetime

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from mcges.api.fitting import fit_file
from mcges.api.methods import Knowledge
from mcges.errors import InputError, McgesWarning
from mcges.tables.loading import load_table
from tests.tables.loans import assert_holds_loans, loans

pytestmark = pytest.mark.filterwarnings("error")

Y = ["a", "b", "a"]


def cells_of(path, **options):
    return load_table(path, "y", **options).features["x"].tolist()


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_a_parquet_duration_is_seconds(tmp_path, unit):
    spans = pd.to_timedelta([1, 90, 86400], "s").as_unit(unit)
    pd.DataFrame({"x": spans, "y": Y}).to_parquet(tmp_path / "t.parquet")
    assert cells_of(tmp_path / "t.parquet") == [1, 90, 86400]


@pytest.mark.parametrize(
    ("values", "read"), [([3, 1, 2], ["3", "1", "2"]), ([0.5, 1.0, 2.5], ["0.5", "1", "2.5"])]
)
def test_categories_of_numbers_stay_nominal(tmp_path, values, read):
    pd.DataFrame({"x": pd.Categorical(values), "y": Y}).to_parquet(tmp_path / "t.parquet")
    assert cells_of(tmp_path / "t.parquet") == read
    pq.write_table(pa.table({"x": pa.array(values).dictionary_encode(), "y": Y}), tmp_path / "t.pq")
    assert cells_of(tmp_path / "t.pq") == read


def test_a_parquet_interval_is_seconds(tmp_path):
    duckdb = pytest.importorskip("duckdb")
    rows = "(interval '90 seconds', 'a'), (interval '2 days 1 hour', 'b'), (null, 'a')"
    duckdb.sql(f"from (values {rows}) t(x, y)").write_parquet(str(tmp_path / "t.parquet"))
    assert str(cells_of(tmp_path / "t.parquet")) == "[90.0, 176400.0, nan]"


@pytest.mark.parametrize("name", ["a.parquet.gzip", "a.parquet.gz", "a.snappy.parquet", "a.parq"])
def test_parquet_under_the_names_that_programs_give_it(tmp_path, name):
    loans().to_parquet(tmp_path / name, compression="gzip")
    assert_holds_loans(load_table(tmp_path / name, "status"))


@pytest.mark.parametrize("name", ["loans", "loans.parquet"])
def test_a_folder_of_parts(tmp_path, name):
    folder = tmp_path / name
    folder.mkdir()
    for part in range(12):
        loans()[7 * part : 7 * part + 7].to_parquet(
            folder / f"part-{part}.snappy.parquet", index=False
        )
        (folder / f".part-{part}.snappy.parquet.crc").write_text("x")
    (folder / "_SUCCESS").touch()
    loans()[77:].iloc[:, ::-1].to_parquet(folder / "part-11.snappy.parquet", index=False)
    assert_holds_loans(load_table(folder, "status"))
    loans().drop(columns="age").to_parquet(folder / "part-99.parquet")
    with pytest.raises(InputError, match=r"part-99\.parquet has other columns"):
        load_table(folder, "status")


def test_columns_that_stand_only_in_the_names_of_folders(tmp_path):
    pq.write_to_dataset(pa.Table.from_pandas(loans()), tmp_path, ["status", "branch", "city"])
    found = load_table(tmp_path, "status")
    keys = ["status", "branch", "city"]
    tables = found.features.join(found.labels), loans()
    ours, theirs = (sorted(t[keys].astype(object).fillna("").to_numpy().tolist()) for t in tables)
    assert ours == theirs


def written(folder, cells, number_format="General", last_row=(), calculation="auto"):
    with xlsxwriter.Workbook(folder / "t.xlsx") as book:
        book.set_calc_mode(calculation)
        sheet = book.add_worksheet()
        for row, (cell, label) in enumerate(zip(["x", *cells], ["y", *Y], strict=True)):
            sheet.write_row(row, 0, ["z" if row == 0 else "pq"[row % 2], None, label])
            formula, *result = cell if isinstance(cell, tuple) else [cell]
            sheet.write(row, 1, formula, book.add_format({"num_format": number_format}), *result)
        sheet.write_row(4, 0, last_row)
    return folder / "t.xlsx"


@pytest.mark.parametrize("calculation", ["auto", "manual"])
def test_formulas_that_were_never_calculated_are_no_zeros(tmp_path, calculation):
    path = written(tmp_path, [5, "=B2+1", "=B3+1"], calculation=calculation)
    with pytest.raises(InputError, match="cell B3 holds a formula that was never calculated"):
        cells_of(path)
    assert list(load_table(path, "y", drop=["x"]).features) == ["z"]


def test_true_zeros_are_zeros(tmp_path):
    assert cells_of(written(tmp_path, [0, ("=B2+1", 1), ("=B3-1", 0)])) == [0, 1, 0]
    with pytest.warns(McgesWarning, match="row of totals"):
        assert cells_of(written(tmp_path, [0, 1, 2], last_row=["Total", "=SUM(B2:B4)"])) == [
            0,
            1,
            2,
        ]


def test_a_worksheets_escapes_are_decoded(tmp_path):
    cells = ["one\r\ntwo", "one\ntwo", "a_x0020_b"]
    assert cells_of(written(tmp_path, cells)) == ["one\ntwo", "one\ntwo", "a_x0020_b"]


def test_a_worksheets_durations_are_seconds(tmp_path):
    spans = [datetime.timedelta(seconds=n) for n in (1, 5400, 129600)]
    for shown_as in ("[h]:mm:ss", "h:mm:ss", "mm:ss"):
        assert cells_of(written(tmp_path, spans, shown_as)) == [1, 5400, 129600]
    book = openpyxl.Workbook()
    for row in zip(["x", *spans], ["y", *Y], strict=True):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    assert cells_of(tmp_path / "t.xlsx") == [1, 5400, 129600]


def test_a_worksheets_percentages_are_known_as_such(tmp_path):
    table = load_table(written(tmp_path, [0.07, 1e-7, 3], "0.0%"), "y")
    assert (table.features["x"].tolist(), table.readings[1].notation.unit) == ([0.07, 1e-7, 3], "%")


def test_sparks_last_day_is_not_wrapped_round(tmp_path):
    days = pa.array([datetime.datetime(9999, 12, 31), datetime.datetime(2020, 1, 1)])
    path = tmp_path / "spark.parquet"
    pq.write_table(
        pa.table({"x": days, "y": ["a", "b"]}), path, use_deprecated_int96_timestamps=True
    )
    assert load_table(path, "y", keep=["x"]).features["x"].tolist() == [253402214400, 1577836800]


@pytest.mark.parametrize(
    ("marker", "read"),
    [
        (".hoodie/hoodie.properties", "."),
        (".hoodie/hoodie.properties", "year=2024"),
        ("_delta_log/0.json", "year=2024"),
        ("metadata/v1.metadata.json", "data"),
    ],
)
def test_a_table_that_keeps_old_versions_is_refused(tmp_path, marker, read):
    for path in (tmp_path / marker, tmp_path / read / "part-0.parquet"):
        path.parent.mkdir(exist_ok=True)
        pq.write_table(pa.table({"x": [1, 2], "y": ["a", "b"]}), path)
    with pytest.raises(InputError, match="old versions"):
        load_table(tmp_path / read, "y")


@pytest.mark.parametrize("order", [["low", "medium", "high"], [2, 10, 30]])
def test_an_ordered_category_keeps_its_order_for_a_direction(tmp_path, order):
    grade = pd.Categorical.from_codes(np.arange(300) % 3, order, ordered=True)
    y = np.arange(300) // 3 % 10 < np.array([1, 6, 5])[grade.codes]
    pd.DataFrame({"grade": grade, "y": y}).iloc[::-1].to_parquet(path := tmp_path / "t.parquet")
    fitted = fit_file(path, "y", knowledge=Knowledge(increasing=["grade"]), folds=0)
    chances = fitted.predict_proba(pd.DataFrame({"grade": order}))[:, 1]
    assert chances[0] + 0.3 < chances[1] <= chances[2]
