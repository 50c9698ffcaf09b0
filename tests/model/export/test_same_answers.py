"""SQL on three databases, and ONNX, give mcges's own answers, or none."""

import numpy as np
import pandas as pd
import pytest

from mcges import AODE, NaiveBayes, load_dataset, load_table, predictions
from mcges.model import family
from mcges.model.export.sql import scores
from mcges.presets import build_preset
from tests.model.random_models import SEEDS, quietly, random_model, with_unseen


def answered(engine, classifier, rows, folder, as_read=None, **options):
    """Which rows got an answer. Every answer is checked, against that for `as_read` if given."""
    found = engine.answers(classifier, rows, folder, **options)
    rows = rows if as_read is None else as_read
    expected = quietly(predictions, classifier, rows, proba=True, **options).reset_index(drop=True)
    assert list(found.columns) == list(expected.columns)
    has_answer, chances = found["prediction"].notna(), found.iloc[:, 1:].astype(float)
    assert chances[~has_answer].isna().all(axis=None)
    np.testing.assert_allclose(chances[has_answer], expected[has_answer].iloc[:, 1:], 0, 1e-9)
    assert [*map(str, found["prediction"][has_answer])] == [
        *map(str, expected["prediction"][has_answer])
    ]
    return has_answer.to_numpy()


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_model(engine, seed, tmp_path):
    classifier, whole = random_model(seed)
    random, (n_rows, n_features) = np.random.default_rng(seed), whole.shape
    one = np.arange(n_rows)[:, None] % n_features == np.arange(n_features)
    rows = [whole, with_unseen(whole, one), with_unseen(whole, random.random(whole.shape) < 0.4)]
    options = {"threshold": 0.3, "positive": classifier.classes_[0]} if seed % 4 == 0 else {}
    found = answered(engine, classifier, pd.concat(rows), tmp_path, **options).reshape(3, -1)
    assert found[0].all()
    if engine.dialect == "onnx" and len(classifier.features_used_) < n_features:
        assert found[1].any()  # summing out may need a feature that is no input
    else:
        assert found[1].all()


def test_a_real_table_with_missing_cells(engine, tmp_path):
    crx = load_dataset("crx", missing="category")
    classifier = build_preset("MGD").fit(crx.features, crx.labels)
    assert answered(engine, classifier, crx.features, tmp_path).all()


def test_naive_bayes_sums_out_any_number_of_features(engine, tmp_path):
    classifier, rows = random_model(5)
    rows = with_unseen(rows, np.random.default_rng(0).random(rows.shape) < 0.7)
    assert answered(engine, classifier, rows, tmp_path).all()


def test_sparse_tables(engine, tmp_path, monkeypatch):
    monkeypatch.setattr(family, "SMALL_TABLE", 0)
    car = load_dataset("car")
    arcs = [(parent, car.features.columns[-1]) for parent in car.features.columns[:4]]
    classifier = build_preset("MG_NB", required_arcs=arcs).fit(car.features[::37], car.labels[::37])
    assert any(lookup.cells is not None for lookup in classifier.model_.lookups())
    assert answered(engine, classifier, car.features[::5], tmp_path).all()


def test_what_is_too_large_to_sum_out_gets_no_answer(database, tmp_path, monkeypatch):
    monkeypatch.setattr(scores, "MOST_SUMMING_OUT", 1)
    classifier, rows = random_model(3)
    rows = with_unseen(rows, np.eye(*rows.shape, dtype=bool))
    found = answered(database, classifier, rows, tmp_path)
    assert not found.all() and found[rows.shape[1] :].all()
    assert "gets NULL if it has a value" in (tmp_path / "model.sql").read_text("utf-8")


def test_a_model_that_uses_no_feature(engine, tmp_path):
    X = pd.DataFrame({"x": ["a", "b"] * 20})
    classifier = build_preset("MG").fit(X, [0, 0, 1, 1] * 10)
    assert not classifier.features_used_
    assert answered(engine, classifier, X, tmp_path).all()  # a tie, too


@pytest.mark.parametrize("method", [NaiveBayes, AODE])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_odds_too_long_for_a_float(engine, method, n_classes, tmp_path):
    y = np.arange(30) % n_classes
    X = pd.DataFrame({f"x{at}": np.array(list("abc"))[y] for at in range(5)})
    assert answered(engine, method(alpha=1e-90).fit(X, y), X, tmp_path).all()


def graded(values):
    """A classifier for which each of the values has a probability of its own."""
    cells = [value for at, value in enumerate(values) for _ in range(20)]
    y = [row <= 2 * at for at in range(len(values)) for row in range(20)]
    return NaiveBayes(nominal=["x"]).fit(pd.DataFrame({"x": pd.Series(cells, dtype=object)}), y)


