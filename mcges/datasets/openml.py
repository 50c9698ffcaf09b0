"""A data set of OpenML's, through scikit-learn's `fetch_openml`, and kept in our cache."""

import hashlib
import json
import socket
import urllib.request
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.parse import urlsplit

import pandas as pd

from mcges.datasets import cache, transport
from mcges.datasets.transport import DownloadError, WrongDataError
from mcges.datasets.uci_api import Served
from mcges.errors import InputError

MIRROR_VARIABLE = "MCGES_OPENML_URL"


def openml_table(openml_id: int) -> Served:
    """From the cache if it is there and sound. Each site's copy is kept apart."""
    site = transport.mirror(MIRROR_VARIABLE)
    key = f"openml-{openml_id}-{hashlib.sha256(site.encode()).hexdigest()[:8]}.json"
    if text := cache.read(key):
        return Served(**json.loads(text))
    by_hand = "download the set yourself, and give its `path`."
    try:
        with _asking(site):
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
    """One attempt. scikit-learn checks the file against the MD5 sum that OpenML states."""
    from sklearn.datasets import fetch_openml  # slow to import

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "A network error|Invalid cache")
            fetched = fetch_openml(
                data_id=openml_id,
                target_column=None,
                as_frame=True,
                parser="liac-arff",  # pandas would respell the categories that look like numbers
                cache=False,
                n_retries=1,
                delay=0.01,  # it must retry once, and the longer pauses are ours
            )
    except Exception as error:  # a damaged answer can raise anything
        if "not found" in str(error) or (isinstance(error, HTTPError) and error.code == 404):
            raise WrongDataError("does not exist") from error
        if "Sparse ARFF" in str(error):
            raise WrongDataError("is sparse, which is not read") from error
        raise DownloadError(" ".join(str(error).split()).rstrip(".")[:200]) from error
    frame, stated = fetched.frame, fetched.details.get("default_target_attribute") or ""
    targets = [name for name in stated.split(",") if name in frame]
    return Served(
        cells={name: _texts(column) for name, column in frame.items()},
        features=[name for name in frame if name not in targets],
        targets=targets,
        numeric=[name for name, kind in frame.dtypes.items() if kind != "category"],
    )


def _texts(column: pd.Series) -> list[str]:
    is_number = pd.api.types.is_float_dtype(column)
    texts = ("" if pd.isna(cell) else str(cell) for cell in column)
    return [text.removesuffix(".0") if is_number else text for text in texts]


class _Mirror(urllib.request.BaseHandler):
    """Sends each request to the same path on another site."""

    handler_order = 50  # before the host is read from the address

    def __init__(self, site: str) -> None:
        self._site = site

    def https_request(self, request: urllib.request.Request) -> urllib.request.Request:
        if not request.full_url.startswith(f"{self._site}/"):
            path = urlsplit(request.full_url)._replace(scheme="", netloc="").geturl()
            request.full_url = self._site + path
        return request

    http_request = https_request


@contextmanager
def _asking(site: str) -> Iterator[None]:
    """`fetch_openml` takes neither a site nor a timeout, so both are set for the process."""
    timeout_before = socket.getdefaulttimeout()
    socket.setdefaulttimeout(transport.timeout())
    if site:
        urllib.request.install_opener(urllib.request.build_opener(_Mirror(site)))
    try:
        yield
    finally:
        socket.setdefaulttimeout(timeout_before)
        if site:
            urllib.request.install_opener(None)
