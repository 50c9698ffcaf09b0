"""A column with one state tells nothing, and is not said to."""

import numpy as np
import pytest

from mcges import contributions, load_dataset
from mcges.presets import build_preset


@pytest.mark.parametrize("method", ["A2DE", "WANBIA"])
def test_a_column_of_one_interval_is_not_used(method):
    iris = load_dataset("iris")
    X = iris.features[50:].assign(year=np.resize([2007.0, 2008.0], 100))
    classifier = build_preset(method).fit(X, iris.labels[50:].astype(str))
    assert not len(classifier.cut_points_["year"])
    assert "year" not in classifier.features_used_ and classifier.feature_importances_[-1] == 0
    found, logs = contributions(classifier, X), classifier.predict_log_proba(X)
    assert not found["c_year"].any()
    np.testing.assert_allclose(found.sum(axis=1), logs[:, 1] - logs[:, 0], atol=1e-9)
