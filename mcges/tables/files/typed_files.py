"""Sources that state their columns' types: ARFF, Parquet, and a table in memory."""

import re
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import arff
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mcges.errors import InputError
from mcges.tables import limits
from mcges.tables.files.layout import Row, in_batches
from mcges.tables.files.sheet import Batch, Kind, Sheet, batch_rows, tidy, tidy_all
from mcges.tables.files.text_files import read_lines


def open_arff(path: Path, encoding: str) -> Sheet:
    lines = _ArffLines(path, encoding)
    with lines.reading():
        content = arff.load(lines, return_type=arff.DENSE_GEN)
    names = [tidy(name) for name, _ in content["attributes"]]
    limits.check_columns(str(path), len(names))
    declared: dict[str, Kind] = {
        tidy(name): "nominal" if isinstance(kind, list) else "numeric"
        for name, kind in content["attributes"]
        if kind != "STRING"
    }

    def rows() -> Iterator[Row]:
        with lines.reading():
            for row in content["data"]:
                yield lines.number, ["" if cell is None else str(cell) for cell in row]

    return Sheet(str(path), names, in_batches(rows(), len(names)), "line", declared=declared)


class _ArffLines:
    """Feeds the ARFF reader, and knows the line that it has reached."""

    def __init__(self, path: Path, encoding: str) -> None:
        self.path = path
        self.number = 0
        self._lines = read_lines(path, encoding)

    def __iter__(self) -> "_ArffLines":
        return self

    def __next__(self) -> str:
        line = next(self._lines).strip()
        self.number += 1
        if not line.startswith("@"):
            return line
        # The reader wants a space after the keyword, knows no dates, and truncates integers.
        line = re.sub(r"^(@\w+)\s+", r"\1 ", line)
        line = re.sub(
            r"(?i)^(@attribute (?:'[^']*'|\"[^\"]*\"|\S+))\s+date\b.*", r"\1 string", line
        )
        return re.sub(r"(?i)^(@attribute .*\s)integer$", r"\1numeric", line)

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (arff.ArffException, ValueError, IndexError) as error:
            problem = _ARFF_FAULTS.get(type(error), "this is not valid ARFF")
            raise InputError(
                f"{self.path}, line {self.number}: {problem}. Mend the line, or the header."
            ) from None


_ARFF_FAULTS: dict[type, str] = {
    arff.BadDataFormat: "the row does not have one cell for each attribute",
    arff.BadNominalValue: "a value is not among those that its attribute declares",
    arff.BadNumericalValue: "a numeric attribute holds something other than a number",
    arff.BadAttributeName: "the attribute's name is repeated",
    arff.BadAttributeType: "the attribute is not numeric, nominal, a string or a date",
}


def open_parquet(path: Path, stack: ExitStack) -> Sheet:
    with _reading_parquet(path):
        file = stack.enter_context(pq.ParquetFile(path, buffer_size=2**16, pre_buffer=False))
        schema = file.schema_arrow
    limits.check_columns(str(path), len(schema))

    def batches() -> Iterator[pa.RecordBatch]:
        with _reading_parquet(path):
            yield from file.iter_batches(batch_rows(len(schema)), use_threads=False)

    return _arrow_sheet(str(path), schema, batches())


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


@dataclass(frozen=True, eq=False)
class NamedFrame:
    """A table in memory, to be read as a file is. Its categorical columns are nominal."""

    name: str
    frame: pd.DataFrame


def open_frame(table: NamedFrame) -> Sheet:
    arrow = pa.Table.from_pandas(table.frame, preserve_index=False)
    return _arrow_sheet(table.name, arrow.schema, arrow.to_batches(batch_rows(arrow.num_columns)))


def _arrow_sheet(source: str, schema: pa.Schema, records: Iterable[pa.RecordBatch]) -> Sheet:
    names = ["" if name.startswith("__index_level_") else tidy(name) for name in schema.names]
    declared: dict[str, Kind] = {
        name: "nominal" if pa.types.is_dictionary(kind) else "numeric"
        for name, kind in zip(names, schema.types, strict=True)
        if pa.types.is_dictionary(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    }

    def batches() -> Iterator[Batch]:
        done = 0
        for record in records:
            lines = np.arange(done, done + record.num_rows) + 1
            yield Batch([tidy_all(_as_text(column)) for column in record.columns], lines)
            done += record.num_rows

    return Sheet(source, names, batches(), declared=declared)


def _as_text(column: Any) -> pa.Array:
    """Cells as they would stand in a CSV file, so that both give the same model."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
    try:
        texts = column.cast(pa.large_string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, records, binary data
        return pa.array([v if v is None else str(v) for v in column.to_pylist()], pa.large_string())
    if pa.types.is_timestamp(column.type):
        return pc.replace_substring_regex(texts, r"( 00:00:00)?(\.0+)?$", "", max_replacements=1)
    return texts
