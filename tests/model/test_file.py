import json
import pickle
import re
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

from mcges import InputError, MCGESClassifier, McgesWarning, evaluate, load_dataset, load_model
from mcges.presets import build_preset

SAMPLES = Path(__file__).parents[1] / "samples"
CRX = load_dataset("crx", missing="category")


@pytest.mark.parametrize("preset", ["MG_NB", "MG", "DB_HC^2", "TAN", "NB", "AODE", "CDAG"])
def test_a_loaded_model_predicts_identically_and_saves_the_same_file(preset, tmp_path):
    fitted = build_preset(preset, costs={"+": {"-": 3}}).fit(CRX.features[:300], CRX.labels[:300])
    fitted.save(tmp_path / "one.json")
    loaded = load_model(tmp_path / "one.json")
    assert (loaded.predict_proba(CRX.features) == fitted.predict_proba(CRX.features)).all()
    assert (loaded.predict(CRX.features) == fitted.predict(CRX.features)).all()
    assert (loaded.get_params(), loaded.arcs_) == (fitted.get_params(), fitted.arcs_)
    loaded.save(tmp_path / "two.json")
    assert (tmp_path / "two.json").read_bytes() == (tmp_path / "one.json").read_bytes()


@pytest.mark.parametrize("kind", ["network", "mixture"])
def test_a_file_of_format_1_still_opens(kind):
    expected = pd.read_csv(SAMPLES / "model-v1-probabilities.csv")[kind]
    model = load_model(SAMPLES / f"model-v1-{kind}.json")
    probabilities = model.predict_proba(CRX.features[model.feature_names_in_][: len(expected)])
    np.testing.assert_allclose(probabilities[:, 0], expected, atol=1e-12)


@pytest.mark.parametrize("kind", ["edited", "pool", "shrunk", "hidden", "pairs", "weighted"])
def test_a_file_of_format_3_opens(kind):
    expected = pd.read_csv(SAMPLES / "model-v3-probabilities.csv")[kind]
    model = load_model(SAMPLES / f"model-v3-{kind}.json")
    probabilities = model.predict_proba(CRX.features[model.feature_names_in_][: len(expected)])
    np.testing.assert_allclose(probabilities[:, 0], expected, atol=1e-12)


@pytest.mark.parametrize("kind", ["network", "discriminative", "pool"])
def test_a_file_of_format_2_still_opens_with_its_training_summary(kind):
    expected = pd.read_csv(SAMPLES / "model-v2-probabilities.csv")[kind]
    model = load_model(SAMPLES / f"model-v2-{kind}.json")
    X, y = CRX.features[model.feature_names_in_], CRX.labels
    np.testing.assert_allclose(model.predict_proba(X[: len(expected)])[:, 0], expected, atol=1e-12)
    assert model.model_.training.validation.positive == "+"
    with pytest.warns(McgesWarning, match="was trained on these rows"):
        found = evaluate(model, X, y)
    assert (found.positive, found.drift["psi"].max()) == ("+", pytest.approx(0, abs=1e-3))


def test_a_parameter_that_was_code_must_be_given_again_to_refit(tmp_path):
    MCGESClassifier(cv=KFold(3)).fit(CRX.features, CRX.labels).save(tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    assert loaded.score(CRX.features, CRX.labels) > 0.8
    with pytest.raises(InputError, match=r"'cv' parameter.*KFold"):
        loaded.fit(CRX.features, CRX.labels)


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (("version",), 4, "format 4, which is newer"),
        (("version",), "1", "damaged"),
        (("format",), "other", "no mcges model file"),
        (("learner",), "os.system", "damaged: Unknown learner"),
        (("schema", "classes"), ["+"], "damaged"),
        (("schema", "columns", 1, "cuts"), [2, 1], "do not ascend"),
        (("model",), {}, "'families' is missing"),
        (("model", "families", 0, "parents"), [99], "damaged"),
        (("model", "families", 0, "cells", 0, 0), 10**6, "damaged"),
        (("model", "families", 0, "counts", 0, 0), -1, "damaged"),
        (("model", "families", 0, "counts", 0, 0), None, "damaged"),
        (("model", "families", 0, "pseudo_count"), 0, "damaged"),
        (("model", "families", 0, "pseudo_count"), 1e308, "damaged"),
        (("model", "families", 0, "counts", 0, 0), 1e308, "damaged"),
    ],
)
def test_a_damaged_or_newer_file_is_refused_by_name(place, value, message, tmp_path):
    record = inner = json.loads((SAMPLES / "model-v1-network.json").read_text())
    for key in place[:-1]:
        inner = inner[key]
    inner[place[-1]] = value
    (tmp_path / "bad.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match=f"bad.json.*{message}"):
        load_model(tmp_path / "bad.json")


@pytest.mark.parametrize("content", [b"", b'{"format": "mcges-mo', b"\x80\x04pickle", b"[" * 10**5])
def test_a_file_that_is_not_json_is_refused(content, tmp_path):
    (tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(InputError, match=r"bad\.json is damaged, or is no model file"):
        load_model(tmp_path / "bad.json")


@pytest.mark.parametrize("preset", ["MG_NB", "AODE"])
def test_a_pickle_names_no_class_of_ours(preset):
    fitted = build_preset(preset).fit(CRX.features[:100], CRX.labels[:100])
    stored = pickle.dumps(fitted)
    assert set(re.findall(rb"mcges\.[a-z_.]+", stored)) == {b"mcges.presets"}
    loaded = pickle.loads(stored)
    assert (loaded.predict_proba(CRX.features) == fitted.predict_proba(CRX.features)).all()
    assert vars(loaded).keys() == vars(fitted).keys()


def test_a_pickle_keeps_what_json_cannot(tmp_path):
    labels = CRX.labels[:100].map({"+": Fraction(1, 2), "-": Fraction(1, 3)}).astype(object)
    fitted = MCGESClassifier(cv=KFold(3)).fit(CRX.features[:100], labels)
    loaded = pickle.loads(pickle.dumps(fitted))
    assert (loaded.predict(CRX.features) == fitted.predict(CRX.features)).all()
    assert (loaded.classes_[0], loaded.cv.n_splits) == (Fraction(1, 3), 3)
    with pytest.raises(InputError, match="cannot hold the label Fraction"):
        fitted.save(tmp_path / "model.json")
