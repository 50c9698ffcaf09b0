"""Parquet: one file, or a folder of parts as Spark, Dask and Hive write it."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from mcges.errors import InputError
from mcges.tables import limits
from mcges.tables.files.sheet import FileOptions, Sheet, batch_rows
from mcges.tables.files.typed_files import arrow_sheet

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def open_parquet(path: Path, options: FileOptions) -> Sheet:
    parts = _parts(path)
    with _reading(parts[0]):
        schema = pq.read_schema(parts[0])
    for name in _partition(path, parts[0], schema):
        schema = schema.append(pa.field(name, pa.string()))
    limits.check_columns(str(path), len(schema))
    batches = (batch for part in parts for batch in _batches(path, part, schema.names))
    return arrow_sheet(str(path), schema, batches, options.undecoded)


def count_parquet_rows(path: Path) -> int:
    rows = size = 0
    for part in _parts(path):
        with _reading(part):
            about = pq.read_metadata(part)
        rows += about.num_rows
        size += sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
    limits.check_bytes(str(path), size, limits.MAX_BYTES)
    return rows


def _parts(path: Path) -> list[Path]:
    """In the order of their numbers, without markers and checksums such as `_SUCCESS`."""
    if not path.is_dir():
        return [path]
    if (path / "_delta_log").is_dir():
        raise InputError(
            f"{path} is a Delta table, whose folder also holds deleted rows. Export it as Parquet."
        )
    parts = list(_files_in(path))
    if not parts or not all(map(_is_parquet, parts)):
        raise InputError(
            f"{path} is a folder, and not of Parquet files alone. "
            "Name the file in it that holds the table."
        )
    return sorted(parts, key=lambda part: re.sub(r"\d+", lambda n: n[0].zfill(20), str(part)))


def _files_in(folder: Path) -> Iterator[Path]:
    with _reading(folder):
        entries = [
            entry for entry in folder.iterdir() if "=" in entry.name or entry.name[0] not in "._"
        ]
    for entry in entries:
        yield from _files_in(entry) if "=" in entry.name and entry.is_dir() else [entry]


def _is_parquet(part: Path) -> bool:
    return part.is_file() and (
        not part.suffix or bool({".parquet", ".pq", ".parq"} & {*part.suffixes})
    )


def _partition(folder: Path, part: Path, schema: pa.Schema) -> dict[str, str | None]:
    """The columns that stand only in the names of a part's folders, as in `year=2024/`."""
    steps = (step.split("=", 1) for step in part.relative_to(folder).parts[:-1])
    found = {unquote(name): None if value == _NO_VALUE else unquote(value) for name, value in steps}
    return {name: value for name, value in found.items() if name not in schema.names}


def _batches(folder: Path, part: Path, names: list[str]) -> Iterator[pa.RecordBatch]:
    with _reading(part), pq.ParquetFile(part, buffer_size=2**16, pre_buffer=False) as file:
        partition = _partition(folder, part, file.schema_arrow)
        if [*file.schema_arrow.names, *partition] != names:
            raise InputError(
                f"{part} has other columns than the first file in {folder}. "
                "Name one file, or move the odd ones out."
            )
        for batch in file.iter_batches(batch_rows(len(names)), use_threads=False):
            added = [
                pa.repeat(pa.scalar(value, pa.string()), len(batch)) for value in partition.values()
            ]
            yield pa.RecordBatch.from_arrays([*batch.columns, *added], names)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{path} cannot be read as Parquet ({str(error).strip()}). "
            "Unpack it if it is packed, or export it again."
        ) from None
