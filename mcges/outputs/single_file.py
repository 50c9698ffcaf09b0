"""The rule for an output that is one file."""

import os
from pathlib import Path

from mcges.errors import InputError, Option
from mcges.outputs.inputs import Reads, input_changed_by
from mcges.outputs.kinds import FileKind, head_of
from mcges.outputs.manifest import result_holding

_OTHER_TABLES = (".xlsx", ".parquet", ".arff", ".tsv", ".gz")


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
