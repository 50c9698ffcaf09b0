"""A classifier's effects, its plot and its display."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.special import logit
from sklearn import config_context

from mcges import InputError, NaiveBayes, explain, export
from mcges.presets import build_preset
from mcges.report.signoff.card import card_of
from tests.model.random_models import random_model

MARKUP = "<img src=x>"


def islands(method):
    """Each island has one rival of "a", and lacks the other."""
    counts = {"east": (50, 100, 0), "west": (50, 0, 100)}
    cells = [(at, y) for at, some in counts.items() for y in np.repeat(list("abc"), some)]
    table = pd.DataFrame(cells, columns=["island", "y"])
    table = pd.concat([table, table[table["y"] == "c"]], ignore_index=True)
    return build_preset(method).fit(table[["island"]], table["y"])


@pytest.mark.parametrize("seed", [0, 3, 1])
def test_effects_are_the_cards_numbers(seed):
    classifier, _ = random_model(seed)
    card = card_of(classifier, classifier.model_)
    expected = pd.concat([effect.table(card.labels) for effect in card.effects], ignore_index=True)
    expected = expected.rename(columns={"bin": "value", "rate": "event_rate"})
    pd.testing.assert_frame_equal(classifier.effects(), expected)


@pytest.mark.parametrize("method", ["NB", "KDB", "A2DE"])
def test_a_counted_effect_is_on_the_odds_against_all_the_rest(method, tmp_path):
    classifier = islands(method)
    chances = classifier.predict_proba(pd.DataFrame({"island": ["east", "west"]}))
    expected = logit(chances) - logit(np.exp(classifier.model_.log_prior))
    np.testing.assert_allclose(classifier.effects()["log_odds"], expected.ravel(), atol=1e-9)
    export(classifier, tmp_path / "card.html")
    page = (tmp_path / "card.html").read_text("utf-8")
    assert "odds of a class against all the rest" in page and "Runs against" not in page


def test_the_card_says_that_mgds_factors_are_against_one_rival_at_a_time(tmp_path):
    export(islands("MGD"), tmp_path / "card.html")
    assert "against one rival class at a time" in (tmp_path / "card.html").read_text("utf-8")


def test_the_plot_has_the_tables_numbers_on_the_given_axis():
    classifier, _ = random_model(0)
    for name, table in classifier.effects().groupby("feature"):
        axes = Figure().add_subplot()
        assert classifier.plot_effects(name, ax=axes) is axes
        points, _, (bars,) = axes.containers[0]
        np.testing.assert_allclose(points.get_ydata().astype(float), table["log_odds"])
        np.testing.assert_allclose(np.array(bars.get_segments())[..., 1], table[["low", "high"]])
    with pytest.raises(InputError, match="no feature 'nothing'"):
        classifier.plot_effects("nothing")


def test_a_fitted_classifier_and_an_explanation_display_users_text_as_text():
    X = pd.DataFrame({MARKUP: [MARKUP, "b"] * 10})
    classifier = NaiveBayes()
    assert "sk-" in classifier._repr_mimebundle_()["text/html"]
    assert "sk-" in classifier._repr_html_()
    classifier.fit(X, pd.Series([MARKUP, "no"] * 10, name=f"y{MARKUP}"))
    page = classifier._repr_mimebundle_()["text/html"]
    assert "Fitted on 20 rows" in page and page == classifier._repr_html_()
    for html in (page, explain(classifier, X)._repr_html_()):
        assert "<table>" in html and "&lt;img src=x&gt;" in html and "<img" not in html
    with config_context(display="text"):
        assert list(classifier._repr_mimebundle_()) == ["text/plain"]
