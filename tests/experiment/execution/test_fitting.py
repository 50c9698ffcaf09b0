import time

import numpy as np
import pytest
from numba.core.compiler_lock import global_compiler_lock
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from mcges import ChowLiuTAN, InputError
from mcges.api import cross_validate
from mcges.datasets.loading import load_dataset
from mcges.errors import McgesWarning
from mcges.experiment.config.schema import Evaluation
from mcges.experiment.execution.dataset import Dataset, Fold
from mcges.experiment.execution.outside import as_one_hot
from mcges.experiment.execution.stopwatch import seconds_to
from mcges.tables.encoding.column import encode
from mcges.tables.encoding.training import prepare
from tests.experiment.support import sklearn_method, spy, table_of
from tests.experiment.toys import Spy

OURS = ["MG_NB", "MG", "DB_HC^2", "TAN", "NB", "AODE"]
TREE = sklearn_method("tree.DecisionTreeClassifier")


def test_each_fold_equals_a_fit_by_hand_on_scikit_learns_folds():
    wine = load_dataset("wine")
    X, y = wine.features, wine.labels
    results = cross_validate(wine, ["TAN"], folds=3, repeats=2, seed=4)
    splits = RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=4).split(X, y)
    for fold, (train, test) in zip(results.cell("wine", "TAN"), splits, strict=True):
        by_hand = ChowLiuTAN().fit(X.iloc[train], y.iloc[train])
        probabilities = by_hand.predict_proba(X.iloc[test])
        np.testing.assert_array_equal(fold.rows, test)
        np.testing.assert_allclose(fold.probabilities, probabilities, atol=1e-12)
        assert fold.accuracy == by_hand.score(X.iloc[test], y.iloc[test])
        assert fold.log_loss == pytest.approx(log_loss(y.iloc[test], probabilities))
        assert list(fold.graph.arcs) == by_hand.arcs_
        assert set(fold.graph.class_arcs) == {("class", name) for name in X}


def test_a_baseline_without_probabilities_equals_scikit_learns_own_figure():
    wine = load_dataset("wine")
    results = cross_validate(wine, [sklearn_method("svm.SVC") | {"standardize": True}], jobs=1)
    splits = RepeatedStratifiedKFold(n_splits=10, n_repeats=1, random_state=0)
    pipeline = make_pipeline(StandardScaler(), SVC())
    expected = cross_val_score(pipeline, wine.features, wine.labels, cv=splits)
    np.testing.assert_allclose(results.folds["accuracy"], expected)
    assert results.folds["log_loss"].isna().all()


@pytest.mark.parametrize("missing", ["category", "drop"])
def test_upfront_slices_equal_an_encoding_with_the_whole_tables_cuts(missing):
    crx = load_dataset("crx", missing="category")
    dataset = Dataset.deal(crx, Evaluation(discretize="upfront"))
    fold = Fold(dataset, dataset.fold_of[0], 3)
    columns = prepare(crx.features, crx.labels, declared=True).columns
    features, labels = crx.features.iloc[fold.train], crx.labels.iloc[fold.train]
    slow = prepare(features, labels, missing=missing, declared=True, columns=columns)
    fast = fold.encoded(None, missing)
    assert fast.training.columns == columns
    assert fast.training.frame.equals(slow.frame)
    for field in ("node_codes", "weights", "kept"):
        np.testing.assert_array_equal(getattr(fast.training, field), getattr(slow, field))
    np.testing.assert_array_equal(fast.test_codes, encode(columns, crx.features.iloc[fold.test]))


def test_baselines_are_encoded_from_the_training_rows_alone():
    features = table_of(list("aabb"), x=[1, 3, np.nan, 100], c=["u", None, "u", "new"]).features
    train = np.arange(3)
    imputed = [[1, 0, 0, 1], [3, 0, 1, 0], [2, 1, 0, 1], [100, 0, 0, 0]]
    np.testing.assert_array_equal(as_one_hot(Spy(), features, train, False), imputed)
    assert as_one_hot(Spy(), features, train, True)[train, 0].mean() == pytest.approx(0)
    raw = as_one_hot(HistGradientBoostingClassifier(), features, train, False)
    np.testing.assert_array_equal(raw[:, 0], features["x"])


@pytest.mark.usefixtures("two_cores")
def test_a_baseline_gets_the_seed_and_no_more_threads_than_there_are(spies):
    cross_validate(load_dataset("iris"), [spy(n_jobs=64)], folds=2, seed=9, jobs=1)
    assert [(seen.random_state, seen.n_jobs, seen.pool_sizes_) for seen in spies] == [
        (9, 2, {1})
    ] * 2


