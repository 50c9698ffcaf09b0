"""Data from UCI: from the cache if it is there and sound, and otherwise downloaded and checked."""

import hashlib
import json

import pandas as pd

from mcges.datasets import cache
from mcges.datasets.catalogue import Entry, UciRecord, bundled_text
from mcges.datasets.transport import (
    DownloadError,
    UnreadableError,
    WrongDataError,
    mirror,
    with_retries,
)
from mcges.datasets.uci import NotServedError, Served, canonical_text, read_api, read_archive
from mcges.errors import InputError, Option

TRY_AGAIN = "Try again later, or name a mirror in MCGES_UCI_URL."


def is_cached(entry: Entry) -> bool:
    """Whether the cache has a file for this set, sound or not."""
    return cache.holds(_key(entry))


def cached_text(entry: Entry) -> str | None:
    """The cached download of a catalogue set, if it matches its fingerprint."""
    text = cache.read(_key(entry))
    if text is not None and not entry.matches(text):
        cache.discard(_key(entry))
        return None
    return text


def downloaded_text(entry: Entry, fresh: bool = False) -> str:
    """A catalogue set as canonical CSV. With `fresh`, the cache is written but not read."""
    if entry.uci is None:
        return bundled_text(entry)
    if not fresh and (text := cached_text(entry)):
        return text
    try:
        text = _download(entry, entry.uci)
    except (DownloadError, WrongDataError) as error:
        raise type(error)(
            f"Cannot download {entry.name}: {error}. {TRY_AGAIN} The bundled copy (",
            Option("source", "bundled"),
            ") needs no download.",
        ) from error
    cache.write(_key(entry), text)
    return text


def served_table(uci_id: int) -> Served:
    """Any set that UCI's API serves."""
    key = served_key(uci_id)
    if text := cache.read(key):
        return Served(**json.loads(text))
    try:
        served = with_retries(lambda: read_api(uci_id))
    except NotServedError as error:
        raise InputError(
            f"{error}. Check the id, or download the set yourself and give its `path`."
        ) from error
    except (DownloadError, WrongDataError) as error:
        raise type(error)(
            f"Cannot download UCI set {uci_id}: {error}. {TRY_AGAIN} "
            "Or download the set yourself, and give its `path`."
        ) from error
    cache.write(key, json.dumps(vars(served)))
    return served


def served_key(uci_id: int) -> str:
    """The cache's key. No fingerprint vouches for such a set, so each site's copy is kept apart."""
    return f"uci-{uci_id}-{hashlib.sha256(mirror().encode()).hexdigest()[:8]}.json"


def _key(entry: Entry) -> str:
    return f"{entry.name}.csv"


def _download(entry: Entry, record: UciRecord) -> str:
    """Try the API, unless it is known to be wrong, and the archive if it turns out to be."""
    if record.api_fault:
        return _from_archive(entry, record)
    try:
        return _from_api(entry, record)
    except (UnreadableError, WrongDataError) as api_error:
        try:
            return _from_archive(entry, record)
        except (DownloadError, WrongDataError) as error:
            raise WrongDataError(f"from the API, {api_error}; from the archive, {error}") from error


def _from_api(entry: Entry, record: UciRecord) -> str:
    served = with_retries(lambda: read_api(record.id))
    return canonical_text(entry, pd.DataFrame(served.cells)[served.features + served.targets])


def _from_archive(entry: Entry, record: UciRecord) -> str:
    return canonical_text(entry, with_retries(lambda: read_archive(record)))
