"""MG+ and MGE as a user meets them."""

import itertools
import json
import pickle
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import parametrize_with_checks

from mcges import (
    InputError,
    MCEnsembleClassifier,
    MCPlusClassifier,
    load_dataset,
    load_model,
)
from mcges.api import cross_validate
from mcges.api.inspection import explain, export
from mcges.graph.class_focused import is_mc_dag
from mcges.model.description import describe
from mcges.tables.encoding.column import UNSEEN, encode
from tests.slow_chains import chain_chances

SAMPLES = Path(__file__).parents[1] / "samples"
CRX = load_dataset("crx", missing="category")
FRAME, LABELS = CRX.features, CRX.labels
SmallEnsemble = partial(MCEnsembleClassifier, n_members=30)


@pytest.fixture(params=[MCPlusClassifier, SmallEnsemble], ids=["MG+", "MGE"])
def learner(request):
    return request.param


@pytest.mark.slow
@parametrize_with_checks([MCPlusClassifier(), SmallEnsemble()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_numbers_that_matter_only_together_are_found_among_noise(learner):
    X = np.random.default_rng(0).normal(size=(2000, 6))
    y = X[:, 1] * X[:, 4] > 0
    assert learner().fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.88


def test_labels_that_are_noise_get_no_confidence(learner):
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(1300, 8)), rng.integers(2, size=1300)
    assert log_loss(y[300:], learner().fit(X[:300], y[:300]).predict_proba(X[300:])) < 0.76


def test_a_sharp_threshold_keeps_its_one_cut():
    X = np.random.default_rng(2).random((600, 2))
    cuts = MCPlusClassifier().fit(X, X[:, 0] > 0.37).cut_points_
    assert next(iter(cuts.values())) == pytest.approx([0.37], abs=0.01)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"constant": ["a"] * 12}),
        pd.DataFrame({"one number": [2.0, np.nan] * 6}),
        pd.DataFrame({"empty": [np.nan] * 12, "flag": [True, False] * 6}),
        pd.DataFrame({"day": pd.date_range("2020-01-01", periods=12), "id": list("abcdefghijkl")}),
    ],
)
def test_degenerate_tables_and_a_class_of_one_row_just_work(learner, frame, tmp_path):
    learner().fit(frame, ["p", "q"] * 5 + ["p", "rare"]).save(tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    np.testing.assert_allclose(loaded.predict_proba(frame).sum(axis=1), 1)
    assert describe(loaded.model_).text().startswith("Predicts class")


def test_the_seed_decides_the_model_and_the_order_of_rows_does_not(learner):
    X, y = FRAME.iloc[:, 5:11], LABELS
    expected = learner().fit(X, y).predict_proba(X)
    assert (learner().fit(X[::-1], y[::-1]).predict_proba(X) == expected).all()
    assert (learner(random_state=1).fit(X, y).predict_proba(X) != expected).any()


def test_fractional_weights_shift_the_odds_whatever_their_scale(learner):
    weights, nominal = np.where(LABELS == "+", 4.5, 0.5), FRAME.select_dtypes("category")
    plain, weighted, tiny = (
        learner().fit(nominal, LABELS, w).predict_proba(nominal)[:, 0]
        for w in (None, weights, weights / 2**20)
    )
    assert weighted.mean() > plain.mean() + 0.1
    np.testing.assert_allclose(tiny, weighted)


def test_large_whole_weights_on_measurements_are_no_counts(learner):
    rng = np.random.default_rng(3)
    X, y, weights = rng.normal(size=(900, 4)), rng.integers(2, size=900), rng.integers(5, 30, 300)
    with pytest.raises(InputError, match="divide them by their largest"):
        learner().fit(X[:300].round(), y[:300], weights)  # perhaps a table of frequencies
    fitted = learner().fit(X[:300], y[:300], weights)
    assert log_loss(y[300:], fitted.predict_proba(X[300:])) < 0.76


def test_extreme_weights_fit_or_are_refused(learner, tmp_path):
    weights = np.resize([1e-200, 1e200, 1e199], len(FRAME))
    learner().fit(FRAME, LABELS, weights).save(tmp_path / "model.json")
    assert load_model(tmp_path / "model.json").score(FRAME, LABELS) > 0.8
    with pytest.raises(InputError, match=r"sample_weight reaches 1e\+307"):
        learner().fit(FRAME.select_dtypes("category"), LABELS, np.full(len(FRAME), 1e307))


def test_costs_progress_and_the_parent_limit_are_honoured(learner):
    steps = []
    wary = learner(costs={"+": {"-": 9}}, max_parents=0)
    wary.fit(FRAME, LABELS, progress=lambda *step: steps.append(step))
    assert (wary.predict(FRAME) == np.where(wary.predict_proba(FRAME)[:, 0] > 0.1, "+", "-")).all()
    assert wary.arcs_ == []
    assert steps[0][1] < steps[-1][1] == steps[-1][2]


def test_the_runner_scores_them_on_their_own_cuts():
    methods = ["MG+", {"name": "MGE", "params": {"n_members": 30}}]
    results = cross_validate(load_dataset("wine"), methods, folds=3, jobs=1)
    assert results.folds.groupby("method")["accuracy"].mean().gt(0.9).tolist() == [True, True]


def test_mg_plus_obeys_what_the_user_knows():
    free = MCPlusClassifier().fit(FRAME, LABELS)
    required = [("A1", "A13"), ("A13", "A2"), ("A7", "A2")]
    forbidden = [*{*free.arcs_} - {*required}, ("class", "A9")]
    bound = MCPlusClassifier(2, required_arcs=required, forbidden_arcs=forbidden).fit(FRAME, LABELS)
    assert {*required} <= {*bound.arcs_}
    assert not {*forbidden} & {*bound.model_.all_arcs}
    assert max(map(len, bound.dag_.values())) == 3
    assert is_mc_dag(free.model_.dag) and is_mc_dag(bound.model_.dag)
    assert free.start_score_ < free.moves_[-1]["score"]

    dropped = [name for name in FRAME if not free.dag_[name]]
    kept = MCPlusClassifier(keep_features=dropped[:1]).fit(FRAME, LABELS)
    assert "class" in kept.dag_[dropped[0]]
    whole = MCPlusClassifier(augmented_naive_bayes=True).fit(FRAME, LABELS)
    assert all("class" in whole.dag_[name] for name in FRAME)


def test_required_arcs_past_the_table_limit_are_refused():
    frame = pd.DataFrame({name: [f"v{n}" for n in range(200)] for name in "abc"})
    with pytest.raises(InputError, match="'c' a table of 16,000,000 cells"):
        MCPlusClassifier(required_arcs=[("a", "c"), ("b", "c")]).fit(frame, [0, 1] * 100)


def test_mg_plus_predicts_from_the_tables_that_it_shows_with_unseen_values_summed_out():
    car = load_dataset("car")
    fitted = MCPlusClassifier().fit(car.features, car.labels)
    network, operands = fitted.model_, []
    for node, family in enumerate(network.families):
        operands += [network.full_table(node), [*family.parents, node]]
    joint = np.einsum(*operands, range(7))
    asked = car.features[::97].astype(object).assign(maint="new", safety=None)
    for states, found in zip(
        encode(network.columns, asked).T, fitted.predict_proba(asked), strict=True
    ):
        part = joint[tuple(slice(None) if s == UNSEEN else s for s in states)].sum(axis=(0, 1))
        np.testing.assert_allclose(found, part / part.sum())


@pytest.fixture
def even_weights(monkeypatch):
    """So that the pool keeps its chains, however little they add."""
    monkeypatch.setattr("mcges.mge.weighing.EVEN_STRENGTH", 1e4)


def slow_pool(pool, codes):
    """The effects and trees have slow twins of their own, in tests/mge."""
    sizes, spreads = np.array(pool.schema.sizes), pool.fitted.spreads
    total = pool.log_prior + pool.fitted.evidence(codes[:, None], sizes[-1])[0]
    total += pool.offsets * spreads[codes != UNSEEN].sum() / spreads.sum()
    assert pool.members
    for member in pool.members:
        counted, n_states = member.recode(pool.node_codes, sizes)
        asked = member.recode(codes[:, None], sizes)[0][:, 0]
        options = [range(n) if s == UNSEEN else [s] for s, n in zip(asked, n_states, strict=True)]
        likelihood = sum(
            chain_chances(counted, n_states, pool.node_codes[-1], pool.counts, states).prod(axis=0)
            for states in itertools.product(*options)
        )
        total = total + member.weight * np.log(likelihood)
    return softmax(total)


@pytest.mark.usefixtures("even_weights")
def test_mge_equals_enumerating_each_members_unseen_values():
    fitted = MCEnsembleClassifier(8, missing="drop").fit(FRAME[::3], LABELS[::3])
    asked = FRAME[1:40:4].astype(object)
    asked = asked.mask(
        np.random.default_rng(0).random(asked.shape) < np.linspace(0, 0.4, 10)[:, None]
    )
    expected = [slow_pool(fitted.model_, codes) for codes in encode(fitted.model_.columns, asked).T]
    np.testing.assert_allclose(fitted.predict_proba(asked), expected)
    unknown = pd.DataFrame(np.nan, [0], FRAME.columns)
    np.testing.assert_allclose(fitted.predict_log_proba(unknown)[0], fitted.model_.log_prior)


def test_mge_gives_a_rare_class_about_its_rate():
    rng = np.random.default_rng(2)
    X, new = rng.normal(size=(2, 4000, 6))
    y = rng.random(len(X)) < 0.002 * np.exp(1.2 * X[:, 0])
    fitted = MCEnsembleClassifier(100).fit(X, y)
    assert fitted.predict_proba(new)[:, 1].mean() == pytest.approx(y.mean(), rel=0.3)


@pytest.mark.usefixtures("even_weights")
def test_mge_predicts_a_few_rows_from_a_pruned_tree_as_it_does_many():
    rng = np.random.default_rng(4)
    X = rng.normal(size=(3000, 5))
    fitted = MCEnsembleClassifier(10).fit(X[:1000], (X[:1000] ** 2).sum(axis=1) > 4)
    X[rng.random(X.shape) < 0.15] = np.nan
    together = fitted.predict_proba(X)[-60:]
    asked = encode(fitted.model_.columns, pd.DataFrame(X[-20:]))
    expected = [slow_pool(fitted.model_, codes) for codes in asked.T]
    np.testing.assert_allclose(together[-20:], expected)
    for size in (1, 3, 20):
        apart = [fitted.predict_proba(rows) for rows in X[-60:].reshape(-1, size, 5)]
        assert (np.vstack(apart) == together).all()


@pytest.mark.usefixtures("even_weights")
def test_mge_sums_out_a_new_code_among_many_as_enumeration_does():
    rng = np.random.default_rng(5)
    code, flag = rng.integers(60, size=400), rng.random(400) < 0.5
    frame = pd.DataFrame({"code": code.astype(str), "flag": flag, "size": rng.normal(size=400)})
    fitted = MCEnsembleClassifier(12, nominal=["code"]).fit(frame, (code % 3 + flag) % 3)
    asked = frame[:8].assign(code="new")
    expected = [slow_pool(fitted.model_, codes) for codes in encode(fitted.model_.columns, asked).T]
    np.testing.assert_allclose(fitted.predict_proba(pd.concat([asked] * 3)), expected * 3)


@pytest.mark.usefixtures("even_weights")
def test_mge_counts_only_the_branch_that_one_row_enters():
    pool = SmallEnsemble().fit(FRAME, LABELS).model_
    for member, tree, _ in pool.trees(encode(pool.columns, FRAME[:1])):
        assert len(tree.counts) == len(member.features) + 1


def test_an_explanation_adds_up_and_gives_an_unseen_value_no_line(learner):
    fitted, asked = learner().fit(FRAME, LABELS), FRAME[:1].astype(object).assign(A9="new")
    why, logs = explain(fitted, asked, label="+"), fitted.predict_log_proba(asked)[0]
    assert why.to_frame()["log_odds"].sum() == pytest.approx(logs[0] - logs[1])
    assert why.unknown == ("A9 = new",)
    assert not any("A9" in line.features for line in why.contributions)


def test_mg_plus_exports_and_mge_is_drawn_and_says_why_it_does_not(tmp_path):
    export(MCPlusClassifier().fit(FRAME, LABELS), tmp_path / "plus.xml")
    assert "<TABLE>" in (tmp_path / "plus.xml").read_text()
    pool = SmallEnsemble().fit(FRAME, LABELS)
    for name in ("pool.svg", "pool.dot"):
        export(pool, tmp_path / name)
        assert "A9" in (tmp_path / name).read_text()
    assert next(iter(pool.arc_shares_)) == ("class", "A9")
    with pytest.raises(InputError, match=r"cuts of its own.*auto"):
        export(pool, tmp_path / "pool.bif")


def test_a_saved_or_pickled_model_predicts_identically(learner, tmp_path):
    fitted = learner().fit(FRAME[:300], LABELS[:300])
    fitted.save(tmp_path / "model.json")
    for copy in (load_model(tmp_path / "model.json"), pickle.loads(pickle.dumps(fitted))):
        assert (copy.predict_proba(FRAME) == fitted.predict_proba(FRAME)).all()
        assert copy.arcs_ == fitted.arcs_


@pytest.mark.parametrize("kind", ["plus", "pool"])
def test_a_file_of_format_1_still_opens(kind):
    expected = pd.read_csv(SAMPLES / "model-v1-beyond-probabilities.csv")[kind]
    model = load_model(SAMPLES / f"model-v1-{kind}.json")
    probabilities = model.predict_proba(FRAME[model.feature_names_in_][: len(expected)])
    np.testing.assert_allclose(probabilities[:, 0], expected, atol=1e-12)


@pytest.mark.parametrize(
    ("place", "value"),
    [
        (("node_codes", 0, 0), 999),
        (("node_codes", 0), [0]),
        (("counts", 0), 0),
        (("counts", 0), 1e308),
        (("members", 0, "weight"), 1e308),
        (("members", 0, "features", 0), 99),
        (("members", 0, "starts", 0), [0, 999]),
        (("members", 0, "starts", 0), [1]),
        (("members", 0, "starts"), []),
        (("members", 0, "weight"), None),
    ],
)
def test_a_damaged_pool_is_refused(place, value, tmp_path):
    record = json.loads((SAMPLES / "model-v1-pool.json").read_text())
    inner = record["model"]
    for key in place[:-1]:
        inner = inner[key]
    inner[place[-1]] = value
    (tmp_path / "bad.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match=r"bad.json is damaged"):
        load_model(tmp_path / "bad.json")