@pytest.mark.parametrize(
    ("values", "sure", "doubtful"),
    [
        (
            ["Yes", "no", None],
            ["YES", "No.", "?", "", "NA", "new", "né", "x9"],
            [" yEs ", "yes\t", "\uff2eo"],
        ),
        (
            ["a", "A", "Straße", "été"],
            ["b", "STRASSE", "ÉTÉ", "e\u0301te\u0301"],
            ["éTé", "sTrasse"],
        ),
        ([1, 2, 2.5, None], ["1", "2.0", "2.5", "7", "n/a", "TRUE"], ["2.50", "02", "1e0", "2,5"]),
        ([True, False], ["true", "FALSE", "1", "0", "maybe"], ["1.00"]),
        (["007", "12", "x"], ["7", "12.0", "13"], ["07", "012"]),
        (["(0, 5]", "(5, 9]"], ["many"], ["3", "5.5"]),
        ([" a", "a", "b ", "?"], ["b", "B"], ["a ", " b", ""]),
    ],
)
def test_other_spellings_of_a_value(engine, values, sure, doubtful, tmp_path):
    doubtful = [text for text in doubtful if text or engine.dialect != "onnx"]
    sure = [*(str(value) for value in values if value is not None), *sure, None]
    rows = pd.DataFrame({"x": pd.Series([*sure, *doubtful], dtype=object)})
    assert answered(engine, graded(values), rows, tmp_path)[: len(sure)].all()


@pytest.mark.parametrize(
    ("values", "stored"),
    [
        ([1, 2, 3], [3, 1, 9]),
        ([1, 2.5], [2.5, 1.0, np.nan]),
        (["007", "12"], [7, 12, 5]),
        (["True", "False"], [False, True]),
    ],
)
def test_values_stored_as_numbers(database, values, stored, tmp_path):
    assert answered(database, graded(values), pd.DataFrame({"x": stored}), tmp_path).all()


NOTATIONS = {
    "plain": (lambda n: f"{n - 50.5}", {}),
    "marked": (
        lambda n: "-999" if n % 9 == 0 else "gone" if n % 7 == 0 else f"{n}",
        {"na": ["-999", "gone"]},
    ),
    "comma": (lambda n: f"{n * 25.25:,.2f}".translate(str.maketrans(",.", ".,")), {}),
    "spaced": (lambda n: f"{n * 25.25:,.1f} €".translate(str.maketrans(",.", "\xa0,")), {}),
    "dollars": (lambda n: f"{'-' * (n < 9)}${n * 25000:,}", {}),
    "percent": (lambda n: f"{n / 10}%", {}),
    "iso": (lambda n: f"{pd.Timestamp(2024, 1, 1) + pd.Timedelta(hours=n)}", {}),
    "day first": (
        lambda n: (
            "01/01/1900"
            if n % 9 == 0
            else f"{pd.Timestamp(2024, 1, 1) + pd.Timedelta(days=n):%d/%m/%Y}"
        ),
        {"na": ["01/01/1900"]},
    ),
}


def fitted_on_text(notation, folder):
    spell, options = NOTATIONS[notation]
    texts = pd.DataFrame({"x": [spell(n) for n in range(100) for _ in range(3)]})
    texts.assign(y=np.arange(300) // 30 % 2).to_csv(folder / "table.csv", sep=";", index=False)
    table = quietly(load_table, folder / "table.csv", "y", numeric=["x"], **options)
    classifier = NaiveBayes().fit(table.features, table.labels)
    assert len(classifier.cut_points_["x"]) > 5
    return classifier, texts, table.features


@pytest.mark.parametrize("notation", NOTATIONS)
def test_numbers_written_as_in_training(database, notation, tmp_path):
    classifier, texts, numbers = fitted_on_text(notation, tmp_path)
    assert answered(database, classifier, texts, tmp_path, numbers).all()
    blanks = pd.DataFrame({"x": ["", " ? ", "NA", None]})
    assert answered(database, classifier, blanks, tmp_path).all()
    junk = ["soon", "1.2.3", "1 2", "1,2,3", "-", "inf", "1e999", "12 kg", "2024-13-01", "1:30:00"]
    found = database.answers(classifier, pd.DataFrame({"x": junk}), tmp_path)
    assert found.isna().all(axis=None)


@pytest.mark.parametrize("notation", NOTATIONS)
def test_those_numbers_stored_as_numbers(engine, notation, tmp_path):
    classifier, _, numbers = fitted_on_text(notation, tmp_path)
    numbers = pd.DataFrame({"x": [*numbers["x"], *classifier.cut_points_["x"], -999, 1.234]})
    assert answered(engine, classifier, numbers, tmp_path).all()


def test_dates_stored_as_dates_or_with_a_zone(database, tmp_path):
    classifier, texts, numbers = fitted_on_text("iso", tmp_path)
    dates = pd.to_datetime(texts["x"])
    zoned = (dates + pd.Timedelta(hours=5)).dt.strftime("%Y-%m-%dT%H:%M:%S+05:00")
    for cells in (dates, zoned):
        assert answered(database, classifier, cells.to_frame(), tmp_path, numbers).all()
