"""Predictions with their reasons, for a table in memory or for a file of any length."""

from __future__ import annotations

import logging
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO

import pandas as pd

from mcges.api.answers import Answers
from mcges.api.fitted import model_and_rows, model_of
from mcges.errors import InputError, McgesError, Option
from mcges.model.file import SavedModel, read_model
from mcges.outputs.kinds import FileKind
from mcges.outputs.single_file import check_output
from mcges.progress import Progress, no_progress
from mcges.tables.files.names import folded
from mcges.tables.files.opening import Source
from mcges.tables.files.streaming import SUFFIXES, csv_pieces, write_pieces, written_header
from mcges.tables.matching import AbsentFeaturesError, read_features

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

_FURTHER_COLUMN = re.compile(r"[pc]_.*|reason_\d.*|against|base|points", re.DOTALL)

logger = logging.getLogger(__name__)


def predictions(
    classifier: BaseEstimator,
    X: Any,
    *,
    proba: bool = False,
    interval: bool = False,
    reasons: int = 0,
    contributions: bool = False,
    threshold: float | None = None,
    positive: object = None,
    unobserved: Sequence[str] = (),
) -> pd.DataFrame:
    """The table that `mcges predict` writes: each row's `prediction`, and what else is asked for.

    Parameters
    ----------
    classifier
        A fitted classifier, or a pipeline or search that ends in one.
    X
        The rows. A DataFrame's index is kept.
    proba
        Adds each class's probability, as `p_<label>`.
    interval
        Adds those and their 90% intervals, `p_<label>_low` and `p_<label>_high`. For MGD only.
    reasons
        Adds so many of the findings with the largest contributions: `reason_1`,
        `reason_1_log_odds`, `reason_2` and so on.
    contributions
        Adds the columns of `mcges.contributions`.
    threshold
        Predicts the positive class where its probability is at least this, whatever the costs.
    positive
        The class that the last three are about. See `mcges.contributions`.
    unobserved
        Features to sum out, as not observed. A DataFrame need not have them.
    """
    if len(unobserved) and isinstance(X, pd.DataFrame) and hasattr(classifier, "model_"):
        X = _with_blanks(X, Answers(model_of(classifier), unobserved=unobserved))
    model, frame = model_and_rows(classifier, X)
    answers = Answers(
        model, proba, interval, reasons, contributions, threshold, positive, unobserved
    )
    frames = answers.watched([frame.iloc[:, list(answers.observed)]])
    table = pd.concat([piece for rows in frames for piece in answers.of(rows)])
    for name in {"prediction", "against"}.intersection(table.columns):
        table[name] = model.classes[table[name].cat.codes]
    if answers.contributions_class is not None:
        table.attrs["positive"] = model.classes[answers.contributions_class]
    return table


def contributions(
    classifier: BaseEstimator, X: Any, *, positive: object = None, unobserved: Sequence[str] = ()
) -> pd.DataFrame:
    """How far each feature moves each row's log-odds from those when nothing is known.

    Parameters
    ----------
    classifier, X, unobserved
        As for `predictions`.
    positive
        The class whose log-odds are meant, against the likeliest other class. By default it is the
        one named when fitting, or that of a usual pair such as no and yes. Failing those it is
        `classes_[1]` of two classes, or else each row's prediction.

    Returns
    -------
    The columns `base` and `c_<feature>`, which add up to each row's log-odds. `attrs["positive"]`
    names the positive class, if there is one.
    """
    table = predictions(classifier, X, contributions=True, positive=positive, unobserved=unobserved)
    return table.loc[:, "base":]


def _with_blanks(X: pd.DataFrame, answers: Answers) -> pd.DataFrame:
    """X with a blank column in the place of each that is not observed."""
    left_out = {c.name: n for n, c in enumerate(answers.model.columns) if n not in answers.observed}
    X = X.drop(columns=[name for name in X.columns if str(name) in left_out])
    for name, node in left_out.items():
        X.insert(min(node, X.shape[1]), name, float("nan"))
    return X


def predict_file(model: str | Path, data: Source, output: str | Path, **options: Any) -> None:
    """Write a model file's prediction for each row of `data`, as `mcges predict` does.

    `output` is Parquet or a workbook if its name ends in .parquet or .xlsx, and otherwise CSV.
    `options` are those of `predictions`, those of `load_table` on how the file was saved, and `id`,
    a column to copy to the front. Memory does not grow with the file, and the output is written
    whole or not at all.
    """
    is_earlier = partial(_holds_predictions, copied=_as_list(options.get("id", ())))
    check_output(output, FileKind("a table of predictions", is_earlier, SUFFIXES), [model, data])
    write_pieces(output, _predicted(model, data, **options))


def predicted_csv(model: str | Path, data: Source, **options: Any) -> Iterator[bytes]:
    """Pieces of CSV: the header, then one line for each row of `data`, in order."""
    return csv_pieces(_predicted(model, data, **options))


def _holds_predictions(path: Path, copied: Sequence[str]) -> bool:
    """A user's table with predictions joined to it has more before them than its ids."""
    names = written_header(path)
    if "prediction" not in names:
        return False
    at = len(names) - names[::-1].index("prediction")
    ids = {folded(name) for given in copied for name in (given, *given.split(","))}
    others = {folded(name) for name in names[: at - 1]} - ids
    return len(others) <= 1 and all(map(_FURTHER_COLUMN.fullmatch, names[at:]))


def _as_list(names: str | Sequence[str]) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _predicted(
    model: str | Path,
    data: Source,
    *,
    id: str | Sequence[str] = (),
    progress: Progress = no_progress,
    **options: Any,
) -> Iterator[pd.DataFrame]:
    saved = read_model(model)
    asked = {name: options.pop(name) for name in Answers.__dataclass_fields__ if name in options}
    answers, copied = Answers(saved.model, **asked), _as_list(id)
    n_features = len(answers.observed)
    for batch in read_observed(saved, answers, data, copied=copied, **options):
        for piece in answers.of(batch):
            ids = batch.iloc[piece.index - batch.index[0], n_features:]
            yield pd.concat([ids, piece], axis=1)
        progress("Predicting rows", batch.index[-1] + 1, None)
    if answers.reasons or answers.contributions or answers.threshold is not None:
        logger.info(_subject(answers))


def read_observed(
    saved: SavedModel, answers: Answers, data: Source, **options: Any
) -> Iterator[pd.DataFrame]:
    """The file's observed features, a batch at a time."""
    columns = list(answers.observed.values())
    try:
        yield from answers.watched(read_features(data, columns, **options))
    except AbsentFeaturesError as error:
        if not saved.model.has_graph:
            raise
        remedy = Option("unobserved", [*answers.unobserved, *error.names])
        raise InputError(
            error, " Or, if they were not observed, sum them out with ", remedy, "."
        ) from None


def _subject(answers: Answers) -> str:
    model = answers.model
    if answers.positive_class is None and answers.contributions_class is not None:
        reasons = "Reasons are those for each row's prediction. " * bool(answers.reasons)
        label = model.schema.labels[answers.contributions_class]
        parts = f"Contributions are to the log-odds of {label!r}. " * answers.contributions
        return f"{reasons}{parts}No positive class was named."
    if answers.positive_class is None:
        return "Log-odds are those of each row's prediction, against the class in `against`."
    return f"The positive class is {model.schema.labels[answers.positive_class]!r}."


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
