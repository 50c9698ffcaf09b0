import hashlib
import pickle
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import mcges
from mcges import InputError, MCDiscriminativeClassifier, edit, recalibrate
from mcges.cli.main import main
from mcges.model.effects import EffectReader
from mcges.model.rates import worst_miss
from mcges.wording import signed

pytestmark = pytest.mark.filterwarnings("ignore::mcges.errors.McgesWarning")


def table(seed, n=2000, slope=1.0, shift=0.0):
    random = np.random.default_rng(seed)
    age = random.normal(size=n).round(2)
    X = pd.DataFrame({"age": age, "twin": (age + random.normal(0, 0.6, n)).round(2)})
    X["job"], X["town"] = random.choice(list("abcd"), n), random.choice(list("uv"), n)
    X["bend"] = random.uniform(-2, 2, n).round(2)
    score = 0.7 * X.age + 0.6 * X.twin + 0.8 * (X.job == "a") + 0.4 * X.bend**2 - 1.2
    score += 1.2 * X.age * (X.town == "u")
    return X, pd.Series(np.where(random.random(n) < expit(slope * score + shift), "bad", "good"))


X, y = table(0)


@pytest.fixture(scope="module")
def old():
    return MCDiscriminativeClassifier(positive="bad").fit(X, y)


def odds(classifier, rows=X):
    return logit(classifier.predict_proba(rows)[:, 0])


def shown(classifier, name):
    model = classifier.model_
    (effect,) = EffectReader(model, [0]).of([model.schema.nodes[name]])
    return dict(zip(effect.column.state_names, effect.log_odds[:, 0], strict=True))


@pytest.mark.slow
def test_a_refit_makes_up_for_a_removal_as_well_as_a_new_fit_does(old):
    before, (new_X, new_y) = pickle.dumps(old), table(1, 10_000)
    bare, refitted = edit(old, remove="twin"), edit(old, X, y, remove=["twin"])
    fresh = MCDiscriminativeClassifier().fit(X.drop(columns="twin"), y)
    best = log_loss(new_y, fresh.predict_proba(new_X.drop(columns="twin")))
    losses = [log_loss(new_y, each.predict_proba(new_X)) for each in (refitted, bare)]
    assert losses[0] < min(best + 0.003, losses[1])
    assert refitted.feature_importances_[1] == bare.feature_importances_[1] == 0
    assert not any("twin" in arc for arc in refitted.arcs_ + bare.arcs_)
    assert np.exp(refitted.model_.log_prior[0]) == pytest.approx((y == "bad").mean(), abs=0.01)
    assert pickle.dumps(old) == before


def contrast(classifier):
    effects = shown(classifier, "job")
    return effects["b"] - effects["a"]


@pytest.mark.parametrize(("name", "value"), [("job", "b"), ("town", "u")])
def test_a_set_moves_only_its_rows_by_the_new_effect_less_the_old(old, name, value):
    new, by = edit(old, set=(name, value, 0.9)), 0.9 - shown(old, name)[value]
    assert np.allclose(odds(new) - odds(old), by * (X[name] == value), atol=2e-5)
    said = str(new.model_.history[-1])
    assert f"by {signed(by)} " in said
    assert f"shows {signed(shown(new, name)[value])}." in said


def test_a_refit_holds_a_set_contrast_though_the_feature_interacts(old):
    new = edit(old, X, y, set=("town", "u", 0.9))
    wanted = 0.9 - shown(old, "town")["v"]
    assert shown(new, "town")["u"] - shown(new, "town")["v"] == pytest.approx(wanted, abs=1e-3)
    assert expit(odds(new)).mean() == pytest.approx((y == "bad").mean(), abs=1e-3)


@pytest.mark.parametrize("rows", [(), (X, y)])
def test_an_edit_tells_the_change_in_mean_probability(old, rows):
    new = edit(old, *rows, remove="age")
    told = re.search(r"of bad goes from (.*)% to (.*)%", new.model_.history[-1].steps[-1]).groups()
    means = [100 * expit(odds(each)).mean() for each in (old, new)]
    assert list(map(float, told)) == pytest.approx(means, abs=0.1 if rows else 1)


@pytest.mark.parametrize("rows", [(), (X, y)])
def test_a_set_contrast_outlasts_later_edits(old, rows):
    first = edit(old, *rows, set=[("job", "b", 0.9)])
    assert contrast(first) == pytest.approx(0.9 - shown(old, "job")["a"], abs=1e-3)
    second = edit(pickle.loads(pickle.dumps(first)), X, y, pool={"job": ["c", "d"]}, remove="twin")
    assert contrast(second) == pytest.approx(contrast(first), abs=1e-3)
    assert np.allclose(odds(second, X.assign(job="c")), odds(second, X.assign(job="d")))
    with pytest.raises(InputError, match="earlier edit set"):
        edit(second, remove="job")


