"""The code that a result depends on: libraries' versions, and the files of a user's estimator."""

import ast
import hashlib
import platform
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import all_suffixes
from importlib.metadata import version
from importlib.util import resolve_name
from pathlib import Path

import numpy
import sklearn

import mcges

# These only fetch data or show results. A wheel has the first three inside mcges/; a clone has not.
_CANNOT_CHANGE_A_FOLD = {
    *("cli", "configs", "data", "api", "datasets"),
    *("drawing", "explanations", "exports", "outputs", "report"),
}

# For each module, the import that was loaded when we first saw it, and its file's bytes then.
_first_seen: dict[str, tuple[object, bytes]] = {}


def code_version(*parts: str) -> dict[str, str]:
    """What must be equal for a stored fold, or a worker's, to stand for one computed here.

    `parts` are the files and folders of mcges that count, if not all do.
    """
    libraries = {"numpy": numpy.__version__, "scikit-learn": sklearn.__version__}
    release = {} if parts else {"mcges": mcges.__version__}
    return {**release, "mcges source": _source_digest(parts), **libraries}


def all_versions() -> dict[str, str]:
    """`code_version`, with the versions of Numba, pandas, SciPy and Python."""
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


def source_files(module: str) -> dict[str, Path]:
    """The file of a loaded module, and of all that it imports from the same folder, by their names.

    An installed package that states a version is known by that, so its imports are not followed.
    """
    source = getattr(sys.modules[module], "__file__", None)
    if not source or not Path(source).is_file():
        return {}
    found = {module: Path(source).absolute()}
    root = found[module].parents[module.count(".") + (found[module].stem == "__init__")]
    is_installed = root.name in ("site-packages", "dist-packages")
    package = module.partition(".")[0]
    if is_installed and hasattr(sys.modules[package], "__version__"):
        return found
    waiting = [*_with_packages(module), *_imports_of(module, found[module])]
    while waiting:
        top = (name := waiting.pop()).partition(".")[0]
        is_other = top != package if is_installed else top == "mcges"
        if name not in found and not is_other and (file := _file_of(name, root)):
            found[name] = file
            waiting += _imports_of(name, file)
    return dict(sorted(found.items()))


def edited_since_import(module: str) -> Path | None:
    """A file that has changed while this process kept its earlier text, as a notebook does."""
    edited = None
    for name, file in source_files(module).items():
        if name in sys.modules:
            loaded, text = sys.modules[name].__spec__, file.read_bytes()  # a reload has a new spec
            if name not in _first_seen or _first_seen[name][0] is not loaded:
                _first_seen[name] = loaded, text
            elif _first_seen[name][1] != text:
                edited = file
    return edited


def has_been_seen(name: str) -> bool:
    """Whether `edited_since_import` can speak for this module."""
    return name in _first_seen


def _imports_of(module: str, file: Path) -> Iterator[str]:
    """Each name that may be a module, wherever in the file it is imported."""
    package = module if file.stem == "__init__" else module.rpartition(".")[0]
    try:
        nodes = ast.walk(ast.parse(file.read_bytes()))
    except (SyntaxError, ValueError):  # compiled code, or a file that is being edited
        return
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (name for alias in node.names for name in _with_packages(alias.name))
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):  # it reaches above its package
                base = resolve_name("." * node.level + (node.module or ""), package)
                yield from _with_packages(base)
                yield from (f"{base}.{alias.name}" for alias in node.names)


def _with_packages(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[:end]) for end in range(1, len(parts) + 1)]


def _file_of(name: str, root: Path) -> Path | None:
    stem = root.joinpath(*name.split("."))
    files = (stem / "__init__.py", *(Path(f"{stem}{ending}") for ending in all_suffixes()))
    return next((file for file in files if file.is_file()), None)
