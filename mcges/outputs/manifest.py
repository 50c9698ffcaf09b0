"""Which files in a folder mcges wrote: those that its manifest lists, and that are unchanged.

Each kind of result has a manifest of its own, so two kinds can share a folder if no name clashes.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from mcges.errors import InputError
from mcges.files import write_file
from mcges.outputs.kinds import RESULT_KINDS, ResultKind

FORMAT = "mcges-manifest"
VERSION = 1
# A manifest without checksums, for the files that version control keeps and may change.
TRACKED = ".mcges-tracked.json"
# These change as a run goes on, or are mended by a new one. Nobody keeps notes in them.
_UNCHECKED = ("checkpoint.npz", "run.json", "sample.json")

Checksums = Mapping[str, str | None]
"""By a file's path inside the folder. None accepts any content."""


def manifest_name(kind: ResultKind) -> str:
    """What the manifest of this kind of result is called."""
    return f".mcges-{kind.name}.json"


def write_manifest(path: Path, kind: ResultKind, folder: Path, names: Iterable[str]) -> None:
    """List these files of `folder`, as they are now."""
    files = {name: None if name in _UNCHECKED else _checksum(folder / name) for name in names}
    record = {"format": FORMAT, "version": VERSION, "kind": kind.name, "files": files}
    write_file(path, json.dumps(record, indent=2, sort_keys=True) + "\n")


def read_manifest(path: Path, kind: ResultKind) -> Checksums | None:
    """The listed files' checksums. None if the manifest is absent, damaged or of another kind."""
    try:
        record = json.loads(path.read_bytes())
        if record["version"] <= VERSION:
            is_sound = record["kind"] == kind.name and all(map(_is_inside, record["files"]))
            return dict(record["files"]) if is_sound else None
    except (OSError, ValueError, LookupError, TypeError, RecursionError):
        return None
    raise InputError(f"{path} was written by a newer mcges. Upgrade mcges.")


def unchanged(folder: Path, files: Checksums) -> set[str]:
    """Those of the files that are there, with the content that they were listed with."""
    found = set()
    for name, checksum in files.items():
        with suppress(OSError):
            if _is_plain(folder / name) and (not checksum or checksum == _checksum(folder / name)):
                found.add(name)
    return found


def files_of(folder: Path, kind: ResultKind) -> set[str]:
    """The files of the folder's result of this kind, without any that a user has edited."""
    listed = read_manifest(folder / manifest_name(kind), kind)
    found = _recognised(folder, kind) if listed is None else unchanged(folder, listed)
    # A run that was stopped has a checkpoint, and no result yet that could list it.
    found |= _known(folder, kind, {"checkpoint.npz"}.intersection(kind.files))
    return found | unchanged(folder, read_manifest(folder / TRACKED, kind) or {})


def result_holding(path: Path) -> ResultKind | None:
    """The kind of result that a file is part of, in its folder or in the one above."""
    for folder in path.absolute().parents[:2]:
        name = path.absolute().relative_to(folder).as_posix()
        for kind in RESULT_KINDS:
            if any(map(Path(name).match, kind.files)) and name in files_of(folder, kind):
                return kind
    return None


def present(folder: Path, patterns: Iterable[str]) -> Iterator[str]:
    """The entries of a folder with these names or globs. A broken link is one too."""
    for pattern in patterns:
        if "*" in pattern:
            yield from sorted(path.relative_to(folder).as_posix() for path in folder.glob(pattern))
        elif os.path.lexists(folder / pattern):
            yield pattern


def _recognised(folder: Path, kind: ResultKind) -> set[str]:
    """For a folder of an earlier release, or one that was copied without its hidden files."""
    return _known(folder, kind, kind.files) if _known(folder, kind, [kind.record]) else set()


def _known(folder: Path, kind: ResultKind, patterns: Iterable[str]) -> set[str]:
    found = set()
    for pattern in patterns:
        for name in present(folder, [pattern]):
            with suppress(OSError):
                if _is_plain(folder / name) and kind.files[pattern](folder / name):
                    found.add(name)
    return found


def _is_plain(path: Path) -> bool:
    return path.is_file() and not path.is_symlink()  # mcges makes no links


def _is_inside(name: str) -> bool:
    """A folder may come from a stranger, whose manifest must not reach out of it."""
    path = PureWindowsPath(name)  # which reads the separators of every system
    return not path.anchor and ".." not in path.parts


def _checksum(path: Path) -> str:
    """Git may change the ends of lines, and that is no edit."""
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest()
