"""Replacing a folder's result, when something goes wrong at each step of it."""

import errno
import json
import shutil
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest

from mcges import InputError, McgesError
from mcges.outputs import folder, locking
from mcges.outputs.folder import claimed
from mcges.outputs.kinds import EXPERIMENT, STUDY
from mcges.outputs.manifest import files_of
from tests.experiment.support import ROOT
from tests.outputs.support import contents

OLD = {"run.json": b"old", "auc.csv": b"old", "table.md": b"same", "figures/time.svg": b"old"}
NEW = {"run.json": b"new", "cost.csv": b"new", "table.md": b"same", "statistics/arcs.csv": b"new"}
RENAMES = 10  # the manifest's draft, four files out, four in, and the manifest


def write(files):
    with claimed("out", EXPERIMENT) as claim:
        claim.replace(files)


def fail_at_rename(patch, number, error):
    renames, replace = count(), Path.replace

    def rename(path, target):
        if next(renames) == number:
            raise error
        return replace(path, target)

    patch.setattr(Path, "replace", rename)


def kill_at_rename(number):
    """Nothing tidies up after a process that is killed."""
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit):
        fail_at_rename(patch, number, SystemExit)
        patch.setattr(folder, "tidy_up", lambda _: None)
        write(NEW)


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.EACCES, "It is open")])
@pytest.mark.parametrize("number", range(RENAMES))
def test_a_swap_that_is_stopped_is_undone(monkeypatch, number, error):
    write(OLD)
    before = contents("out", hidden=True)
    fail_at_rename(monkeypatch, number, error)
    with pytest.raises((KeyboardInterrupt, McgesError)):
        write(NEW)
    assert contents("out", hidden=True) == before


@pytest.mark.parametrize("number", range(RENAMES))
def test_a_kill_leaves_no_mixture_and_the_next_command_brings_the_old_result_back(number):
    write(OLD)
    kill_at_rename(number)
    left = contents("out")
    assert left.items() <= OLD.items() or left.items() <= NEW.items()
    assert "run.json" not in left or left in (OLD, NEW)
    with claimed("out", STUDY):
        assert contents("out") == OLD
    write(NEW)
    assert contents("out") == NEW
    assert not Path("out/figures").exists()


@pytest.mark.parametrize("number", range(8))
def test_the_recovery_may_be_killed_too(number):
    write(OLD)
    kill_at_rename(RENAMES - 1)
    kill_at_rename(number)
    with claimed("out", EXPERIMENT):
        assert contents("out") == OLD


def test_what_a_user_wrote_after_a_kill_is_not_undone():
    write(OLD)
    kill_at_rename(RENAMES - 1)
    Path("out/table.md").write_text("mine")
    with pytest.raises(InputError, match=r"would replace table\.md"):
        write(NEW)
    assert contents("out") == OLD | {"table.md": b"mine"}


def test_a_file_that_comes_into_the_way_during_the_work_is_spared():
    with claimed("out", EXPERIMENT) as claim, pytest.raises(InputError, match=r"cost\.csv"):
        Path("out/cost.csv").write_text("mine")
        claim.replace(NEW)
    assert contents("out", hidden=True) == {"cost.csv": b"mine"}


def test_a_second_command_waits_for_the_first(monkeypatch):
    is_waiting = threading.Event()
    monkeypatch.setattr(locking.logger, "info", lambda *_: is_waiting.set())
    with ThreadPoolExecutor(1) as background:
        with claimed("out", EXPERIMENT) as first:
            second = background.submit(write, NEW)
            second.add_done_callback(lambda _: is_waiting.set())
            is_waiting.wait()
            first.replace(OLD)
            assert (second.done(), contents("out")) == (False, OLD)
            with pytest.raises(InputError, match="is being written"):
                write(NEW)
        second.result()
    assert contents("out") == NEW


def test_a_command_that_fails_leaves_no_folder():
    with pytest.raises(ZeroDivisionError), claimed("a/b", STUDY):
        raise ZeroDivisionError
    assert not Path("a").exists()


@pytest.mark.posix
def test_a_private_file_stays_private_and_a_link_is_not_written_through():
    write(OLD)
    Path("out/table.md").chmod(0o600)
    write(NEW)
    assert stat.S_IMODE(Path("out/table.md").stat().st_mode) == 0o600
    Path("out/auc.csv").symlink_to("../t.csv")
    with pytest.raises(InputError, match=r"would replace auc\.csv"):
        write(OLD)


def test_a_manifest_of_version_1_is_read():
    shutil.copytree(ROOT / "tests/samples/manifest-v1", "out")
    assert files_of(Path("out"), STUDY) == {"runs.csv", "tables.md"}
    Path("out/runs.csv").write_text("edited")
    assert files_of(Path("out"), STUDY) == {"tables.md"}


def test_a_newer_manifest_is_refused_and_one_that_reaches_outside_is_ignored():
    write({"table.md": ""})
    path = Path("out/.mcges-experiment.json")
    record = json.loads(path.read_text())
    path.write_text(json.dumps(record | {"version": 2}))
    with pytest.raises(InputError, match="Upgrade mcges"):
        write(NEW)
    path.write_text(json.dumps(record | {"files": {"../t.csv": None}}))
    write(NEW)
    assert Path("t.csv").exists()
