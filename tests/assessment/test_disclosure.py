"""No shared file tells one person's outcome."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mcges import MCDiscriminativeClassifier, evaluate, export, load_model
from mcges.assessment.disclosure import withheld
from mcges.assessment.fingerprint import Fingerprint, row_hashes

SAMPLES = Path(__file__).parents[1] / "samples"
RANDOM = np.random.default_rng(0)
X = pd.DataFrame({"ward": RANDOM.choice(list("abc"), 400), "age": RANDOM.integers(20, 24, 400)})
Y = pd.Series(RANDOM.random(400) < X["ward"].map({"a": 0.1, "b": 0.4, "c": 0.7}), name="died")
X.loc[0, "ward"], X.loc[1, "age"] = "alone", np.nan


@pytest.mark.parametrize(
    ("rows", "hidden"),
    [
        ([9, 0, 5], []),
        ([40, 1, 9], [1, 2]),
        ([40, 3, 2, 9], [1, 2]),
        ([2, 2, 40], [0, 1, 2]),
    ],
)
def test_the_other_groups_and_the_total_give_nobody_away(rows, hidden):
    assert np.flatnonzero(withheld(np.array(rows))).tolist() == hidden


@pytest.mark.parametrize("weights", [None, np.append([30.5, 30.5], np.ones(398))])
def test_a_scorecard_and_a_file_say_nothing_of_a_lone_patient(weights, tmp_path):
    fitted = MCDiscriminativeClassifier(keep_features=["age"]).fit(X, Y, weights)
    export(fitted, tmp_path / "card.csv")
    lines = pd.read_csv(tmp_path / "card.csv").set_index("value")
    assert lines.loc[["alone", "(missing)"], "event_rate"].isna().all()
    assert lines["event_rate"].notna().sum() >= 5
    fitted.save(tmp_path / "model.json")
    saved = json.loads((tmp_path / "model.json").read_text())
    alone = saved["schema"]["columns"][0]["values"].index("alone")
    assert min(saved["training"]["counts"][0][alone]) > 0
    assert saved["model"]["terms"][1]["scores"][alone] == 0


@pytest.mark.filterwarnings("ignore:The model was trained")
def test_nor_does_an_evaluation(tmp_path):
    found = evaluate(MCDiscriminativeClassifier().fit(X, Y), X, Y, by="ward", out=tmp_path)
    assert found.groups["rows"].min() >= 5
    assert found.groups["rows"].sum() == 2 * 400
    effects = pd.read_csv(tmp_path / "effects.csv")
    assert effects.loc[effects["rows"] < 5, "rate"].isna().all()


def test_trying_every_possible_row_against_the_fingerprint_finds_none_out():
    cells = np.indices([6] * 5, np.int32).reshape(5, -1)
    hashes = row_hashes(cells, np.zeros(cells.shape[1]))
    is_trained = np.isin(np.arange(cells.shape[1]), RANDOM.choice(cells.shape[1], 200))
    sums = Fingerprint.of(hashes[:, is_trained]).sums
    rest, is_odd = np.divmod(hashes[0].astype(np.int64), 2)
    likeliest = np.argsort(-sums[rest % len(sums)] * (2 * is_odd - 1))[:200]
    assert is_trained[likeliest].mean() < 0.1
    other_outcomes = row_hashes(cells, np.ones(cells.shape[1]))[:, is_trained]
    assert Fingerprint.of(other_outcomes).sums.tolist() == sums.tolist()


def test_an_older_file_loses_its_hashes_when_saved_again(tmp_path):
    old = SAMPLES / "model-v2-steered.json"
    hashes = json.loads(old.read_text())["training"]["fingerprint"]["lowest"]
    load_model(old).save(tmp_path / "model.json")
    assert not any(str(each) in (tmp_path / "model.json").read_text() for each in hashes)
    assert b"lowest" not in pickle.dumps(load_model(old))


def test_a_class_of_one_row_does_not_spell_that_row_out(tmp_path):
    fitted = MCDiscriminativeClassifier().fit(X, Y.astype(str).mask(X.index == 7, "rare"))
    ward = fitted.model_.columns[0].encode(X["ward"])[7]
    counts = fitted.model_.training.counts[0]
    assert counts[ward, 2] < 0.7 and counts[:, 2].sum() == pytest.approx(1)
    chances = fitted.predict_proba(X)[:, 2]
    assert chances.mean() == pytest.approx(1 / 400, rel=0.3)
    assert chances[7] < 1.5 * chances.mean()
