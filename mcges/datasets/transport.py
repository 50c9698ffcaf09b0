"""Getting bytes from a site or its mirror, with a timeout and retries."""

import math
import os
import re
import time
from collections.abc import Callable
from typing import TypeVar
from urllib.parse import urlsplit

from mcges.errors import InputError, McgesError

DEFAULT_TIMEOUT = 15.0
MAX_TIMEOUT = 3600.0
TIMEOUTS_PER_FILE = 40  # bounds a server that trickles, and so never falls silent
ATTEMPTS = 3
FIRST_PAUSE = 0.5  # seconds before the second attempt; each later pause is four times as long
MAX_BYTES = 500 * 2**20
ABSENT = (404, 410, 412)  # the last is OpenML's answer to an unknown id
_MARKUP = re.compile(rb"(\xef\xbb\xbf)?\s*<(!|\?xml|html|head|body|title|h1)", re.IGNORECASE)

T = TypeVar("T")


class DownloadError(McgesError):
    """The site gave no usable answer. Another attempt may succeed."""


class UnreadableError(DownloadError):
    """The site's answer arrived, but was damaged on the way or is not laid out as it was."""


class WrongDataError(McgesError):
    """The site answered, but does not have the data that was asked for."""


def mirror(variable: str = "MCGES_UCI_URL") -> str:
    """The address that stands in for a site's, or "" if there is none."""
    address = os.environ.get(variable, "").strip().rstrip("/")
    if address and not address.lower().startswith(("http://", "https://")):
        raise InputError(f"{variable} is {address!r}. It must start with http:// or https://.")
    return address


def fetch(url: str, variable: str = "MCGES_UCI_URL") -> bytes:
    """The file at an address, or at the same path on the mirror that `variable` names."""
    if (site := mirror(variable)) and not url.startswith(f"{site}/"):
        url = site + urlsplit(url)._replace(scheme="", netloc="").geturl()
    if _MARKUP.match(content := _receive(url, timeout())):
        raise DownloadError(f"{url} answered with an HTML page, not with data")
    return content


def with_retries(attempt: Callable[[], T]) -> T:
    """The result of the first attempt that meets no `DownloadError`.

    urllib3's own retries would end with the headers, and miss a table that is cut short.
    """
    import tenacity

    retrying = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(DownloadError),
        stop=tenacity.stop_after_attempt(ATTEMPTS),
        wait=tenacity.wait_exponential(FIRST_PAUSE, exp_base=4),
        reraise=True,
    )
    try:
        return retrying(attempt)
    except DownloadError as error:
        raise type(error)(f"{error} ({ATTEMPTS} attempts)") from error


def timeout() -> float:
    """The seconds to wait for a site: `MCGES_TIMEOUT`, or else the default."""
    setting = os.environ.get("MCGES_TIMEOUT") or DEFAULT_TIMEOUT
    try:
        seconds = float(setting)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= MAX_TIMEOUT:
        raise InputError(
            f"MCGES_TIMEOUT is {setting!r}. Give seconds, above 0 and at most {MAX_TIMEOUT:g}."
        )
    return seconds


def _receive(url: str, timeout: float) -> bytes:
    import requests
    import urllib3

    content, allowed = bytearray(), timeout * TIMEOUTS_PER_FILE
    deadline = time.monotonic() + allowed
    try:
        with requests.get(url, timeout=timeout, stream=True) as reply:
            if not reply.ok:
                kind = WrongDataError if reply.status_code in ABSENT else DownloadError
                raise kind(f"{url} answered {reply.status_code} {reply.reason}")
            while chunk := reply.raw.read1(2**16, decode_content=True):
                content += chunk
                if len(content) > MAX_BYTES:
                    raise WrongDataError(f"{url} is larger than the limit of {MAX_BYTES >> 20} MB")
                if time.monotonic() > deadline:
                    raise DownloadError(f"{url} timed out, unfinished after {allowed:g} s")
    except (requests.Timeout, urllib3.exceptions.TimeoutError) as error:
        raise DownloadError(f"{url} timed out, silent for {timeout:g} s") from error
    except urllib3.exceptions.HTTPError as error:
        raise DownloadError(f"{url} was cut short") from error
    except requests.exceptions.SSLError as error:
        raise DownloadError(f"no secure connection to {url} could be made") from error
    except OSError as error:
        raise DownloadError(f"{url} could not be reached") from error
    return bytes(content)
