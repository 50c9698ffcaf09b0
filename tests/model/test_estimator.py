"""One set of expectations, over each of the paper's estimators."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV, GroupKFold, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import mcges
from mcges import InputError, MCGESClassifier, MDLDiscretizer, NaiveBayes, load_dataset
from mcges.ges.estimator import inner_folds
from mcges.tables.encoding.training import prepare

NAMES = [
    "NaiveBayes",
    "ChowLiuTAN",
    "AODE",
    "A2DE",
    "HNB",
    "WANBIA",
    "MANB",
    "HillClimbKDB",
    "MCGESClassifier",
    "ClassFocusedClassifier",
    "ChowLiuForest",
    "KDB",
    "SelectiveKDB",
    "FSSJ",
    "BSEJ",
]
CRX = load_dataset("crx", missing="category")
FRAME, LABELS = CRX.features, CRX.labels


@pytest.fixture(params=NAMES)
def learner(request):
    return getattr(mcges, request.param)


@parametrize_with_checks([*(getattr(mcges, name)() for name in NAMES), MDLDiscretizer()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.variants
def test_works_in_meta_estimators_and_pickle(learner):
    search = GridSearchCV(learner(), {"alpha": [0.5, 2]}, cv=2, error_score="raise")
    assert search.fit(FRAME, LABELS).best_score_ > 0.7
    calibrated = CalibratedClassifierCV(learner(), cv=2).fit(FRAME, LABELS)
    assert pickle.loads(pickle.dumps(calibrated)).score(FRAME, LABELS) > 0.8
    complete = load_dataset("crx")
    piped = make_pipeline(MDLDiscretizer(), learner()).fit(complete.features, complete.labels)
    alone = learner().fit(complete.features, complete.labels)
    assert np.allclose(
        piped.predict_proba(complete.features), alone.predict_proba(complete.features)
    )


def test_a_mixed_frame_an_object_array_and_a_list_give_one_model(learner):
    expected = learner().fit(FRAME, LABELS).predict_proba(FRAME)
    for table in (FRAME.astype(object), FRAME.to_numpy(), FRAME.to_numpy().tolist()):
        assert np.allclose(learner().fit(table, list(LABELS)).predict_proba(table), expected)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"constant": ["a"] * 12}),
        pd.DataFrame({"no cut": np.arange(12.0)}),
        pd.DataFrame({"empty": [np.nan] * 12, "flag": [True, False] * 6}),
        pd.DataFrame({"day": pd.date_range("2020-01-01", periods=12), "id": list("abcdefghijkl")}),
    ],
)
def test_degenerate_tables_and_a_class_of_one_row_just_work(learner, frame):
    probabilities = learner().fit(frame, ["p", "q"] * 5 + ["p", "rare"]).predict_proba(frame)
    assert probabilities.shape == (12, 3)
    assert np.allclose(probabilities.sum(axis=1), 1)


def test_a_search_may_end_with_the_empty_graph():
    frame = pd.DataFrame({"a": ["x"] * 30})
    classifier = MCGESClassifier().fit(frame, ["p"] * 10 + ["q"] * 20)
    assert classifier.features_used_ == []
    assert classifier.predict_proba(frame[:1]).tolist() == [pytest.approx([11 / 32, 21 / 32])]


def test_none_nan_and_na_are_one_value():
    words = pd.Series([None, np.nan, pd.NA, "a", "a", "a"], dtype=object)
    frame = pd.DataFrame({"word": words, "number": words.map({"a": 1}).astype("Int64")})
    classifier = NaiveBayes().fit(frame, list("pppqqq"))
    assert classifier.table("word").columns.tolist() == ["a", "(missing)"]
    assert classifier.table("number").loc["p", "(missing)"].item() == pytest.approx(4 / 5)
    assert classifier.predict(frame.assign(number=words.where(words.isna(), 1))).tolist() == list(
        "pppqqq"
    )


def test_dropping_incomplete_rows_equals_fitting_without_them(learner):
    whole = FRAME.notna().all(axis=1)
    dropped, without = (
        learner(missing="drop").fit(FRAME, LABELS),
        learner().fit(FRAME[whole], LABELS[whole]),
    )
    assert (dropped.predict_proba(FRAME) == without.predict_proba(FRAME)).all()


def test_a_new_value_a_first_missing_cell_and_an_unused_category_tell_nothing():
    frame = pd.DataFrame({"a": pd.Categorical(list("xxy"), list("xyz")), "n": [1.0, 2.0, 3.0]})
    classifier = NaiveBayes().fit(frame, list("ppq"))
    asked = pd.DataFrame({"a": ["new", None, "z"], "n": np.nan})
    assert np.allclose(classifier.predict_proba(asked), [3 / 5, 2 / 5])


def test_a_code_is_one_value_as_an_integer_a_float_or_text():
    classifier = NaiveBayes(nominal=["zip"]).fit(pd.DataFrame({"zip": [1, 2] * 4}), list("qp") * 4)
    for codes in ([1, 2], [1.0, 2.0], ["1", "2.0"]):
        assert classifier.predict(pd.DataFrame({"zip": codes})).tolist() == ["q", "p"]


@pytest.mark.parametrize(
    "pair",
    [(True, False), (7, -1), (2.0, 1.0), ("+", "-"), ("a", 1), pd.to_datetime(["2020", "2021"])],
)
def test_labels_come_back_as_they_were_given(pair, tmp_path):
    frame, labels = pd.DataFrame({"a": list("xy") * 3}), pd.Series([*pair] * 3)
    NaiveBayes().fit(frame, labels).save(tmp_path / "model.json")
    predicted = mcges.load_model(tmp_path / "model.json").predict(frame)
    assert pd.Series(predicted).equals(labels)


def test_costs_decide_the_prediction_and_leave_the_probabilities(learner):
    plain, wary = (learner(costs=c).fit(FRAME, LABELS) for c in (None, {"+": {"-": 9}}))
    probabilities = plain.predict_proba(FRAME)
    assert (wary.predict_proba(FRAME) == probabilities).all()
    assert (wary.predict(FRAME) == np.where(probabilities[:, 0] > 0.1, "+", "-")).all()


def test_inner_folds_are_stratified_and_keep_groups_whole():
    groups = np.arange(len(FRAME)) // 7
    folds = inner_folds(10, prepare(FRAME, LABELS), 0)
    assert np.ptp(pd.crosstab(folds, LABELS).to_numpy(), axis=0).max() <= 1
    for cv in (5, GroupKFold(5)):
        folds = inner_folds(cv, prepare(FRAME, LABELS, groups=groups), 0)
        assert len(set(folds)) == 5
        assert pd.Series(folds).groupby(groups).nunique().max() == 1


def test_a_fitted_model_shows_its_class_its_cuts_and_its_moves():
    iris = load_dataset("iris")
    frame = iris.features[["sepal-length", "petal-width"]]
    classifier = MCGESClassifier("empty", scoring="bic").fit(frame, iris.labels)
    assert classifier.dag_ == {"sepal-length": ["class"], "petal-width": ["class"], "class": []}
    assert classifier.equivalence_class_ == {
        "compelled": [],
        "reversible": [("sepal-length", "class"), ("petal-width", "class")],
    }
    assert classifier.cut_points_["petal-width"].tolist() == [0.8, 1.75]
    assert classifier.table("petal-width").columns.tolist() == ["<= 0.8", "(0.8, 1.75]", "> 1.75"]
    assert [move["child"] for move in classifier.moves_] == ["petal-width", "sepal-length"]
    assert classifier.start_score_ < classifier.moves_[0]["score"] < classifier.search_score_


@pytest.mark.parametrize(
    ("params", "frame", "labels", "message"),
    [
        ({}, FRAME, ["+"] * len(FRAME), "only one class"),
        ({}, FRAME, FRAME["A3"], "continuous"),
        ({}, FRAME, LABELS.where(FRAME.index != 4), "label at position 4 is missing"),
        ({}, FRAME.assign(A3=np.inf), LABELS, "'A3' is numeric.*position 0 holds 'inf'"),
        ({"nominal": ["a11"]}, FRAME, LABELS, "Did you mean 'A11'"),
        ({"alpha": 0}, FRAME, LABELS, "'alpha' parameter"),
        ({"cv": ShuffleSplit(3, random_state=0)}, FRAME, LABELS, "cv must partition"),
        ({"scoring": "cost"}, FRAME, LABELS, "needs costs"),
        ({"costs": [[0, 1, 2]]}, FRAME, LABELS, "costs must be 2 by 2"),
        ({"costs": {"yes": {"-": 2}}}, FRAME, LABELS, "'yes', which is no class"),
        ({"scoring": lambda truth, p: None}, FRAME, LABELS, "must return a finite number"),
    ],
)
def test_bad_input_is_named(params, frame, labels, message):
    with pytest.raises(InputError, match=message):
        MCGESClassifier(**params).fit(frame, labels)


def test_a_word_in_a_numeric_column_is_refused_at_prediction():
    with pytest.raises(InputError, match=r"'A3' is numeric.*position 1 holds 'high'"):
        NaiveBayes().fit(FRAME, LABELS).predict(FRAME[:2].assign(A3=[1.5, "high"]))