@pytest.mark.slow
def test_directions_hold_for_every_row_through_a_later_recut(old):
    first = edit(old, X, y, increasing="bend", decreasing="age")
    second = edit(first, *table(2), cuts={"age": [-1, 0, 1]})
    assert second.cut_points_["age"].tolist() == [-1, 0, 1]
    for each in (first, second):
        for name, sign in (("bend", 1), ("age", -1)):
            path = [odds(each, X[:30].assign(**{name: at})) for at in np.linspace(-3, 3, 25)]
            assert (sign * np.diff(path, axis=0)).min() > -1e-9
    with pytest.raises(InputError, match="contradicts"):
        edit(second, X, y, decreasing="bend")
    with pytest.raises(InputError, match="contradicts"):
        edit(second, set=("bend", -1.9, 2))


@pytest.mark.slow
def test_a_removed_feature_may_be_blank_in_later_rows(old, tmp_path):
    blank = X.assign(twin=np.nan, job=None)
    first = edit(old, remove=["twin", "job"])
    edit(first, blank, y, increasing="age").save(tmp_path / "new.json")
    new = mcges.load_model(tmp_path / "new.json")
    assert np.allclose(odds(new, blank), odds(new))


def test_an_interaction_can_be_removed(old):
    def unevenness(each):
        rows = X.assign(job="a")
        return np.ptp(odds(each, rows.assign(town="u")) - odds(each, rows.assign(town="v")))

    assert unevenness(old) > 1
    assert unevenness(edit(old, remove_interaction=[("age", "town")])) < 1e-9


def test_recalibration_is_a_logistic_regression_on_the_log_odds(old):
    new_X, new_y = table(3, slope=0.6, shift=-1)
    scores = odds(old, new_X)[:, None]
    line = LogisticRegression(C=1e12, tol=1e-10).fit(scores, new_y == "bad")
    new = recalibrate(old, new_X, new_y)
    assert np.allclose(odds(new, new_X), line.decision_function(scores), atol=1e-4)
    assert new.model_.training.scores[0].high == pytest.approx(expit(odds(new).max()), abs=1e-5)
    with pytest.warns(mcges.McgesWarning, match="flatter"):
        mcges.evaluate(new, new_X, new_y)


def test_a_base_rate_moves_only_the_intercept_and_outlasts_an_edit(old):
    new = recalibrate(old, base_rate=0.05)
    assert np.allclose(odds(new) - odds(old), logit(0.05) - logit((y == "bad").mean()), atol=0.01)
    later = edit(new, X, y, pool={"job": ["c", "d"]})
    assert np.exp(later.model_.log_prior[0]) == pytest.approx(0.05, abs=0.003)


def test_three_classes_get_their_shares_back():
    labels = y.where(X.bend < 1, "other")
    three = MCDiscriminativeClassifier().fit(X.drop(columns="bend"), labels)
    kept = (labels != "bad") | (X.index % 3 == 0)
    rows = X.drop(columns="bend")[kept]
    for new in (
        recalibrate(three, rows, labels[kept]),
        edit(three, rows, labels[kept], remove="job"),
    ):
        shares = labels[kept].value_counts(normalize=True).sort_index()
        assert np.allclose(new.predict_proba(rows).mean(axis=0), shares, atol=1e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda old: edit(old, remove="agee"), "Did you mean 'age'"),
        (lambda old: edit(old, set=("job", "z", 1)), "no value 'z'"),
        (lambda old: edit(old, cuts={"age": [0]}), "Give labelled rows"),
        (lambda old: edit(old, X, y, cuts={"age": [0, 99]}), "too few rows"),
        (lambda old: edit(old, X, y, increasing="job"), "no order"),
        (lambda old: edit(old), "No edit"),
        (lambda old: edit(old, *table(4, 30), remove="job"), "30 .* fitted on 2,000.* 1,000 oth"),
        (lambda old: edit(old, X, y.map({"bad": "good", "good": "bad"}), remove="job"), "chance"),
        (lambda _: edit(mcges.NaiveBayes().fit(X, y), remove="age"), "cannot be edited"),
        (lambda old: recalibrate(old, X, ["bad"] * len(X)), "only one class"),
        (lambda old: recalibrate(old, X, y.map({"bad": "good", "good": "bad"})), "slope is -"),
        (lambda old: recalibrate(old, X, old.predict(X)), "infinite"),
        (lambda old: recalibrate(old, base_rate=5), "between 0 and 1"),
    ],
)
def test_bad_input_is_refused(old, call, message):
    with pytest.raises(InputError, match=message):
        call(old)


