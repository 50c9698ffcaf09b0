"""A data set of OpenML's, checked against its checksum and kept in our cache.

scikit-learn's `fetch_openml` takes neither a site nor a timeout, and without a cache of its own it
checks one transfer and parses another. So the three requests are made here.
"""

import hashlib
import json
import tempfile
import warnings
from collections.abc import Container
from pathlib import Path
from typing import Any

from mcges.datasets import cache, transport
from mcges.datasets.transport import DownloadError, UnreadableError, WrongDataError
from mcges.datasets.uci import Served
from mcges.errors import InputError, McgesWarning
from mcges.files import write_file
from mcges.tables.files.opening import open_sheet
from mcges.tables.files.sheet import FileOptions, number_text, tidy

MIRROR_VARIABLE = "MCGES_OPENML_URL"
API = "https://www.openml.org/api/v1/json/data"


def openml_table(openml_id: int) -> Served:
    """From the cache if it is there and sound. Each site's copy is kept apart."""
    site = hashlib.sha256(transport.mirror(MIRROR_VARIABLE).encode()).hexdigest()[:8]
    key = f"openml-{openml_id}-{site}-checked.json"  # a copy under a shorter name may be cut short
    if text := cache.read(key):
        return Served(**json.loads(text))
    by_hand = "download the set yourself, and give its `path`."
    try:
        served = transport.with_retries(lambda: _download(openml_id))
    except WrongDataError as error:
        raise InputError(f"OpenML set {openml_id} {error}. Check the id, or {by_hand}") from error
    except DownloadError as error:
        raise DownloadError(
            f"Cannot download OpenML set {openml_id}: {error}. Try again later, name a mirror in "
            f"{MIRROR_VARIABLE}, or {by_hand}"
        ) from error
    cache.write(key, json.dumps(vars(served)))
    return served


def _download(openml_id: int) -> Served:
    """One attempt, which asks for each of the three files once."""
    try:
        about = _record(f"{API}/{openml_id}")["data_set_description"]
        if about["format"].lower() == "sparse_arff":
            raise WrongDataError("is sparse, which is not read")
        columns = _record(f"{API}/features/{openml_id}")["data_features"]["feature"]
        content = fetch_part(about["url"], "has no file to read")
        if hashlib.md5(content, usedforsecurity=False).hexdigest() != about["md5_checksum"]:
            raise UnreadableError("the file was cut short or changed, as its md5 checksum differs")
        served = _as_served(content, about, columns)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        raise UnreadableError("the site's reply was cut short, or describes no table") from error
    if about.get("status") == "deactivated":
        message = f"OpenML has withdrawn its set {openml_id}. Look there for a later version."
        warnings.warn(message, McgesWarning, stacklevel=2)
    return served


def _record(url: str) -> dict[str, Any]:
    return json.loads(fetch_part(url, "does not exist"))


def fetch_part(url: str, if_absent: str) -> bytes:
    """One file of OpenML's. `if_absent` starts the error if the site has none there."""
    try:
        return transport.fetch(url, MIRROR_VARIABLE)
    except WrongDataError as error:
        raise WrongDataError(f"{if_absent}: {error}") from error


def _as_served(content: bytes, about: dict[str, Any], columns: list[dict[str, str]]) -> Served:
    cells, nominal = _read_arff(content)
    unused = {
        c["name"] for c in columns if "true" in (c.get("is_ignore"), c.get("is_row_identifier"))
    }
    for role in ("ignore_attribute", "row_id_attribute"):  # which the list of columns may not mark
        unused.update(_names(about.get(role), cells))
    targets = _names(about.get("default_target_attribute"), cells)
    return Served(
        cells=cells,
        features=[name for name in cells if name not in {*targets, *map(tidy, unused)}],
        targets=targets,
        numeric=[name for name in cells if name not in nominal],
    )


def _names(stated: str | list[str] | None, known: Container[str]) -> list[str]:
    """OpenML gives a list, or one text in which commas part names that may be quoted."""
    entries = [stated] if isinstance(stated, str) else stated or []
    parts = (
        part for entry in entries for part in ([entry] if entry in known else entry.split(","))
    )
    names = (part if part in known else tidy(part.strip(" \"'")) for part in parts)
    return [name for name in names if name in known]


def _read_arff(content: bytes) -> tuple[dict[str, list[str]], set[str]]:
    """Each column's cells as text, and the names of those that are declared nominal."""
    with tempfile.TemporaryDirectory() as folder:
        write_file(path := Path(folder, "download.arff"), content)
        try:
            with open_sheet(path, FileOptions()) as sheet:
                batches = list(sheet.batches)
        except InputError as error:  # it is the very file that OpenML has, so a retry is no use
            fault = str(error).removeprefix(str(path)).strip(", ").partition(". ")[0]
            raise WrongDataError(f"cannot be read ({fault})") from error
    cells = {}
    for at, name in enumerate(sheet.names):
        texts = [text or "" for batch in batches for text in batch.columns[at].to_pylist()]
        is_number = sheet.declared.get(name) == "numeric"
        cells[name] = [text and number_text(float(text)) for text in texts] if is_number else texts
    return cells, {name for name, kind in sheet.declared.items() if kind == "nominal"}
