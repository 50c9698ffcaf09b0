"""A column of times, and a test file, as people save them."""

import numpy as np
import pandas as pd
import pytest

from mcges import load_table
from mcges.errors import InputError, McgesWarning
from tests.tables.loans import with_labels
from tests.tables.remedies import followed

TRAIN = "x,c,y\n" + "1.5,a,no\n2.5,b,yes\n3.5,a,yes\n0.5,b,no\n" * 3


def timed(folder, times, **options):
    rows = pd.DataFrame({"when": times, "x": ["a", "b", "b"], "y": ["no", "no", "yes"]})
    pd.concat([rows] * 4).to_csv(folder / "timed.csv", index=False)
    return load_table(folder / "timed.csv", "y", time="when", **options)


def split(folder, test, train=TRAIN, **options):
    (folder / "train.csv").write_text(train)
    (folder / "test.csv").write_text(test)
    return load_table(folder / "train.csv", "y", test=folder / "test.csv", **options)


@pytest.mark.parametrize(
    "times",
    [
        ["2020-01-05", "2019-12-31", "2020-01-06"],
        ["05/01/2020", "31/12/2019", "01/02/2020"],
        ["1/5/2020", "12/31/2019", "2/1/2020"],
        ["2020-01-05T10:00+00:00", "2020-01-05T11:00+02:00", "2020-01-05T10:01+00:00"],
        ["Jan-2016", "Dec-2015", "Feb-2016"],
        ["January 2016", "December 2015", "February 2016"],
        ["2015-10", "2015-9", "2016-01"],
        ["01/2016", "12/2015", "02/2016"],
        ["01.2016", "12.2015", "02.2016"],
        ["2016Q1", "2015Q4", "2016Q2"],
        ["Q1 2016", "Q4 2015", "Q2 2016"],
        [20160101, 20151231, 20160102],
        [201912, 201911, 202001],
        [10, 9, 100],
    ],
)
def test_times_order_the_rows_however_they_are_written(tmp_path, times):
    table = timed(tmp_path, times)
    assert table.times.tolist() == [1, 0, 2] * 4
    assert list(table.features) == ["x"]


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["2020-01-05", None, "2020-01-06"], "line 3, column 'when': the time is missing"),
        (["2020-01-05", "NA", "2020-01-06"], "line 3, column 'when': the time is missing"),
        (["2020-01-05", "soon", "2020-01-06"], "line 3, column 'when': 'soon' is neither a date"),
        (["2021.1", "2021.2", "2021.11"], "January, or October"),
        (["Jan-25", "Jan-31", "Feb-02"], "a year or a day"),
        (["01/02/2020", "02/01/2020", "03/01/2020"], "could start with the day or with the month"),
        (["05012020", "31122019", "06012020"], "seems to end with its year"),
        (["2020-01-05", "2019", "2020-01-06"], "is not written like"),
    ],
)
def test_times_that_could_misorder_the_rows_are_refused(tmp_path, times, message):
    with pytest.raises(InputError, match=message):
        timed(tmp_path, times)


def test_the_time_is_a_feature_only_if_it_is_kept(tmp_path):
    assert list(timed(tmp_path, [10, 9, 100], keep=["when"]).features) == ["when", "x"]


def test_a_test_file_is_read_by_the_training_files_columns(tmp_path):
    with pytest.warns(McgesWarning) as caught:
        table = split(tmp_path, "Y;extra;c;x\nyes.;1;new;7,25\n;2;a;1\nno.;3;;\n")
    assert any("'new' was not seen" in str(warning.message) for warning in caught)
    assert table.is_test.tolist() == [False] * 12 + [True] * 2
    assert table.labels[12:].tolist() == ["yes", "no"]
    np.testing.assert_array_equal(table.features["x"][12:], [7.25, np.nan])
    alone, training = load_table(tmp_path / "train.csv", "y"), table.without_test_rows()
    pd.testing.assert_frame_equal(training.features, alone.features)
    pd.testing.assert_series_equal(training.labels, alone.labels)


@pytest.mark.parametrize(
    ("test", "message"),
    [
        ("x,c\n1,a\n", "test.csv has no column 'y'"),
        ("x,y\n1,no\n", "test.csv lacks 1 of .*'c'"),
        ("x,c,y\n1,a,0\n2,a,1\n", "test.csv has none of the classes of train"),
        ("x,c,y\n1,a,no\nlots,a,no\n", "test.csv, line 3, column 'x': 'lots' is not a number"),
        ("x,c,y\n1,a,\n", "test.csv has only rows with no 'y'"),
    ],
)
def test_a_test_file_that_does_not_match_is_refused(tmp_path, test, message):
    with pytest.raises(InputError, match=message):
        split(tmp_path, test)


def test_a_file_is_not_its_own_test(tmp_path):
    (tmp_path / "train.csv").write_text(TRAIN)
    with pytest.raises(InputError, match="is the file to train on"):
        load_table(tmp_path / "train.csv", "y", test=tmp_path / "train.csv")


@pytest.mark.parametrize(
    "times",
    [
        ["Nov-20", "Dec-20", "Jan-21", "Feb-21", "Jan-22"],
        ["Dec-99", "Jan-00"],
        ["20-Nov", "21-Jan", "21-Mar"],
        ["01/11/2020", "01/12/2020", "01/01/2021", "01/02/2021"],
        ["2021.1", "2021.2", "2021.9", "2021.10", "2021.11", "2022.1"],
        ["2021.01", "2021.09", "2021.1", "2021.11"],
        ["2021", "2021.25", "2021.5", "2021.75"],
    ],
)
def test_periods_as_people_write_them_are_put_in_order(tmp_path, times):
    path = with_labels(tmp_path, when=times[::-1], x=1)
    assert load_table(path, "y", time="when").times.tolist() == list(range(len(times)))[::-1]


@pytest.mark.parametrize(
    ("times", "orders"),
    [
        (["01/02/2021", "02/01/2021"], [[1, 0], [0, 1]]),
        (["Jan-25", "Jan-31", "Feb-02"], [[1, 2, 0], [0, 1, 2]]),
    ],
)
def test_a_date_format_settles_the_order(tmp_path, times, orders):
    path = with_labels(tmp_path, when=times, x=1)
    assert [followed(path, "could", at, time="when").times.tolist() for at in (0, 1)] == orders
