"""Putting a new result in the place of a folder's old one, so that it can always be undone.

The new files are written in a hidden folder, and then their manifest. All the old files move out
before the first new one moves in, so that the two never stand side by side. The manifest moves in
last. For as long as it has not, `tidy_up` brings the old result back.
"""

import os
import shutil
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from mcges.files import inherit_access, is_there
from mcges.outputs.kinds import RESULT_KINDS, ResultKind
from mcges.outputs.manifest import (
    manifest_name,
    read_manifest,
    unchanged,
    write_manifest,
)

WORK_FOLDER = ".mcges-work"


def new_draft(folder: Path) -> Path:
    """An empty folder to write the new result in."""
    (folder / WORK_FOLDER).mkdir(0o700)  # a file that is to stay private is not yet so
    draft = folder / WORK_FOLDER / "new"
    draft.mkdir()
    return draft


def names_in(draft: Path) -> list[str]:
    """The files in a folder and below it."""
    return sorted(path.relative_to(draft).as_posix() for path in draft.rglob("*") if path.is_file())


def swap(folder: Path, kind: ResultKind, old: Collection[str]) -> None:
    """Replace the files `old` with those of the draft. Call `tidy_up` next, whatever happens."""
    work, manifest = folder / WORK_FOLDER, manifest_name(kind)
    new = names_in(work / "new")
    for name in set(new).intersection(old):
        inherit_access(work / "new" / name, (folder / name).stat())
    write_manifest(work / manifest, kind, work / "new", new)
    # The record leaves first and comes last, so that it never vouches for a part of a result.
    _move(sorted(old, key=lambda name: name != kind.record), folder, work / "old")
    _move(sorted(new, key=lambda name: name == kind.record), work / "new", folder)
    _move([manifest], work, folder)


def is_half_done(folder: Path) -> bool:
    """Whether a swap has begun and not ended."""
    return any(is_there(folder / WORK_FOLDER / manifest_name(kind)) for kind in RESULT_KINDS)


def tidy_up(folder: Path) -> None:
    """Undo a swap that did not end, and remove the hidden folder. This may itself be cut short."""
    work = folder / WORK_FOLDER
    if not is_there(work):
        return
    subfolders = {Path(name).parent for part in ("old", "new") for name in names_in(work / part)}
    for kind in RESULT_KINDS:
        if (new := read_manifest(work / manifest_name(kind), kind)) is not None:
            _undo(folder, kind, unchanged(folder, new))
    shutil.rmtree(work)
    for subfolder in subfolders - {Path()}:
        with suppress(OSError):  # it is not empty
            (folder / subfolder).rmdir()


def _undo(folder: Path, kind: ResultKind, like_new: set[str]) -> None:
    work = folder / WORK_FOLDER
    _move(like_new.difference(names_in(work / "new")), folder, work / "new")
    # What a user has put in an old file's place since then stays.
    back = [name for name in names_in(work / "old") if not os.path.lexists(folder / name)]
    _move(sorted(back, key=lambda name: name == kind.record), work / "old", folder)
    (work / manifest_name(kind)).unlink()


def _move(names: Iterable[str], source: Path, target: Path) -> None:
    for name in names:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (source / name).replace(target / name)
