import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from mcges import ChowLiuTAN, MCEnsembleClassifier, load_model, query, query_next
from mcges.cli.main import main

ROWS = pd.DataFrame({"pay": ["<=50K", ">50K", None] * 20, "a=b": np.arange(60.0)})
LABELS = pd.Series(["no", "yes", "no"] * 10 + ["yes"] * 30, name="buys")


def mcges(*arguments):
    return CliRunner().invoke(main, arguments)


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ChowLiuTAN().fit(ROWS, LABELS).save("model.json")


@pytest.mark.parametrize(
    ("typed", "given", "words"),
    [
        ("PAY=<=50k", {"pay": "<=50K"}, "Given: pay = <=50K.\nNot observed, so summed out: a=b."),
        ("pay=", {"pay": None}, "Given: pay is missing."),
        ("a=b=3", {"a=b": 3}, "Given: a=b <= "),
    ],
)
def test_the_answer_is_pythons(typed, given, words):
    result = mcges("query", "model.json", "--given", typed, "-o", "out.csv")
    assert words in result.stdout and not result.stderr
    written = pd.read_csv("out.csv")
    assert list(written) == ["value", "probability"] and list(written["value"]) == ["no", "yes"]
    np.testing.assert_allclose(written["probability"], query(load_model("model.json"), given))


@pytest.mark.filterwarnings("ignore:This model was built to predict")
def test_next_ranks_the_other_features():
    result = mcges("query", "model.json", "--next", "-o", "out.csv")
    assert "information, bits" in result.stdout and "--method auto" in result.stderr
    written = pd.read_csv("out.csv", index_col="feature")
    pd.testing.assert_frame_equal(written, query_next(load_model("model.json")))


def test_sampled_networks_tell_their_spread():
    shutil.copy(Path(__file__).parents[1] / "samples" / "model-v1-posterior-network.json", "s.json")
    result = mcges("query", "s.json", "-o", "out.csv")
    assert "spread between the sampled networks" in result.stdout and not result.stderr
    assert list(pd.read_csv("out.csv")) == ["value", "probability", "sd", "low", "high"]


def test_a_finding_without_a_value_is_refused():
    result = mcges("query", "model.json", "--given", "pay")
    assert result.exit_code == 2 and "as in --given age=40" in result.stderr


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda record: record["model"].update(members=[]), "lists 0 of its"),
        (lambda record: record["schema"]["columns"][0].update(name=""), "a column has no name"),
    ],
)
def test_a_hollow_model_file_is_refused(damage, message):
    MCEnsembleClassifier(n_members=4).fit(ROWS, LABELS).save("model.json")
    record = json.loads(Path("model.json").read_text())
    damage(record)
    Path("model.json").write_text(json.dumps(record))
    for command in ("query", "show"):
        result = mcges(command, "model.json")
        assert result.exit_code == 2 and message in result.stderr
