"""The versions of the code that a result depends on."""

import ast
import hashlib
import platform
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy
import sklearn

import mcges

# Code that only shows results or fetches data cannot change a fold.
_CANNOT_CHANGE_A_FOLD = ("cli", "datasets", "drawing", "report")


def code_version() -> dict[str, str]:
    """What must be equal for a stored fold, or a worker's, to stand for one computed here."""
    return {
        "mcges": mcges.__version__,
        "mcges source": _source_digest(),
        "numpy": numpy.__version__,
        "scikit-learn": sklearn.__version__,
    }


def all_versions() -> dict[str, str]:
    others = {name: version(name) for name in ("numba", "pandas", "scipy")}
    return {**code_version(), **others, "python": platform.python_version()}


def library_version(estimator_class: type) -> str:
    """The version of a class's package, and a digest of its files: users' own have no version."""
    module = estimator_class.__module__
    package = sys.modules[module.partition(".")[0]]
    source = getattr(sys.modules[module], "__file__", None)
    files = _with_imports(Path(source), module) if source and Path(source).is_file() else []
    return f"{getattr(package, '__version__', '')} {_digest(files)}"


def _with_imports(source: Path, module: str) -> list[Path]:
    """A module's file and, unless it is installed, all that it imports from the same folder."""
    root = source.absolute().parents[module.count(".") + (source.stem == "__init__")]
    found = [source.absolute()]
    if root.name in ("site-packages", "dist-packages"):
        return found
    for file in found:
        for stem in _imported_by(file, root):
            files = (stem.parent / f"{stem.name}.py", stem / "__init__.py")
            found += [path for path in files if path not in found and path.is_file()]
    return found


def _imported_by(file: Path, root: Path) -> Iterator[Path]:
    """Where each module that the file names would be, without a suffix."""
    with suppress(SyntaxError, ValueError, IndexError):  # a compiled module, say
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                start, names = root, [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                start = file.parents[node.level - 1] if node.level else root
                names = [f"{node.module or ''}.{alias.name}" for alias in node.names]
            else:
                continue
            for name in names:
                if not name.startswith("mcges."):  # `code_version` covers it
                    parts = name.strip(".").split(".")
                    yield from (start.joinpath(*parts[: n + 1]) for n in range(len(parts)))


@cache
def _source_digest() -> str:
    """The version number stays the same while the code is edited in a checkout."""
    root = Path(mcges.__file__).parent
    sources = sorted(root.glob("*/**/*.py"), key=Path.as_posix)
    return _digest(
        [path for path in sources if path.relative_to(root).parts[0] not in _CANNOT_CHANGE_A_FOLD]
    )


def _digest(paths: list[Path]) -> str:
    content = b"".join(path.read_bytes() for path in paths)
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:12]
