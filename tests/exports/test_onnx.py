"""What is particular to ONNX. test_same_answers.py compares its answers with mcges's."""

import json
import sys

import numpy as np
import pandas as pd
import pytest

from mcges import InputError, NaiveBayes, export, load_dataset
from mcges.api.inspection import deploy
from tests.exports.engines import Runtime
from tests.model.random_models import random_model

onnx = pytest.importorskip("onnx")


@pytest.mark.parametrize("doubles", [False, True])
def test_it_has_standard_operators_and_an_input_for_each_feature_used(doubles, tmp_path):
    classifier, rows = random_model(0)
    deploy(classifier.model_, tmp_path / "model.onnx", doubles=doubles)
    model = onnx.load(tmp_path / "model.onnx")
    assert {node.domain for node in model.graph.node} <= {"", "ai.onnx.ml"}
    assert set(classifier.features_used_) <= {each.name for each in model.graph.input}
    for each in model.graph.input:
        kind = "DOUBLE" if doubles and rows[each.name].dtype.kind == "f" else "STRING"
        assert onnx.helper.printable_value_info(each).endswith(f"[{kind}, rowsx1]")
    assert [each.name for each in model.graph.output] == ["label", "probabilities"]
    assert json.loads(model.metadata_props[0].value) == list(classifier.classes_)


@pytest.mark.parametrize("n_rows", [0, 1])
def test_the_smallest_batches(n_rows, tmp_path):
    classifier, rows = random_model(3)
    found = Runtime().answers(classifier, rows[:n_rows], tmp_path)
    np.testing.assert_allclose(found.iloc[:, 1:], classifier.predict_proba(rows)[:n_rows])


@pytest.mark.parametrize("doubles", [False, True])
def test_infinity_gets_no_answer(doubles, tmp_path):
    classifier, rows = random_model(5)
    rows = rows[:3].assign(**{rows.columns[0]: [np.inf, 0, -np.inf]})
    deploy(classifier.model_, tmp_path / "model.onnx", doubles=doubles)
    found = Runtime().run(tmp_path / "model.onnx", rows, classifier.classes_)
    assert found.isna().all(axis=1).tolist() == [True, False, True]


def test_a_frame_with_types_and_nan_still_gets_its_answers(tmp_path):
    """As programs feed it that were written for inputs of two types."""
    crx = load_dataset("crx", missing="category")
    classifier = NaiveBayes().fit(crx.features, crx.labels)
    export(classifier, tmp_path / "model.onnx")
    session = pytest.importorskip("onnxruntime").InferenceSession(tmp_path / "model.onnx")
    feed = {x.name: crx.features[[x.name]].to_numpy(object) for x in session.get_inputs()}
    (found,) = session.run(["probabilities"], feed)
    np.testing.assert_allclose(found, classifier.predict_proba(crx.features), 0, 1e-9)


def test_a_feature_named_as_an_output_is_renamed(tmp_path):
    X = pd.DataFrame({"label": list("aabb")})
    classifier = NaiveBayes().fit(X, [0, 0, 1, 1])
    found = Runtime().answers(classifier, X.add_suffix("_2"), tmp_path)
    assert list(found["prediction"]) == ["0", "0", "1", "1"]
    assert "is called 'label_2'" in onnx.load(tmp_path / "model.onnx").doc_string


def test_without_the_library_it_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(InputError, match="pip install onnx"):
        export(random_model(5)[0], tmp_path / "model.onnx")
