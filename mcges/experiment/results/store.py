"""The finished folds of an output folder: one file each, written whole and checked on reading.

An entry is a line with the format's version, a line with the SHA-256 of the key and of all that
follows, a line of JSON, and the arrays as little-endian bytes. Nothing in it is run as code.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from mcges.experiment.results.outcome import FoldResult, Graph
from mcges.files import replacing, write_file

STORE_VERSION = 1
_FIRST_LINE = b"mcges fold %d" % STORE_VERSION


class Store:
    def __init__(self, output_folder: Path) -> None:
        self.folder = output_folder / "store"
        self._lock_file = self.folder / ".lock"

    def create(self) -> None:
        with replacing(self.folder / ".gitignore") as draft:
            self.folder.mkdir(parents=True, exist_ok=True)
            draft.write_text("*\n")
            self._lock_file.touch()

    def lock(self) -> FileLock:
        """Held while a run writes its tables. Entries need none, as each is replaced whole."""
        return FileLock(self._lock_file)

    def put(self, key: str, result: FoldResult) -> None:
        body = _pack(result)
        write_file(self.folder / key, b"\n".join([_FIRST_LINE, _checksum(key, body), body]))

    def get(self, key: str) -> FoldResult | None:
        """The entry, or None if it is missing or damaged."""
        try:
            first_line, checksum, body = (self.folder / key).read_bytes().split(b"\n", 2)
            is_sound = first_line == _FIRST_LINE and checksum == _checksum(key, body)
            return _unpack(body) if is_sound else None
        except (OSError, ValueError):
            return None


def fold_key(cell_key: str, repeat: int, fold: int) -> str:
    return f"{cell_key}-{repeat}-{fold}"


def _checksum(key: str, body: bytes) -> bytes:
    return hashlib.sha256(key.encode() + body).hexdigest().encode()


def _pack(result: FoldResult) -> bytes:
    facts: dict[str, Any] = {
        "n_test": len(result.rows),
        "fit_seconds": result.fit_seconds,
        "graph": result.graph and vars(result.graph),
        "features_used": result.features_used,
        "candidates": result.candidates,
    }
    if result.states is not None:
        facts["states"] = result.states
    labels = np.array([result.rows, result.truth, result.predicted], dtype="<i4")
    probabilities = np.asarray(() if result.probabilities is None else result.probabilities, "<f8")
    return json.dumps(facts).encode() + b"\n" + labels.tobytes() + probabilities.tobytes()


def _unpack(body: bytes) -> FoldResult:
    line, _, arrays = body.partition(b"\n")
    facts = json.loads(line)
    n_test, graph, used = facts["n_test"], facts["graph"], facts["features_used"]
    labels = np.frombuffer(arrays, "<i4", count=3 * n_test).reshape(3, n_test)
    probabilities = np.frombuffer(arrays[labels.nbytes :], "<f8").reshape(n_test, -1)
    return FoldResult(
        rows=labels[0],
        truth=labels[1],
        predicted=labels[2],
        probabilities=probabilities if probabilities.size else None,
        fit_seconds=facts["fit_seconds"],
        graph=graph and Graph(**{kind: tuple(map(tuple, arcs)) for kind, arcs in graph.items()}),
        features_used=None if used is None else tuple(used),
        candidates=facts["candidates"],
        states=tuple(facts["states"]) if "states" in facts else None,
    )
