"""What the counted baselines share: smoothings, available cases, counts, files and explanations."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import StratifiedKFold, cross_val_score

import mcges
from mcges import AODE, KDB, InputError, NaiveBayes, load_dataset, load_model
from mcges.counts.smoothing import SMOOTHINGS
from mcges.model import family
from mcges.presets import LEARNERS, build_preset, learner_class
from tests.baselines import slow_counts as slow
from tests.baselines.test_kdb import graph_within
from tests.cli.test_predict import mcges as command

NEW = ["TAN_AIC", "KDB", "SKDB", "FSSJ", "BSEJ"]


@pytest.fixture(params=["dense", "sparse"])
def _either_table(request, monkeypatch):
    if request.param == "sparse":
        monkeypatch.setattr(family, "SMALL_TABLE", 0)


def copies(fitted, folder):
    fitted.save(folder / "model.json")
    return fitted, load_model(folder / "model.json"), pickle.loads(pickle.dumps(fitted))


@pytest.mark.usefixtures("_either_table")
@pytest.mark.parametrize("gaps", [0, 0.15])
@pytest.mark.parametrize("smoothing", SMOOTHINGS)
@pytest.mark.parametrize("method", ["KDB^4", "AODE"])
def test_probabilities_equal_the_slow_ones_and_survive_storing(method, smoothing, gaps, tmp_path):
    frame, labels = slow.made_up(1, 30, gaps)
    settings = {"smoothing": smoothing, "alpha": 2.5}
    fitted = build_preset(method, missing="available", **settings).fit(frame, labels)
    rows, values = slow.rows_of(frame, labels)
    graphs = [[[5] if x == top else [top, 5] for x in range(5)] + [[]] for top in range(5)]
    if method != "AODE":
        graphs = [graph_within(slow.kdb_ranking(rows, 4), 5, 5, 4)]
    expected = slow.posteriors(rows, values, graphs, **settings)
    for each in copies(fitted, tmp_path):
        np.testing.assert_allclose(each.predict_proba(frame), expected)
        assert each.model_.training.class_counts.tolist() == np.bincount(labels).tolist()
    for at in range(3):
        case = frame.iloc[at].to_dict()
        assert mcges.query(fitted, case).tolist() == pytest.approx(expected[at])
        assert [*fitted.predict_one(case).values()] == pytest.approx(expected[at])
        found = mcges.explain(fitted, frame, row=at)
        odds = expected[at, found.label] / expected[at, found.against]
        assert found.to_frame()["log_odds"].sum() == pytest.approx(np.log(odds))


def test_the_class_too_is_shrunk_to_its_marginal_where_it_has_parents():
    frame, labels = slow.made_up(0, 300)
    fitted = build_preset("CDAG", smoothing="marginal", alpha=5).fit(frame, labels)
    graph, (rows, values) = slow.graph_of(fitted.model_), slow.rows_of(frame, labels)
    assert graph[-1]
    expected = slow.posteriors(rows, values, [graph], smoothing="marginal", alpha=5)
    np.testing.assert_allclose(fitted.predict_proba(frame), expected)


@pytest.mark.parametrize("marginal", [[1.0], [0.5, 0.6], [1.0, 0.0], None])
def test_a_damaged_marginal_is_refused(marginal, tmp_path):
    NaiveBayes(smoothing="marginal").fit(*slow.made_up(0)).save(path := tmp_path / "model.json")
    record = json.loads(path.read_text())
    record["model"]["families"][0]["marginal"] = marginal
    path.write_text(json.dumps(record))
    with pytest.raises(InputError, match="marginal is not valid"):
        load_model(path)


@pytest.mark.parametrize(
    ("method", "smoothing"), [("MG", "m_estimate"), ("DB_HC^1", "marginal"), ("BSEJ", "marginal")]
)
def test_a_search_refuses_a_smoothing_that_it_cannot_score(method, smoothing):
    with pytest.raises(InputError, match=f"cannot use the smoothing '{smoothing}'. Choose 'add"):
        build_preset(method, smoothing=smoothing).fit(*slow.made_up(0))


@pytest.mark.parametrize("method", NEW)
def test_counts_give_the_model_of_the_table_in_full_and_it_can_be_stored(method, tmp_path):
    frame, labels = slow.made_up(2)
    counts = np.random.default_rng(0).integers(0, 4, len(frame))
    repeated = frame.index.repeat(counts)
    full = build_preset(method).fit(frame.loc[repeated], labels[repeated])
    for each in copies(build_preset(method).fit(frame, labels, counts=counts), tmp_path):
        np.testing.assert_allclose(each.predict_proba(frame), full.predict_proba(frame))
        for name in full._saved_attributes:
            assert getattr(each, name) == getattr(full, name)


@pytest.mark.parametrize(
    "learner", sorted({*LEARNERS} - {"naive_bayes", "chow_liu", "chow_liu_forest", "kdb", "aode"})
)
def test_other_methods_refuse_available_cases(learner):
    with pytest.raises(InputError, match="cannot learn from available cases"):
        learner_class(learner)(missing="available").fit(*slow.made_up(0, gaps=0.1))


@pytest.mark.usefixtures("_either_table")
@pytest.mark.parametrize("learner", [KDB, AODE])
def test_columns_that_are_empty_or_never_filled_together(learner, tmp_path):
    halves = {"a": [*"xxxyyy", *[None] * 6], "b": [*[None] * 6, *"xxxyyy"]}
    frame, labels = pd.DataFrame({**halves, "none": np.nan}), list("pppqqq") * 2
    fitted = learner(missing="available").fit(frame, labels, np.linspace(0.5, 1, 12))
    for each in copies(fitted, tmp_path):
        np.testing.assert_allclose(each.predict_proba(frame), fitted.predict_proba(frame))
        assert each.score(frame, labels) >= 0.75


@pytest.mark.parametrize("word", ["?", "NA"])
def test_a_missing_cell_is_not_taken_for_a_value_that_looks_like_one(word):
    frame = pd.DataFrame({"a": [word, word, "x", "x", np.nan, np.nan]})
    fitted = NaiveBayes(missing="available").fit(frame, list("ppqqpq"))
    np.testing.assert_allclose(fitted.predict_proba(frame[4:]), 0.5)


def test_missing_cells_like_those_of_training_are_no_drift():
    crx = load_dataset("crx", missing="category")
    fitted = NaiveBayes(missing="available").fit(crx.features, crx.labels)
    found = mcges.evaluate(fitted, crx.features, crx.labels)
    assert found.unseen.empty
    assert found.drift["psi"].max() < 1e-6


def test_an_explanation_does_not_call_a_missing_cell_new():
    frame, labels = slow.made_up(0, gaps=0.2)
    fitted = NaiveBayes(missing="available").fit(frame, labels)
    text = str(mcges.explain(fitted, frame, row=int(frame["a"].isna().argmax())))
    assert "Summed out: a" in text


@pytest.mark.parametrize("discretize", ["upfront", "per_fold"])
def test_a_config_asks_for_available_cases_and_gets_the_estimators_answers(discretize, tmp_path):
    config = {
        "version": 3,
        "datasets": ["voting"],
        "methods": [{"name": "TAN", "params": {"missing": "available"}}],
        "evaluation": {"folds": 2, "seed": 0, "discretize": discretize, "measure": "log_loss"},
    }
    (tmp_path / "run.yaml").write_text(json.dumps(config))
    results = mcges.run_experiment(tmp_path / "run.yaml", out=tmp_path / "out", jobs=1)
    table, tan = load_dataset("voting"), build_preset("TAN", missing="available")
    folds = StratifiedKFold(2, shuffle=True, random_state=0)
    losses = -cross_val_score(tan, table.features, table.labels, cv=folds, scoring="neg_log_loss")
    assert results.scores.iloc[0, 0] == pytest.approx(losses.mean(), rel=1e-5)


def test_the_command_line_hands_available_cases_to_the_method(tmp_path):
    flags = ["crx", "--target", "class", "--missing", "available", "-o", str(tmp_path / "m.json")]
    assert command("fit", *flags, "--method", "KDB", "--folds", "2", "--jobs", "1").exit_code == 0
    crx = load_dataset("crx", missing="category")
    expected = KDB(missing="available").fit(crx.features, crx.labels).predict_proba(crx.features)
    loaded = load_model(tmp_path / "m.json")
    np.testing.assert_allclose(loaded.predict_proba(crx.features), expected)
    refused = command("fit", *flags)
    assert refused.exit_code == 2
    assert "--missing available" in " ".join(refused.stderr.split())
