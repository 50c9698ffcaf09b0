"""What WANBIA, MANB, HNB and A2DE must all do."""

import json

import numpy as np
import pytest

from mcges import A2DE, HNB, MANB, WANBIA, InputError, explain, export, load_dataset, load_model
from mcges.model.base import normalised
from mcges.model.description import describe
from mcges.tables.encoding.column import encode
from tests.baselines.small_tables import table, with_unseen
from tests.model.random_models import quietly

X, Y, COUNTS = table()
ROWS = with_unseen(X)
each_method = pytest.mark.parametrize("method", [WANBIA, MANB, HNB, A2DE])


@each_method
def test_counts_stand_for_repeated_rows(method):
    repeated = X.index.repeat(COUNTS)
    expected = method().fit(X.loc[repeated], Y[repeated]).predict_proba(X)
    np.testing.assert_allclose(method().fit(X, Y, counts=COUNTS).predict_proba(X), expected)
    assert not np.allclose(method().fit(X, Y).predict_proba(X), expected)


@each_method
def test_a_loaded_model_predicts_identically_and_saves_the_same_file(method, tmp_path):
    fitted = method(0.5).fit(X, Y, sample_weight=COUNTS / 7)
    fitted.save(tmp_path / "one.json")
    loaded = load_model(tmp_path / "one.json")
    assert (quietly(loaded.predict_proba, ROWS) == quietly(fitted.predict_proba, ROWS)).all()
    assert describe(loaded.model_).text() == describe(fitted.model_).text()
    loaded.save(tmp_path / "two.json")
    assert (tmp_path / "two.json").read_bytes() == (tmp_path / "one.json").read_bytes()


@each_method
def test_the_parts_add_up_and_an_unseen_value_has_none(method):
    model = method().fit(X, Y).model_
    codes = quietly(encode, model.columns, ROWS)
    parts = model.parts(codes)
    total = normalised(model.log_prior + parts.sum(axis=1))
    np.testing.assert_allclose(total, normalised(model.scores(codes)), atol=1e-10)
    assert not parts[(ROWS == "new").to_numpy()].any()


@each_method
def test_the_telling_feature_leads_the_explanation(method):
    X, y, _ = table(n_rows=600)
    fitted = method().fit(X, y)
    assert fitted.feature_importances_[0] > 5 * fitted.feature_importances_[2:].max()
    assert explain(fitted, X.assign(x0="r", x1="a"), row=0).contributions[1].features == ("x0",)


@each_method
@pytest.mark.parametrize("alpha", [1e-300, 1e12])
def test_extreme_smoothing_gives_finite_answers(method, alpha):
    assert np.isfinite(quietly(method(alpha).fit(X, Y).predict_log_proba, ROWS)).all()


@pytest.mark.parametrize(("method", "reason"), [(HNB, "form cycles"), (A2DE, "for each row")])
@pytest.mark.parametrize("suffix", [".sql", ".bif", ".csv"])
def test_what_is_no_network_says_why_it_does_not_export(method, reason, suffix, tmp_path):
    with pytest.raises(InputError, match=reason):
        export(method().fit(X, Y), tmp_path / f"model{suffix}")


@pytest.mark.slow
@each_method
@pytest.mark.parametrize("suffix", [".html", ".svg", ".dot"])
def test_it_has_a_card_and_a_picture(method, suffix, tmp_path):
    iris = load_dataset("iris")
    export(method().fit(iris.features, iris.labels), path := tmp_path / f"model{suffix}")
    assert "petal" in path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("method", "place", "value"),
    [
        (WANBIA, ["strengths", 0], 2),
        (WANBIA, ["strengths", 0], 0),
        (WANBIA, ["strengths"], []),
        (MANB, ["families"], []),
        (MANB, ["families", 0, "log_probs", 0, 0], -0.001),
        (MANB, ["families", 5, "log_probs", 0], None),
        (HNB, ["m"], 0),
        (HNB, ["pairs"], [[1]]),
        (HNB, ["pairs", 0, 0], -1),
        (HNB, ["pairs", 0, 40], 1000),
        (A2DE, ["m"], "one"),
        (A2DE, ["rows"], []),
        (A2DE, ["rows", 0, 0], 99),
        (A2DE, ["rows", 0, 5], -1),
        (A2DE, ["rows", 0, 1], 0.5),
        (A2DE, ["weights", 0], 0),
        (A2DE, ["weights"], 1),
    ],
)
def test_a_damaged_record_is_refused(method, place, value):
    model = method().fit(X, Y).model_
    record = entry = json.loads(json.dumps(model.to_record()))
    for key in place[:-1]:
        entry = entry[key]
    entry[place[-1]] = value
    with pytest.raises(ValueError, match=r"not valid|do not match|disagree"):
        type(model).from_record(record, model.schema)
