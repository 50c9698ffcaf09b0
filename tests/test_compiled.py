import os
import subprocess
import sys

import pytest

from mcges.compiled import disk_cache, kernel
from mcges.progress import watching_side_tasks

CALLEE = "from mcges.compiled import kernel\n@kernel\ndef base():\n    return {}\n"
CALLER = """import logging
import constants
from callee import base
from constants import FACTOR
from mcges.compiled import kernel
@kernel
def total():
    return FACTOR * base() + constants.OFFSET
logging.basicConfig(level=logging.INFO)
print(total())
"""


@pytest.fixture
def run(tmp_path):
    """Runs a kernel from a read-only folder. Gives its result, and whether it had to compile."""
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(1))
    (tmp_path / "constants.py").write_text("FACTOR, OFFSET = 2, 0")
    (tmp_path / "__pycache__").touch()  # a file in its place stops even root from writing there
    environment = {**os.environ, "HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / "user")}
    environment.pop("NUMBA_CACHE_DIR", None)

    def run():
        command = [sys.executable, "-c", "import caller"]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        return done.stdout.strip(), "Compiling" in done.stderr

    assert run() == ("2", True)
    return run


def test_a_kernel_is_cached_until_a_callee_or_a_constant_changes(run, tmp_path):
    assert run() == ("2", False)
    (tmp_path / "callee.py").write_text(CALLEE.format(21))
    assert run() == ("42", True)
    (tmp_path / "constants.py").write_text("FACTOR, OFFSET = 3, 0")
    assert run() == ("63", True)
    (tmp_path / "constants.py").write_text("FACTOR, OFFSET = 3, 7")
    assert run() == ("70", True)


@pytest.mark.skipif(sys.platform != "linux", reason="the user's cache folder is elsewhere")
@pytest.mark.parametrize(("pattern", "kept"), [("*.nbi", 0), ("*.nbc", 100)])
def test_a_damaged_cache_file_is_replaced(run, tmp_path, pattern, kept):
    [file] = tmp_path.rglob(pattern)
    file.write_bytes(file.read_bytes()[:kept])
    assert run() == ("2", True)
    assert run() == ("2", False)


@kernel
def _twice(x):
    return 2 * x


@kernel
def _twice_and_one(x):
    return _twice(x) + _twice(1) - 1


def test_compiling_shows_its_steps_and_survives_a_full_disk(monkeypatch):
    def no_room(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(disk_cache.FunctionCache, "save_overload", no_room)
    heard = []
    with watching_side_tasks(lambda *step: heard.append(step)):
        assert _twice_and_one(3) == 7
    assert sorted(set(heard)) == [("Compiling twice and one", done, 2) for done in (0, 1, 2)]
