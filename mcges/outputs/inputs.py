"""Whether writing a path would change what a command reads."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from mcges.files import is_there

Reads = Iterable[object]
"""The files and folders that a command reads. Whatever is no path, such as None, is passed over."""


def paths_in(reads: Reads) -> list[Path]:
    """Those that are paths, and exist."""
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
