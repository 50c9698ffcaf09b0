"""What comes of one method on one fold, and the store that keeps it.

The store is one SQLite file. An entry is a line with the format's version, a line with the SHA-256
of the key and of all that follows, a line of JSON, and the arrays as little-endian bytes. Nothing
in it is run as code. Releases 0.1 and 0.2 kept each entry as a file, and those are still read.
"""

import hashlib
import json
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mcges.assessment import measures
from mcges.assessment.predictions import Predictions
from mcges.errors import McgesError
from mcges.files import writing_to

STORE_FOLDER = "store"
STORE_FILE = "folds.sqlite"
STORE_VERSION = 3  # 2 adds the rows' weights and the values that tuning chose, and 3 the warnings
_FIRST_LINES = [b"mcges fold %d" % version for version in range(1, STORE_VERSION + 1)]


@dataclass(frozen=True)
class Graph:
    """(parent, child) names: `arcs` among features, and `class_arcs` from or to the target."""

    arcs: tuple[tuple[str, str], ...]
    class_arcs: tuple[tuple[str, str], ...]


@dataclass(frozen=True, eq=False)
class FoldResult:
    """The predictions for a fold's test `rows`. Classes are positions in the data set's list.

    `predicted` is the method's own decision, which need not be the most probable class. A field
    is None where the method has no such thing.
    """

    rows: np.ndarray
    truth: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray | None
    fit_seconds: float
    graph: Graph | None = None
    features_used: tuple[str, ...] | None = None
    candidates: int | None = None
    states: tuple[int, ...] | None = None
    """The new equivalence classes scored for each move, where the config has them counted."""
    weights: np.ndarray | None = None
    chosen: dict[str, Any] | None = None
    """The values that tuning chose."""
    doubts: tuple[str, ...] = ()
    """What the method warned of."""

    def fits(self, n_classes: int) -> bool:
        """Whether this can be the result on a data set with so many classes."""
        if self.probabilities is not None:
            return bool(self.probabilities.shape[1] == n_classes)
        return bool(max(self.truth.max(), self.predicted.max()) < n_classes)

    @property
    def predictions(self) -> Predictions:
        """The truth, answers and weights, in the form that the measures take."""
        return Predictions(self.truth, self.predicted, self.probabilities, self.weights)

    @property
    def accuracy(self) -> float:
        """The weighted share of the test rows that were predicted rightly."""
        return measures.accuracy(self.predictions)

    @property
    def log_loss(self) -> float | None:
        """The mean of -log P(true class), or None if the method gives no probabilities."""
        return measures.log_loss(self.predictions)


Outcome = FoldResult | str
"""A result, or the message of the error that prevented it."""


class Store:
    """The finished folds of an output folder, by their keys."""

    def __init__(self, output_folder: Path) -> None:
        self.folder = output_folder / STORE_FOLDER
        self._path = self.folder / STORE_FILE

    @contextmanager
    def writing(self) -> Iterator[Callable[[str, FoldResult], None]]:
        """Yield a function that stores a fold in a transaction of its own, from any thread."""
        with writing_to(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            if not any(self.folder.iterdir()):  # else it may be a user's own
                (self.folder / ".gitignore").write_text("*\n")
        with self._reporting_faults():
            database, lock = self._opened_to_write(), threading.Lock()

        def put(key: str, result: FoldResult) -> None:
            body = _pack(result)
            entry = b"\n".join([_FIRST_LINES[-1], _checksum(key, body), body])
            with lock, self._reporting_faults():
                database.execute("INSERT OR REPLACE INTO folds VALUES (?, ?)", (key, entry))

        try:
            yield put
        finally:
            with lock, closing(database), suppress(sqlite3.Error):
                database.execute("PRAGMA journal_mode = DELETE")  # one file, which reads anywhere

    def read(self, keys: Iterable[str]) -> dict[str, FoldResult]:
        """The entries of those keys that are stored, and not damaged."""
        entries: dict[str, bytes] = {}
        address = f"{self._path.absolute().as_uri()}?mode=ro"
        keys = list(keys)
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as database:
            for key in keys:
                entries.update(database.execute("SELECT * FROM folds WHERE key = ?", (key,)))
        results = {}
        for key in keys:
            with suppress(OSError, ValueError, TypeError):
                entry = entries.get(key) or (self.folder / key).read_bytes()
                first_line, checksum, body = entry.split(b"\n", 2)
                if first_line in _FIRST_LINES and checksum == _checksum(key, body):
                    results[key] = _unpack(body)
        return results

    def _opened_to_write(self) -> sqlite3.Connection:
        """A file that SQLite finds damaged is set aside, and its folds are computed again."""
        database = sqlite3.connect(self._path, isolation_level=None, check_same_thread=False)
        try:
            is_sound = database.execute("PRAGMA quick_check").fetchone() == ("ok",)
        except sqlite3.OperationalError:  # the disk's fault, and not the file's
            database.close()
            raise
        except sqlite3.DatabaseError:
            is_sound = False
        if not is_sound:
            database.close()
            self._path.replace(self._path.with_suffix(".damaged"))
            return self._opened_to_write()
        # With a write-ahead log, a commit waits for no disk, and a power cut damages nothing.
        database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS folds (key TEXT PRIMARY KEY, entry BLOB)"
        )
        return database

    @contextmanager
    def _reporting_faults(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise McgesError(
                f"Cannot write {self._path}: {error}. Free some space, or choose another folder."
            ) from None


def fold_key(cell_key: str, repeat: int, fold: int) -> str:
    """The store's key for one fold, from the key of its data set and method."""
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
