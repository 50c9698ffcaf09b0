"""Giving a folder to one command at a time."""

import logging
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from mcges.errors import InputError, Option
from mcges.files import is_there, user_path, writing_to
from mcges.outputs.swap import tidy_up

LOCK_FILE = ".mcges-lock"

logger = logging.getLogger("mcges")
_holders: dict[str, int] = {}  # the thread of this process that has each folder


@contextmanager
def locked(out: str | Path) -> Iterator[Path]:
    """Make the folder, wait until no other command has it, and undo what a killed one left.

    A folder that was made here, and is still empty at the end, is removed again.
    """
    folder = user_path(out)
    key = os.path.realpath(folder)
    if _holders.get(key) == threading.get_ident():  # to wait would be to wait for ever
        raise InputError(f"{folder} is being written. Choose another ", Option("out"), ".")
    made = [path for path in (folder, *folder.parents) if not is_there(path)]
    try:
        with _lock_of(folder):
            try:
                _holders[key] = threading.get_ident()
                with writing_to(folder):
                    tidy_up(folder)
                yield folder
            finally:
                _holders.pop(key, None)
    finally:
        with suppress(OSError):
            for path in made:
                path.rmdir()


@contextmanager
def _lock_of(folder: Path) -> Iterator[None]:
    lock = _try_lock(folder, seconds=0)
    if lock is None:
        logger.info("Waiting for another command that is writing to %s.", folder)
    while lock is None:
        lock = _try_lock(folder, seconds=1)
    try:
        yield
    finally:
        with suppress(OSError):  # Windows removes it on release instead
            (folder / LOCK_FILE).unlink()
        lock.release()


def _try_lock(folder: Path, seconds: float) -> FileLock | None:
    """A holder removes the lock's file, so a lock counts only if its file is still the folder's."""
    _make(folder)
    path = folder / LOCK_FILE
    lock = FileLock(path, timeout=seconds)
    with writing_to(folder):
        try:
            with path.open("a") as opened, suppress(Timeout, FileNotFoundError):
                lock.acquire()
                if os.path.samestat(os.fstat(opened.fileno()), path.stat()):
                    return lock
        except FileNotFoundError:
            if is_there(folder):  # or else its holder has failed, and removed it
                raise
    lock.release()
    return None


def _make(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        problem = f"Cannot make the folder {folder}: {error.strerror}."
        raise InputError(problem, " Choose another with ", Option("out"), ".") from error