@pytest.mark.slow
def test_the_commands_keep_a_history_and_spare_the_old_file(old, tmp_path, monkeypatch):
    def run(line, status=0):
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    monkeypatch.chdir(tmp_path)
    old.save("old.json")
    X.assign(**{"class": y}).to_csv("rows.csv", index=False)
    checksum = hashlib.sha256(Path("old.json").read_bytes()).hexdigest()
    assert "reads it" in run("edit old.json --remove age -o old.json", 2)
    edits = "--pool job=c,d --set job a -0.5 --cuts age=0 --note <why>"
    assert "both figures flatter" in run(f"edit old.json rows.csv {edits} -o new.json")
    run("recalibrate new.json --base-rate 0.1 -o last.json")
    assert checksum in run("show last.json")
    for suffix in ("html", "sql", "csv", "bif"):
        run(f"show last.json -o out.{suffix}")
    card = Path("out.html").read_text(encoding="utf-8")
    assert all(text in card for text in (checksum, "&lt;why&gt;", "Changes since the fit"))
    assert hashlib.sha256(Path("old.json").read_bytes()).hexdigest() == checksum


def test_a_file_of_version_2_can_be_edited(tmp_path):
    samples = Path(__file__).parents[1] / "samples"
    old = mcges.load_model(shutil.copy(samples / "model-v2-discriminative.json", tmp_path))
    edit(old, remove=old.features_used_[0]).save(tmp_path / "new.json")
    new = mcges.load_model(tmp_path / "new.json")
    assert new.features_used_ == old.features_used_[1:]
    assert new.model_.training.validation is None


def test_an_edit_on_the_fewest_rows_allowed_keeps_what_was_learnt(old):
    new, held_out = edit(old, *table(4, 1_000), pool={"job": ["c", "d"]}), table(1, 10_000)
    before, after = (log_loss(held_out[1], each.predict_proba(held_out[0])) for each in (old, new))
    assert after < before + 0.003


def test_the_card_tells_the_rows_of_the_fit_from_those_of_an_edit(old, tmp_path):
    edit(old, *table(4, 1_200), remove="job").save(tmp_path / "new.json")
    line = ["show", str(tmp_path / "new.json"), "-o", str(tmp_path / "card.html")]
    CliRunner().invoke(main, line, catch_exceptions=False)
    card = (tmp_path / "card.html").read_text(encoding="utf-8")
    assert "It learnt from 2,000 rows." in card
    assert "An edit refitted it on 1,200 rows" in card
    assert "2,000 rows, and then in an edit 1,200 rows" in card
    assert "changed once" in card


@pytest.mark.parametrize(
    "change",
    [
        lambda old: recalibrate(old, base_rate=0.05),
        lambda old: recalibrate(old, *table(3, slope=0.6, shift=-1)),
        lambda old: edit(old, remove="twin", pool={"job": ["a", "b"]}, set=("town", "u", 1)),
        lambda old: edit(recalibrate(old, base_rate=0.05), remove="town"),
    ],
)
def test_the_training_rows_show_no_shift_after_a_change(old, change):
    assert mcges.monitor(change(old), X).contributions["shift"].abs().max() < 1e-6


def test_a_change_makes_partial_answers_neither_rough_nor_smooth(old):
    rare, flat = recalibrate(old, base_rate=0.05), recalibrate(old, *table(3, slope=0.4, shift=-1))
    for each in (old, rare, flat, edit(old, set=("job", "b", 2))):
        assert not worst_miss(each.model_)
    rough = pickle.loads(pickle.dumps(old))
    counts = rough.model_.training.counts[rough.model_.schema.nodes["job"]]
    counts[[0, 1]] = counts[[1, 0]]
    for each in (rough, recalibrate(rough, base_rate=0.05)):
        assert "job = a" in worst_miss(each.model_) or "job = b" in worst_miss(each.model_)


def test_a_blank_or_na_names_the_missing_cell(old):
    rows = X[["age"]].mask((X.job == "a").to_numpy()[:, None])
    gappy = MCDiscriminativeClassifier(positive="bad").fit(rows, y)
    by = -shown(gappy, "age")["(missing)"]
    for mark in ("", "NA"):
        new = edit(gappy, set=("age", mark, 0))
        assert np.allclose(odds(new, rows) - odds(gappy, rows), by * rows.age.isna(), atol=2e-5)
        assert "the effect of a missing age to 0" in new.model_.history[-1].steps[0]
    with pytest.raises(InputError, match="no effect for a missing cell"):
        edit(old, set=("age", "", 0))


def test_an_edit_leaves_no_solver_noise(old):
    new = edit(old, X, y, increasing="bend", cuts={"age": [-1, 0, 1]}, set=("job", "b", 0.3))
    for term in new.model_.score_tables():
        assert np.abs(term.values - term.values.round(5)).max() < 1e-13
