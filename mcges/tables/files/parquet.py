"""Parquet files."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from mcges.errors import InputError
from mcges.tables import limits
from mcges.tables.files.sheet import Sheet, batch_rows
from mcges.tables.files.typed_files import arrow_sheet


def open_parquet(path: Path, stack: ExitStack) -> Sheet:
    with _reading_parquet(path):
        file = stack.enter_context(pq.ParquetFile(path, buffer_size=2**16, pre_buffer=False))
        schema = file.schema_arrow
    limits.check_columns(str(path), len(schema))

    def batches() -> Iterator[pa.RecordBatch]:
        with _reading_parquet(path):
            yield from file.iter_batches(batch_rows(len(schema)), use_threads=False)

    return arrow_sheet(str(path), schema, batches())


def count_parquet_rows(path: Path) -> int:
    with _reading_parquet(path):
        about = pq.read_metadata(path)
    size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
    limits.check_bytes(str(path), size, limits.MAX_BYTES)
    return about.num_rows


@contextmanager
def _reading_parquet(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{path} cannot be read as Parquet ({str(error).strip()}). Export it again."
        ) from None
