"""Ordered and pooled categories, and codes for every column: by flag, in a config and in Python."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from mcges import InputError, MCDiscriminativeClassifier, NaiveBayes, load_model, with_categories
from mcges.api import fit_file, run_experiment
from mcges.experiment.config.schema import DatasetSpec
from mcges.tables.encoding.training import prepare
from tests.cli.test_predict import mcges

FIT = "fit t.csv --target y --folds 0 -o m.json"


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    rank, job = rng.integers(3, size=300), rng.choice(list("abcde"), 300)
    numbers = {name: rng.choice([-9, *range(30)], 300) for name in ("age", "months")}
    frame = pd.DataFrame({"risk": np.array(["low", "medium", "high"])[rank], "job": job, **numbers})
    frame["y"] = np.where(rng.normal(size=300) + rank + (job > "c") > 1.5, "yes", "no")
    frame.to_csv("t.csv", index=False)
    return frame


def test_the_flags_reach_the_model_file():
    declared = "--order RISK=Low,medium,high --increasing risk --pool job=b,a --pool job=d,e"
    found = mcges(*f"{FIT} {declared} --special -9,29 --special age=0".split())
    assert found.exit_code == 0, found.output
    risk, job, age, months = load_model("m.json").model_.columns
    assert risk.values == ("low", "medium", "high")
    assert job.state_names == ("b | a", "c", "d | e")
    assert (age.special, months.special) == ((-9, 0, 29), (-9, 29))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--order risk=low,high", "no place to 'medium'"),
        ("--order risk=low,low,medium,high", "'low' twice"),
        ("--order risk=low,medum,high", "Did you mean 'medium'"),
        ("--order risk=low --order risk=high", "two orders"),
        ("--order risk=low,medium,high --pool risk=low,high", "another value between"),
        ("--pool job=a,b --pool job=b,c", "'b' twice"),
        ("--pool job=a", "at least two"),
        ("--pool job", "needs a column, '=' and values"),
        ("--pool age=1,2", "--nominal age"),
        ("--pool y=yes,no", "the target"),
        ("--pool job=a,b --drop job", "left out"),
        ("--special age", "no number"),
        ("--special -9,-9", "none twice"),
        ("--special -9,999", "which is in no numeric column"),
        ("--special -9 --drop age,months", "no feature holds numbers"),
        ("--max-bins 1", "x>=2"),
    ],
)
def test_refusals(flags, message):
    found = mcges(*f"{FIT} {flags}".split())
    assert (found.exit_code, message in found.output) == (2, True), found.output


def test_a_pool_is_as_if_the_table_had_been_recoded(table):
    X, y = table[["risk", "job"]], table["y"]
    recoded = X.replace({"job": {"e": "a"}})
    expected = NaiveBayes().fit(recoded, y).predict_proba(recoded)
    in_memory = NaiveBayes().fit(with_categories(X, pool={"job": ["a", "e"]}), y)
    loaded = fit_file(
        "t.csv", "y", method="NB", folds=0, drop=["age,months"], pool={"job": [*"ae"]}
    )
    for classifier in (in_memory, loaded):
        np.testing.assert_allclose(classifier.predict_proba(X), expected)


def test_a_pool_must_not_skip_a_value_of_pandas_order():
    X = pd.DataFrame({"size": pd.Categorical([*"SML"], [*"SML"], ordered=True)})
    assert with_categories(X, pool={"size": [*"LM"]})["size"].cat.categories.tolist() == [*"SL"]
    with pytest.raises(InputError, match="another value between"):
        with_categories(X, pool={"size": [*"SL"]})


def test_a_config_declares_them():
    entry = {"path": "t.csv", "target": "y", "pool": {"job": [[*"ab"], [*"cde"]]}}
    assert DatasetSpec(**entry).pool == entry["pool"]
    entry["order"] = {"job": [*"acb"]}
    Path("c.yaml").write_text(yaml.safe_dump({"datasets": [entry], "methods": ["NB"]}))
    with pytest.raises(InputError, match="another value between"):
        run_experiment("c.yaml", out="run")


def test_a_plain_list_of_codes_is_for_every_number_but_no_date(table):
    table["day"] = pd.date_range("2024-01-01", periods=len(table))
    data = prepare(table.drop(columns="y"), table["y"])
    assert MCDiscriminativeClassifier(special=[-9])._declared(data).special == {2: (-9,), 3: (-9,)}


def test_a_shared_code_is_only_for_the_columns_that_hold_it(table):
    table["term"] = np.where(table["age"] > 9, 36, 60)
    table.loc[:20, "months"] = -8
    table.to_csv("t.csv", index=False)
    assert mcges(*f"{FIT} --special -9,-8".split()).exit_code == 0
    by_flag = [column.special for column in load_model("m.json").model_.columns[2:]]
    assert by_flag == [(-9,), (-9, -8), ()]
    data = prepare(table.drop(columns="y"), table["y"])
    declared = MCDiscriminativeClassifier(special=[-9, -8])._declared(data)
    assert declared.special == {2: (-9,), 3: (-9, -8)}
    with pytest.raises(InputError, match="999, which is in no numeric column"):
        MCDiscriminativeClassifier(special=[-9, 999])._declared(data)


def test_a_value_that_a_comma_split_is_told_of_the_semicolon(table):
    table.replace({"job": {"a": "Unemployed, Laid Off"}}).to_csv("t.csv", index=False)
    found = mcges(*FIT.split(), "--pool", "job=b,Unemployed, Laid Off")
    assert "put ';' between the values" in " ".join(found.stderr.split())
    assert mcges(*FIT.split(), "--pool", "job=b;Unemployed, Laid Off").exit_code == 0
