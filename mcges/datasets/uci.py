"""A data set as UCI serves it, by its API or in a zip archive, brought to the catalogue's form.

ucimlrepo gives the address. Its reader has no timeout, knows no mirror, and takes the values `None`
and `NA` as missing, so the API's two requests are made here.
"""

import io
import json
import re
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import pandas as pd

from mcges.datasets.catalogue import Entry, UciRecord, bundled_text
from mcges.datasets.transport import (
    MAX_BYTES,
    DownloadError,
    UnreadableError,
    WrongDataError,
    fetch,
)
from mcges.errors import McgesError

MISSING_MARKS = ("?", "NaN")
NUMERIC_TYPES = ("Continuous", "Integer", "Real")


class NotServedError(WrongDataError):
    """The API knows no such set, or has no table for it."""


@dataclass(frozen=True)
class Served:
    """Each column's cells as text, "" where missing, and the roles and types that UCI declares."""

    cells: dict[str, list[str]]
    features: list[str]
    targets: list[str]
    numeric: list[str]


def read_api(uci_id: int) -> Served:
    """Make one attempt to download the set with this id."""
    from ucimlrepo.fetch import API_BASE_URL

    try:
        reply = json.loads(fetch(url := f"{API_BASE_URL}?id={uci_id}"))
        if (status := reply["status"]) >= 500 or status == 429:  # the site's fault, not the id's
            raise DownloadError(f"{url} answered {status}")
        if status != 200 or not reply["data"]["data_url"]:
            raise NotServedError(f"UCI's API has no table for the id {uci_id}")
        return _as_served(reply["data"], text_cells(fetch(reply["data"]["data_url"]), header=0))
    except McgesError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise UnreadableError(
            "the API's reply was cut short, or does not describe the table that came with it"
        ) from error


def _as_served(record: dict[str, Any], table: pd.DataFrame) -> Served:
    # A reply without a stated length can end early, and nothing else would show it.
    if len(table) < (declared := int(record.get("num_instances") or 0)):
        raise UnreadableError(f"the table was cut short, at {len(table)} of {declared} rows")
    variables = pd.DataFrame.from_records(record["variables"])
    return Served(
        cells={name: table[name].tolist() for name in table},
        features=list(table[variables.name[variables.role == "Feature"]]),
        targets=list(table[variables.name[variables.role == "Target"]]),
        numeric=variables.name[variables.type.isin(NUMERIC_TYPES)].tolist(),
    )


def text_cells(content: bytes, header: int | None) -> pd.DataFrame:
    """One of UCI's comma-separated files as text, with "" for a missing cell."""
    try:
        # Unlike the default engine, this one tells a short row from one with empty cells.
        cells = pd.read_csv(
            io.BytesIO(content), header=header, dtype=str, na_filter=False, engine="python"
        )
    except ValueError as error:
        raise UnreadableError(f"the file is not a table: {error}") from error
    if cells.empty or cells.isna().any(axis=None):
        raise UnreadableError("the table was cut short")
    return cells.apply(lambda column: column.str.strip()).replace(list(MISSING_MARKS), "")


def read_archive(record: UciRecord) -> pd.DataFrame:
    """Make one attempt to download the set's text cells: its features, then its class."""
    from ucimlrepo.fetch import DATASET_FILE_BASE_URL

    content = fetch(f"{DATASET_FILE_BASE_URL}/{record.id}/{record.archive}")
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            members = [_member(archive, name) for name in record.members]
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise DownloadError(f"{record.archive} is damaged or cut short") from error
    return _features_then_class(text_cells(b"\n".join(members), header=None), record)


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    for member in archive.infolist():
        if PurePosixPath(member.filename).name == name and member.file_size <= MAX_BYTES:
            return archive.read(member)
    raise WrongDataError(f"the archive has changed, and no longer holds {name}")


def _features_then_class(fields: pd.DataFrame, record: UciRecord) -> pd.DataFrame:
    label = fields.pop(fields.columns[record.class_field])
    if record.sequence_field in fields:
        fields = pd.DataFrame([list(sequence) for sequence in fields[record.sequence_field]])
    elif record.id_field in fields:
        fields = fields.drop(columns=record.id_field)
    return fields.fillna("").assign(label=label)


def canonical_text(entry: Entry, cells: pd.DataFrame) -> str:
    """The canonical CSV of downloaded text cells, whose last column is the class.

    The bundled copy lends only the order of rows and columns, and the letter case of values.
    """
    header, *pattern = bundled_text(entry).splitlines()
    names = header.split(",")
    if cells.shape != (len(pattern), len(names)):
        raise WrongDataError(
            f"the data has changed: it has {len(cells)} rows of {cells.shape[1]} columns, "
            f"not {len(pattern)} of {len(names)}"
        )
    spellings = {cell.casefold(): cell for cell in set(",".join(pattern).split(","))}
    cells = _in_column_order(cells, names)
    respelt = {cell: _respell(cell, spellings) for cell in pd.unique(cells.to_numpy().ravel())}
    lines = [",".join(respelt[cell] for cell in row) for row in cells.to_numpy()]
    text = "\n".join([header, *_in_row_order(lines, pattern)]) + "\n"
    if not entry.matches(text):
        raise WrongDataError("the data has changed: it does not match its fingerprint")
    return text


def _in_column_order(cells: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Match features by name where the names agree, as in crx, and otherwise by position."""
    position = {_letters(str(name)): index for index, name in enumerate(cells.columns[:-1])}
    wanted = [_letters(name) for name in names[:-1]]
    if set(wanted) != set(position):
        return cells
    return cells.iloc[:, [*(position[name] for name in wanted), -1]]


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def _respell(cell: str, spellings: dict[str, str]) -> str:
    try:
        return f"{float(cell) + 0.0:.15g}"  # adding zero turns -0 into 0
    except ValueError:
        return spellings.get(cell.casefold(), cell)


def _in_row_order(lines: list[str], pattern: list[str]) -> list[str]:
    """Put the k-th smallest line where the pattern has its k-th smallest."""
    places = sorted(range(len(pattern)), key=pattern.__getitem__)
    return [line for _, line in sorted(zip(places, sorted(lines), strict=True))]
