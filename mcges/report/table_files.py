"""The files of a run's output folder, replaced together or not at all."""

import logging
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

import pandas as pd

from mcges.errors import InputError
from mcges.experiment.claims.yardstick_files import STATISTICS_FOLDER
from mcges.experiment.results.record import RECORD_FILE
from mcges.experiment.results.run_results import RunResults
from mcges.experiment.results.store import Store
from mcges.files import replacing
from mcges.report.report_files import FIGURES_FOLDER, PAGE
from mcges.report.tables import latex_table, markdown_table
from mcges.tables.files.writing import csv_text

SUBSET_FOLDER = "subset"
_SUBFOLDERS = (SUBSET_FOLDER, FIGURES_FOLDER, STATISTICS_FOLDER)
_CONTENT_OF: dict[str, Callable[[RunResults], str]] = {
    "accuracy.csv": lambda results: csv_text(results.accuracy.reset_index()),
    "folds.csv": lambda results: csv_text(results.folds),
    "table.md": markdown_table,
    "table.tex": latex_table,
    RECORD_FILE: lambda results: results.record.to_json(),
}

logger = logging.getLogger("mcges")


def check_writable(folder: Path) -> None:
    """Refuse a folder that a run could not write to, without making anything."""
    try:
        for needed in (folder, Store(folder).folder, *(folder / name for name in _SUBFOLDERS)):
            paths = (needed, *needed.absolute().parents)
            existing = next(path for path in paths if path.is_symlink() or path.exists())
            if not existing.is_dir():
                raise OSError(f"{existing} is not a folder")
            tempfile.TemporaryFile(dir=existing).close()
        for name in (*_CONTENT_OF, PAGE):
            if (folder / name).is_dir():
                raise OSError(f"{folder / name} is a folder")
    except OSError as error:
        raise InputError(
            f"Cannot write results to {folder}: {error.strerror or error}. "
            "Choose another folder with --out."
        ) from error


@contextmanager
def publishing(results: RunResults, folder: Path, is_selection: bool) -> Iterator[RunResults]:
    """Write the tables and run.json, and keep other runs out until the block ends.

    A selection never replaces a fuller table: it goes to a subfolder, and shares the store.
    """
    with Store(folder).lock():
        if is_selection and _cells_in(folder) > results.accuracy.size:
            logger.info("%s holds a fuller table, which is left as it is.", folder)
            folder = folder / SUBSET_FOLDER
            record = results.record.model_copy(update={"store_in_parent": True})
            results = replace(results, record=record)
        with ExitStack() as drafts:  # a full disk stops us before any file is replaced
            for name, content in _CONTENT_OF.items():
                draft = drafts.enter_context(replacing(folder / name))
                folder.mkdir(exist_ok=True)
                draft.write_bytes(content(results).encode())
        yield replace(results, folder=folder)


def _cells_in(folder: Path) -> int:
    try:
        return pd.read_csv(folder / "accuracy.csv", index_col=0).size
    except (OSError, ValueError):
        return 0
