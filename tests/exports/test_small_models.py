"""A model fitted with `max_features` never reads a column that it does not use."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import mcges

pytestmark = pytest.mark.filterwarnings("ignore::mcges.errors.McgesWarning")


@pytest.fixture(scope="module", params=["fitted", "recalibrated"])
def small(request):
    rng = np.random.default_rng(0)
    job = rng.choice([*"abc"], 900)
    shop = np.where(rng.random(900) < 0.8, job, rng.choice([*"abc"], 900))
    y = np.where(3 * (job == "a") + rng.logistic(size=900) > 1, "yes", "no")
    X = pd.DataFrame({"job": job, "shop": shop})
    fitted = mcges.MCDiscriminativeClassifier(max_features=1).fit(X, y)
    assert fitted.features_used_ == ["job"]
    return fitted if request.param == "fitted" else mcges.recalibrate(fitted, base_rate=0.2)


def test_the_sql_agrees_with_predict_on_an_unseen_value_without_the_unused_column(small, tmp_path):
    new = pd.DataFrame({"job": ["a", "new", "new"], "shop": [*"aab"]})
    mcges.export(small, tmp_path / "m.sql", dialect="sqlite", table="cases", reasons=1)
    with closing(sqlite3.connect(":memory:")) as database:
        new[["job"]].to_sql("cases", database, index=False)
        found = pd.read_sql((tmp_path / "m.sql").read_text(encoding="utf-8"), database)
    assert found["p_yes"].to_numpy() == pytest.approx(small.predict_proba(new)[:, 1])


def test_the_onnx_graph_has_no_input_for_it(small, tmp_path):
    onnx = pytest.importorskip("onnx")
    mcges.export(small, tmp_path / "m.onnx")
    assert [each.name for each in onnx.load(tmp_path / "m.onnx").graph.input] == ["job"]
