"""The rule for an output that is a folder of results."""

import logging
import os
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from mcges.errors import InputError, Option
from mcges.files import is_there, user_path, writing_to
from mcges.outputs.kinds import ResultKind
from mcges.outputs.manifest import (
    files_of,
    present,
    result_holding,
)
from mcges.outputs.single_file import Reads, input_changed_by, paths_in
from mcges.outputs.swap import is_half_done, names_in, new_draft, swap, tidy_up
from mcges.wording import listed

LOCK_FILE = ".mcges-lock"

logger = logging.getLogger("mcges")
_holders: dict[str, int] = {}  # the thread of this process that has each folder


@contextmanager
def claimed(
    out: str | Path, kind: ResultKind, reads: Reads = (), names: Iterable[str] | None = None
) -> Iterator["Claim"]:
    """Hold a folder for the length of a command's work. See `locked` and `Claim`."""
    with locked(out) as folder:
        yield Claim(folder, kind, reads, names)


class Claim:
    """The right to replace a folder's result of one `kind`, refused if files are in the way.

    `names` are the files or globs that the new result may have, if not all those of its kind.
    """

    def __init__(
        self, folder: Path, kind: ResultKind, reads: Reads = (), names: Iterable[str] | None = None
    ) -> None:
        self.folder, self.kind, self._reads = folder, kind, paths_in(reads)
        self._names = list(kind.files if names is None else names)
        check_writable(folder, {Path(name).parent for name in kind.files})
        if not is_half_done(folder):  # only a dry run, which takes no lock, can find it so
            self._to_remove(self._names)

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        """Yield an empty folder, whose files become the whole result if the block succeeds."""
        with writing_to(self.folder):
            try:
                yield (draft := new_draft(self.folder))
                # A long run leaves a user time to put a file in the way, so look again.
                swap(self.folder, self.kind, self._to_remove([*self._names, *names_in(draft)]))
            finally:
                tidy_up(self.folder)

    def replace(self, contents: Mapping[str, str | bytes]) -> None:
        """Make these files, by their names, the whole result."""
        with self.replacing() as draft:
            for name, content in contents.items():
                (draft / name).parent.mkdir(exist_ok=True)
                (draft / name).write_bytes(
                    content.encode() if isinstance(content, str) else content
                )

    def _to_remove(self, names: list[str]) -> set[str]:
        """The old result, and any empty file that has one of the new names."""
        ours, clashing = files_of(self.folder, self.kind), sorted(set(present(self.folder, names)))
        self._spare_inputs(ours.union(clashing))
        if others := [n for n in clashing if n not in ours and not _is_empty(self.folder / n)]:
            raise self._in_the_way(others)
        return ours.union(clashing)

    def _spare_inputs(self, names: set[str]) -> None:
        for path in (self.folder, *(self.folder / name for name in sorted(names))):
            if source := input_changed_by(path, self._reads):
                harm = "lie among" if source.is_dir() else "replace"
                problem = f"The results would {harm} the data that this command reads, {source}."
                raise InputError(problem, " Choose another folder with ", Option("out"), ".")

    def _in_the_way(self, names: list[str]) -> InputError:
        if result := next(filter(None, (result_holding(self.folder / n) for n in names)), None):
            problem = f"it holds {result.words}, whose files would be replaced. Choose"
        else:
            them = "it" if len(names) == 1 else "them"
            problem = (
                f"they would replace {listed(names, 5)}, which mcges did not write, or which "
                f"changed since. Move {them} away, or choose"
            )
        start = f"Cannot write results to {self.folder}: {problem}"
        return InputError(start, " another folder with ", Option("out"), ".")


def check_writable(folder: Path, subfolders: Iterable[str | Path] = ()) -> None:
    """Refuse a folder that could not be written to, without making anything."""
    try:
        for needed in (folder, *(folder / subfolder for subfolder in subfolders)):
            paths = (needed, *needed.absolute().parents)
            existing = next(path for path in paths if path.is_symlink() or path.exists())
            if not existing.is_dir():
                raise OSError(f"{existing} is not a folder")
            tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        problem = f"Cannot write results to {folder}: {error.strerror or error}."
        raise InputError(problem, " Choose another folder with ", Option("out"), ".") from error


def _is_empty(path: Path) -> bool:
    return not path.is_symlink() and path.is_file() and path.stat().st_size == 0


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
