"""The versions of the code that a result depends on."""

import hashlib
import platform
import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy
import sklearn

import mcges
from mcges.experiment.execution.own_code import source_files

# These only fetch data or show results. A wheel has the first three inside mcges/; a clone has not.
_CANNOT_CHANGE_A_FOLD = {"cli", "configs", "data", "api", "datasets", "drawing", "export", "report"}
_CANNOT_CHANGE_A_FOLD |= {"outputs"}


def code_version(*parts: str) -> dict[str, str]:
    """What must be equal for a stored fold, or a worker's, to stand for one computed here.

    `parts` are the files and folders of mcges that count, if not all do.
    """
    libraries = {"numpy": numpy.__version__, "scikit-learn": sklearn.__version__}
    release = {} if parts else {"mcges": mcges.__version__}
    return {**release, "mcges source": _source_digest(parts), **libraries}


def all_versions() -> dict[str, str]:
    others = {name: version(name) for name in ("numba", "pandas", "scipy")}
    return {**code_version(), **others, "python": platform.python_version()}


def library_version(module: str) -> str:
    """The version of a module's package, and a digest of its files: users' own have no version."""
    package = sys.modules[module.partition(".")[0]]
    return f"{getattr(package, '__version__', '')} {_digest(source_files(module).values())}"


@cache
def _source_digest(parts: tuple[str, ...]) -> str:
    """The version number stays the same while the code is edited in a checkout."""
    root = Path(mcges.__file__).parent
    names = sorted(path.relative_to(root).as_posix() for path in root.rglob("*.py"))
    counted = (name for name in names if _CANNOT_CHANGE_A_FOLD.isdisjoint(name.split("/")))
    return _digest(root / name for name in counted if name.startswith(parts or ""))


def _digest(paths: Iterable[Path]) -> str:
    content = b"".join(path.read_bytes() for path in paths)
    return hashlib.sha256(content.replace(b"\r\n", b"\n")).hexdigest()[:12]
