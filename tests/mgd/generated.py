"""Tables whose truth is known."""

import numpy as np
import pandas as pd
from scipy.special import expit


def labels(log_odds, rng):
    return (rng.random(len(log_odds)) < expit(np.asarray(log_odds, float))).astype(int)


def numbers(n_rows, n_features, rng):
    return pd.DataFrame(rng.normal(size=(n_rows, n_features))).add_prefix("x")


def loans(n_rows=1500, seed=0):
    """Mixed columns that depend on each other, with an interaction, blanks and a noise column."""
    rng = np.random.default_rng(seed)
    home = rng.choice(["owner", "rent", "parents"], n_rows, p=[0.5, 0.3, 0.2])
    has_assets = rng.random(n_rows) < np.where(home == "owner", 0.995, 0.3)
    age = rng.integers(18, 70, n_rows).astype(float)
    X = pd.DataFrame(
        {
            "age": age,
            "income": np.round(20 + age / 2 + rng.normal(0, 8, n_rows), 1),
            "home": home,
            "assets": has_assets * rng.integers(1, 500, n_rows) * 10.0,
            "record": rng.choice(["no", "yes"], n_rows, p=[0.6, 0.4]),
            "colour": rng.choice(["red", "blue"], n_rows),
        }
    )
    slope = np.where(X.record == "yes", 0.08, -0.05)
    log_odds = slope * (age - 40) - 0.04 * (X.income - 40) - (home == "owner") - 0.8 * has_assets
    X.loc[rng.random(n_rows) < 0.05, "income"] = np.nan
    return X, pd.Series(np.array(["good", "late"])[labels(log_odds, rng)], name="status")


def log_odds(classifier, X):
    return np.diff(classifier.predict_log_proba(X))[:, 0]
