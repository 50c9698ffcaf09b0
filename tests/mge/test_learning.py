"""MGE's folds and weights, and the pool that they make."""

import json
import pickle
from functools import cache
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss

from mcges import InputError, MCEnsembleClassifier, load_dataset, load_model
from mcges.mge.folds import deal, in_own_order
from mcges.mge.weighing import best_weights
from mcges.model.description import describe
from mcges.tables.encoding.column import UNSEEN, encode
from mcges.tables.encoding.training import prepare

CRX = load_dataset("crx", missing="category")
FRAME, LABELS = CRX.features[::3], CRX.labels[::3]


@cache
def fitted(n_members):
    with patch("mcges.mge.weighing.EVEN_STRENGTH", 1e4):  # so that no part is left out
        return MCEnsembleClassifier(n_members).fit(FRAME, LABELS)


def test_folds_share_out_each_class_and_each_rows_repeats():
    counts = np.random.default_rng(0).integers(1, 13, len(FRAME)) * 1.0
    data = prepare(FRAME, LABELS, weights=counts)
    held = deal(data, 5, np.random.default_rng(0))
    np.testing.assert_array_equal(held.sum(axis=0), counts)
    assert np.ptp(held, axis=0).max() == np.ptp(held @ np.eye(2)[data.y], axis=0).max() == 1


def test_a_group_stays_in_one_fold_whatever_the_order_of_rows():
    groups = np.arange(len(FRAME)) % 3
    data, other = (
        in_own_order(prepare(FRAME[::step], LABELS[::step], groups=groups[::step]))
        for step in (1, -1)
    )
    assert data.frame.equals(other.frame) and (data.groups == other.groups).all()
    held = deal(data, 5, np.random.default_rng(0))
    assert [len(set(data.groups[fold > 0])) for fold in held] == [1, 1, 1]


def test_many_rows_give_the_true_weights_and_few_nearly_equal_ones():
    rng = np.random.default_rng(0)
    evidence = rng.normal(size=(3, 20_000, 2)) * [0, 1]
    y = (rng.random(20_000) < expit([0.9, 0.3, -0.2] @ evidence[..., 1] - 1)).astype(np.int32)
    weights, offsets = best_weights(np.zeros(2), evidence, y, np.ones(20_000))
    assert weights == pytest.approx([0.9, 0.3, 0], abs=0.06)
    assert np.diff(offsets) == pytest.approx(-1, abs=0.06)
    weights, _ = best_weights(np.zeros(2), evidence, y, np.full(20_000, 1e-4))
    assert weights == pytest.approx([1 / 3] * 3, abs=0.06)


def test_rows_of_one_group_do_not_vouch_for_each_other():
    rng = np.random.default_rng(0)
    groups = np.arange(400) // 5
    X = rng.normal(size=(80, 5))[groups] + rng.normal(0, 0.01, (400, 5))
    y = rng.integers(2, size=80)[groups]
    chances = MCEnsembleClassifier(30).fit(X, y, groups=groups).predict_proba(X + 0.7)
    assert log_loss(rng.integers(2, size=400), chances) < 0.74


def test_the_parts_add_up_and_an_unseen_value_has_none():
    model = fitted(10).model_
    codes = encode(model.columns, CRX.features[:40])
    codes[np.random.default_rng(0).random(codes.shape) < np.linspace(0, 1, 40)] = UNSEEN
    parts = model.parts(codes)
    gap = model.scores(codes) - model.log_prior - parts.sum(axis=1)
    np.testing.assert_allclose(gap[:, 0], gap[:, 1], atol=1e-9)
    assert not parts[codes.T == UNSEEN].any()


def test_without_chains_the_model_keeps_no_rows(tmp_path):
    assert fitted(10).model_.holds == "rows"
    fitted(0).save(tmp_path / "model.json")
    for copy in (load_model(tmp_path / "model.json"), pickle.loads(pickle.dumps(fitted(0)))):
        assert copy.model_.holds == "counts"
        assert copy.model_.node_codes.shape[1] == 2
        assert (copy.predict_proba(FRAME) == fitted(0).predict_proba(FRAME)).all()
    assert copy.score(CRX.features[1::3], CRX.labels[1::3]) > 0.8
    assert "chains" not in describe(copy.model_).text()


def test_a_fold_whose_other_rows_have_one_class_does_no_harm():
    frame = pd.DataFrame({"size": np.arange(60.0) % 7})
    chances = MCEnsembleClassifier(5).fit(frame, [0] * 59 + [1]).predict_proba(frame)
    assert chances[:, 1].max() < 0.2


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("pool") / "model.json"
    fitted(10).save(path)
    return path.read_text()


@pytest.mark.parametrize(
    ("place", "value"),
    [
        (("effects",), []),
        (("effects", 0, "features", 0), 99),
        (("effects", 0, "positions", 0, 0), 999),
        (("effects", 0, "positions", 0), [0]),
        (("effects", 0, "shape"), []),
        (("effects", 0, "values"), "AAAA"),
        (("effects", 0, "strength"), -1),
        (("trees",), None),
        (("trees", "features", 0), -1),
        (("trees", "ranks", 0), [0]),
        (("trees", "depth"), 0),
        (("trees", "depth"), 5),
        (("trees", "orders", 0), 9999),
        (("trees", "cuts"), []),
        (("trees", "leaves"), "not base 64"),
        (("trees", "shares"), ""),
        (("weights", 0), None),
        (("spreads",), [1.0]),
    ],
)
def test_damaged_effects_and_trees_are_refused(place, value, saved, tmp_path):
    record = json.loads(saved)
    inner = record["model"]["fitted"]
    for key in place[:-1]:
        inner = inner[key]
    inner[place[-1]] = value
    (tmp_path / "bad.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match=r"bad.json is damaged"):
        load_model(tmp_path / "bad.json")
