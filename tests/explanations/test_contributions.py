from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mcges
from mcges import InputError, contributions, load_dataset, predictions, query
from mcges.explanations.explanation import explain_row
from mcges.presets import build_preset
from mcges.tables.encoding.column import encode
from tests.model.random_models import quietly

CRX = load_dataset("crx", missing="category")
X, Y = CRX.features[::2], CRX.labels[::2]
IRIS = load_dataset("iris")
METHODS = {"NB": {}, "TAN": {}, "AODE": {}, "MG+": {}, "MGE": {"n_members": 20}, "auto": {}}


def log_odds(classifier, rows):
    """Of "+", which sorts first."""
    return -np.diff(classifier.predict_log_proba(rows))[:, 0]


@pytest.mark.parametrize("method", METHODS)
def test_they_add_up_to_the_change_from_knowing_nothing(method):
    classifier = build_preset(method, **METHODS[method]).fit(X, Y)
    found = contributions(classifier, X)
    assert list(found) == ["base", *(f"c_{name}" for name in X)]
    assert found.index.equals(X.index) and found.attrs["positive"] == "+"
    np.testing.assert_allclose(found.sum(axis=1), log_odds(classifier, X), atol=1e-9)
    nothing = quietly(query, classifier)
    np.testing.assert_allclose(found["base"], np.log(nothing["+"] / nothing["-"]), atol=1e-9)
    np.testing.assert_allclose(found.iloc[:, 1:].abs().mean(), classifier.feature_importances_)
    assert not found[[f"c_{name}" for name in classifier.model_.features_unused]].any(axis=None)


@pytest.mark.parametrize("method", ["TAN", "AODE", "auto"])
def test_a_feature_that_is_not_observed_contributes_nothing(method):
    classifier = build_preset(method).fit(X, Y)
    name = X.columns[classifier.feature_importances_.argmax()]
    rows = X.drop(columns=name)
    found = predictions(classifier, rows, proba=True, contributions=True, unobserved=[name])
    assert not found[f"c_{name}"].any()
    expected = np.log(found["p_+"] / found["p_-"])
    np.testing.assert_allclose(found.loc[:, "base":].sum(axis=1), expected, atol=1e-9)


@pytest.mark.parametrize("method", ["TAN", "AODE"])
def test_among_several_classes_they_set_the_prediction_against_its_rival(method):
    classifier = build_preset(method).fit(IRIS.features, IRIS.labels)
    logs = classifier.predict_log_proba(IRIS.features)
    found = contributions(classifier, IRIS.features)
    np.testing.assert_allclose(found.sum(axis=1), np.diff(np.sort(logs))[:, -1], atol=1e-9)
    chosen = contributions(classifier, IRIS.features, positive="iris-setosa")
    np.testing.assert_allclose(chosen.sum(axis=1), logs[:, 0] - logs[:, 1:].max(axis=1), atol=1e-9)


def test_the_neighbours_of_what_is_not_observed_leave_the_base_alone():
    classifier = build_preset("TAN").fit(X, Y)
    name = X.columns[classifier.feature_importances_.argmax()]
    found = contributions(classifier, X, unobserved=[name])
    np.testing.assert_allclose(found["base"], contributions(classifier, X)["base"], atol=1e-9)


def test_mgd_explains_a_row_by_the_same_contributions():
    random = np.random.default_rng(0)
    rows = pd.DataFrame(random.choice(["p", "q"], (600, 3)), columns=[*"abc"])
    labels = random.random(600) < 0.1 + 0.6 * (rows.a == rows.b) + 0.2 * (rows.c == "p")
    classifier = build_preset("MGD").fit(rows, labels)
    why, found = mcges.explain(classifier, rows, 0, label=True), contributions(classifier, rows)
    parts = {part.features: part for part in why.contributions}
    np.testing.assert_allclose([parts[key].log_odds for key in sorted(parts)], found.iloc[0])
    assert parts[()].finding == "prior"
    assert parts["a",].given == f"b = {rows.b[0]}"


