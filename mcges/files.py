"""Paths as users give them, and writing a file whole or not at all."""

import errno
import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mcges.errors import InputError, McgesError


def user_path(path: str | Path) -> Path:
    """With `~` expanded. `Path.expanduser` would raise for a name such as `~draft.csv`."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def is_there(path: Path) -> bool:
    """`Path.exists` would raise for a forbidden folder, or a name that is too long."""
    return os.path.exists(path)  # noqa: PTH110


@contextmanager
def writing_to(path: str | Path) -> Iterator[None]:
    """Turn the system's refusal into one message about `path`, though a draft was written."""
    try:
        yield
    except (OSError, _FullDiskError) as raised:
        error = raised if isinstance(raised, OSError) else raised.__cause__
        problem = f"Cannot write {path}: {getattr(error, 'strerror', None) or error}."
        if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise _FullDiskError(f"{problem} Free some space and run the command again.") from error
        raise InputError(f"{problem} Choose a path in a folder that you can write to.") from error


class _FullDiskError(McgesError):
    """Its cause is the system's error."""


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """Yield a draft beside `path`, which takes its place only if the block succeeds."""
    target = Path(os.path.realpath(path))  # `Path.resolve` raises on a loop of links
    draft = target.parent / f".{uuid.uuid4().hex}.part"
    try:
        with writing_to(path):
            if target.is_char_device() or Path(path).is_fifo():
                yield Path(path)  # a pipe or /dev/null must be written to, not replaced
            else:
                old = target.stat() if target.is_file() else None
                if old is not None:
                    draft.touch(0o600)
                yield draft
                if old is not None:
                    inherit_access(draft, old)
                draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


def inherit_access(draft: Path, old: os.stat_result) -> None:
    """A file that was kept private stays so: a model may hold its training rows."""
    mode = stat.S_IMODE(old.st_mode)
    if draft.stat().st_gid != old.st_gid:  # never on Windows, which has no groups
        try:
            shutil.chown(draft, group=old.st_gid)
        except PermissionError:
            mode &= ~stat.S_IRWXG
    draft.chmod(mode)


def write_file(path: str | Path, content: str | bytes) -> None:
    """Write bytes, or text as UTF-8, atomically."""
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
