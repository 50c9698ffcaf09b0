"""The same table, however it was saved."""

import gzip
import unicodedata
import warnings

import openpyxl
import pandas as pd
import pytest

from mcges.errors import InputError, McgesWarning
from mcges.tables.files import layout
from mcges.tables.loading import load_frame, load_table
from tests.tables.loans import assert_holds_loans, loans, saved
from tests.tables.remedies import followed

pytestmark = pytest.mark.filterwarnings("error")

CLEAN = loans().to_csv(index=False, lineterminator="\n")
GROUPED = loans().assign(amount=loans()["amount"].map("{:,.2f}".format, na_action="ignore"))
VARIANTS = {
    "clean": CLEAN,
    "semicolons and decimal commas": loans().to_csv(index=False, sep=";", decimal=","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no final line end": CLEAN.rstrip(),
    "spaces round cells": CLEAN.replace(",", " , "),
    "spaces round quoted cells": loans().to_csv(index=False, quoting=1).replace(",", " , "),
    "no-break spaces": CLEAN.replace(" ", "\xa0"),
    "separate accents": unicodedata.normalize("NFD", CLEAN),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,,,,,\n", 3) + ",,,,,,\n\n",
    "trailing empty columns": CLEAN.replace("\n", ",,\n"),
    "leading empty column": "," + CLEAN.replace("\n", "\n,"),
    "title": 'Loans, as of "May"\n\n' + CLEAN,
    "title as wide as the table": "Loans, by branch, city, age, cover, May, final\n\n" + CLEAN,
    "padded title": "Loans,,,,,,\nTarget:,status,,,,,\n,,,,,,\n" + CLEAN,
    "remarks": "# Saved: May 3, 2024, 10:00, by us, all, rows, kept\n# Source: bank\n" + CLEAN,
    "separator hint": "sep=;\n" + CLEAN.replace(",", ";"),
    "group names above the header": "Money,Person,,Bank,Policy,,Result\n" + CLEAN,
    "target first": loans().set_index("status").to_csv(),
    "row numbers": loans().to_csv(),
    "question marks": loans().to_csv(index=False, na_rep="?"),
    "Booleans in capitals": CLEAN.replace("True", "TRUE").replace("False", "false"),
    "whole numbers with a point": loans().astype({"age": float}).to_csv(index=False),
    "thousands commas": GROUPED.to_csv(index=False),
    "thousands points": GROUPED.to_csv(index=False, sep=";").translate(str.maketrans(".,", ",.")),
    "minus sign": CLEAN.replace("-", "\u2212"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_file_as_people_save_it_gives_the_clean_table(tmp_path, variant):
    path = saved(tmp_path, VARIANTS[variant])
    assert_holds_loans(load_table(path, "status"))
    assert load_frame(path).frame.shape == (80, 7)


def as_arff(frame):
    kinds = ["real", "integer", "{'São Paulo','New York'}", "string", "string", "{True,False}"]
    pairs = zip(frame.columns, [*kinds, "{repaid,late}"], strict=True)
    rows = frame.to_csv(index=False, header=False, na_rep="?")
    rows = rows.replace("São Paulo", "'São Paulo'").replace("New York", "'New York'")
    head = "".join(f"@ATTRIBUTE\t{name}\t{kind}\n" for name, kind in pairs)
    return f"% loans\n@relation loans\n{head}@data\n{rows}"


WRITERS = {
    "a.CSV": lambda path: path.write_bytes(CLEAN.encode()),
    "a.csv.GZ": lambda path: path.write_bytes(gzip.compress(CLEAN.encode())),
    "a.tsv.gz": lambda path: loans().to_csv(path, sep="\t", index=False),
    "a.arff": lambda path: path.write_bytes(as_arff(loans()).encode()),
    "a.ARFF.gz": lambda path: path.write_bytes(gzip.compress(as_arff(loans()).encode())),
    "a.xlsx": lambda path: loans().to_excel(path, index=False, startrow=2, startcol=1),
    "a.Parquet": lambda path: loans().set_axis(range(1, 161, 2)).to_parquet(path, index=True),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_table(tmp_path, name):
    WRITERS[name](tmp_path / name)
    table = load_table(tmp_path / name, "STATUS")
    assert table.name == "a"
    assert_holds_loans(table)


def test_batches_are_joined_in_order(tmp_path, monkeypatch):
    monkeypatch.setattr(layout, "batch_rows", lambda width: 7)
    assert_holds_loans(load_table(saved(tmp_path, CLEAN), "status"))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_is_refused_until_it_is_named(tmp_path, encoding):
    path = saved(tmp_path, CLEAN.encode(encoding))
    line = 1 if encoding == "utf-16" else CLEAN[: CLEAN.index("ã")].count("\n") + 1
    with pytest.raises(InputError, match=f"table.csv, line {line} is not UTF-8.*encoding="):
        load_table(path, "status")
    assert_holds_loans(load_table(path, "status", encoding=encoding))


def test_a_row_of_totals_is_left_out(tmp_path):
    with pytest.warns(McgesWarning, match="line 82 is a row of totals"):
        table = load_table(saved(tmp_path, CLEAN + "Total,3400,,,,,\n"), "status")
    assert_holds_loans(table)


@pytest.mark.parametrize(
    "notes", ["\nSource: the bank\n", ",,,,,,\n,,,,,,* as of May\n\nIn euros,,,,,,\n,,,,,,\n"]
)
def test_notes_below_the_table_are_left_out(tmp_path, notes):
    with pytest.warns(McgesWarning, match="line 83 is taken as a note"):
        assert_holds_loans(load_table(saved(tmp_path, CLEAN + notes), "status"))


def test_a_lone_phrase_among_the_rows_is_a_row(tmp_path):
    frame = load_frame(saved(tmp_path, "city,y\nRome,a\n\nNew York,\nRome,b\nSan Juan,\n")).frame
    assert list(frame["city"]) == ["Rome", "New York", "Rome", "San Juan"]


def test_a_file_without_a_header_is_refused_until_that_is_said(tmp_path):
    path = saved(tmp_path, CLEAN.partition("\n")[2])
    with pytest.raises(InputError, match=r"line 1 looks like data.*header=False"):
        load_frame(path)
    assert len(load_table(path, "column7", header=False).labels) == 80


def test_a_title_that_cannot_be_told_from_the_header_gets_a_warning(tmp_path):
    text = "Loans, by city\n" + loans()[["city", "status"]].to_csv(index=False)
    with pytest.warns(McgesWarning, match="line 1 is taken as the header, but the next looks"):
        load_frame(saved(tmp_path, text))
    assert list(load_table(saved(tmp_path, text), "status").features) == ["city"]


def test_numbers_in_order_serve_as_names(tmp_path):
    frame = load_frame(saved(tmp_path, "0,1,2\n0,1,1\n1,1,2\n0,0,2\n")).frame
    assert frame.to_dict("list") == {"0": [0, 1, 0], "1": [1, 1, 0], "2": [1, 2, 2]}


def test_declared_categories_stay_nominal(tmp_path):
    text = "@relation r\n@attribute x {1,2}\n@attribute d date 'yyyy-MM-dd'\n@attribute y {a,b}\n"
    arff = saved(tmp_path, text + "@data\n1,2024-01-02,a\n{0 2, 1 2024-01-03, 2 b}\n", "t.arff")
    parquet = tmp_path / "t.parquet"
    pd.DataFrame({"x": pd.Categorical(["1", "2"]), "y": ["a", "b"]}).to_parquet(parquet)
    for path in (arff, parquet):
        assert load_table(path, "y").features.to_dict("list") == {"x": ["1", "2"]}


def workbook(folder, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(folder / "book.xlsx")
    return folder / "book.xlsx"


def test_the_sheet_with_the_target_is_read(tmp_path):
    rows = [["x", "y"], [1, "a"], [2, "b"]]
    path = workbook(tmp_path, notes=[["By", "us"]], may=rows, june=[*rows, [3, "a"]])
    assert len(followed(path, "each of the sheets 'may' and 'june'").labels) == 2
    assert len(load_table(path, "y", sheet="JUNE").labels) == 3
    with pytest.raises(InputError, match=r"no sheet 'jnue'\. Did you mean 'june'"):
        load_table(path, "y", sheet="jnue")


def test_a_code_keeps_the_zeros_that_its_cell_shows(tmp_path):
    path = workbook(tmp_path, data=[["x", "y"], [7, "a"], [42, "b"]])
    book = openpyxl.load_workbook(path)
    book.active["A2"].number_format = book.active["A3"].number_format = "000"
    book.save(path)
    assert list(load_table(path, "y").features["x"]) == ["007", "042"]


def test_a_stored_number_is_never_ambiguous(tmp_path):
    book = workbook(tmp_path, data=[["x", "y"], [1.234, "a"], ["2,5", "b"]])
    parquet = tmp_path / "t.parquet"
    pd.DataFrame({"x": [1.234, 2.5], "y": ["a", "b"]}).to_parquet(parquet)
    for path in (book, parquet):
        assert list(load_table(path, "y", decimal=",").features["x"]) == [1.234, 2.5]


def test_a_formula_without_a_value_is_no_missing_cell(tmp_path):
    path = workbook(tmp_path, data=[["x", "y"], [1, "a"], ["=A2+1", "b"]])
    with pytest.raises(InputError, match="cell A3 holds a formula that was never calculated"):
        load_table(path, "y")


DATA = [["x", "z", "y"], *([n % 7, "pq"[n % 2], "ab"[n % 3 > 0]] for n in range(30))]


@pytest.mark.parametrize("heading", [[["variable", "meaning"]], [["Code book"], ["name", "note"]]])
def test_a_data_dictionary_is_not_the_table(tmp_path, heading):
    dictionary = [*heading, ["x", "a number"], ["y", "the outcome"], ["z", "a kind"], ["w", "gone"]]
    assert len(load_table(workbook(tmp_path, about=dictionary, data=DATA), "y").labels) == 30


@pytest.mark.parametrize("row", [(0,), (1,), (12,), (0, 2)])
def test_a_stray_cell_beside_the_table_is_left_out(tmp_path, row):
    rows = [[*cells, None, "check this" if at in row else None] for at, cells in enumerate(DATA)]
    text = pd.DataFrame(rows).to_csv(index=False, header=False)
    for path in (workbook(tmp_path, data=rows), saved(tmp_path, text)):
        with warnings.catch_warnings(action="ignore"):
            assert load_table(path, "y").features.shape == (30, 2)


def test_a_column_that_stands_twice_is_read_once_if_its_cells_agree(tmp_path):
    rows = [[*cells, cells[0], cells[2]] for cells in DATA]
    assert list(load_table(workbook(tmp_path, data=rows), "y").features) == ["x", "z"]
    rows[-1][3] = 99
    with pytest.raises(InputError, match="'x' is repeated, in columns 1 and 4"):
        load_table(workbook(tmp_path, data=rows), "y")
