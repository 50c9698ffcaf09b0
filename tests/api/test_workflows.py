"""What the commands do, from Python. tests/cli has the details."""

import pandas as pd
import pytest

from mcges import InputError, api, load_dataset


@pytest.fixture
def iris(tmp_path):
    table = load_dataset("iris")
    table.features.join(table.labels).to_csv(tmp_path / "iris.csv", index=False)
    return tmp_path / "iris.csv"


def test_a_file_is_fitted_predicted_explained_and_shown(iris, tmp_path):
    model, told = tmp_path / "model.json", []
    classifier = api.fit_file(iris, "class", model, method="nb", folds=2, jobs=1, tell=told.append)
    assert "150 rows" in told[0] and "2-fold cross-validation" in told[-1]
    api.predict_file(model, iris, tmp_path / "out.csv", proba=True)
    expected = classifier.predict(pd.read_csv(iris).drop(columns="class"))
    assert (pd.read_csv(tmp_path / "out.csv")["prediction"] == expected).all()
    assert api.explain_file(model, iris, 1).startswith("Prediction: class = Iris-setosa")
    assert api.show_model(model).startswith("NaiveBayes. Predicts class")


def test_a_remedy_is_worded_for_python(iris):
    with pytest.raises(InputError, match=r"^max_parents= does not apply to NB"):
        api.compare_methods(iris, "class", ["NB"], knowledge=api.Knowledge(max_parents=1))
