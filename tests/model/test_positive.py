"""No guess at the positive class decides an answer."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mcges import (
    InputError,
    MCDiscriminativeClassifier,
    McgesWarning,
    NaiveBayes,
    cross_validate,
    evaluate,
    export,
    load_model,
    load_table,
    predictions,
)
from mcges.api.fitting import fit_file
from mcges.api.methods import Knowledge
from mcges.presets import LEARNERS, learner_class

SAMPLES = Path(__file__).parents[1] / "samples"
RANDOM = np.random.default_rng(0)
X = pd.DataFrame({"debt": RANDOM.uniform(0, 10, 600), "job": RANDOM.choice(["a", "b"], 600)})
IS_EVENT = RANDOM.random(600) < 1 / (1 + np.exp(7 - X["debt"].to_numpy()))
Y = pd.Series(np.where(IS_EVENT, "bad", "good"), name="y")
ENDS = pd.DataFrame({"debt": [1.0, 9.5], "job": "a"})


def chances_of(label, classifier):
    return classifier.predict_proba(ENDS)[:, classifier.classes_.tolist().index(label)]


@pytest.mark.parametrize("pair", [("good", "bad"), ("no event", "event"), (1, 2), ("B", "M")])
def test_what_would_flip_with_the_class_asks_for_it(pair, tmp_path):
    y = np.array(pair)[IS_EVENT * 1]
    fitted = MCDiscriminativeClassifier().fit(X, y)
    for call in (
        lambda: MCDiscriminativeClassifier({"debt": 1}).fit(X, y),
        lambda: predictions(fitted, X, threshold=0.2),
        lambda: evaluate(fitted, X, y, threshold=0.2),
        lambda: export(fitted, tmp_path / "card.csv", points=(600, 50, 20)),
        lambda: export(fitted, tmp_path / "model.sql", threshold=0.2),
    ):
        with pytest.raises(InputError, match="speaks of the positive class") as asked:
            call()
        assert {each.value for each in asked.value.options if each.name == "positive"} == {*pair}
    low, high = chances_of(
        pair[1], MCDiscriminativeClassifier({"debt": 1}, positive=pair[1]).fit(X, y)
    )
    assert low < 0.05 < 0.8 < high


@pytest.mark.parametrize(
    "pair", [(0, 1), (-1, 1), (False, True), ("no", "Yes"), ("-", "+"), ("N", "Y"), ("0.0", "1.0")]
)
def test_a_usual_pair_needs_no_asking(pair):
    fitted = MCDiscriminativeClassifier({"debt": 1}).fit(X, np.array(pair)[IS_EVENT * 1])
    assert chances_of(pair[1], fitted)[1] > 0.8
    assert (predictions(fitted, ENDS, threshold=0)["prediction"] == pair[1]).all()


def test_a_direction_asks_in_an_experiment_too_and_follows_the_answer(tmp_path):
    X.join(Y).to_csv(path := tmp_path / "t.csv", index=False)
    method = {"name": "MGD", "params": {"monotone": {"debt": 1}}}
    with pytest.raises(InputError, match="positive class"):
        cross_validate(load_table(path, "y"), [method], folds=2)
    fitted = fit_file(path, "y", positive="BAD", knowledge=Knowledge(increasing=["debt"]), folds=2)
    assert fitted.model_.training.validation.measures["auc"][0] > 0.85


@pytest.mark.filterwarnings("ignore:The model was trained")
def test_reasons_are_for_the_prediction_and_descriptions_for_the_rarer_class(tmp_path):
    fitted = MCDiscriminativeClassifier().fit(X, Y)
    found = predictions(fitted, ENDS, reasons=1)
    assert found["prediction"].tolist() == ["good", "bad"]
    assert found["reason_1"].str.startswith("debt").all()
    assert evaluate(fitted, X, Y).positive == "bad"
    export(fitted, tmp_path / "card.csv")
    assert set(pd.read_csv(tmp_path / "card.csv")["class"]) == {"bad"}
    X.join(Y).to_csv(tmp_path / "t.csv", index=False)
    assert fit_file(tmp_path / "t.csv", "y", folds=2).model_.training.validation.positive == "bad"


@pytest.mark.parametrize("learner", LEARNERS)
def test_every_classifier_takes_it(learner):
    assert clone(learner_class(learner)(positive="bad")).positive == "bad"


def test_it_survives_cloning_saving_and_refitting(tmp_path):
    fitted = MCDiscriminativeClassifier({"debt": 1}, positive="bad").fit(X, Y)
    fitted.save(tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    for again in (clone(fitted), loaded, clone(loaded), pickle.loads(pickle.dumps(fitted))):
        assert again.fit(X, Y).model_.positive == 0
        assert chances_of("bad", again) == pytest.approx(chances_of("bad", fitted))


@pytest.mark.parametrize(
    "stored", ["model-v2-steered.json", "pickles-v2/loaded-from-a-model-file.pickle"]
)
def test_a_released_model_has_its_class_and_its_direction(stored):
    path = SAMPLES / stored
    old = load_model(path) if path.suffix == ".json" else pickle.loads(path.read_bytes())
    assert (old.positive, old.monotone) == ("bad", {"debt": 1})
    assert old.model_.class_weights @ old.model_.training.class_counts == pytest.approx(300)
    assert np.diff(chances_of("bad", old.fit(X, Y))) > 0.5


def test_labels_that_are_numbers_are_in_their_order(tmp_path):
    X.assign(y=np.where(X["debt"] > 5, 10, 2)).to_csv(path := tmp_path / "t.csv", index=False)
    fitted = fit_file(path, "y", method="NB", folds=2, keep=["debt"])
    assert fitted.classes_.tolist() == [2, 10]
    assert fitted.model_.training.validation.positive == "10"
    X.assign(y=np.arange(600) % 12 + 1).to_csv(path, index=False)
    assert fit_file(path, "y", method="NB", folds=0).classes_.tolist() == list(range(1, 13))


@pytest.mark.parametrize("class_weight", ["balanced", {"bad": 7}])
def test_points_stand_for_real_odds_when_the_classes_are_weighted(class_weight, tmp_path):
    points = []
    for weights in (None, class_weight):
        fitted = MCDiscriminativeClassifier(positive="bad", class_weight=weights).fit(X, Y)
        fitted.save(tmp_path / "model.json")
        export(load_model(tmp_path / "model.json"), tmp_path / "card.csv", points="600,50,20")
        points.append(pd.read_csv(tmp_path / "card.csv")["points"].tolist())
    assert points[0] == pytest.approx(points[1], abs=2)  # the weights would move the base by 20


@pytest.mark.parametrize("arc", [("a", "b"), ("b", "a")])
def test_a_forbidden_arc_rules_the_interaction_out(arc):
    bits = pd.DataFrame(RANDOM.random((400, 2)) < 0.5, columns=["a", "b"])
    y = bits["a"] ^ bits["b"]
    assert MCDiscriminativeClassifier().fit(bits, y).interactions_ == [("a", "b")]
    assert MCDiscriminativeClassifier(forbidden_arcs=[arc]).fit(bits, y).interactions_ == []


def test_a_pipeline_is_exported_only_if_it_changes_no_column(tmp_path):
    scaled = make_pipeline(StandardScaler(), NaiveBayes()).fit(X[["debt"]], Y)
    with pytest.raises(InputError, match="Fit the classifier alone"):
        export(scaled, tmp_path / "model.sql")
    export(make_pipeline("passthrough", NaiveBayes()).fit(X, Y), tmp_path / "model.sql")
    assert '"debt"' in (tmp_path / "model.sql").read_text()


def test_tools_that_recode_the_labels_still_work_or_say_why_not():
    found = cross_val_predict(NaiveBayes(positive="bad"), X, Y, cv=2, method="predict_proba")
    assert found[IS_EVENT, 0].mean() > 0.5
    steered = MCDiscriminativeClassifier({"debt": 1}, positive="bad")
    with pytest.raises(InputError, match="recoded the labels"):
        cross_val_predict(steered, X, Y, cv=2, method="predict_proba")
    with pytest.warns(McgesWarning, match="run against the direction declared for 'debt'"):
        cross_val_predict(
            steered.set_params(positive=1), X, 2 - IS_EVENT, cv=2, method="predict_proba"
        )


def test_a_released_model_keeps_the_class_that_was_positive_then():
    old = load_model(SAMPLES / "model-v1-network.json")
    assert (old.classes_.tolist(), old.positive, old.model_.positive) == (["+", "-"], "-", 1)
