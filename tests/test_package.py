import ast
import inspect
import re
import subprocess
import sys
from importlib import import_module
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


def undocumented(module, path):
    """The public functions, classes and methods in a file that lack a docstring."""
    for node in public_definitions(ast.parse(path.read_text(encoding="utf-8"))):
        if not ast.get_docstring(node):
            yield f"{module}.{node.name}"
        if isinstance(node, ast.ClassDef):
            methods = public_definitions(node)
            # A property's setter shares the name, and so the docstring, of its getter.
            bare = {m.name for m in methods} - {m.name for m in methods if ast.get_docstring(m)}
            for name in sorted(bare):
                bases = getattr(import_module(module), node.name).__mro__[1:]
                if not any(name in vars(base) for base in bases):
                    yield f"{module}.{node.name}.{name}"


def public_definitions(parent):
    kinds = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    return [n for n in parent.body if isinstance(n, kinds) and not n.name.startswith("_")]


def test_every_public_definition_has_a_docstring_unless_it_overrides_one():
    missing = []
    for package in ("mcges", "mcges.cli"):
        folder = Path(import_module(package).__file__).parent
        for path in sorted(folder.rglob("*.py")):
            module = ".".join([package, *path.relative_to(folder).with_suffix("").parts])
            missing += undocumented(module.removesuffix(".__init__"), path)
    assert missing == []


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
