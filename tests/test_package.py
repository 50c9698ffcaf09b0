import inspect
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest

import mcges


def test_every_exported_name_exists():
    assert all(callable(getattr(mcges, name)) for name in mcges.__all__)


@pytest.mark.parametrize("name", mcges.__all__)
def test_a_public_name_is_documented_and_says_what_it_returns(name):
    public = getattr(mcges, name)
    assert public.__doc__
    if inspect.isfunction(public):
        assert public.__annotations__["return"] not in (Any, "Any")


def test_help_imports_nothing_heavy():
    program = (
        "import sys; from mcges.cli.main import main; main(['--help'], standalone_mode=False);"
        "print(sorted({'numpy', 'pandas', 'sklearn', 'numba', 'matplotlib'} & set(sys.modules)))"
    )
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert "predict" in output
    assert output.endswith("[]\n")


def test_the_library_names_no_flag():
    flag = re.compile(r"(?<![\w-])--[a-z]")
    sources = Path(mcges.__file__).parent.rglob("*.py")
    lines = [line for path in sources for line in path.read_text(encoding="utf-8").splitlines()]
    assert [line for line in lines if flag.search(line) and "--help" not in line] == []
