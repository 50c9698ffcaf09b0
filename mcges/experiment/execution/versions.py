"""The versions of the code that a result depends on."""

import hashlib
import platform
import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import version
from modulefinder import ModuleFinder
from pathlib import Path
from typing import Any

import numpy
import sklearn

import mcges

# These only fetch data or show results. A wheel has the first three inside mcges/; a clone has not.
_CANNOT_CHANGE_A_FOLD = {"cli", "configs", "data", "api", "datasets", "drawing", "export", "report"}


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
    if root.name in ("site-packages", "dist-packages"):
        return [source]
    finder = _ImportFinder([str(root)], excludes=["mcges"])
    finder.import_hook(module)
    files = (vars(found)["__file__"] for found in finder.modules.values())
    return [source, *(Path(file) for file in files if file)]


class _ImportFinder(ModuleFinder):
    """Python's own finder stumbles on a folder that has no `__init__.py`."""

    def import_module(self, partname: str, fqname: str, parent: Any) -> Any:
        try:
            return super().import_module(partname, fqname, parent)
        except (AttributeError, SyntaxError):
            package = self.add_module(fqname)
            vars(package)["__path__"] = [str(Path(self.path[0], *fqname.split(".")))]
            return package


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
