"""A user's own method, written against the first release's `Model` and `BaseClassifier`."""

import copy

import numpy as np
import pandas as pd
import pytest

from mcges import InputError, explain, export
from mcges.model.base import Model
from mcges.model.description import describe
from mcges.model.estimator import BaseClassifier
from mcges.model.schema import Schema

X = pd.DataFrame({"colour": ["red", "blue", "red"], "size": ["s", "s", "l"]})


class FirstFeature(Model):
    @property
    def all_arcs(self):
        return [(self.target, "colour")]

    def log_joint(self, frame, codes):
        return np.eye(2)[codes[0]]

    def to_record(self):
        return {}

    @classmethod
    def from_record(cls, record, schema):
        return cls(schema)


class Own(BaseClassifier):
    _model_class = FirstFeature

    def __init__(self, nominal=None, missing="category", costs=None):
        self.nominal, self.missing, self.costs = nominal, missing, costs

    def _learn(self, data, progress):
        return FirstFeature(Schema.of(data))


def test_it_predicts_and_is_copied_and_described(tmp_path):
    own = copy.deepcopy(Own().fit(X, ["y", "n", "y"]))
    assert own.predict(X).tolist() == ["y", "n", "y"]
    assert "Uses 1 of 2 features" in describe(own.model_).text()
    export(own, tmp_path / "own.dot")
    assert "n2 -> n0" in (tmp_path / "own.dot").read_text()


def test_what_it_does_not_supply_is_refused_in_words(tmp_path):
    own = Own().fit(X, ["y", "n", "y"])
    with pytest.raises(InputError, match="no contributions or reasons"):
        explain(own, X)
    with pytest.raises(InputError, match="single Bayesian network"):
        export(own, tmp_path / "own.bif")
    with pytest.raises(InputError, match="Use pickle"):
        own.save(tmp_path / "own.json")
