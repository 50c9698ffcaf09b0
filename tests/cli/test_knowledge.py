"""Directions, cuts, special codes, bin sizes and weights, by flag and in a config."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from mcges import MCDiscriminativeClassifier, load_model, run_experiment
from tests.cli.test_predict import mcges
from tests.mgd.generated import labels

GRID = pd.DataFrame({"Age": np.arange(18.0, 70), "rate": 0.1, "months": 5.0, "city": "a"})


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    """The risk of `bad`, which is the first class, rises with age and then falls a little."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    age, months = rng.integers(18, 70, 900), rng.integers(0, 40, 900)
    months[:30] = -9
    risk = 1 - np.abs(age - 55) / 10 + 2 * (months == -9)
    frame = pd.DataFrame(
        {
            "Age": age,
            "rate": [f"{rate}%" for rate in rng.integers(1, 20, 900)],
            "months": months,
            "city": rng.choice(["a", "b"], 900),
            "w": rng.choice([0.5, 1.5], 900),
            "status": np.array(["good", "bad"])[labels(risk, rng)],
        }
    )
    frame.to_csv("loans.csv", index=False)
    return frame


def fit(flags, command="fit -o model.json --folds 0"):
    return mcges(*f"{command} loans.csv --target status --jobs 1 {flags}".split())


@pytest.mark.parametrize(
    "flags",
    ["--positive bad --increasing age", "--positive good --decreasing AGE"],
)
def test_a_direction_is_that_of_the_positive_class(flags):
    assert fit(f"--drop w {flags}").exit_code == 0
    bad = load_model("model.json").predict_proba(GRID)[:, 0]
    assert np.diff(bad).min() >= 0 and bad[-1] > bad[0] + 0.3
    assert "As Age rises, P(bad) never falls" in mcges("show", "model.json").stdout


def test_the_folds_follow_the_positive_class_by_flag_and_in_a_config():
    printed = fit("--drop w --positive bad --increasing age", "fit -o model.json --folds 3").stdout
    config = {
        "datasets": [{"path": "loans.csv", "target": "status", "positive": "bad", "drop": "w"}],
        "methods": [{"name": "MGD", "params": {"monotone": {"Age": 1}}}],
        "evaluation": {"folds": 3, "measure": "auc"},
    }
    Path("mine.yaml").write_text(yaml.safe_dump(config))
    auc = run_experiment("mine.yaml", out="out", report=False).scores.iloc[0, 0]
    assert auc > 0.7 and f"{auc:.3f}" in printed


def test_cuts_codes_and_the_least_bin_reach_the_model(table):
    result = fit("--drop w --cuts age=25;40;60 --cuts rate=5%,0.1 --special months=-9 --min-bin 60")
    assert (result.exit_code, result.stderr.count("Warning")) == (0, 0)
    classifier = load_model("model.json")
    assert classifier.cuts == {"Age": [25, 40, 60], "rate": [0.05, 0.1]}
    assert classifier.cut_points_["Age"].tolist() == [25, 40, 60]
    assert classifier.model_.columns[2].special == (-9,)
    ordinary = table.months[table.months >= 0]
    assert np.bincount(np.searchsorted(classifier.cut_points_["months"], ordinary)).min() >= 60


def test_weights_and_balanced_classes_act_as_in_python(table):
    result = fit("--weights W --balanced --drop rate")
    assert "weighs the rows" in result.stdout
    X = table[["Age", "months", "city"]]
    expected = MCDiscriminativeClassifier(class_weight="balanced").fit(X, table.status, table.w)
    assert load_model("model.json").predict_proba(X) == pytest.approx(expected.predict_proba(X))


def test_a_test_files_weights_count(table):
    table[:600].to_csv("loans.csv", index=False)
    table[600:].assign(w=(table.status == "bad") + 1e-9).to_csv("test.csv", index=False)
    printed = fit("--weights w --test test.csv", "compare --methods NB").stdout
    assert ["majority", "(bad)", "1.000"] in [line.split()[:3] for line in printed.splitlines()]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--increasing age --decreasing AGE", "'Age' is named by --increasing and --decreasing"),
        ("--increasing agee", "no column 'agee' for --increasing. Did you mean 'Age'?"),
        ("--increasing city", "'city', whose categories have no order"),
        ("--increasing status", "'status', which is no feature"),
        ("--increasing age --drop age", "'Age', which is left out"),
        ("--increasing age --method NB", "does not apply to NB"),
        ("--cuts age", "needs a column, '=' and numbers, as in age=18,25,65"),
        ("--cuts age=young", "--cuts gives 'Age' 'young', which is no number"),
        ("--cuts age=20,20", "none twice"),
        ("--cuts city=1", "it holds categories"),
        ("--cuts age=19 --min-bin 100", "but --min-bin asks for 100"),
        ("--balanced --method TAN", "--balanced does not apply to TAN"),
        ("--weights months", "line 2, column 'months': the weight is missing or negative"),
        ("--weights city", "line 2, column 'city'"),
        ("--weights status", "'status' is named by --target and --weights"),
    ],
)
def test_a_contradiction_is_refused_and_nothing_is_written(flags, message):
    result = fit(flags)
    assert result.exit_code == 2 and message in " ".join(result.stderr.split())
    assert not Path("model.json").exists()


@pytest.mark.parametrize(
    ("flags", "message"),
    [("--cuts rate=5", "5, which divides no rows"), ("--special months=-8", "which is in no row")],
)
def test_a_number_that_cannot_have_been_meant_gets_a_warning(flags, message):
    assert message in fit(flags).stderr


def test_a_configs_unknown_column_is_refused_before_the_first_fit():
    config = {
        "datasets": [{"path": "loans.csv", "target": "status", "weights": "w"}],
        "methods": ["NB", {"name": "MGD", "params": {"special": {"month": [-9]}}}],
    }
    Path("mine.yaml").write_text(yaml.safe_dump(config))
    result = mcges("run", "mine.yaml", "--out", "out")
    assert result.exit_code == 2 and "'month', which is no feature" in result.stderr
    assert not Path("out").exists()
