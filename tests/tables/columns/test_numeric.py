"""Amounts, decimal marks, units and dates, in a table to learn from."""

import numpy as np
import pandas as pd
import pytest

from mcges.errors import InputError
from mcges.tables.loading import load_table
from tests.tables.loans import column_of, with_labels
from tests.tables.remedies import followed

pytestmark = pytest.mark.filterwarnings("error")

SCORES = [f"1.{n:03}" for n in range(1, 600, 10)]
AS_FRACTIONS, AS_THOUSANDS = [*map(float, SCORES)], [*range(1001, 1600, 10)]


def numbers(table):
    return table.features["x"].tolist()


@pytest.mark.parametrize(
    ("cells", "expected", "unit"),
    [
        (["US$107.50", "US $3", "-US$4", "12 USD", "$5 USD"], [107.5, 3, -4, 12, 5], "USD"),
        (["R$ 1.077,50", "R$ 2.000", "R$ -", "-R$ 3,00"], [1077.5, 2000, 0, -3], "BRL"),
        (["EUR 12.00", "3.5 EUR", "EUR-4", "€5", "6"], [12, 3.5, -4, 5, 6], "EUR"),
        ([" $3.50 ", " $-   ", " $ (2.25)", "($.50)", "$ \u2013"], [3.5, 0, -2.25, -0.5, 0], "$"),
        (["3,50 €", " -   € ", "1.200,00 €"], [3.5, 0, 1200], "EUR"),
        (["CHF 1'200.50", "CHF 12.-"], [1200.5, 12], "CHF"),
        (["1 200 kr", "kr. 12,-", "3,50 kr"], [1200, 12, 3.5], "kr"),
        (["12,50 zł", "PLN 7"], [12.5, 7], "PLN"),
        (["Rs. 1,20,000", "Rs 500"], [120000, 500], "Rs"),
        (["$1,200", "$300"], [1200, 300], "$"),
        (["$1.2M", "$3.5k", "$1,250K", "$9"], [1.2e6, 3500, 1.25e6, 9], "$"),
        (["12.50 eur", "3 Euros"], [12.5, 3], "EUR"),
        (["S/. 12.50", "S/ 3"], [12.5, 3], "S/"),
        (["1,234%", "12.5%"], [12.34, 0.125], "%"),
        (["1,234%", "50%"], [0.01234, 0.5], "%"),
        (["0", "6%", "(2.5%)", "%7"], [0, 0.06, -0.025, 0.07], "%"),
    ],
)
def test_amounts(tmp_path, cells, expected, unit):
    table = column_of(tmp_path, cells)
    assert (numbers(table), table.readings[0].notation.unit) == (expected, unit)


@pytest.mark.parametrize(
    "cells", [["$", "$$", "$$$"], ["R1", "R2"], ["TOP 10", "TOP 20"], ["7 days", "30 days"]]
)
def test_words_that_resemble_amounts_are_categories(tmp_path, cells):
    assert numbers(column_of(tmp_path, cells)) == cells


@pytest.mark.parametrize(
    "cells", [["5%", "6"], ["0.05", "6%"], ["$5", "US$6"], ["5", "7", "2024-05-01"], ["$5", "6%"]]
)
def test_two_units_in_one_column_are_refused(tmp_path, cells):
    path = with_labels(tmp_path, x=cells)
    assert (
        numbers(followed(path, f"line {len(cells) + 1}, column 'x'.* is not written like")) == cells
    )


@pytest.mark.parametrize("form", ["{}.5 kg", "R {},50", "RM{}.50", "MWK {}.5", "{},5 ‰"])
def test_numbers_with_a_unit_are_read_on_request(tmp_path, form):
    cells = [form.format(n) for n in range(12)] * 2
    path = with_labels(tmp_path, x=cells)
    assert numbers(followed(path, "with a unit")) == [n + 0.5 for n in range(12)] * 2
    assert numbers(followed(path, "with a unit", remedy=1)) == cells
    with pytest.raises(InputError, match="'3k' is not written like '500'"):
        column_of(tmp_path, ["500", "3k"], numeric=["x"])


def test_one_remedy_covers_all_the_words_among_numbers(tmp_path):
    path = with_labels(tmp_path, x=["1.5", "-", "lost", "2.5", "3"])
    table = followed(path, "'-' is not a number.*If it means zero, write 0")
    np.testing.assert_array_equal(numbers(table), [1.5, np.nan, np.nan, 2.5, 3])


def test_a_mark_is_missing_however_it_is_dressed_and_changes_no_other_cell(tmp_path):
    columns = {"w": ["aa", "-999", "b"], "x": ["$1.50", "$2", "-$999.00"], "z": ["c", "dd", "e"]}
    table = load_table(with_labels(tmp_path, **columns), "y", na=[-999])
    found = table.features.astype(object).where(table.features.notna(), None).to_dict("list")
    assert found == {"w": ["aa", None, "b"], "x": [1.5, 2, None], "z": ["c", "dd", "e"]}


@pytest.mark.parametrize(
    "ticked",
    [["1", "2", "1,2", "2,3"], ["1,2", "1,3", "2,3"], ["2,1", "1", "2"], ["0", "0,1", "1,10"]],
)
def test_ticked_boxes_are_categories_and_prove_no_decimal_mark(tmp_path, ticked):
    path = with_labels(tmp_path, ticked=np.resize(ticked, 60), x=SCORES)
    table = followed(path, "column 'ticked'.* list of choices")
    assert numbers(table) == AS_FRACTIONS
    assert list(table.features["ticked"].cat.categories) == sorted(ticked)


