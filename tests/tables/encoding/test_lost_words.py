"""Words such as n/a get one answer, by command and through `pandas.read_csv`."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mcges import InputError, McgesWarning, NaiveBayes, load_model, load_table, predictions
from mcges.api import predict_file
from mcges.tables.columns.notation import LOST_BY_PANDAS
from tests.model.random_models import quietly

pytestmark = pytest.mark.filterwarnings("error")


def table_of(folder, values):
    """A file in which each value has a share of the class of its own."""
    lines = [f"{value},{row <= 2 * at}" for at, value in enumerate(values) for row in range(10)]
    (folder / "table.csv").write_text("\n".join(["x,y", *lines]))
    return folder / "table.csv"


def fitted_by_command(path):
    table = load_table(path, "y")
    NaiveBayes().fit(table.features, table.labels).save(path.with_name("model.json"))
    return load_model(path.with_name("model.json"))


def by_command(path):
    predict_file(path.with_name("model.json"), path, path.with_name("out.csv"), proba=True)
    return pd.read_csv(path.with_name("out.csv")).iloc[:, 1:].to_numpy()


def test_the_words_are_those_that_pandas_loses():
    words = [*LOST_BY_PANDAS, "na", "none", "Null", "NAN", "n.a.", "-", "?"]
    cells = pd.read_csv(io.StringIO("\n".join(["x", *words])))["x"]
    assert set(np.array(words)[cells.isna()]) == LOST_BY_PANDAS


@pytest.mark.parametrize("dtype", [None, object, "string", "category"])
@pytest.mark.parametrize("word", ["n/a", "None", "NA", "#N/A"])
def test_nan_is_the_only_word_that_it_can_have_been(tmp_path, word, dtype):
    classifier = fitted_by_command(path := table_of(tmp_path, ["full", word, "some"]))
    rows, expected = pd.read_csv(path, dtype=dtype)[["x"]], by_command(path)
    for answer in (
        lambda: classifier.predict_proba(rows)[10],
        lambda: classifier.predict_proba(rows[10:11])[0],
        lambda: predictions(classifier, rows, proba=True).iloc[10, 1:].astype(float),
        lambda: list(classifier.predict_one({"x": rows["x"][10]}).values()),
    ):
        with pytest.warns(McgesWarning, match=f"is read as '{word}'"):
            np.testing.assert_allclose(answer(), expected[10])


@pytest.mark.parametrize("values", [["full", "None", ""], ["full", "None", "n/a"]])
def test_it_asks_where_nan_can_have_been_two_things(tmp_path, values):
    classifier = fitted_by_command(path := table_of(tmp_path, values))
    with pytest.raises(InputError, match=r"position 10.*'None' or .*keep_default_na=False"):
        classifier.predict(pd.read_csv(path)[["x"]])
    rows = pd.read_csv(path, keep_default_na=False)[["x"]]
    np.testing.assert_allclose(classifier.predict_proba(rows), by_command(path))


def test_a_blank_that_is_surely_one_stays_one(tmp_path):
    classifier = fitted_by_command(path := table_of(tmp_path, ["full", "None", ""]))
    expected, ours = by_command(path), load_table(path, "y").features
    np.testing.assert_allclose(classifier.predict_proba(ours.astype(object)[20:]), expected[20:])
    np.testing.assert_allclose(classifier.predict_proba(pd.DataFrame(ours.to_dict())), expected)
    for blank in (None, ""):
        assert list(classifier.predict_one({"x": blank}).values()) == pytest.approx(expected[20])


def test_none_is_a_blank_though_training_had_none(tmp_path):
    classifier = fitted_by_command(table_of(tmp_path, ["full", "None"]))
    assert classifier.predict_one({"x": None}) == classifier.predict_one({})


@pytest.mark.parametrize("values", [["full", "n/a", "some"], ["none", "None", "", "NULL"]])
def test_a_model_fitted_through_pandas_reads_the_file_as_pandas_did(tmp_path, values):
    rows = pd.read_csv(path := table_of(tmp_path, values))
    classifier = NaiveBayes().fit(rows[["x"]], rows["y"])
    classifier.save(tmp_path / "model.json")
    np.testing.assert_allclose(by_command(path), classifier.predict_proba(rows[["x"]]))


def test_a_model_fitted_on_a_frame_without_blanks_finds_its_word_too(tmp_path):
    rows = pd.read_csv(path := table_of(tmp_path, ["full", "None"]), keep_default_na=False)
    classifier = NaiveBayes().fit(rows[["x"]], rows["y"])
    found = quietly(classifier.predict_proba, pd.read_csv(path)[["x"]])
    np.testing.assert_allclose(found, classifier.predict_proba(rows[["x"]]))


def test_nan_is_still_a_blank_to_a_model_whose_frame_had_both():
    X = pd.DataFrame({"x": ["None", "None", np.nan, np.nan]})
    classifier = NaiveBayes().fit(X, [0, 0, 1, 1])
    assert classifier.predict(X).tolist() == [0, 0, 1, 1]
    assert quietly(classifier.predict, X[2:]).tolist() == [1, 1]


def test_a_file_that_an_earlier_release_fitted_by_command_asks_too(tmp_path):
    record = json.loads((Path(__file__).parents[2] / "samples/model-v2-network.json").read_text())
    column = next(c for c in record["schema"]["columns"] if "values" in c and c["has_missing"])
    column["values"][0], record["training"]["table"] = "None", "crx"
    (tmp_path / "model.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match="'None' or a blank"):
        load_model(tmp_path / "model.json").predict_one(
            {c["name"]: np.nan for c in record["schema"]["columns"]}
        )
