import pickle

import numpy as np
import pandas as pd
import pytest

from mcges import InputError, McgesWarning, NaiveBayes, load_dataset, load_table, predictions
from mcges.presets import build_preset
from tests.model.random_models import SEEDS, quietly, random_model, with_unseen


def one_by_one(classifier, rows):
    answers = [classifier.predict_one(case) for case in rows.to_dict("records")]
    assert all(list(answer) == list(classifier.classes_) for answer in answers)
    return [list(answer.values()) for answer in answers]


@pytest.mark.variants
@pytest.mark.parametrize("seed", SEEDS)
def test_it_equals_predict_proba(seed):
    classifier, rows = random_model(seed)
    rows = with_unseen(rows, np.random.default_rng(0).random(rows.shape) < 0.03)
    found = quietly(one_by_one, classifier, rows)
    np.testing.assert_allclose(found, quietly(classifier.predict_proba, rows), 0, 1e-12)


@pytest.mark.parametrize(
    ("method", "params"), [("MGE", {}), ("BCART", {"samples": 50, "chains": 1})]
)
def test_so_it_does_for_models_that_are_no_network(method, params):
    iris = load_dataset("iris")
    classifier = quietly(build_preset(method, **params).fit, iris.features, iris.labels)
    rows = iris.features[::15]
    np.testing.assert_allclose(one_by_one(classifier, rows), classifier.predict_proba(rows))


def test_a_feature_that_is_left_out_is_not_observed():
    classifier, rows = random_model(0)
    left_out = classifier.features_used_[:2]
    expected = predictions(classifier, rows, proba=True, unobserved=left_out).iloc[:, 1:]
    np.testing.assert_allclose(one_by_one(classifier, rows.drop(columns=left_out)), expected)


def test_a_stray_name_is_refused_only_beside_a_gap():
    classifier = NaiveBayes().fit(pd.DataFrame({"job": list("aabb")}), [0, 0, 1, 1])
    assert classifier.predict_one({"job": "a", "id": 7}) == pytest.approx({0: 0.75, 1: 0.25})
    with pytest.raises(InputError, match="Did you mean 'job'"):
        classifier.predict_one({"jobb": "a"})
    with pytest.raises(InputError, match="not a list"):
        classifier.predict_one(["a"])


def test_odd_cells_are_read_as_in_a_table(tmp_path):
    lines = [f"{n}%,{'-999' if n % 7 == 0 else n},{'ab'[n % 2]},{n // 30}" for n in range(90)]
    (tmp_path / "t.csv").write_text("\n".join(["rate,age,job,y", *lines]))
    table = quietly(load_table, tmp_path / "t.csv", "y", na=["-999"])
    classifier = NaiveBayes().fit(table.features, table.labels)
    plain = {"rate": 0.45, "age": None, "job": "a"}
    for name, cell in [("rate", "45%"), ("age", -999), ("age", "?"), ("age", pd.NA), ("job", " A")]:
        assert quietly(classifier.predict_one, plain | {name: cell}) == classifier.predict_one(
            plain
        )
    with pytest.raises(InputError, match="no percent sign"):
        classifier.predict_one(plain | {"rate": 45})
    for cell in ("old", float("inf")):
        with pytest.raises(InputError, match="'age' is numeric"):
            classifier.predict_one(plain | {"age": cell})


def test_it_follows_a_new_fit_and_leaves_pickles_as_they_were():
    X = pd.DataFrame({5: list("aabb")})
    classifier = NaiveBayes().fit(X, [0, 0, 1, 1])
    before = pickle.dumps(classifier)
    assert classifier.predict_one({5: "a"})[0] == pytest.approx(0.75)
    assert pickle.dumps(classifier) == before
    assert classifier.fit(X, [1, 1, 0, 0]).predict_one({5: "a"})[0] == pytest.approx(0.25)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_table_of_one_row_gets_the_answer_that_it_has_among_others(seed):
    classifier, rows = random_model(seed)
    rows = with_unseen(rows, np.random.default_rng(0).random(rows.shape) < 0.03)[:12]
    alone = [quietly(classifier.predict_proba, rows[at : at + 1])[0] for at in range(len(rows))]
    np.testing.assert_allclose(alone, quietly(classifier.predict_proba, rows), 0, 1e-12)


def test_a_table_of_one_row_is_checked_as_any_other():
    X = pd.DataFrame({"job": list("aabb"), "age": [1.0, 2, 3, 4]})
    classifier = NaiveBayes().fit(X, [0, 0, 1, 1])
    with pytest.warns(McgesWarning, match="not seen in training"):
        classifier.predict(X[:1].assign(job="c"))
    with pytest.raises(ValueError, match="same order"):
        classifier.predict(X.iloc[:1, ::-1])
