"""A data set as UCI's API serves it, read through ucimlrepo."""

import importlib.util
import io
import json
import urllib.error
from dataclasses import dataclass
from functools import cache
from types import SimpleNamespace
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
    client = _client()
    try:
        return _as_served(client.fetch_ucirepo(id=uci_id))
    except client.DatasetNotFoundError as error:
        raise NotServedError(f"UCI's API has no table for the id {uci_id}") from error
    except McgesError:
        raise
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise UnreadableError(
            "the API's reply was cut short, or does not describe the table that came with it"
        ) from error


def _as_served(reply: Any) -> Served:
    table, variables = reply.data.original, reply.variables
    # A reply without a stated length can end early, and nothing else would show it.
    if len(table) < (declared := int(reply.metadata.num_instances or 0)):
        raise UnreadableError(f"the table was cut short, at {len(table)} of {declared} rows")
    return Served(
        cells={name: table[name].tolist() for name in table},
        features=variables.name[variables.role == "Feature"].tolist(),
        targets=variables.name[variables.role == "Target"].tolist(),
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


@cache
def _client() -> Any:
    """A copy of ucimlrepo's client for our use alone, which reads through `fetch`.

    Its own readers have no timeout, know no mirror, and take the values `None` and `NA` as missing.
    """
    spec: Any = importlib.util.find_spec("ucimlrepo.fetch")
    client: Any = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(client)
    client.urllib = SimpleNamespace(
        request=SimpleNamespace(urlopen=_open_record), error=urllib.error
    )
    client.pd = SimpleNamespace(
        read_csv=lambda url: text_cells(fetch(url), 0), DataFrame=pd.DataFrame
    )
    return client


def _open_record(url: str, **_options: Any) -> io.BytesIO:
    """ucimlrepo would take the site's own fault, reported in JSON, for an unknown id."""
    content = fetch(url)
    if (status := json.loads(content)["status"]) >= 500 or status == 429:
        raise DownloadError(f"{url} answered {status}")
    return io.BytesIO(content)
