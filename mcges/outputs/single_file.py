"""The rule for an output that is one file, and that no input is written over."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from mcges.errors import InputError, Option
from mcges.files import is_there
from mcges.outputs.kinds import FileKind, head_of
from mcges.outputs.manifest import result_holding

_OTHER_TABLES = (".xlsx", ".parquet", ".arff", ".tsv", ".gz")

Reads = Iterable[object]
"""The files and folders that a command reads. Whatever is no path, such as None, is passed over."""


def check_output(
    output: str | Path, kind: FileKind, reads: Reads = (), option: str = "output"
) -> None:
    """Refuse, before any work, a file that cannot be written or must not be replaced.

    It may replace only an earlier output of the same `kind`, or a file that holds nothing.
    `option` is the setting that named it.
    """
    path, remedy = Path(output), "Choose"
    try:
        problem = _unwritable(path, kind) or _read(path, reads)
        if not problem and path.is_file():
            problem = _precious(Path(os.path.realpath(path)), kind)
            remedy = "Move it away, or choose"
    except OSError as error:
        problem = str(error.strerror)
    if problem:
        raise InputError(
            f"Cannot write {output}: {problem}. {remedy} another name for ", Option(option), "."
        )


def _unwritable(path: Path, kind: FileKind) -> str | None:
    suffix = path.suffix.lower()
    if path.is_dir():
        return "it is a folder"
    if not path.parent.is_dir():
        return "its folder does not exist"
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        return "permission denied"
    if suffix in _OTHER_TABLES and suffix not in kind.suffixes:
        return f"this command does not write {suffix} files"
    return None


def _read(path: Path, reads: Reads) -> str | None:
    if (source := input_changed_by(path, reads)) is None:
        return None
    place = f", as part of the table in {source}" if source.is_dir() else ""
    return f"this command reads it{place}"


def _precious(path: Path, kind: FileKind) -> str | None:
    if not (_holds_nothing(path) or kind.recognises(path)):
        return f"it exists, and is not {kind.words} that mcges wrote"
    if result := result_holding(path):
        return f"it is part of the results of {result.words}"
    return None


def _holds_nothing(path: Path) -> bool:
    """An empty file, or a CSV file with one word and so with no rows."""
    head = head_of(path).strip()
    return not head or (path.suffix.lower() == ".csv" and head.isalpha())


def paths_in(reads: Reads) -> list[Path]:
    """The inputs that are paths of existing files or folders."""
    paths = (Path(read) for read in reads if isinstance(read, str | os.PathLike))
    return [path for path in paths if is_there(path)]


def input_changed_by(path: Path, reads: Reads) -> Path | None:
    """The input that `path` is, under any name, or the folder of parts that it would lie in."""
    real = Path(os.path.realpath(path))
    places = {_identity(place) for place in (real, *real.parents, *_folders_above(path))} - {None}
    for source in paths_in(reads):
        if not places.isdisjoint(map(_identity, (source, *_entries_of(source)))):
            return source
    return None


def _folders_above(path: Path) -> Iterable[Path]:
    """Where a link itself lies. To write through it would change a part of that folder."""
    folder = Path(os.path.realpath(path.parent))
    return () if path.name == ".." else (folder, *folder.parents)


def _entries_of(source: Path) -> Iterator[Path]:
    """A part or a partition of a Parquet folder may be a link to somewhere else."""
    for folder, subfolders, files in os.walk(source, followlinks=True):
        subfolders[:] = [name for name in subfolders if "=" in name]  # no others are read
        yield from (Path(folder, name) for name in (*subfolders, *files))


def _identity(path: Path) -> tuple[int, int] | None:
    """None for a pipe or a terminal, which may well be both read and written."""
    with suppress(OSError):
        if path.is_file() or path.is_dir():
            found = path.stat()
            return found.st_dev, found.st_ino
    return None
