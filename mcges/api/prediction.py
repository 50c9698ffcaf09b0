"""Predicting every row of a file, in memory that does not grow with it."""

import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd

from mcges.errors import McgesError, Option
from mcges.files import replacing
from mcges.model.base import Model
from mcges.model.file import read_model
from mcges.progress import Progress, no_progress
from mcges.tables.files.opening import Source
from mcges.tables.files.writing import csv_text
from mcges.tables.matching import read_features

POSTERIORS_AT_ONCE = 500_000


def predict_file(model: str | Path, data: Source, output: str | Path, **options: Any) -> None:
    """Write a model file's prediction for each row of `data` as CSV, as `mcges predict` does.

    The file is written whole, or not at all. `options` are those of `predicted_csv`.
    """
    with replacing(output) as draft, draft.open("wb") as file:
        file.writelines(predicted_csv(model, data, **options))


def predicted_csv(
    path: str | Path,
    data: Source,
    *,
    proba: bool = False,
    progress: Progress = no_progress,
    **file_options: Any,
) -> Iterator[bytes]:
    """Pieces of CSV: the header, then one line for each row of `data`, in order."""
    saved = read_model(path)
    model = saved.model
    step = max(1, POSTERIORS_AT_ONCE // len(model.classes))
    for batch in read_features(data, model.columns, saved.reading, **file_options):
        for start in range(0, len(batch), step):
            rows = batch.iloc[start : start + step]
            yield csv_text(_predictions(model, rows, proba), header=rows.index[0] == 0).encode()
        progress("Predicting rows", batch.index[-1] + 1, None)


def _predictions(model: Model, rows: pd.DataFrame, proba: bool) -> pd.DataFrame:
    labels = model.schema.labels
    log_posterior = model.log_posterior(rows)
    columns = {"prediction": pd.Categorical.from_codes(model.decide(log_posterior), labels)}
    if proba:
        columns |= zip((f"p_{label}" for label in labels), np.exp(log_posterior).T, strict=True)
    return pd.DataFrame(columns)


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
            "on another disk with ",
            Option("output"),
            ".",
        ) from error
