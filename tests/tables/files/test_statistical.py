import numpy as np
import pandas as pd
import pyreadstat
import pytest

from mcges import InputError, load_table

CODED = pd.DataFrame(
    {
        "age": [*np.linspace(20.5, 70, 29), np.nan],
        "debt": np.arange(30.0) % 4,
        "job": np.arange(30.0) % 3 + 1,
        "y": np.arange(30.0) % 2,
    }
)
LABELS = {"job": {1: "none", 2: "fixed", 3: "freelance"}, "y": {0: "good", 1: "bad"}}


@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_value_labels_stand_for_their_codes(tmp_path, suffix):
    write = getattr(pyreadstat, f"write_{suffix}")
    write(CODED, str(path := tmp_path / f"loans.{suffix.upper()}"), variable_value_labels=LABELS)
    CODED.replace(LABELS).to_csv(tmp_path / "loans.csv", index=False)
    found, expected = load_table(path, "y"), load_table(tmp_path / "loans.csv", "y")
    pd.testing.assert_frame_equal(found.features, expected.features)
    assert found.labels.tolist() == expected.labels.tolist()


def test_a_transport_file_of_sas(tmp_path):
    pyreadstat.write_xport(CODED, str(path := tmp_path / "loans.xpt"))
    pd.testing.assert_frame_equal(load_table(path, "y").features, CODED.drop(columns="y"))


def test_an_ordinal_variable_keeps_its_order_and_a_declared_code_is_missing(tmp_path):
    declared = {"variable_measure": {"job": "ordinal"}, "missing_ranges": {"debt": [3]}}
    path = str(tmp_path / "loans.sav")
    pyreadstat.write_sav(CODED, path, variable_value_labels=LABELS, **declared)
    features = load_table(path, "y").features
    assert features["job"].dtype == pd.CategoricalDtype(list(LABELS["job"].values()), ordered=True)
    assert features["debt"].max() == 2


def test_a_labelled_code_among_measurements_is_asked_about(tmp_path):
    path = str(tmp_path / "loans.dta")
    pyreadstat.write_dta(CODED, path, variable_value_labels={"age": {70: "refused"}})
    with pytest.raises(InputError, match="'refused' is not a number"):
        load_table(path, "y")
    assert load_table(path, "y", na=["refused"]).features["age"].isna().sum() == 2


@pytest.mark.parametrize("suffix", ["dta", "sav", "sas7bdat", "xpt"])
def test_a_damaged_file_is_refused(tmp_path, suffix):
    (path := tmp_path / f"loans.{suffix}").write_text("x,y\n1,2\n")
    with pytest.raises(InputError, match="cannot be read"):
        load_table(path, "y")


def test_a_top_coded_number_stays_a_number(tmp_path):
    path = str(tmp_path / "loans.dta")
    pyreadstat.write_dta(CODED, path, variable_value_labels={"age": {70: "70 or older"}})
    assert load_table(path, "y").features["age"].max() == 70
