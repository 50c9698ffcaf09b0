"""No shortcut may change the graph that is chosen."""

import numpy as np
import pytest
from sklearn.metrics import log_loss
from sklearn.model_selection import PredefinedSplit

from mcges import ClassFocusedClassifier, HillClimbKDB, MCGESClassifier, load_dataset
from mcges.counts.family_scores import bdeu_score, bic_score
from mcges.counts.smoothing import Smoothing
from mcges.ges.pruning import compiled_phase
from mcges.graph.class_focused import c_dag_of, naive_bayes_dag
from mcges.graph.equivalence import complete, extend
from mcges.tables.encoding.training import prepare
from tests import slow


def moves_of(classifier, data):
    return [
        (data.names.index(m["parent"]), data.names.index(m["child"])) for m in classifier.moves_
    ]


def members(dag):
    return slow.mc_classes(4)[slow.signature(dag)]


@pytest.mark.variants
@pytest.mark.parametrize("seed", range(40))
def test_ges_takes_the_moves_of_the_slow_search(seed):
    rng = np.random.default_rng(seed)
    n_rows, n_classes = rng.choice([12, 40, 150, 900]), rng.integers(2, 5)
    data = slow.random_data(rng, n_rows, rng.integers(1, 4, 4), n_classes, weighted=seed % 5 == 0)
    folds, smoothing = np.arange(n_rows) % 3, Smoothing(1.0, bdeu=seed % 3 == 0)
    scoring = str(rng.choice(["accuracy"] * 4 + ["balanced_accuracy", "log_likelihood", "cost"]))
    costs = rng.uniform(0, 3, (len(data.classes),) * 2)
    max_parents, patience = int(rng.integers(1, 4)), int(rng.choice([0, 2, 10]))
    classifier = MCGESClassifier(
        *(["empty", "naive_bayes"][seed % 2], max_parents, scoring),
        cv=PredefinedSplit(folds),
        patience=patience,
        smoothing="bdeu" if smoothing.bdeu else "additive",
        costs=costs,
    )._fit_encoded(data)
    dag, moves = slow.search(
        slow.SlowScorer(data, folds, smoothing, scoring, costs),
        naive_bayes_dag(4) & bool(seed % 2),
        members,
        lambda dag: extend(complete(dag)),
        (True, False),
        max_parents,
        patience,
    )
    assert moves_of(classifier, data) == moves
    assert (classifier.model_.dag == dag).all()


@pytest.mark.variants
@pytest.mark.parametrize(
    ("name", "max_parents"), [("car", 2), ("tictac", 1), ("glass", 2), ("mofn-3-7-10", 2)]
)
def test_hill_climbing_takes_the_moves_of_the_slow_search(name, max_parents):
    table = load_dataset(name)
    data = prepare(table.features, table.labels)
    folds = np.arange(len(data.y)) % 3
    classifier = HillClimbKDB(max_parents, cv=PredefinedSplit(folds))._fit_encoded(data)
    scorer, start = slow.SlowScorer(data, folds, Smoothing()), naive_bayes_dag(len(data.columns))
    _, moves = slow.search(scorer, start, lambda dag: [dag], np.asarray, (True,), max_parents, 10)
    assert moves_of(classifier, data) == moves
    assert len(moves) > 3


@pytest.mark.parametrize("name", ["soybean", "kr-vs-kp", "nursery"])
@pytest.mark.parametrize("setting", [{"cache_mb": 0}, {"cache_mb": 0.05}, {"n_jobs": 3}])
def test_neither_the_cache_nor_threads_change_the_search(name, setting):
    table = load_dataset(name)
    frame = table.features.iloc[:, :14]
    plain = MCGESClassifier().fit(frame, table.labels)
    assert MCGESClassifier(**setting).fit(frame, table.labels).moves_ == plain.moves_


@pytest.mark.parametrize("learner", [MCGESClassifier, HillClimbKDB])
@pytest.mark.parametrize("quota", [0, 4e5, 12e5, 24e5])
def test_the_general_loop_takes_over_from_the_compiled_one_at_any_step(learner, quota, monkeypatch):
    table = load_dataset("voting")
    compiled = learner(max_parents=2, patience=4).fit(table.features, table.labels)
    monkeypatch.setattr(compiled_phase, "WORK_QUOTA", float(quota))
    mixed = learner(max_parents=2, patience=4).fit(table.features, table.labels)
    assert (mixed.moves_, mixed.n_candidates_) == (compiled.moves_, compiled.n_candidates_)


def test_a_users_function_searches_as_the_built_in_score_does():
    frame, labels = slow.random_table(np.random.default_rng(1), 120, [2, 3, 2, 3], 3)
    labels = labels.cat.rename_categories(["a", "b", "c"])
    weights = np.linspace(0.5, 2, 120)

    def minus_log_loss(truth, probabilities, sample_weight):
        return -log_loss(truth, probabilities, sample_weight=sample_weight)

    own = MCGESClassifier(scoring=minus_log_loss).fit(frame, labels, weights)
    built_in = MCGESClassifier(scoring="log_likelihood").fit(frame, labels, weights)
    assert own.arcs_ == built_in.arcs_ != []
    assert own.search_score_ == pytest.approx(built_in.search_score_)


def total_score(data, dag, scoring="bdeu"):
    kernel, more = (bdeu_score, (1.0,)) if scoring == "bdeu" else (bic_score, ())
    arrays = (data.node_codes, data.sizes, data.weights)
    return sum(kernel(*arrays, y, np.flatnonzero(dag[:, y]), *more) for y in range(len(dag)))


@pytest.mark.parametrize("scoring", ["bic", "bdeu"])
@pytest.mark.parametrize("seed", range(4))
def test_a_generative_search_takes_the_best_neighbour_each_time(scoring, seed):
    data = slow.random_data(np.random.default_rng(seed), 300, [2, 3, 2, 3], 2)
    dag, scores = naive_bayes_dag(4), []
    for adding in (True, False):
        while True:
            options = [edit[2] for member in members(dag) for edit in slow.edits(member, adding)]
            best = max(options, key=lambda option: total_score(data, option, scoring), default=dag)
            if total_score(data, best, scoring) <= total_score(data, dag, scoring):
                break
            dag = best
            scores.append(total_score(data, dag, scoring))
    classifier = MCGESClassifier(scoring=scoring)._fit_encoded(data)
    assert [move["score"] for move in classifier.moves_] == pytest.approx(scores)
    assert slow.signature(classifier.model_.dag) == slow.signature(dag)


def test_the_c_dag_search_gives_the_class_parents_and_ends_at_a_local_optimum():
    table = load_dataset("mofn-3-7-10")
    data = prepare(table.features, table.labels)
    classifier = ClassFocusedClassifier()._fit_encoded(data)
    dag = classifier.model_.dag
    assert classifier.dag_["class"] == [f"Bit-{bit}" for bit in range(2, 9)]
    assert (c_dag_of(dag) == dag).all()
    assert classifier.search_score_ == pytest.approx(total_score(data, dag))
    for x, y in np.argwhere(~np.eye(11, dtype=bool)):
        edited = dag.copy()
        edited[x, y] ^= True
        if slow.acyclic(edited) and (c_dag_of(edited) == edited).all():
            assert total_score(data, edited) <= classifier.search_score_
