"""What each column is taken for."""

import numpy as np
import pytest

from mcges import load_table
from mcges.errors import InputError, McgesWarning
from tests.tables.loans import column_of, load_text, saved, with_labels
from tests.tables.remedies import followed

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1e3", ".5", "+2", "3."], [1000, 0.5, 2, 3]),
        (["1,234", "1,234.5"], [1234, 1234.5]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1.234", "0,5"], [1234, 0.5]),
        (["1.234", "1.234.567"], [1234, 1234567]),
        (["1.234", "5.678"], [1.234, 5.678]),
        (["1 234,5", "1'000", "12,34,567.5"], [1234.5, 1000, 1234567.5]),
        (["(3.25)", "4-", "\u22125", "\uff11\uff12"], [-3.25, -4, -5, 12]),
        (["12.3%", "7 %"], [0.123, 0.07]),
        (["$1,200", "-$3.50"], [1200, -3.5]),
        (["1", "NA", "n/a", "NaN", "#N/A", "?", "", "2"], [1, *[np.nan] * 6, 2]),
    ],
)
def test_numbers_as_people_write_them(tmp_path, cells, expected):
    np.testing.assert_array_equal(column_of(tmp_path, cells).features["x"], expected)


@pytest.mark.parametrize(("cell", "separator"), [("1,234", ","), ("1,234", ";"), ("1.234", ";")])
def test_an_ambiguous_number_needs_the_decimal_mark(tmp_path, cell, separator):
    with pytest.raises(InputError, match=r"line 3, column 'x'.* 1\.234 or 1234.*decimal="):
        column_of(tmp_path, ["7", cell], separator=separator)
    for mark in ".,":
        table = column_of(tmp_path, ["7", cell], separator=separator, decimal=mark)
        assert table.features["x"][1] == (1.234 if mark in cell else 1234)


def test_another_column_settles_the_decimal_mark(tmp_path):
    table = load_text(tmp_path, "x;z;y\n1.234;0,5;a\n7;2;b\n")
    assert list(table.features["x"]) == [1234, 7]


def test_an_ambiguous_point_between_tabs_asks_unless_it_only_sets_the_scale(tmp_path):
    with pytest.raises(InputError, match=r"could mean 1\.234 or 1234"):
        column_of(tmp_path, ["7", "1.234"], separator="\t")
    assert column_of(tmp_path, ["7.000", "1.234"], separator="\t").features["x"][1] == 1.234


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["007", "7", "42"], ["007", "42", "7"]),
        (["12345678901234567", "12345678901234568"], ["12345678901234567", "12345678901234568"]),
        (["None", "NA", "some"], ["NA", "None", "some"]),
        (["2", "3", "4", "5more"] * 5, ["2", "3", "4", "5more"]),
        (["TRUE", "true", "False", "NA"], ["False", "True"]),
    ],
)
def test_nominal_values(tmp_path, cells, values):
    assert list(column_of(tmp_path, cells).features["x"].cat.categories) == values


@pytest.mark.parametrize(
    ("cells", "values"),
    [(["1", "1.0", "2,50"], ["1", "1", "2.5"]), (["1.1", "1.10"], ["1.1", "1.10"])],
)
def test_numbers_read_as_categories(tmp_path, cells, values):
    assert list(column_of(tmp_path, cells, nominal=["X"]).features["x"]) == values


@pytest.mark.parametrize(
    "cells", [[f"{7 * n:05}" for n in range(60)] * 2, ["0", *(f"{n:02}" for n in range(1, 15))] * 2]
)
def test_amounts_padded_with_zeros_are_numbers(tmp_path, cells):
    assert list(column_of(tmp_path, cells).features["x"]) == [float(cell) for cell in cells]


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("x", [f"C{n}" for n in range(30)], "an identifier"),
        ("x", range(101, 131), "an identifier"),
        ("x", [f"{n}.0" for n in range(30)], "an identifier"),
        ("customerId", [17, 4, 230, 96], "an identifier"),
        ("x", [f"called about invoice {n}" for n in range(30)], "free text"),
        ("x", [f"v{n % 22}" for n in range(30)], "too many different values"),
        ("x", [f"9:{n:02}" for n in range(30)], "times"),
        ("x", ["2024-01-31", "2024-02-01 10:30:00"], "dates"),
        ("x", ["31/01/2024", "1.2.2024", "31 Jan 2024", "Feb 1, 2024"], "dates"),
    ],
)
def test_what_is_left_out_and_why(tmp_path, name, cells, reason):
    table = column_of(tmp_path, cells, name)
    assert (list(table.features), table.readings[0].note) == (["other"], reason)
    assert name in column_of(tmp_path, cells, name, keep=[name]).features


def test_whole_numbers_that_merely_differ_are_kept(tmp_path):
    assert "paid" in column_of(tmp_path, [n * n for n in range(40)], "paid").features


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.5", "2", "abc", "4"], r"table.csv, line 4, column 'x': 'abc' is not a number.*blank"),
        (["1", "2"] * 30 + ["two", "two"], "line 62, column 'x': 'two' is not a number"),
        (["1", "-inf"], "line 3, column 'x': '-inf' is not finite"),
        (["1", "1e999"], "line 3, column 'x': '1e999' is not finite"),
        (["$1", "$2", "€3"], "'€3' is not written like"),
        ([f"{n}.5 kg" for n in range(12)], "line 2, column 'x': '0.5 kg' is a number with a unit"),
        ([f"KWH {n}" for n in range(12)], "'KWH 0' is a number with a unit"),
    ],
)
def test_a_fault_in_a_numeric_column_is_placed(tmp_path, cells, message):
    with pytest.raises(InputError, match=message):
        column_of(tmp_path, cells)


