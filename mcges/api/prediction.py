"""Predicting every row of a file, in memory that does not grow with it."""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from mcges.errors import McgesError
from mcges.files import replacing
from mcges.model.base import Model
from mcges.progress import Progress, no_progress
from mcges.tables.files.opening import Source
from mcges.tables.files.writing import csv_text
from mcges.tables.matching import read_features

POSTERIORS_AT_ONCE = 500_000


def predicted_csv(
    classifier: Any,
    source: Source,
    proba: bool = False,
    progress: Progress = no_progress,
    **file_options: Any,
) -> Iterator[bytes]:
    """Pieces of CSV: the header, then one line for each row of `source`, in order."""
    model = classifier.model_
    reading = getattr(classifier, "reading_", None)
    step = max(1, POSTERIORS_AT_ONCE // len(model.classes))
    for batch in read_features(source, model.columns, reading, **file_options):
        for start in range(0, len(batch), step):
            rows = batch.iloc[start : start + step]
            yield csv_text(_predictions(model, rows, proba), header=rows.index[0] == 0).encode()
        progress("Predicting rows", batch.index[-1] + 1, None)


def _predictions(model: Model, rows: pd.DataFrame, proba: bool) -> pd.DataFrame:
    labels = [str(label) for label in model.classes]
    log_posterior = model.log_posterior(rows)
    columns = {"prediction": pd.Categorical.from_codes(model.decide(log_posterior), labels)}
    if proba:
        columns |= zip((f"p_{label}" for label in labels), np.exp(log_posterior).T, strict=True)
    return pd.DataFrame(columns)


def write_pieces(pieces: Iterable[bytes], path: str | Path) -> None:
    """Write a file whole, or leave what was there."""
    with replacing(path) as draft, draft.open("wb") as file:
        file.writelines(pieces)


def send_pieces(pieces: Iterable[bytes], stream: BinaryIO, when_ready: Callable[[], None]) -> None:
    """Write to a stream once the last piece is known, so that a bad row stops all output."""
    try:
        with tempfile.SpooledTemporaryFile(2**22) as held:
            for piece in pieces:
                held.write(piece)
            held.seek(0)
            when_ready()
            shutil.copyfileobj(held, stream)
            stream.flush()
    except BrokenPipeError:
        raise  # the reader has all that it wants, as `head` does
    except OSError as error:
        raise McgesError(
            f"Cannot write the predictions: {error.strerror}. Free some space, or name a file "
            "on another disk with -o."
        ) from error
