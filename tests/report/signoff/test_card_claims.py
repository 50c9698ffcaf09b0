"""A card claims no more than its rows and its parameters bear out."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from mcges import NaiveBayes
from mcges.report.signoff.card import _method, card_of, constraints_of
from mcges.report.signoff.card_findings import AGAINST, marks_of


def card_with(rows, events):
    """About 7% of the rows are events, and the value `c` has so many of each."""
    x = ["a"] * 1000 + ["b"] * 1000 + ["c"] * rows
    y = np.r_[np.arange(1000) < 50, np.arange(1000) < 90, np.arange(rows) < events]
    fitted = NaiveBayes().fit(pd.DataFrame({"x": x}), np.where(y, "yes", "no"))
    return card_of(fitted, fitted.model_)


@pytest.mark.parametrize(
    ("rows", "events", "effect", "is_marked"),
    [(10, 0, 0.5, False), (10, 6, -0.5, False), (30, 0, 0.5, False), (200, 0, 0.5, True)],
)
def test_only_rates_beyond_chance_run_against_an_effect(rows, events, effect, is_marked):
    card = card_with(rows, events)
    marks = marks_of(card, replace(card.effects[0], log_odds=np.c_[[0, 0, effect]]))
    assert (AGAINST in marks.signs[2]) == is_marked
    assert rows >= 20 or "Runs against" not in " ".join(marks.notes)
    assert "Trust" not in " ".join(marks.notes)


def test_an_ensemble_without_members_is_not_said_to_have_chains():
    assert "chains" not in _method("ensemble", {"n_members": 0})[1]


def test_limits_on_size_are_constraints():
    features, bins = constraints_of(card_with(10, 0).model, {"max_features": 2, "max_bins": 3})
    assert "at most 2 features" in features
    assert "at most 3 bins" in bins
