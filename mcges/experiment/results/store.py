"""The finished folds of an output folder: one file each, written whole and checked on reading.

An entry is a line with the format's version, a line with the SHA-256 of the key and of all that
follows, a line of JSON, and the arrays as little-endian bytes. Nothing in it is run as code.
"""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from mcges.experiment.results.outcome import FoldResult, Graph
from mcges.files import write_file, writing_to

STORE_FOLDER = "store"
STORE_VERSION = 3  # 2 adds the rows' weights and the values that tuning chose, and 3 the warnings
_FIRST_LINES = [b"mcges fold %d" % version for version in range(1, STORE_VERSION + 1)]


class Store:
    def __init__(self, output_folder: Path) -> None:
        self.folder = output_folder / STORE_FOLDER

    def create(self) -> None:
        """Make the folder, and keep it out of Git unless it is a user's own."""
        with writing_to(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            if not any(self.folder.iterdir()):
                (self.folder / ".gitignore").write_text("*\n")

    def put(self, key: str, result: FoldResult) -> None:
        body = _pack(result)
        write_file(self.folder / key, b"\n".join([_FIRST_LINES[-1], _checksum(key, body), body]))

    def get(self, key: str) -> FoldResult | None:
        """The entry, or None if it is missing or damaged."""
        try:
            first_line, checksum, body = (self.folder / key).read_bytes().split(b"\n", 2)
            is_sound = first_line in _FIRST_LINES and checksum == _checksum(key, body)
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
        "states": result.states,
        "chosen": result.chosen,
        "doubts": result.doubts,
        "is_weighted": result.weights is not None,
    }
    labels = np.array([result.rows, result.truth, result.predicted], dtype="<i4")
    floats = [part for part in (result.weights, result.probabilities) if part is not None]
    arrays = [labels, *(np.asarray(part, "<f8") for part in floats)]
    return json.dumps(facts).encode() + b"\n" + b"".join(array.tobytes() for array in arrays)


def _unpack(body: bytes) -> FoldResult:
    line, _, arrays = body.partition(b"\n")
    facts = json.loads(line)
    n_test, graph, used = facts["n_test"], facts["graph"], facts["features_used"]
    labels = np.frombuffer(arrays, "<i4", count=3 * n_test).reshape(3, n_test)
    floats = np.frombuffer(arrays[labels.nbytes :], "<f8")
    weights, probabilities = np.split(floats, [n_test if facts.get("is_weighted") else 0])
    return FoldResult(
        rows=labels[0],
        truth=labels[1],
        predicted=labels[2],
        probabilities=probabilities.reshape(n_test, -1) if probabilities.size else None,
        fit_seconds=facts["fit_seconds"],
        graph=graph and Graph(**{kind: tuple(map(tuple, arcs)) for kind, arcs in graph.items()}),
        features_used=None if used is None else tuple(used),
        candidates=facts["candidates"],
        states=tuple(facts["states"]) if facts.get("states") is not None else None,
        weights=weights if weights.size else None,
        chosen=facts.get("chosen"),
        doubts=tuple(facts.get("doubts", ())),
    )
