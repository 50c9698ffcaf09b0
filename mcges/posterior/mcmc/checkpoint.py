"""The file from which a run can be continued: JSON and arrays in one archive, and no code."""

import hashlib
import json
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from mcges.errors import InputError, Option
from mcges.files import is_there, replacing

CHECKPOINT_FILE = "checkpoint.npz"
VERSION = 1
AFRESH = " To start afresh, leave out ", Option("resume", True), "."
FINGERPRINTED = {
    "data": "on other data, or with other settings for reading or scoring it",
    "prior": "with another prior",
}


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
    if not is_there(path):
        raise InputError(f"There is no run to continue, as {path} does not exist.", *AFRESH)
    try:
        with path.open("rb") as file, np.load(file) as archive:
            record = json.loads(
                archive["record"].tobytes(),
                object_hook=lambda found: archive[found["array"]] if "array" in found else found,
            )
        version, earlier = record["version"], dict(record["settings"])
    except (OSError, EOFError, ValueError, TypeError, LookupError, BadZipFile, zlib.error):
        raise InputError(f"{path} is damaged.", *AFRESH) from None
    if version != VERSION:
        raise InputError(f"{path} was written by a newer mcges. Upgrade mcges.")
    _check_same(path, earlier, settings)
    return record


def fingerprint(*parts: Any) -> str:
    """Of arrays, and of values whose `repr` is the same in every run."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
    return digest.hexdigest()


def _check_same(path: Path, earlier: dict[str, Any], settings: Mapping[str, Any]) -> None:
    for name, value in settings.items():
        if (was := earlier.get(name)) != value:
            differing = _difference(name, was)
            raise InputError(
                f"{path} is from a run ", *differing, ". Give the same again.", *AFRESH
            )


def _difference(name: str, was: Any) -> tuple[str | Option, ...]:
    if name in FINGERPRINTED:
        return (FINGERPRINTED[name],)
    if was is None or was is False:
        return "without ", Option(name)
    return ("with other ", Option(name)) if isinstance(was, list) else ("with ", Option(name, was))
