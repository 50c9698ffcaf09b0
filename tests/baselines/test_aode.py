"""AODE from the counts of pairs, against the average of its networks counted one by one."""

import numpy as np
import pandas as pd
import pytest

from mcges import AODE, load_model
from mcges.baselines import aode
from mcges.model.mixture import Mixture
from tests.model.random_models import quietly


def table(n_features, rng):
    X = pd.DataFrame(rng.choice(list("abc"), (200, n_features), p=[0.6, 0.3, 0.1])).add_prefix("x")
    return X, np.where(rng.random(200) < 0.5, X.x0, X.x1)


@pytest.mark.parametrize("smoothing", ["additive", "bdeu"])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_it_equals_its_members_also_on_unseen_values(smoothing, is_weighted, monkeypatch, tmp_path):
    rng = np.random.default_rng(0)
    (X, y), weights = table(5, rng), rng.random(200) if is_weighted else None
    rows = X.mask(rng.random(X.shape) < 0.15, "new")
    fast = AODE(0.5, smoothing=smoothing).fit(X, y, weights)
    fast.save(tmp_path / "model.json")
    found = [quietly(m.predict_proba, rows) for m in (fast, load_model(tmp_path / "model.json"))]
    monkeypatch.setattr(aode, "fits_pairs", lambda sizes: False)
    slow = AODE(0.5, smoothing=smoothing).fit(X, y, weights)
    expected = np.exp(Mixture(slow.model_.members).log_posterior(rows))
    np.testing.assert_allclose(found, [expected] * 2, atol=1e-12)


def test_a_product_too_small_to_hold_is_redone_in_logarithms():
    y = np.repeat(["a", "b"], 50)
    X = pd.DataFrame({f"x{at}": y for at in range(30)})
    classifier, row = AODE(1e-50).fit(X, y), X[:1].copy()
    row.iloc[0, :14] = "b"  # so that every member finds it all but impossible
    expected = Mixture(classifier.model_.members).log_posterior(row)
    assert np.isfinite(expected).all()
    np.testing.assert_allclose(classifier.predict_log_proba(row), expected, atol=1e-9)