@pytest.mark.parametrize("ticked", [["1", "2,3", "1,2,3"], ["1", "2", "3", "1, 2"]])
def test_lists_that_can_be_no_numbers_need_no_warning(tmp_path, ticked):
    assert numbers(column_of(tmp_path, ticked)) == ticked


def test_fractions_that_resemble_lists(tmp_path):
    assert numbers(column_of(tmp_path, ["1", "1,5", "2", "5"], separator=";")) == [1, 1.5, 2, 5]
    assert numbers(column_of(tmp_path, ["1,3", "1,7", "2,0"], separator=";")) == [1.3, 1.7, 2]
    path = with_labels(tmp_path, ";", x=["1", "2", "1,2"])
    assert numbers(followed(path, "list of choices", remedy=1)) == [1, 2, 1.2]


@pytest.mark.parametrize("separator", ",;\t")
def test_another_columns_mark_alone_never_settles_a_column(tmp_path, separator):
    path = with_labels(tmp_path, separator, x=SCORES, z=["0,5", "2,25"] * 30)
    asked = "line 2, column 'x': '1.001' could mean 1.001 or 1001"
    tables = [followed(path, asked, remedy) for remedy in (0, 1)]
    assert list(map(numbers, tables)) == [AS_FRACTIONS, AS_THOUSANDS]
    assert all(table.features["z"].tolist() == [0.5, 2.25] * 30 for table in tables)


@pytest.mark.parametrize("cells", [["1.200", "950"], ["€1.200", "€950"]])
def test_likely_thousands_are_named_in_a_file_with_commas(tmp_path, cells):
    assert numbers(followed(with_labels(tmp_path, x=cells), "could mean", remedy=1)) == [1200, 950]


def test_one_slip_does_not_multiply_its_column(tmp_path):
    path = with_labels(tmp_path, x=[*SCORES, "1,5"])
    assert numbers(followed(path, "could mean")) == [*AS_FRACTIONS, 1.5]


def test_a_mark_stated_for_one_column_does_not_overrule_what_another_proves(tmp_path):
    path = with_labels(tmp_path, x=["1.5", "2.25", "1.234"], z=["1.000", "2.000", "3.000"])
    table = load_table(path, "y", decimal=",")
    assert table.features.to_dict("list") == {"x": [1.5, 2.25, 1.234], "z": [1000, 2000, 3000]}


@pytest.mark.parametrize(
    "pattern",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.000Z",
        "%Y/%m/%d %H:%M",
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %I:%M %p",
        "%d.%m.%y %H:%M",
        "%m/%d/%y %H:%M",
        "%d %b %Y %H:%M",
        "%B %d, %Y %H:%M",
        "%Y-%m-%d %I:%M %p",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%a %b %d %H:%M:%S %Y",
        "%A, %B %d, %Y at %I:%M %p",
        "%d%b%Y:%H:%M:%S",
        "%d/%b/%Y:%H:%M:%S +0000",
        "%Y%m%dT%H%M%S",
        "%d/%m/%Y %H.%M",
        "%a %d/%m/%Y %H:%M",
    ],
)
def test_dates_that_are_kept_become_seconds(tmp_path, pattern):
    dates = pd.date_range("2024-01-02", periods=30, freq="37h")
    table = column_of(tmp_path, dates.strftime(pattern), keep=["x"])
    assert numbers(table) == [date.timestamp() for date in dates]


@pytest.mark.parametrize(
    ("cell", "meant"),
    [
        ("2024/01/02 1:00:00 PM GMT+1", "2024-01-02 12:00"),
        ("2024/01/02 1:00:00 PM EST", "2024-01-02 18:00"),
        ("2024-01-02T13:00:00+01:00", "2024-01-02 12:00"),
        ("9999-12-31", "9999-12-31"),
        ("31/01/65", "1965-01-31"),
        ("1. März 2024", "2024-03-01"),
        ("2024年3月1日", "2024-03-01"),
    ],
)
def test_zones_centuries_and_languages(tmp_path, cell, meant):
    table = column_of(tmp_path, [cell, "1970-01-01 00:01"], keep=["x"])
    assert numbers(table) == [np.datetime64(meant, "s").astype(int), 60]


def test_dates_that_are_in_doubt_or_impossible_are_refused(tmp_path):
    with pytest.raises(InputError, match="'01/02/2024' could start with the day or with the month"):
        column_of(tmp_path, ["01/02/2024", "03/04/2024"], keep=["x"])
    with pytest.raises(InputError, match="'24-01-02' could start with the year or with the day"):
        column_of(tmp_path, ["24-01-02", "24-01-03", "24-02-04"], keep=["x"])
    with pytest.raises(InputError, match="line 3, column 'x': '2024-02-30' is not a date"):
        column_of(tmp_path, ["2024-02-01", "2024-02-30"], keep=["x"])


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (
            ["0 days 01:00:00", "1 day, 0:00:01.5", "2 days", "-1 days +23:00:00"],
            [3600, 86401.5, 172800, -3600],
        ),
        (
            ["0:01", "36:00:00", "12:30 AM", "1:00 pm", "12:00:01 PM"],
            [60, 129600, 1800, 46800, 43201],
        ),
    ],
)
def test_durations_and_times_of_day_become_seconds(tmp_path, cells, seconds):
    assert numbers(column_of(tmp_path, cells, numeric=["x"] if "0:01" in cells else [])) == seconds
