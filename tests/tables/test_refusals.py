"""Files that cannot be read get one message with the file, the place and the remedy."""

import gzip

import pytest

from mcges.errors import InputError
from mcges.tables import limits
from mcges.tables.loading import load_table
from tests.tables.loans import load_text, loans, saved

GOOD = "x,z,y\n1,p,a\n2,q,b\n3,p,a\n"
ARFF = "@relation r\n@attribute x real\n@attribute y {a,b}\n@data\n1,a\n"


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "is empty"),
        ("x,y\n", {}, "a header but no rows"),
        ("x,status\n1,a\n", {"target": "stauts"}, "no column 'stauts'.*Did you mean 'status'"),
        (GOOD, {"target": "a"}, "no column 'a'"),
        ("x,y\n1,a\n2,a\n", {}, "single class, 'a'"),
        ("x,y\n1,\n2,?\n", {}, "only rows with no 'y'"),
        ("x,y\n" + "".join(f"1,{n}.5\n" for n in range(12)), {}, "'y' is continuous.*nominal="),
        ("x,y\n" + "".join(f"1,{n % 70}\n" for n in range(999)), {}, "'y' is continuous"),
        ("x,y\n" + "".join(f"1,c{n}\n" for n in range(30)), {}, "like an identifier"),
        ("x,x ,y\n1,2,a\n", {}, "'x' is repeated, in columns 1 and 2"),
        (GOOD + "4,q\n", {}, "line 5 has 2 cells where the header has 3"),
        (GOOD + "\n4,5,q,b\n", {}, "line 6 has 4 cells where the header has 3. Put quotes"),
        (GOOD + '4,"two\nlines",a\n5\n', {}, "line 7 has 1 cell"),
        (GOOD + '4,q,"b\n5,q,a\n', {}, "line 5: a quote opens a cell"),
        (GOOD + '4,"q,b\n5,"q,a\n', {}, "line 5: a quote opens a cell"),
        (GOOD + GOOD, {}, "line 5 repeats the header"),
        ("id,y\n1,a\n2,b\n3,a\n", {}, r"no column to learn from.*'id' \(an identifier\)"),
        (GOOD, {"drop": ["x,w"]}, "no column 'w' for drop="),
        (GOOD, {"drop": ["y"]}, "'y' is named by drop= and target="),
        (GOOD, {"nominal": ["x"], "numeric": ["x"]}, "named by nominal= and numeric="),
        (GOOD, {"numeric": ["z"]}, "line 2, column 'z': 'p' is not a number"),
        (GOOD + "4,,b\n", {"groups": "z"}, "line 5, column 'z': the group is missing"),
        (
            GOOD.replace("x", "size").encode("utf-16-le"),
            {},
            "line 1 is not plain text.*encoding='utf-16'",
        ),
    ],
)
def test_a_faulty_table(tmp_path, text, options, message):
    with pytest.raises(InputError, match=f"table.csv.*{message}"):
        load_text(tmp_path, text, **options)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv.gz", gzip.compress(GOOD.encode(), mtime=0)[:-9], "not a whole gzip file"),
        ("a.csv.gz", GOOD, "not a whole gzip file"),
        ("a.xlsx", GOOD, "cannot be read as an Excel workbook"),
        ("a.parquet", GOOD, "cannot be read as Parquet"),
        ("a.xls", GOOD, "a format that mcges does not read"),
        ("a.arff", GOOD, "not valid ARFF"),
        ("a.arff", ARFF + "2,c\n", "line 6: a value is not among"),
        ("a.arff", ARFF + "two,b\n", "line 6: a numeric attribute holds"),
        ("a.arff", ARFF + "2\n", "line 6: the row does not have one cell"),
    ],
)
def test_a_damaged_file(tmp_path, name, content, message):
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        load_table(saved(tmp_path, content, name), "y")


@pytest.mark.parametrize(
    "options", [{"encoding": "rot13"}, {"separator": "ab"}, {"decimal": ";"}, {"missing": "mean"}]
)
def test_an_option_out_of_range(tmp_path, options):
    with pytest.raises(InputError, match=next(iter(options.values()))):
        load_text(tmp_path, GOOD, **options)


def test_a_path_that_is_no_file(tmp_path):
    with pytest.raises(InputError, match="is a folder"):
        load_table(tmp_path, "y")
    with pytest.raises(InputError, match="No such file"):
        load_table(tmp_path / "absent.csv", "y")


@pytest.mark.parametrize(
    ("limit", "value", "name"),
    [
        *[("MAX_ROWS", 79, name) for name in ("a.csv", "a.xlsx", "a.parquet")],
        *[("MAX_COLUMNS", 6, name) for name in ("a.csv", "a.xlsx", "a.parquet")],
        ("MAX_CELLS", 559, "a.csv"),
        ("MAX_VALUES", 2, "a.csv"),
        ("MAX_CLASSES", 1, "a.csv"),
        ("MAX_LINE_LENGTH", 30, "a.csv"),
        ("MAX_BYTES", 2_000, "a.csv.gz"),
        ("MAX_WORKBOOK_BYTES", 20_000, "a.xlsx"),
    ],
)
def test_a_table_past_a_limit(tmp_path, monkeypatch, limit, value, name):
    path, frame = tmp_path / name, loans()
    write = {".xlsx": frame.to_excel, ".parquet": frame.to_parquet}.get(path.suffix, frame.to_csv)
    write(path, index=False)
    monkeypatch.setattr(limits, limit, value)
    assert "BYTES" not in limit or path.stat().st_size < value  # only unpacked is it too large
    with pytest.raises(InputError, match=f"{name}.*limit"):
        load_table(path, "status", keep=["branch"])


@pytest.mark.parametrize("text", ["\n" * 200 + GOOD, GOOD + "\n" * 200])
def test_too_many_empty_rows(tmp_path, monkeypatch, text):
    monkeypatch.setattr(limits, "MAX_EMPTY_ROWS", 100)
    with pytest.raises(InputError, match="limit of 100 empty rows"):
        load_text(tmp_path, text)
