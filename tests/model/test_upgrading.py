"""What the counts in a file of version 2 can still tell of its numbers."""

import json

import numpy as np
import pandas as pd
import pytest

from mcges import MCDiscriminativeClassifier, load_model
from tests.assessment.simulated import coded, zeros


def as_version_2(record, X):
    """That release kept the deciles of each number, with its codes among the other values."""
    for spread, (_, cells) in zip(record["training"]["spreads"], X.items(), strict=True):
        cuts = np.unique(np.quantile(cells, np.arange(1, 10) / 10, method="lower"))
        rows = np.bincount(np.searchsorted(cuts, cells), minlength=len(cuts) + 2)
        spread.clear()
        spread |= {"low": cells.min(), "high": cells.max(), "cuts": [*cuts], "rows": rows.tolist()}
    del record["training"]["predicted"]
    return record | {"version": 2}


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    random, path = np.random.default_rng(0), tmp_path_factory.mktemp("old") / "model.json"
    X = pd.DataFrame({"months": coded(random, 2_000), "claims": zeros(random, 2_000)})
    y = random.random(2_000) < 0.1 + X["months"].abs() / 300 + 0.5 * (X["claims"] > 150)
    options = {"special": {"months": [-9, -8]}, "cuts": {"claims": [0, 75, 150, 300]}}
    MCDiscriminativeClassifier(**options).fit(X, y).save(path)
    path.write_text(json.dumps(as_version_2(json.loads(path.read_text()), X)))
    return X, load_model(path).model_.training


def test_the_refined_bins_hold_exactly_the_training_rows(upgraded):
    X, training = upgraded
    for at, spread in training.spreads.items():
        assert spread.rows.tolist() == spread.count(X.iloc[:, at].to_numpy()).tolist()


def test_codes_get_their_own_bins_and_so_do_the_amounts_beside_a_spike(upgraded):
    _, training = upgraded
    months, claims = training.spreads.values()
    assert (months.special, claims.cuts.tolist()) == ((-9, -8), [0, 75, 150, 300])
    assert (months.is_whole, claims.is_whole, training.predicted) == (True, False, None)
