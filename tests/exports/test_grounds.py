"""Points and reasons are the same in `predict` and in SQL, and points are the scorecard's."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from mcges import InputError, NaiveBayes, export, load_dataset, predictions
from mcges.cli.main import main
from mcges.model import family
from mcges.presets import build_preset
from tests.exports.test_same_answers import answered
from tests.exports.test_scorecard import totals, written
from tests.model.random_models import quietly, random_model, with_unseen

SCALE = (600, 50, 20)
EMBEDDED = ["sqlite", "duckdb"]


def agreed(database, classifier, rows, folder, **options):
    """The query's rows that got an answer, each checked against that of `predictions`."""
    found = database.answers(classifier, rows.assign(n=range(len(rows))), folder, id="n", **options)
    found = found.sort_values("n", ignore_index=True).drop(columns="n")
    expected = quietly(predictions, classifier, rows, proba=True, **options).reset_index(drop=True)
    assert list(found) == list(expected)
    has_answer = found["prediction"].notna()
    assert found[~has_answer].isna().all(axis=None)
    for name in found:
        ours, theirs = expected[name][has_answer], found[name][has_answer]
        if ours.dtype.kind in "if":
            np.testing.assert_allclose(theirs.astype(float), ours, 0, 1e-6, err_msg=name)
        else:
            assert [*theirs.fillna("")] == [*ours.astype(object).fillna("")], name
    return found[has_answer]


def check_random_model(database, seed, folder, has_codes):
    classifier, whole = random_model(seed)
    whole = whole.replace(5e-324, 1e-30)  # MariaDB gives no answer for a subnormal number
    n_rows, n_features = whole.shape
    one = np.arange(n_rows)[:, None] % n_features == np.arange(n_features)
    several = np.random.default_rng(seed).random(whole.shape) < 0.3
    rows = pd.concat([whole, with_unseen(whole, one), with_unseen(whole, several)])
    codes = dict(zip(whole.columns, ["it's; --", "007", "it's; --"], strict=False))
    options = {"points": SCALE, "reasons": 3, "positive": classifier.classes_[seed % 2]}
    options |= {"reason_codes": codes} if has_codes else {}
    found = agreed(database, classifier, rows, folder, **options)
    assert set(range(2 * n_rows)) <= set(found.index)
    assert found["reason_1"].notna().any()


@pytest.mark.slow
@pytest.mark.parametrize("dialect", EMBEDDED)
@pytest.mark.parametrize("seed", [0, 2, 3, 5, 7, 8, 10])
def test_sql_agrees_with_predict(started, dialect, seed, tmp_path):
    check_random_model(started(dialect), seed, tmp_path, has_codes=seed in (2, 5, 8))


@pytest.mark.slow
@pytest.mark.parametrize("dialect", ["postgres", "mysql"])
def test_the_servers_agree_too(started, dialect, tmp_path):
    check_random_model(started(dialect), 0, tmp_path, has_codes=True)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["MGD", "KDB"])
def test_a_real_table_whose_reasons_are_for_the_prediction(started, method, tmp_path, monkeypatch):
    monkeypatch.setattr(family, "SMALL_TABLE", 0)
    crx = load_dataset("crx", missing="category")
    labels = np.where(crx.labels == "+", "kept", "sent")
    X = crx.features.astype(dict.fromkeys(crx.features.select_dtypes("category"), object))
    classifier = build_preset(method, costs=[[0, 1], [4, 0]]).fit(X, labels)
    rows = with_unseen(X[:300], np.arange(300)[:, None] % 20 == np.arange(15))
    found = agreed(started("sqlite"), classifier, rows, tmp_path, reasons=4)
    assert len(found) > 280 and found["prediction"].nunique() == 2


@pytest.mark.parametrize("seed", [0, 3, 8])
def test_points_are_the_sum_of_the_scorecards_lines(seed, tmp_path):
    classifier, rows = random_model(seed)
    options = {"points": SCALE, "positive": classifier.classes_[seed % 2]}
    summed = totals(written(classifier, tmp_path, **options), classifier, rows, "points")
    assert [*predictions(classifier, rows, **options)["points"]] == [*summed[:, seed % 2]]


def twins():
    """Three copies of a column, and one that says next to nothing."""
    a = np.repeat(["u", "v", "u", "v"], [800, 200, 200, 800])
    faint = np.resize(["p", "q"], 2000)
    faint[1] = "p"
    X = pd.DataFrame({"a": a, "b": a, "c": a, "faint": faint})
    return NaiveBayes(positive="bad").fit(X, np.repeat(["bad", "good"], 1000)), X[:1]