def test_reasons_are_the_largest_contributions_that_favour_the_class():
    rows = pd.DataFrame({"job": ["none", None, "fixed"] * 30, "age": [20.0, 20.0, 50.0] * 30})
    classifier = mcges.NaiveBayes().fit(rows, ["late", "late", "repaid"] * 30)
    found = predictions(classifier, rows[:3], reasons=2, contributions=True, positive="late")
    assert {*found.loc[0, ["reason_1", "reason_2"]]} == {"job = none", "age <= 35"}
    assert "job is missing" in found.loc[1, ["reason_1", "reason_2"]].tolist()
    assert found.loc[0, "reason_1_log_odds"] == found.loc[0, ["c_job", "c_age"]].max()
    assert found.filter(like="reason").loc[2].isna().all()


def test_a_file_without_a_training_summary_still_adds_up():
    old = mcges.load_model(Path(__file__).parents[1] / "samples" / "model-v1-network.json")
    rows = CRX.features[old.feature_names_in_][:50]
    found = contributions(old, rows)
    np.testing.assert_allclose(found.sum(axis=1), -log_odds(old, rows), atol=1e-9)
    assert not hasattr(old, "feature_importances_")


def test_trees_have_none():
    trees = mcges.load_model(Path(__file__).parents[1] / "samples" / "model-v1-trees.json")
    rows = pd.DataFrame(np.nan, [0], trees.feature_names_in_)
    with pytest.raises(InputError, match="no sum over features"):
        contributions(trees, rows)


def test_importances_select_features():
    selector = SelectFromModel(mcges.ChowLiuTAN()).fit(IRIS.features, IRIS.labels)
    assert all(name.startswith("petal") for name in selector.get_feature_names_out())


def test_a_pipeline_is_explained_in_the_names_that_it_gives():
    scaled = make_column_transformer((StandardScaler(), ["petal-width", "petal-length"]))
    pipeline = make_pipeline(scaled, mcges.NaiveBayes())
    search = GridSearchCV(pipeline, {"naivebayes__alpha": [1, 2]}, cv=2)
    search.fit(IRIS.features, IRIS.labels)
    why = mcges.explain(search.best_estimator_, IRIS.features, 70)
    np.testing.assert_allclose(why.probabilities, search.predict_proba(IRIS.features)[70])
    assert "standardscaler__petal-width = 0.79" in str(why)
    assert "c_standardscaler__petal-width" in contributions(search, IRIS.features)


@pytest.mark.variants
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n_known", [1, 2, 7, 14, 15])
def test_explanations_contributions_and_reasons_are_the_same_numbers(method, n_known):
    classifier = fitted_to_crx(method)
    known = np.random.default_rng(n_known).permutation(X.columns)[:n_known].tolist()
    hidden, rows = [name for name in X if name not in known], X[:4]
    asked = {"proba": True, "reasons": 1, "contributions": True, "unobserved": hidden}
    found = quietly(predictions, classifier, rows, **asked).reset_index(drop=True)
    parts, model = found.filter(like="c_"), classifier.model_
    np.testing.assert_allclose(
        found["base"] + parts.sum(axis=1), np.log(found["p_+"] / found["p_-"]), atol=1e-9
    )
    largest = parts.max(axis=1).where(lambda part: part >= 0.01)
    np.testing.assert_allclose(found["reason_1_log_odds"], largest, atol=2e-9)
    codes = encode(model.columns, rows)
    codes[X.columns.isin(hidden)] = -1
    for at in range(len(rows)):
        why = explain_row(model, rows[known][at : at + 1], "+", "-", codes[:, at : at + 1])
        told = {f"c_{each.features[0]}": each.log_odds for each in why.contributions[1:]}
        np.testing.assert_allclose([told.get(name, 0) for name in parts], parts.iloc[at], atol=2e-9)


@cache
def fitted_to_crx(method):
    return build_preset(method, **METHODS[method]).fit(X, Y)


def test_the_one_thing_that_is_known_gets_the_whole_change():
    classifier = fitted_to_crx("auto")
    for name in X:
        found = contributions(classifier, X[:20], unobserved=X.columns.drop(name))
        assert not found.drop(columns=["base", f"c_{name}"]).any(axis=None)
