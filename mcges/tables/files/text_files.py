"""Reading the lines of a text file, gzipped or not."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from mcges.errors import InputError, Option
from mcges.tables import limits

GZIP = (".gz", ".gzip")


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    number, codec = 0, "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    with _unpacked(path) as raw, io.TextIOWrapper(raw, codec, newline="") as file:
        try:
            for line in iter(partial(file.readline, limits.MAX_LINE_LENGTH), ""):
                number += 1
                if len(line) == limits.MAX_LINE_LENGTH:
                    raise InputError(
                        f"{path}, line {number} is over the limit of "
                        f"{limits.MAX_LINE_LENGTH:,} characters. Is this file a table?"
                    )
                yield line
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):  # the decoder runs ahead of the lines
                number += error.object[: error.start].count(b"\n")
            raise InputError(
                f"{path}, line {number + 1} is not {encoding.upper()} text. Save the file as "
                "UTF-8, or name its encoding: ",
                Option("encoding", "cp1252"),
                " for Excel's CSV in Western Europe and the Americas, ",
                Option("encoding", "utf-16"),
                " for its Unicode text.",
            ) from None


def count_lines(path: Path) -> int:
    """A quick pass, so that a file past the limits is refused before any of it is parsed."""
    limits.check_bytes(str(path), path.stat().st_size, limits.MAX_BYTES)
    size = lines = 0
    with _unpacked(path) as file:
        while lines <= limits.MAX_ROWS and (block := file.read(2**22)):
            size += len(block)
            lines += block.count(b"\n")
            limits.check_bytes(str(path), size, limits.MAX_BYTES)
    return lines


@contextmanager
def _unpacked(path: Path) -> Iterator[Any]:
    try:
        with gzip.open(path) if path.suffix.lower() in GZIP else path.open("rb") as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(
            f"{path} is not a whole gzip file ({error}). Copy or compress it again."
        ) from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