def test_a_row_without_a_line_gets_its_log_odds_on_the_scale():
    classifier, row = twins()
    found = quietly(predictions, classifier, row.assign(a="new"), points=SCALE, proba=True).iloc[0]
    assert found["points"] == round(600 + 20 * np.log2(found["p_good"] / found["p_bad"] / 50))


@pytest.mark.parametrize("dialect", EMBEDDED)
@pytest.mark.parametrize(
    ("codes", "reasons", "first"),
    [
        (None, ["a = u", "b = u", "c = u", ""], 1),
        ({"b": "R2", "c": "R2"}, ["R2", "a = u", ""], 2),
    ],
)
def test_ties_tiny_reasons_and_shared_codes(started, dialect, codes, reasons, first, tmp_path):
    classifier, row = twins()
    assert 0 < predictions(classifier, row, contributions=True)["c_faint"][0] < 0.01
    found = agreed(started(dialect), classifier, row, tmp_path, reasons=9, reason_codes=codes)
    assert [*found.filter(regex=r"reason_\d$").iloc[0].fillna("")] == reasons
    assert found["reason_1_log_odds"][0] == pytest.approx(first * np.log(801 / 201))


def test_a_model_that_uses_no_feature(started, tmp_path):
    X = pd.DataFrame({"x": ["a", "b"] * 20})
    classifier = build_preset("MG").fit(X, [0, 0, 1, 1] * 10)
    found = agreed(started("sqlite"), classifier, X, tmp_path, reasons=2, points=SCALE)
    assert set(found["points"]) == {487}


@pytest.mark.parametrize(
    ("seed", "options", "message"),
    [
        (1, {"reasons": 2}, "has 3 classes"),
        (1, {"points": SCALE}, "need two classes"),
        (6, {"points": SCALE}, "average of several"),
        (5, {"points": SCALE}, "positive"),
        (5, {"reasons": 2, "dialect": "snowflake"}, "only for the dialects"),
        (5, {"reasons": 2, "id": "reason_1"}, "the query itself gives"),
        (5, {"reason_codes": {"a": "b"}}, "needs a number of reasons"),
    ],
)
def test_refusals(seed, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        export(random_model(seed)[0], tmp_path / "m.sql", **options)
    assert not [*tmp_path.iterdir()]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("feature,code\na,1\nfant,2\n", r"codes.csv, \w+ 3 names 'fant'.*Did you mean 'faint'"),
        ("feature,code\na,1\nA,2\n", r"3 gives 'A' the code '2', but it has '1'"),
        ("feature,code\na,\n", "2 needs both"),
        ("feature,reason\na,x\n", "codes.csv has no column 'code'"),
        ("feature,code\n", "codes.csv"),
    ],
)
def test_a_bad_file_of_codes(text, message, tmp_path):
    (tmp_path / "codes.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        predictions(*twins(), reasons=1, reason_codes=tmp_path / "codes.csv")


def test_the_commands_keep_a_code_as_text_and_may_be_run_again(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    classifier, row = twins()
    classifier.save("m.json")
    row.to_csv("rows.csv", index=False)
    (tmp_path / "codes.csv").write_text("feature,code\nb,007\nc,007\n")
    flags = "--points 600,50,20 --reasons 1 --reason-codes codes.csv"
    for command in ["predict m.json rows.csv -o out.csv", "show m.json -o m.sql"] * 2:
        result = CliRunner().invoke(main, f"{command} {flags}".split())
        assert result.exit_code == 0, result.output
    assert pd.read_csv("out.csv", dtype=str).iloc[0, :3].tolist() == ["bad", "367", "007"]
    assert "'007'" in (tmp_path / "m.sql").read_text()


@pytest.mark.parametrize("suffix", [".sql", ".onnx"])
def test_available_cases_are_answered_or_refused(started, suffix, tmp_path):
    car = load_dataset("car")
    rows, labels = car.features[::7], car.labels[::7]
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.2)
    with pytest.raises(InputError, match=r"blank in '\w+' and '\w+'.*missing='category'"):
        export(build_preset("KDB", missing="available").fit(rows, labels), tmp_path / f"m{suffix}")
    naive = build_preset("NB", missing="available").fit(rows, labels)
    assert answered(started("onnx" if suffix == ".onnx" else "sqlite"), naive, rows, tmp_path).all()
