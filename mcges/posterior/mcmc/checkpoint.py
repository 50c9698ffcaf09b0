"""The file from which a run can be continued: JSON and arrays in one archive, and no code."""

import hashlib
import json
import shutil
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from mcges.errors import InputError, Option
from mcges.files import is_there, replacing
from mcges.outputs.folder import Claim
from mcges.outputs.kinds import CHECKPOINT
from mcges.outputs.single_file import check_output

CHECKPOINT_FILE = "checkpoint.npz"
VERSION = 1
BEHAVIOUR = "prior's behaviour"  # a setting that a checkpoint may lack
FINGERPRINTED = {
    "data": "on other data, or with other settings for reading or scoring it",
    "prior": "with another prior",
    BEHAVIOUR: "with a prior that has changed since the run began",
}

# An earlier result keeps its own checkpoint, so a run that is to replace it saves here meanwhile.
NEXT_CHECKPOINT = ".mcges-checkpoint.npz"


class CheckpointError(InputError):
    """A run cannot go on from its checkpoint. `advising` adds how to start again."""


@dataclass(frozen=True)
class FolderCheckpoint(PathLike[str]):
    """The file that a run goes on from, unless it is to be fresh, and the one that it saves in."""

    saved: Path | None
    saving: Path

    def __fspath__(self) -> str:
        return str(self.saving)


def saved_file(checkpoint: str | PathLike[str] | None, resume: bool) -> Path | None:
    """The file to go on from, if there is one. With `resume` there must be."""
    path = checkpoint.saved if isinstance(checkpoint, FolderCheckpoint) else checkpoint
    if path is not None and is_there(file := Path(path)) and file.stat().st_size:
        return file
    if resume:
        problem = f"There is no run to continue in {path}. To start one, leave out "
        raise InputError(problem, Option("resume", True), ".")
    return None


@contextmanager
def advising(checkpoint: str | PathLike[str] | None, resume: bool) -> Iterator[None]:
    """Follow a `CheckpointError` with the way to start again that this caller has."""
    try:
        yield
    except CheckpointError as error:
        way: tuple[object, ...] = "use ", Option("fresh", True)
        if not isinstance(checkpoint, FolderCheckpoint):
            way = "name another ", Option("checkpoint")
        if resume:
            way += " and leave out ", Option("resume", True)
        raise InputError(error, " To start again, ", *way, ".") from None


def write_checkpoint(path: Path, settings: Mapping[str, Any], content: Mapping[str, Any]) -> None:
    """`settings` are what a run must share with this one to continue it."""
    arrays: dict[str, Any] = {}

    def set_aside(array: np.ndarray) -> dict[str, str]:
        arrays[name := str(len(arrays))] = array
        return {"array": name}

    record = {"format": "mcges-checkpoint", "version": VERSION, "settings": settings, **content}
    text = json.dumps(record, default=set_aside)
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, record=np.frombuffer(text.encode(), np.uint8), **arrays)


def read_checkpoint(path: Path, settings: Mapping[str, Any]) -> dict[str, Any]:
    """What `write_checkpoint` was given, if that was with the same `settings`."""
    try:
        with path.open("rb") as file, np.load(file) as archive:
            record = json.loads(
                archive["record"].tobytes(),
                object_hook=lambda found: archive[found["array"]] if "array" in found else found,
            )
        version, earlier = record["version"], dict(record["settings"])
    except (OSError, EOFError, ValueError, TypeError, LookupError, BadZipFile, zlib.error):
        raise CheckpointError(f"{path} is damaged, or is no checkpoint.") from None
    if version != VERSION:
        raise InputError(f"{path} was written by a newer mcges. Upgrade mcges.")
    _check_same(path, earlier, settings)
    return record


def fingerprint(*parts: Any) -> str:
    """The SHA-256 of arrays, and of values whose `repr` is the same in every run."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
    return digest.hexdigest()


def _check_same(path: Path, earlier: dict[str, Any], settings: Mapping[str, Any]) -> None:
    for name, value in settings.items():
        if (was := earlier.get(name, value if name == BEHAVIOUR else None)) != value:
            differing = _difference(name, was)
            raise CheckpointError(f"{path} is from a run ", *differing, ". Give the same to go on.")


def _difference(name: str, was: Any) -> tuple[str | Option, ...]:
    if name in FINGERPRINTED:
        return (FINGERPRINTED[name],)
    if was is None or was is False:
        return "without ", Option(name)
    return ("with other ", Option(name)) if isinstance(was, list) else ("with ", Option(name, was))


def checkpoint_in(
    claim: Claim, own: str | PathLike[str] | None, fresh: bool, resume: bool
) -> str | PathLike[str]:
    """Where a run goes on from and saves to: the folder's checkpoint, or else the user's `own`."""
    if fresh and resume:
        raise InputError(
            Option("fresh", True), " and ", Option("resume", True), " clash. Keep one."
        )
    kept, later = claim.folder / CHECKPOINT_FILE, claim.folder / NEXT_CHECKPOINT
    if own is not None and Path(own).absolute() != kept.absolute():
        if fresh:
            check_output(Path(own), CHECKPOINT, option="checkpoint")
        return FolderCheckpoint(None, Path(own)) if fresh else own
    if not is_there(kept):
        later.unlink(missing_ok=True)  # the user has cleared the folder of all that they could see
    saved = later if is_there(later) else kept
    has_result = is_there(kept) and is_there(claim.folder / claim.kind.record)
    return FolderCheckpoint(None if fresh else saved, later if has_result else saved)


@contextmanager
def replacing_samples(claim: Claim) -> Iterator[Path]:
    """As `Claim.replacing`, with the folder's latest checkpoint as a part of the new result."""
    kept, later = claim.folder / CHECKPOINT_FILE, claim.folder / NEXT_CHECKPOINT
    with claim.replacing() as draft:
        if is_there(latest := later if is_there(later) else kept):
            shutil.copyfile(latest, draft / CHECKPOINT_FILE)
        yield draft
    later.unlink(missing_ok=True)
