"""What an estimator from another library is given."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

from mcges import load_dataset
from mcges.api import cross_validate
from mcges.errors import McgesWarning
from mcges.report.run.findings import methods_in_words
from tests.experiment.support import sklearn_method, spy, table_of


def test_categorical_naive_bayes_on_our_codes_is_our_naive_bayes():
    crx = load_dataset("crx", missing="category")
    theirs = sklearn_method("naive_bayes.CategoricalNB", fit_prior=False) | {"input": "discretized"}
    results = cross_validate(
        replace(crx, features=crx.features.dropna(axis=1)), ["NB", theirs], folds=3, jobs=1
    )
    for ours, other in zip(*(results.cell("crx", name) for name in results.methods), strict=True):
        gap = np.diff(np.log(ours.probabilities)) - np.diff(np.log(other.probabilities))
        assert np.ptp(gap) < 1e-9  # they differ by the class's prior alone


def test_native_categories_give_scikit_learns_own_boosting():
    crx = load_dataset("crx")
    X, y = crx.features, crx.labels
    boosting = sklearn_method("ensemble.HistGradientBoostingClassifier", max_iter=5)
    results = cross_validate(crx, [boosting | {"input": "native"}], folds=2, jobs=1)
    for fold in results.finished.values():
        by_hand = HistGradientBoostingClassifier(max_iter=5).fit(
            X.drop(fold.rows), y.drop(fold.rows)
        )
        assert by_hand.is_categorical_.sum() == 9
        np.testing.assert_allclose(fold.probabilities, by_hand.predict_proba(X.take(fold.rows)))


def test_native_categories_are_those_of_training_and_one_for_the_unknown(spies):
    table = table_of(list("abab"), **{"a <b>": ["u", None, "v", "later"], "x": [1, np.nan, 2, 3.0]})
    table = replace(table, is_test=np.arange(4) == 3)
    cross_validate(table, [spy() | {"input": "native"}], jobs=1)
    expected = {"a__b>": pd.Categorical(["u", "?", "v"], ["u", "v", "?"]), "x": [1, np.nan, 2]}
    pd.testing.assert_frame_equal(spies[0].X_, pd.DataFrame(expected))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "params"),
    [
        ("catboost.CatBoostClassifier", {"iterations": 5}),
        ("lightgbm.LGBMClassifier", {"n_estimators": 10}),
        (
            "interpret.glassbox.ExplainableBoostingClassifier",
            {"outer_bags": 1, "interactions": 0, "max_rounds": 100, "n_jobs": 1},
        ),
    ],
)
def test_libraries_that_want_native_categories_take_ours(estimator, params, tmp_path, monkeypatch):
    pytest.importorskip(estimator.partition(".")[0])
    monkeypatch.chdir(tmp_path)
    entry = {"name": "theirs", "estimator": estimator, "params": params, "input": "native"}
    results = cross_validate(load_dataset("crx", missing="category"), [entry], folds=2, jobs=1)
    assert results.failures == []
    assert results.accuracy.iloc[0, 0] > 0.8
    assert list(tmp_path.iterdir()) == []


def test_a_class_that_training_lacks_leaves_no_gap_in_the_labels(spies):
    table = replace(table_of(list("acacb"), x=list("uvuvu")), is_test=np.arange(5) > 2)
    weighted = sklearn_method("tree.DecisionTreeClassifier", class_weight={"b": 1, "c": 2})
    results = cross_validate(table, [spy(label=1), weighted], jobs=1)
    assert spies[0].classes_.tolist() == [0, 1]
    assert [fold.predicted.tolist() for fold in results.finished.values()] == [[2, 2], [2, 0]]


@pytest.mark.filterwarnings("ignore:.*fewer rows than")
@pytest.mark.parametrize("weights", [None, np.array([1, 1, 1, 1, 9, 1.0])])
def test_a_category_that_training_lacks_becomes_the_commonest(spies, weights):
    table = replace(table_of(list("ababab"), x=list("vvvwwu")), weights=weights)
    entry = {"name": "spy", "estimator": "tests.experiment.toys.WeighedSpy", "input": "discretized"}
    cross_validate(table, [entry], folds=6, jobs=1)
    commonest = 1 if weights is None else 2
    assert [each.tested_.item() for each in spies if each.X_.min() == 1] == [commonest]
    assert all(np.isin(each.tested_, each.X_).all() for each in spies)


def test_a_subclass_of_ours_is_said_to_get_the_table():
    entry = {"name": "mine", "estimator": "tests.experiment.toys.Doubter", "standardize": True}
    with pytest.warns(McgesWarning, match="'standardize' has no effect"):
        results = cross_validate(load_dataset("iris"), [entry], folds=2, jobs=1)
    assert methods_in_words(results.record)["mine"].endswith(
        "Doubter, given the table itself, as mcges's own methods are."
    )
    assert "'standardize' has no effect" in results.doubts[0].text
