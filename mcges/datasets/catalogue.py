"""The data sets of Table 1 of Mihaljević et al. (2018): credits, types and the bundled copies."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np

from mcges.errors import InputError, McgesError, suggest

TARGET = "class"

N_BITS = 10
RELEVANT_BITS = slice(2, 9)
BITS_NEEDED = 3
N_DRAWN = 300


@dataclass(frozen=True)
class UciRecord:
    """Where UCI keeps a set, and how the files in its archive are laid out."""

    id: int
    archive: str
    members: Sequence[str]
    class_field: int = -1
    id_field: int | None = None
    sequence_field: int | None = None  # holds one feature in each character
    api_fault: str | None = None  # why only the archive will do


@dataclass(frozen=True)
class Entry:
    """One set. `missing` is the paper's rule for it, and `uci` is None if it is generated."""

    name: str
    creators: str
    licence: str
    fingerprint: str
    doi: str | None = None
    copied_from: str | None = None
    uci: UciRecord | None = None
    numeric: Sequence[str] = ()
    missing: str = "drop"
    note: str = ""

    def matches(self, text: str) -> bool:
        """Whether this CSV text is the set, cell for cell."""
        return hashlib.sha256(text.encode()).hexdigest() == self.fingerprint


@cache
def entries() -> dict[str, Entry]:
    """Every set by name, in the order of the paper's table."""
    listed = json.loads(files("mcges.data").joinpath("catalogue.json").read_bytes())
    for fields in listed.values():
        if "uci" in fields:
            fields["uci"] = UciRecord(**fields["uci"])
    return {name: Entry(name, **fields) for name, fields in listed.items()}


def names() -> list[str]:
    """The names of the sets, in the order of the paper's table."""
    return list(entries())


def find(name: str) -> Entry:
    """The set of this name, or an error that offers the nearest."""
    if name not in entries():
        raise InputError(f"The catalogue has no data set {name!r}. {suggest(name, names())}")
    return entries()[name]


def bundled_text(entry: Entry) -> str:
    """The set as canonical CSV, checked against its fingerprint."""
    if entry.uci is None:
        return _checked(entry, mofn_text())
    copy = files("mcges.data").joinpath(f"{entry.name}.csv")
    return _checked(entry, copy.read_text(encoding="latin-1") if copy.is_file() else "")


def _checked(entry: Entry, text: str) -> str:
    if not entry.matches(text):
        raise McgesError(
            f"The bundled copy of {entry.name} is missing or does not match its fingerprint. "
            "Install mcges again."
        )
    return text


def mofn_text() -> str:
    """The set as CSV: a draw of distinct patterns, standing for the training file, then all."""
    # NumPy promises never to change RandomState's stream, on which the fingerprint rests.
    drawn = np.random.RandomState(0).permutation(2**N_BITS)[:N_DRAWN]
    lines = [",".join([*(f"Bit-{bit}" for bit in range(N_BITS)), "class"])]
    for pattern in [*drawn, *range(2**N_BITS)]:
        bits = f"{pattern:0{N_BITS}b}"
        label = int(bits[RELEVANT_BITS].count("1") >= BITS_NEEDED)
        lines.append(f"{','.join(bits)},{label}")
    return "\n".join(lines) + "\n"
