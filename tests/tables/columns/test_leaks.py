"""Results that are too good get a warning, and ordinary tables get none."""

import numpy as np
import pandas as pd
import pytest

from mcges import McgesWarning, NaiveBayes, cross_validate
from mcges.datasets.loading import load_dataset
from mcges.tables.files.typed_files import NamedFrame
from mcges.tables.loading import load_table
from tests.tables.loans import saved, with_labels
from tests.tables.remedies import followed

pytestmark = pytest.mark.filterwarnings("error")

RANDOM = np.random.default_rng(0)
CUSTOMER = RANDOM.permutation(np.repeat(RANDOM.choice(9000, 100, replace=False), 4))
Y = CUSTOMER % 2
NOISE = RANDOM.random(400)


def table_with(folder, **columns):
    return saved(folder, pd.DataFrame({**columns, "noise": NOISE, "y": Y}).to_csv(index=False))


@pytest.mark.parametrize(
    "name", ["rownames", "row_names", "RowNumber", "Order No.", "policy_number"]
)
def test_a_shuffled_row_number_with_gaps_is_an_identifier(tmp_path, name):
    table = load_table(table_with(tmp_path, **{name: 3 * np.argsort(np.argsort(Y))}), "y")
    assert (list(table.features), table.readings[0].note) == (["noise"], "an identifier")


LEAKS = {
    "the target in other words": np.where(Y, "closed", "open"),
    "with a few slips": np.where(np.arange(400) < 6, 1 - Y, Y),
    "a score that was cut": Y + NOISE,
    "an amount known afterwards": Y * NOISE,
    "present for one class only": np.where(Y, NOISE, np.nan),
    "a number given after sorting": 3 * np.argsort(np.argsort(Y)),
}


@pytest.mark.parametrize("leak", LEAKS)
def test_a_column_that_decides_the_class_is_named(tmp_path, leak):
    path, named = table_with(tmp_path, x=LEAKS[leak]), "'x' alone all but decides 'y'.*a leak"
    assert list(followed(path, named).features) == ["noise"]
    assert list(followed(path, named, remedy=1).features) == ["x", "noise"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("customer", CUSTOMER),
        ("CustNo", CUSTOMER),
        ("x", CUSTOMER),
        ("x", [f"C{n}" for n in CUSTOMER]),
        ("patient_id", np.arange(400) // 2),
        ("patient_id", [f"P{n * 2 // 3}" for n in range(400)]),
    ],
)
def test_an_identifier_that_repeats_is_no_feature_and_groups_the_rows(tmp_path, name, cells):
    path = table_with(tmp_path, **{name: cells})
    with pytest.warns(McgesWarning, match=f"'{name}'.*identifier.*share a fold"):
        table = load_table(path, "y")
    assert list(table.features) == ["noise"]
    assert table.groups.tolist() == pd.factorize(np.array(cells))[0].tolist()
    with pytest.warns(McgesWarning, match=f"'{name}'.*identifier"):
        fitted = NaiveBayes().fit(pd.DataFrame({name: cells, "noise": NOISE}), Y)
    assert fitted.features_used_ == ["noise"]


@pytest.mark.parametrize("cells", [CUSTOMER, [f"C{n}" for n in CUSTOMER]], ids=["numbers", "codes"])
def test_an_identifier_is_known_by_its_rows_though_some_change_class(tmp_path, cells):
    frame = pd.DataFrame({"x": cells, "noise": NOISE, "y": np.where(NOISE < 0.07, 1 - Y, Y)})
    path = saved(tmp_path, frame.to_csv(index=False))
    with pytest.warns(McgesWarning, match="'x' looks like an identifier"):
        assert load_table(path, "y").groups.max() == 99
    assert list(followed(path, "identifier").features) == ["x", "noise"]


def test_a_patient_number_does_not_flatter_the_estimate(tmp_path):
    with pytest.warns(McgesWarning, match="identifier"):
        table = load_table(table_with(tmp_path, patient=CUSTOMER), "y")
    assert cross_validate(table, ["MGD"], folds=4, measure="auc").scores.iloc[0, 0] < 0.6


def test_a_measurement_that_each_case_has_once_stays_and_groups_the_rows(tmp_path):
    income = (np.exp(CUSTOMER / 1500) * 1000).round()
    with pytest.warns(McgesWarning, match="income"):
        table = load_table(table_with(tmp_path, income=income), "y")
    assert (list(table.features), table.groups.max()) == (["income", "noise"], 99)


def test_a_shop_with_many_rows_is_an_ordinary_feature(tmp_path):
    table = load_table(with_labels(tmp_path, shop_id=np.arange(1200) % 12), "y")
    assert (list(table.features), table.groups) == (["shop_id"], None)


@pytest.mark.parametrize("name", ["glycemic index", "centroid-row", "day_number", "id_type"])
def test_a_measurement_that_repeats_is_no_identifier(tmp_path, name):
    load_table(table_with(tmp_path, **{name: (80 * NOISE + 40 * Y).round()}), "y")


def test_a_rare_class_may_leak_too(tmp_path):
    frame = pd.DataFrame({"x": np.arange(400) < 6, "noise": NOISE, "y": np.arange(400) < 6})
    assert list(followed(saved(tmp_path, frame.to_csv(index=False)), "a leak").features) == [
        "noise"
    ]


@pytest.mark.parametrize("name", ["iris", "wine", "voting", "soybean", "glass", "crx", "breast"])
def test_a_strong_feature_is_no_leak(name):
    table = load_dataset(name)
    load_table(NamedFrame(name, table.features.join(table.labels)), "class")


def test_a_rare_class_makes_no_column_a_leak(tmp_path):
    frame = pd.DataFrame({"constant": 1, "noise": NOISE, "y": np.arange(400) < 12})
    load_table(saved(tmp_path, frame.to_csv(index=False)), "y")


def test_a_year_that_tells_much_of_the_class_is_a_feature(tmp_path):
    year = (2010 - RANDOM.gamma(1.2, 28, 3000)).round().clip(1870)
    y = RANDOM.random(3000) < np.where(year < 1945, 0.4, 0.005)
    table = load_table(
        saved(tmp_path, pd.DataFrame({"built": year, "y": y}).to_csv(index=False)), "y"
    )
    assert (list(table.features), table.groups) == (["built"], None)


def test_a_panel_is_known_though_its_people_often_change_class(tmp_path):
    y = RANDOM.random((500, 8)) < RANDOM.beta(0.3, 0.9, (500, 1))
    frame = pd.DataFrame(
        {"x": np.arange(4000) // 8 * 13, "noise": RANDOM.random(4000), "y": y.ravel()}
    )
    with pytest.warns(McgesWarning, match="'x' looks like an identifier"):
        assert load_table(saved(tmp_path, frame.to_csv(index=False)), "y").groups.max() == 499
