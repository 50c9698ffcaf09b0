"""Too little memory, and a full disk behind standard output or error."""

import errno
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest

from mcges import InputError, NaiveBayes, load_dataset, load_model
from mcges.api import fitting
from mcges.memory import ADVICE
from tests.experiment.support import mcges

PROGRAM = str(Path(sys.executable).with_name("mcges"))
FIT = ("fit", "iris", "--target", "class", "--method", "NB", "-o", "m.json")
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full and ulimit")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def shell(line):
    return subprocess.run(line, shell=True, capture_output=True, text=True)


def blaming_a_file():
    error = InputError("t.parquet cannot be read as Parquet.")
    error.__context__ = pa.ArrowMemoryError("malloc of size 64 failed")
    return error


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        pa.ArrowMemoryError("malloc of size 64 failed"),
        pa.ArrowException("Unknown error: Failed to launch worker thread: Resource unavailable"),
        RuntimeError("can't start new thread"),
        OSError(errno.ENOMEM, "No room"),
        ImportError("libarrow.so: failed to map segment from shared object"),
        blaming_a_file(),
    ],
)
def test_a_lack_of_memory_is_one_line_and_the_model_is_saved(monkeypatch, error):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr(fitting, "cross_validate", fail)
    result = mcges(*FIT)
    assert (result.exit_code, result.stderr) == (
        1,
        f"Saved the model as m.json.\nError: {ADVICE}\n",
    )
    assert isinstance(load_model("m.json"), NaiveBayes)


def test_folds_that_all_lacked_memory_are_one_line(monkeypatch):
    def fail(*_, **__):
        raise MemoryError

    monkeypatch.setattr("mcges.experiment.execution.fitting._fit", fail)
    result = mcges("compare", "iris", "--target", "class", "--methods", "NB,TAN")
    assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
    assert "20 of 20 fits failed" in result.stderr and ADVICE in result.stderr


def test_a_bug_keeps_its_traceback(monkeypatch):
    monkeypatch.setattr(fitting, "cross_validate", None)
    with pytest.raises(TypeError):
        mcges(*FIT)


@needs_linux
@pytest.mark.parametrize("command", [" ".join(FIT), "predict m.json iris"])
def test_a_real_limit_on_memory_is_one_line(command):
    result = shell(f"ulimit -v 40000; {PROGRAM} {command}")
    assert (result.returncode, result.stderr) == (1, f"Error: {ADVICE}\n")


@pytest.mark.slow
@needs_linux
def test_fit_saves_its_model_though_nothing_can_be_shown():
    assert shell(f"{PROGRAM} {' '.join(FIT)} >/dev/full 2>/dev/full").returncode == 1
    assert load_model("m.json").model_.training.validation is not None


@needs_linux
@pytest.mark.parametrize("command", ["--help", "predict m.json iris"])
def test_a_full_standard_output_is_one_line(command):
    iris = load_dataset("iris")
    NaiveBayes().fit(iris.features, iris.labels).save("m.json")
    result = shell(f"{PROGRAM} {command} >/dev/full")
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert "Cannot write to standard output: No space left" in result.stderr
