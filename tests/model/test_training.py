"""What a model remembers of its training rows."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest

from mcges import AODE, ChowLiuTAN, InputError, MCPlusClassifier, NaiveBayes, load_model
from mcges.api import fit_file
from mcges.assessment import fingerprint
from mcges.assessment.disclosure import withheld
from mcges.model import profiling
from mcges.tables.encoding.column import encode
from tests.assessment.made_up import loans


@pytest.mark.parametrize("kind", [ChowLiuTAN, MCPlusClassifier])
def test_counts_are_those_of_the_rows_in_the_models_own_bins(kind):
    X, y = loans(300)
    weights = np.random.default_rng(0).uniform(0.5, 1, len(y))
    model = kind().fit(X, y, weights).model_
    is_first = (y == y.iloc[0]).to_numpy()
    squares = (is_first - np.average(is_first, weights=weights)) ** 2
    weights *= (weights @ squares) / (weights**2 @ squares)  # by Rao and Scott's design effect
    summary, codes = model.training, encode(model.columns, X)
    assert summary.rows == 300
    for at, states in enumerate(codes):
        expected = pd.crosstab(states, y.to_numpy(), weights, aggfunc="sum").fillna(0)
        told = expected[~withheld(np.bincount(states))[expected.index]]
        assert summary.counts[at][told.index] == pytest.approx(told.to_numpy())
        assert summary.counts[at].sum(axis=0) == pytest.approx(expected.sum().to_numpy())
        assert summary.rows_in(at)[expected.index].tolist() == np.unique_counts(states)[1].tolist()
    assert len(summary.pairs) == len(model.arcs)
    for (a, b), counts in summary.pairs.items():
        assert counts[codes[a, 0], codes[b, 0]] == pytest.approx(
            weights[(codes[a] == codes[a, 0]) & (codes[b] == codes[b, 0])].sum()
        )
    income = summary.spreads[0]
    assert (income.low, income.high) == (X["income"].min(), X["income"].max())
    assert (income.rows.sum(), income.rows[-1]) == (300, X["income"].isna().sum())


@pytest.mark.parametrize("kind", [NaiveBayes, AODE])
def test_the_summary_survives_the_file_and_a_pickle(kind, tmp_path):
    X, y = loans(200)
    fitted = kind().fit(X, y)
    expected = kind().fit(X.copy(), y).model_.training.to_record()
    X.iloc[:, 0] = 0.0  # the part that waits must not see this
    fitted.save(tmp_path / "model.json")
    for copy in (load_model(tmp_path / "model.json"), pickle.loads(pickle.dumps(fitted))):
        assert copy.model_.training.to_record() == expected


def test_the_summary_does_not_grow_with_the_rows(monkeypatch):
    monkeypatch.setattr(profiling, "SAMPLE_ROWS", 1_000)
    monkeypatch.setattr(fingerprint, "MOST_SUMS", 100)
    few, many = (NaiveBayes().fit(*loans(n)).model_.training for n in (1_000, 20_000))
    assert len(json.dumps(many.to_record())) < 1.3 * len(json.dumps(few.to_record()))
    assert (many.scores[1].rows.sum(), many.class_counts.sum()) == (1_000, 20_000)


def test_fit_remembers_the_positive_class_and_how_it_cross_validated(tmp_path):
    pd.concat(loans(200), axis=1).to_csv(data := tmp_path / "loans.csv", index=False)
    told = []
    options = {"method": "NB", "folds": 3, "jobs": 1, "tell": told.append}
    fit_file(data, "status", tmp_path / "model.json", positive="BAD", **options)
    model = load_model(tmp_path / "model.json").model_
    validation = model.training.validation
    assert (model.positive_class(), model.positive_class("good")) == (0, 1)
    assert (model.training.table, validation.positive) == ("loans", "bad")
    assert "The positive class is bad." in told[-1]
    printed = next(line for line in told[-1].splitlines() if line.startswith("NB")).split()[-3:]
    assert printed == [f"{validation.measures[n][0]:.3f}" for n in ("auc", "recall", "precision")]
    with pytest.raises(InputError, match=r"positive='bda' names no class\. Did you mean 'bad'"):
        fit_file(data, "status", positive="bda", **options)


@pytest.mark.parametrize(
    "damage",
    [
        lambda record: record.update(positive=2),
        lambda record: record["training"]["counts"].pop(),
        lambda record: record["training"]["counts"][1][0].__setitem__(0, -1),
        lambda record: record["training"]["scores"][0]["rows"].pop(),
        lambda record: record["training"].update(pairs=[[0, 9, [[1]]]]),
        lambda record: record["training"].update(fingerprint=None),
    ],
)
def test_a_damaged_summary_is_refused(damage, tmp_path):
    NaiveBayes().fit(*loans(100)).save(path := tmp_path / "model.json")
    damage(record := json.loads(path.read_text()))
    path.write_text(json.dumps(record))
    with pytest.raises(InputError, match="is damaged"):
        load_model(path)


@pytest.mark.filterwarnings("ignore::mcges.McgesWarning")
def test_what_was_doubted_at_fit_is_stored_without_the_tables_folder(tmp_path):
    X, y = loans(200)
    X.assign(closed=y == "bad", status=y).to_csv(data := tmp_path / "loans.csv", index=False)
    fit_file(data, "status", tmp_path / "model.json", method="NB", folds=0)
    (doubt,) = load_model(tmp_path / "model.json").model_.doubts
    assert doubt == "loans.csv: the column 'closed' alone all but decides 'status'."
