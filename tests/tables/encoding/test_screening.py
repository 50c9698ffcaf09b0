"""Python leaves out of a table what the command does."""

import pickle

import numpy as np
import pandas as pd
import pytest

from mcges import (
    BayesianTreeRegressor,
    InputError,
    MCDiscriminativeClassifier,
    McgesWarning,
    NaiveBayes,
    contributions,
    load_model,
    load_table,
)
from mcges.api.fitting import fit_file

pytestmark = pytest.mark.filterwarnings("ignore::mcges.McgesWarning")
RANDOM, N = np.random.default_rng(0), 300
Y = pd.Series(RANDOM.integers(0, 2, N), name="y")
X = pd.DataFrame(
    {
        "X": np.arange(N) + 1,
        "age": RANDOM.normal(50 + 8 * Y, 9).round(1),
        "story": [f"the patient in bed {n} slept badly" for n in range(N)],
        "ref": [f"K{n:05}" for n in RANDOM.permutation(N)],
        "seen": RANDOM.choice(["2024-01-31", "2024-02-28", "2024-03-31"], N),
        "debt": [f"${n:,}" if n % 9 else "?" for n in RANDOM.integers(0, 9000, N) + 4000 * Y],
        "smokes": np.where(RANDOM.random(N) < 0.3 + 0.4 * Y, "yes", RANDOM.choice(["no", "No"], N)),
        "patient_id": np.arange(N) // 3,
    }
)
USED = ["age", "debt", "smokes"]


@pytest.mark.parametrize("method", [NaiveBayes, MCDiscriminativeClassifier])
def test_the_command_and_python_give_one_model(method, tmp_path):
    X.join(Y).to_csv(path := tmp_path / "table.csv", index=False)
    by_command = fit_file(path, "y", method="NB" if method is NaiveBayes else "MGD", folds=0)
    with pytest.warns(McgesWarning, match=r"'story' \(free text\).*keep="):
        fitted = method().fit(X, Y)
    assert [column.name for column in fitted.model_.columns] == USED
    np.testing.assert_allclose(fitted.predict_proba(X), by_command.predict_proba(X[USED]))


def test_the_estimator_still_takes_the_table_that_it_was_given(tmp_path):
    fitted = NaiveBayes().fit(X, Y)
    fitted.save(path := tmp_path / "model.json")
    assert "slept" not in path.read_text()
    for again in (fitted, load_model(path), pickle.loads(pickle.dumps(fitted))):
        assert (again.n_features_in_, again.feature_names_in_.tolist()) == (8, list(X))
        assert X.columns[again.feature_importances_ > 0].tolist() == USED
        expected = again.predict_proba(X)[0]
        assert again.predict_proba(X[:1])[0] == pytest.approx(expected)
        assert list(again.predict_one(X.iloc[0].to_dict()).values()) == pytest.approx(expected)
        assert list(contributions(again, X)) == ["base", *(f"c_{name}" for name in USED)]


def test_a_column_that_is_vouched_for_stays(tmp_path):
    assert "story" in NaiveBayes(keep=["story"]).fit(X, Y).features_used_
    assert "X" in MCDiscriminativeClassifier(cuts={"X": [99]}).fit(X, Y).cut_points_
    X.join(Y).to_csv(path := tmp_path / "table.csv", index=False)
    table = load_table(path, "y", keep=["ref", "patient_id"])
    assert not NaiveBayes().fit(table.features[::2], table.labels[::2]).left_out_


def test_a_position_is_not_silently_moved():
    with pytest.raises(InputError, match=r"'X' is left out.*by name"):
        MCDiscriminativeClassifier(monotone={1: 1}).fit(X, Y)


def test_the_regressor_screens_too():
    fitted = BayesianTreeRegressor(steps=50, chains=1, samples=5).fit(X, X["age"])
    assert sorted(fitted.feature_probabilities_["feature"]) == USED
    assert len(fitted.predict(X)) == N


@pytest.mark.parametrize("third", ["NA", "Bad", "bad "])
def test_a_doubtful_label_is_asked_about(third):
    y = pd.Series(np.resize(["bad", "good", third], N))
    with pytest.raises(InputError, match="as a categorical"):
        NaiveBayes().fit(X[["age"]], y)
    assert len(NaiveBayes().fit(X[["age"]], y.astype("category")).classes_) == 3
