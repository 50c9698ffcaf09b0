"""What is particular to ONNX. test_same_answers.py compares its answers with mcges's."""

import json
import sys

import numpy as np
import pandas as pd
import pytest

from mcges import InputError, NaiveBayes, export
from tests.model.export.engines import Runtime
from tests.model.random_models import random_model

onnx = pytest.importorskip("onnx")


def test_it_has_standard_operators_and_an_input_for_each_feature_used(tmp_path):
    classifier, rows = random_model(0)
    export(classifier, tmp_path / "model.onnx")
    model = onnx.load(tmp_path / "model.onnx")
    assert {node.domain for node in model.graph.node} <= {"", "ai.onnx.ml"}
    assert [each.name for each in model.graph.input] == classifier.features_used_
    for each in model.graph.input:
        kind = "DOUBLE" if rows[each.name].dtype.kind == "f" else "STRING"
        assert onnx.helper.printable_value_info(each).endswith(f"[{kind}, rowsx1]")
    assert [each.name for each in model.graph.output] == ["label", "probabilities"]
    assert json.loads(model.metadata_props[0].value) == list(classifier.classes_)


@pytest.mark.parametrize("n_rows", [0, 1])
def test_the_smallest_batches(n_rows, tmp_path):
    classifier, rows = random_model(3)
    found = Runtime().answers(classifier, rows[:n_rows], tmp_path)
    np.testing.assert_allclose(found.iloc[:, 1:], classifier.predict_proba(rows)[:n_rows])


def test_infinity_gets_no_answer(tmp_path):
    classifier, rows = random_model(5)
    rows = rows[:3].assign(**{rows.columns[0]: [np.inf, 0, -np.inf]})
    found = Runtime().answers(classifier, rows, tmp_path)
    assert found.isna().all(axis=1).tolist() == [True, False, True]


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
