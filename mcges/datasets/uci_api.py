"""A data set as UCI's API serves it.

ucimlrepo gives the address. Its reader has no timeout, knows no mirror, and takes the values `None`
and `NA` as missing, so the two requests are made here.
"""

import io
import json
from dataclasses import dataclass
from typing import Any

import pandas as pd

from mcges.datasets.transport import DownloadError, UnreadableError, WrongDataError, fetch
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
