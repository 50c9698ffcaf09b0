import os
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

from mcges import NaiveBayes, Option, load_dataset, load_model
from mcges.cli.flags import as_flag
from mcges.cli.main import main
from mcges.model.base import Model


@pytest.mark.parametrize(
    ("option", "flag"),
    [
        (Option("sheet"), "--sheet"),
        (Option("nominal", ["post code", "id"]), "--nominal 'post code' --nominal id"),
        (Option("header", False), "--no-header"),
        (Option("scoring", "bic"), "--score bic"),
        (Option("paths", {"loans": "FILE"}), "--path loans=FILE"),
    ],
)
def test_an_option_is_spelled_as_it_must_be_typed(option, flag):
    assert as_flag(option) == flag


@pytest.mark.slow
def test_output_in_a_narrow_encoding_does_not_stop_a_fit(tmp_path):
    rows = ["größe,種類", *["klein,猫", "groß,犬"] * 10]
    (tmp_path / "pets.csv").write_text("\n".join(rows), encoding="utf-8")
    arguments = ["fit", "pets.csv", "--target", "種類", "--method", "NB", "-o", "pets.json"]
    printed = subprocess.check_output(
        [sys.executable, "-c", "from mcges.cli.main import main; main()", *arguments],
        cwd=tmp_path,
        env={**os.environ, "PYTHONIOENCODING": "cp1252"},
    ).decode("cp1252")
    assert "größe" in printed
    assert "\\u732b" in printed
    assert list(load_model(tmp_path / "pets.json").classes_) == ["犬", "猫"]


@pytest.mark.posix
@pytest.mark.parametrize(("ending", "status"), [("SIGTERM", 143), ("SIGINT", 130)])
def test_a_signal_leaves_the_old_output_and_no_draft(tmp_path, monkeypatch, ending, status):
    monkeypatch.chdir(tmp_path)
    iris = load_dataset("iris")
    NaiveBayes().fit(iris.features, iris.labels).save("model.json")
    (tmp_path / "out.csv").write_text("old")
    monkeypatch.setattr(Model, "decide", lambda *_: signal.raise_signal(getattr(signal, ending)))
    result = CliRunner().invoke(main, ["predict", "model.json", "iris", "-o", "out.csv"])
    assert result.exit_code == status
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model.json", "out.csv"]
    assert (tmp_path / "out.csv").read_text() == "old"
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
