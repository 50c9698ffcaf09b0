"""Parameters that are chosen inside each training fold."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from mcges import NaiveBayes, load_dataset
from mcges.api import cross_validate, run_experiment
from tests.experiment.support import sklearn_method, spy, table_of, words_of, write_config

NEIGHBOURS = sklearn_method("neighbors.KNeighborsClassifier") | {"standardize": True}
SCALED = Pipeline([("scale", StandardScaler()), ("it", KNeighborsClassifier())])


@pytest.mark.variants
@pytest.mark.parametrize(
    ("entry", "estimator", "parameter", "values"),
    [
        ({"name": "NB"}, Pipeline([("it", NaiveBayes())]), "alpha", [0.01, 1, 30]),
        (NEIGHBOURS, SCALED, "n_neighbors", [1, 5, 15, 45]),
    ],
)
@pytest.mark.parametrize(("measure", "scoring"), [("accuracy",) * 2, ("log_loss", "neg_log_loss")])
def test_it_equals_a_grid_search_by_hand(entry, estimator, parameter, values, measure, scoring):
    wine = load_dataset("wine")
    X, y = wine.features, wine.labels
    entry = entry | {"tune": {parameter: values}}
    inner, grid = StratifiedKFold(5, shuffle=True, random_state=0), {f"it__{parameter}": values}
    for fold in cross_validate(wine, [entry], folds=2, measure=measure, jobs=1).finished.values():
        search = GridSearchCV(estimator, grid, scoring=scoring, cv=inner)
        search.fit(X.drop(fold.rows), y.drop(fold.rows))
        assert fold.chosen == {parameter: values[search.best_index_]}
        np.testing.assert_allclose(fold.probabilities, search.predict_proba(X.take(fold.rows)))


def test_a_group_is_never_split_and_no_test_row_has_a_say(spies):
    groups = np.repeat(np.arange(20.0), 3)
    table = table_of(["a", "b", "a"] * 20, group=groups)
    entry = spy() | {"tune": {"label": [1, 0]}}
    results = cross_validate(table, [entry], folds=2, groups=groups, jobs=1)
    for fold, fits in zip(results.finished.values(), (spies[:11], spies[11:]), strict=True):
        assert fold.chosen == {"label": 0}
        for fit in fits:
            assert not set(fit.X_.flat) & set(fit.tested_.flat)
        assert not {group for fit in fits[:-1] for group in fit.tested_.flat} & set(
            groups[fold.rows]
        )


def test_costs_decide_the_choice():
    table = table_of(["good"] * 16 + ["bad"] * 4, x=[0.0] * 20)
    entry = sklearn_method("dummy.DummyClassifier", strategy="constant") | {
        "tune": {"constant": [1, 0]}
    }
    for costs, constant in ((None, 1), ({"bad": {"good": 10}}, 0)):
        results = cross_validate(table, [entry], folds=2, costs=costs, jobs=1)
        assert [fold.chosen for fold in results.finished.values()] == [{"constant": constant}] * 2


def test_the_report_lists_what_was_chosen(tmp_path):
    entry = sklearn_method("tree.DecisionTreeClassifier") | {"tune": {"max_depth": [1, "None"]}}
    run_experiment(write_config(tmp_path, methods=[entry], folds=3), out=tmp_path, jobs=1)
    assert [*map(json.loads, pd.read_csv(tmp_path / "folds.csv")["chosen"])] == [
        {"max_depth": None}
    ] * 3
    listed = pd.read_csv(tmp_path / "statistics/tuning.csv", na_filter=False)
    assert listed.to_numpy().tolist() == [["iris", entry["name"], "max_depth", "null", 3]]
    words = words_of((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert "iris DecisionTreeClassifier max_depth null in 3 1, null" in words


def test_another_grid_or_measure_is_tuned_again_and_other_methods_are_not(tmp_path, fitted):
    def refitted(values, **evaluation):
        fitted.clear()
        methods = ["NB", {"name": "TAN", "tune": {"alpha": values}}]
        config = write_config(tmp_path, methods=methods, folds=2, **evaluation)
        run_experiment(config, out=tmp_path, jobs=1, report=False)
        return {method for _, method in fitted}

    assert refitted([1, 2]) == {"NB", "TAN"}
    assert refitted([1, 2]) == set()
    assert refitted([1, 3]) == refitted([1, 2], measure="brier") == {"TAN"}
    assert refitted([1, 2], inner_folds=3) == {"TAN"}
