"""Tables and labels as Python users hold them."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sklearn
from sklearn.metrics import get_scorer
from sklearn.model_selection import GroupKFold, cross_validate

from mcges import InputError, MCGESClassifier, MDLDiscretizer, NaiveBayes, explain, load_model

pytestmark = pytest.mark.filterwarnings("error")

Y = np.arange(40) >= 20
X = pd.DataFrame({"size": np.arange(40.0), "flag": Y})


@pytest.mark.parametrize(
    "labels",
    [
        ["a"] * 20 + [1] * 20,
        pd.array(Y, "boolean"),
        pd.array(Y.astype(int), "Int64"),
        pd.to_timedelta(Y.astype(int), "D"),
    ],
)
def test_labels_outside_a_series_keep_their_type(labels, tmp_path):
    NaiveBayes().fit(X, labels).save(tmp_path / "model.json")
    predicted = pd.Series(load_model(tmp_path / "model.json").predict(X))
    assert list(map(repr, predicted.tolist())) == list(map(repr, pd.Series(labels).tolist()))


def test_nan_in_a_list_of_words_is_a_missing_label():
    with pytest.raises(InputError, match="label at position 39 is missing"):
        NaiveBayes().fit(X, ["a"] * 20 + ["b"] * 19 + [np.nan])


def test_an_arrow_table_keeps_its_names_and_types():
    table = pa.Table.from_pandas(X)
    classifier = NaiveBayes().fit(table, pa.array(Y))
    assert classifier.model_.columns == NaiveBayes().fit(X, Y).model_.columns
    assert classifier.predict(table).tolist() == Y.tolist()


def test_columns_named_by_numbers_may_not_change_places():
    numbered = X.set_axis([2023, 2024], axis=1)
    classifier, cutter = NaiveBayes().fit(numbered, Y), MDLDiscretizer().fit(numbered, Y)
    for use in (classifier.predict, cutter.transform, lambda rows: explain(classifier, rows)):
        with pytest.raises(InputError, match=r"same order.*2023, 2024"):
            use(numbered[[2024, 2023]])


def test_measurements_read_as_text_are_numbers_unless_they_are_meant_as_codes():
    frame = X.assign(size=["?", *map(str, range(39))])
    assert NaiveBayes().fit(frame, Y).cut_points_["size"].tolist() == [18.5]
    assert MDLDiscretizer().fit(frame, Y).cut_points_[0].tolist() == [18.5]
    assert not NaiveBayes(nominal=["size"]).fit(frame, Y).cut_points_
    assert not NaiveBayes(keep=["size"]).fit(frame.astype("category"), Y).cut_points_


def test_dates_and_durations_as_objects_are_cut():
    spans = [datetime.timedelta(days) for days in range(40)]
    days = [datetime.date(1970, 1, 1) + span for span in spans]
    frame = pd.DataFrame({"day": [None, *days[1:]], "span": spans}, dtype=object)
    cuts = NaiveBayes().fit(frame, Y).cut_points_
    assert cuts["day"].tolist() == cuts["span"].tolist() == [19.5 * 86400]


def test_a_boolean_is_known_as_text():
    classifier = NaiveBayes().fit(X[["flag"]], Y)
    asked = pd.DataFrame({"flag": ["True", "FALSE", "true"]})
    assert classifier.predict(asked).tolist() == [True, False, True]


@pytest.mark.parametrize("labels", [Y, Y * 1.0, Y.astype(int).astype(str)])
def test_costs_find_a_class_by_its_value(labels):
    classifier = NaiveBayes(costs={1: {0: 5}}).fit(X, labels)
    assert classifier.model_.costs.tolist() == [[0, 1], [5, 0]]


def test_weights_and_labels_go_by_position_whatever_their_index():
    weights = np.arange(40) % 3
    shuffled = X.set_axis(range(40, 0, -1))
    indexed = NaiveBayes().fit(shuffled, pd.Series(Y), pd.Series(weights))
    assert (indexed.predict_proba(X) == NaiveBayes().fit(X, Y, weights).predict_proba(X)).all()


def test_groups_are_routed_to_the_inner_folds():
    with sklearn.config_context(enable_metadata_routing=True):
        classifier = MCGESClassifier(cv=GroupKFold(2)).set_fit_request(groups=True)
        groups = {"groups": np.arange(40) % 4}
        results = cross_validate(classifier, X, Y, cv=GroupKFold(2), params=groups)
    assert results["test_score"].min() > 0.9


def test_a_scikit_learn_scorer_is_refused_by_name():
    with pytest.raises(InputError, match=r"function\(y_true, probabilities\)"):
        MCGESClassifier(scoring=get_scorer("f1")).fit(X, Y)


@pytest.mark.parametrize("learner", [NaiveBayes, MCGESClassifier, MDLDiscretizer])
def test_weights_whose_sum_would_overflow_are_refused(learner):
    with pytest.raises(InputError, match=r"sample_weight reaches 1e\+307"):
        learner().fit(X, Y, sample_weight=np.full(40, 1e307))