def test_class_weights_are_given_by_label():
    table = table_of(["no"] * 8 + ["yes"] * 2, x=[0.0] * 10)
    heavy = sklearn_method("tree.DecisionTreeClassifier", class_weight={"no": 1, "yes": 100})
    assert cross_validate(table, [heavy], folds=2, jobs=1).accuracy.iloc[0, 0] == 0.2


@pytest.mark.parametrize(
    ("params", "error"), [({"label": 7}, "not given"), ({"certainty": np.nan}, "not numbers")]
)
def test_nonsense_from_a_method_is_a_failure(params, error):
    results = cross_validate(load_dataset("iris"), [spy(**params)], folds=2, jobs=1)
    assert [error in failure.error for failure in results.failures] == [True, True]


def test_a_rare_class_warns_once_and_keeps_its_column():
    labels = ["a"] + ["b"] * 15 + ["c"] * 15
    table = table_of(labels, x=["only in a"] + ["p"] * 15 + ["q"] * 15)
    with pytest.warns(McgesWarning, match=r"class 'a' \(1\) has fewer rows") as caught:
        results = cross_validate(table, [*OURS, TREE], folds=3, repeats=2, jobs=1)
    assert len(caught) == 1
    np.testing.assert_allclose(results.accuracy, (1 + 1 + 10 / 11) / 3)
    for fold in results.finished.values():
        assert (fold.probabilities.argmax(axis=1) == fold.predicted).all()


TWO_CLASSES = ["a", "b"] * 15
AWKWARD = {
    "a single feature": (table_of(TWO_CLASSES, x=TWO_CLASSES), 1.0),
    "a constant column": (table_of(TWO_CLASSES, same=["k"] * 30, x=TWO_CLASSES), 1.0),
    "no cut": (
        table_of(TWO_CLASSES, noise=[0.0, 0.0, 1.0, 1.0] * 7 + [0.0] * 2, x=TWO_CLASSES),
        1.0,
    ),
    "a column of gaps": (table_of(TWO_CLASSES, gaps=[np.nan] * 29 + [1.0], x=TWO_CLASSES), 1.0),
    "nothing to learn": (table_of(TWO_CLASSES, same=[1.0] * 30), 0.5),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_tables_simply_work(case):
    table, accuracy = AWKWARD[case]
    results = cross_validate(table, [*OURS, TREE], folds=3, jobs=1)
    assert results.failures == []
    np.testing.assert_allclose(results.accuracy, accuracy)


def test_a_search_may_end_with_the_empty_graph():
    table = table_of(["a"] * 20 + ["b"] * 10, same=["k"] * 30)
    results = cross_validate(table, [{"name": "MG", "params": {"patience": 0}}], folds=5)
    assert (results.folds[["arcs", "class_arcs", "features_used"]] == 0).all(axis=None)
    assert results.accuracy.iloc[0, 0] == pytest.approx(2 / 3)


@pytest.mark.filterwarnings("ignore::mcges.errors.McgesWarning")
@pytest.mark.parametrize("labels", [list("aaabbb"), list("aaaaab")])
def test_leave_one_out_works_though_every_class_is_rare(labels):
    results = cross_validate(table_of(labels, x=labels), OURS, folds=6)
    assert results.failures == []
    assert sorted(fold.rows.item() for fold in results.cell("toy", "NB")) == list(range(6))


def test_a_group_is_never_split():
    groups = np.repeat(list("uvwxyz"), 5)
    results = cross_validate(table_of(TWO_CLASSES, x=TWO_CLASSES), OURS, folds=3, groups=groups)
    assert results.failures == []
    tested = [name for fold in results.cell("toy", "NB") for name in set(groups[fold.rows])]
    assert sorted(tested) == list("uvwxyz")


@pytest.mark.parametrize(
    ("groups", "message"),
    [([0, 1] * 15, "2 groups, too few"), ([0] * 3, "3 groups for 30"), ([None] * 30, "missing")],
)
def test_bad_groups_are_refused(groups, message):
    with pytest.raises(InputError, match=message):
        cross_validate(table_of(TWO_CLASSES, x=TWO_CLASSES), ["NB"], groups=groups)


def test_compilation_is_no_part_of_a_fits_time(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "thread_time", lambda: clock[0])

    def fit():
        clock[0] += 2
        with global_compiler_lock, global_compiler_lock:
            clock[0] += 30

    assert seconds_to(fit, threads=1) == pytest.approx(2)
