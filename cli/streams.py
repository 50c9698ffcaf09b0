"""Standard output and error that may fail, as on a full disk, without stopping the work."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

NAMES = {"stdout": "standard output", "stderr": "standard error"}


class _Patient(io.FileIO):
    """Keeps its first error for later, and drops all that follows, so the text has no gap."""

    error: OSError | None = None

    def write(self, content: Any) -> int:
        if self.error is None:
            try:
                return super().write(content)
            except OSError as error:
                self.error = error
        return len(content)


@contextmanager
def outlasting_failures() -> Iterator[None]:
    """Let the block finish, so that a model is saved, and only then exit for what was not shown."""
    before = {name: getattr(sys, name) for name in NAMES}
    files = {name: file for name in NAMES if (file := _make_patient(name))}
    status: str | int | None = None
    try:
        yield
    except SystemExit as ending:
        status = ending.code
        raise
    finally:
        has_failed = any([_has_failed(name, file) for name, file in files.items()])  # noqa: C419
        for name, stream in before.items():
            setattr(sys, name, stream)
        if has_failed and not status:
            sys.exit(1)


def _make_patient(name: str) -> _Patient | None:
    """A terminal is left as it is, and so is a stream that a program has put in its place."""
    stream = getattr(sys, name)
    if stream is None or stream is not getattr(sys, f"__{name}__") or stream.isatty():
        return None
    stream.flush()
    file = _Patient(stream.fileno(), "w", closefd=False)
    buffer = io.BufferedWriter(file)
    setattr(sys, name, io.TextIOWrapper(buffer, stream.encoding, stream.errors, None, True))
    return file


def _has_failed(name: str, file: _Patient) -> bool:
    getattr(sys, name).flush()
    # A broken pipe is no news: its reader has all that it wants, as `head` does.
    if file.error and not isinstance(file.error, BrokenPipeError):
        problem = f"Cannot write to {NAMES[name]}: {file.error.strerror}."
        print(f"Error: {problem} Free some space, or send it elsewhere.", file=sys.stderr)
    return file.error is not None