def test_further_marks_of_a_missing_cell(tmp_path):
    table = load_text(tmp_path, "x,z,y\n-999.0,NA,a\n2,Na,b\n", na=["-999", "NA"])
    assert table.features.isna().to_numpy().tolist() == [[True, True], [False, False]]


@pytest.mark.parametrize("twin", ["Yes", "yes.", "\uff59es"])
def test_labels_that_look_alike_are_asked_about(tmp_path, twin):
    path, asked = saved(tmp_path, f"x,y\n1,yes\n2,no\n3,{twin}\n4,yes\n"), "may be one class"
    assert followed(path, asked).labels.tolist() == ["yes", "no", "yes", "yes"]
    assert followed(path, asked, remedy=1).labels.nunique() == 3


@pytest.mark.parametrize("mark", ["NA", "n/a", "NULL", "None", "#N/A", "nan", ".", "-", "#DIV/0!"])
def test_a_label_that_may_mean_missing_is_asked_about(tmp_path, mark):
    path = saved(tmp_path, f"x,y\n1,bad\n2,good\n3,{mark}\n")
    assert followed(path, "label is missing", remedy=1).labels.nunique() == 3
    with pytest.warns(McgesWarning, match="left out 1 row"):
        assert load_table(path, "y", na=[mark]).labels.tolist() == ["bad", "good"]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["Yes", "yes", "yes", "YES", "no", "No", "no", "yes."], ["no", "yes"]),
        (["New York", "new york", "New York", "Paris"], ["New York", "Paris"]),
    ],
)
def test_a_word_in_another_case_is_the_same_value(tmp_path, cells, values):
    assert list(column_of(tmp_path, cells).features["x"].cat.categories) == values
    assert column_of(tmp_path, cells, keep=["x"]).features["x"].nunique() == len(set(cells))


@pytest.mark.parametrize("cells", [["m", "M"], ["AA", "Aa", "aa"], ["AaBb", "aabb"], ["Mb", "MB"]])
def test_codes_in_another_case_stay_apart(tmp_path, cells):
    with pytest.warns(McgesWarning, match="kept apart"):
        assert column_of(tmp_path, cells).features["x"].tolist() == cells


@pytest.mark.parametrize(
    "cells",
    [
        ["< 1 year", "1 year", *(f"{n} years" for n in range(2, 10)), "10+ years"],
        [f"{n}xx" for n in range(850, 880)],
        ["0-4 km", *(f"{n} km" for n in range(5, 20))],
    ],
)
def test_bands_and_masked_postcodes_are_categories(tmp_path, cells):
    assert column_of(tmp_path, cells * 3).features["x"].tolist() == cells * 3


def test_one_message_lists_every_column_that_asks(tmp_path):
    path = with_labels(
        tmp_path,
        mass=[f"{n % 30} kg" for n in range(60)],
        age=["old", *np.linspace(20, 70, 59)],
        debt=["$5", "€6"] * 30,
    )
    with pytest.raises(InputError, match=r"(?s)3 columns need.*'mass'.*'age'.*'debt'"):
        load_table(path, "y")


def test_rows_without_a_label_or_a_cell_are_left_out_with_their_values(tmp_path):
    text = "x,z,y\np,1,a\nq,2,\nr,,c\np,4,b\n"
    with pytest.warns(McgesWarning) as caught:
        table = load_text(tmp_path, text, missing="drop")
    assert "1 row with no 'y', starting at line 3" in str(caught[0].message)
    assert "1 row with a missing cell, starting at line 4" in str(caught[1].message)
    assert list(table.features["x"].cat.categories) == ["p"]
    assert table.labels.to_dict() == {0: "a", 1: "b"}
    assert list(table.labels.cat.categories) == ["a", "b"]


def test_groups_and_a_regression_target(tmp_path):
    table = load_text(tmp_path, "x,g,y\n1,p,.5\n2,q,1.5\n3,p,9\n", groups="G", regression=True)
    assert (list(table.features), list(table.groups)) == (["x"], [0, 1, 0])
    assert list(table.labels) == [0.5, 1.5, 9]


def test_measurements_that_most_rows_lack_are_no_categories(tmp_path):
    cells = [*(3 * n for n in range(30)), *["unknown"] * 70]
    with pytest.raises(InputError, match=r"line 32, column 'x'.*na=\['unknown'\]"):
        column_of(tmp_path, cells)
    assert column_of(tmp_path, cells, na=["unknown"]).features["x"].max() == 87


def test_an_abbreviated_label_is_asked_about(tmp_path):
    with pytest.raises(InputError, match="'Y' and 'Yes', which may be one class"):
        load_text(tmp_path, "x,y\n1,Y\n2,Yes\n3,No\n")
