"""Every reader takes a pooled value to its pool's state."""

import numpy as np
import pandas as pd
import pytest

from mcges import NaiveBayes, load_model, query, with_categories
from tests.exports.test_same_answers import answered
from tests.exports.test_scorecard import written
from tests.model.random_models import quietly

ROWS = pd.DataFrame({"job": ["clerk", "typist", "TYPIST", " 7.0", "nurse", "vet"]})


@pytest.fixture
def classifier(tmp_path):
    X = pd.DataFrame({"job": ["clerk", "typist", "7", "nurse", "vet", "nurse"] * 5})
    pooled = with_categories(X, pool={"job": ["typist", "clerk", 7]})
    NaiveBayes().fit(pooled, list("yynnyn") * 5).save(tmp_path / "m.json")
    return load_model(tmp_path / "m.json")


def test_python_and_the_scorecard(classifier, tmp_path):
    chances = quietly(classifier.predict_proba, ROWS)[:, 1]
    np.testing.assert_allclose(chances, [11 / 17] * 4 + [1 / 12, 6 / 7])
    for cell, chance in zip(ROWS["job"], chances, strict=True):
        assert quietly(classifier.predict_one, {"job": cell})["y"] == pytest.approx(chance)
        assert query(classifier, {"job": cell})["y"] == pytest.approx(chance)
    assert "typist | clerk | 7" in written(classifier, tmp_path)["value"].tolist()


@pytest.mark.parametrize("name", ["sqlite", "duckdb", "onnx"])
def test_the_exports(name, started, classifier, tmp_path):
    assert answered(started(name), classifier, ROWS, tmp_path).all()
