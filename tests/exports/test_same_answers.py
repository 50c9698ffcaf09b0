"""SQL on four databases, and ONNX, give mcges's own answers, or none."""

import numpy as np
import pandas as pd
import pytest

from mcges import AODE, NaiveBayes, load_dataset, predictions
from mcges.exports.sql import scores
from mcges.model import family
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


@pytest.mark.variants
@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_model(engine, seed, tmp_path):
    classifier, whole = random_model(seed)
    random, (n_rows, n_features) = np.random.default_rng(seed), whole.shape
    one = np.arange(n_rows)[:, None] % n_features == np.arange(n_features)
    rows = [whole, with_unseen(whole, one), with_unseen(whole, random.random(whole.shape) < 0.4)]
    options = {"threshold": 0.3, "positive": classifier.classes_[0]} if seed % 4 == 0 else {}
    found = answered(engine, classifier, pd.concat(rows), tmp_path, **options).reshape(3, -1)
    assert found[0].all()
    assert found[1].all()


@pytest.mark.variants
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
    assert any(lookup.cells is not None for lookup in classifier.model_.score_tables())
    assert answered(engine, classifier, car.features[::5], tmp_path).all()


@pytest.mark.variants
@pytest.mark.parametrize(
    ("method", "params"),
    [
        ("KDB^5", {"smoothing": "marginal"}),
        ("KDB", {"smoothing": "m_estimate", "missing": "available"}),
        ("BSEJ", {}),
    ],
)
def test_other_smoothings_available_cases_and_joins(engine, method, params, tmp_path, monkeypatch):
    monkeypatch.setattr(family, "SMALL_TABLE", 0)
    car = load_dataset("car")
    rows, labels = car.features[::7], car.labels[::7]
    blanks = np.eye(*rows.shape, dtype=bool) & ("missing" in params)
    training = rows.mask(blanks & (np.arange(rows.shape[1]) == 0))  # more would be refused
    classifier = build_preset(method, **params).fit(training[:100], labels[:100])
    rows = rows.mask(blanks)
    assert answered(engine, classifier, rows, tmp_path).all()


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
