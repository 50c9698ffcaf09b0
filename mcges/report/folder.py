"""The files of a run's output folder, replaced together or not at all."""

import logging
import tempfile
from collections.abc import Callable, Container, Mapping
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from mcges.assessment.measures import MEASURES
from mcges.errors import InputError, Option
from mcges.experiment.claims.reading import STATISTICS_FOLDER
from mcges.experiment.results.record import RECORD_FILE
from mcges.experiment.results.run_results import RunResults
from mcges.experiment.results.store import Store
from mcges.files import replacing
from mcges.report.findings.text import findings_markdown
from mcges.report.statistics.analysis import Analysis
from mcges.report.statistics.files import ROWS_OF, statistics_files
from mcges.report.tables.layouts import latex_table, markdown_table
from mcges.tables.files.writing import csv_text

PAGE = "report.html"
FINDINGS = "findings.md"
FIGURES_FOLDER = "figures"
SUBSET_FOLDER = "subset"
_RECORDS: dict[str, Callable[[RunResults], str]] = {
    "accuracy.csv": lambda results: csv_text(results.accuracy.reset_index()),
    "folds.csv": lambda results: csv_text(results.folds),
    RECORD_FILE: lambda results: results.record.to_json(),
}
# Only these names are ever removed, so that a user's own files can stand beside them.
_REPORT = [
    PAGE,
    FINDINGS,
    *(f"{name}.csv" for name in MEASURES if name != "accuracy"),
    *(f"{FIGURES_FOLDER}/{n}.{k}" for n in ("ranks", "time", "published") for k in ("svg", "pdf")),
    *(f"{FIGURES_FOLDER}/{name}.*.*.svg" for name in ("network", "calibration")),
    *(f"{STATISTICS_FOLDER}/{name}" for name in ROWS_OF),
]

logger = logging.getLogger("mcges")


def check_writable(folder: Path) -> None:
    """Refuse a folder that a run could not write to, without making anything."""
    subfolders = (folder / name for name in (SUBSET_FOLDER, FIGURES_FOLDER, STATISTICS_FOLDER))
    try:
        for needed in (folder, Store(folder).folder, *subfolders):
            paths = (needed, *needed.absolute().parents)
            existing = next(path for path in paths if path.is_symlink() or path.exists())
            if not existing.is_dir():
                raise OSError(f"{existing} is not a folder")
            tempfile.TemporaryFile(dir=existing).close()
        for name in (*_RECORDS, "table.md", "table.tex", FINDINGS, PAGE):
            if (folder / name).is_dir():
                raise OSError(f"{folder / name} is a folder")
    except OSError as error:
        problem = f"Cannot write results to {folder}: {error.strerror or error}."
        raise InputError(problem, " Choose another folder with ", Option("out"), ".") from error


def write_run(results: RunResults, folder: Path, report: bool) -> RunResults:
    """Write the tables, run.json and, if asked, the report. Other runs wait their turn.

    A selection never replaces a fuller table: it goes to a subfolder, and shares the store.
    """
    with Store(folder).lock():
        if results.record.is_selection and _cells_in(folder) > results.accuracy.size:
            logger.info("%s holds a fuller table, which is left as it is.", folder)
            folder = folder / SUBSET_FOLDER
            record = results.record.model_copy(update={"store_in_parent": True})
            results = replace(results, record=record)
        contents = {folder / name: content(results) for name, content in _RECORDS.items()}
        _write(contents | (tables := _tables(results, folder)))
        _remove_report(folder, keep=tables)
        if report:
            write_report(Analysis(results), folder)
    return replace(results, folder=folder)


def write_report(analysis: Analysis, folder: Path) -> None:
    from mcges.report.pages.page import page_and_figures  # matplotlib is slow to import

    page, figures = page_and_figures(analysis)
    contents = {folder / FIGURES_FOLDER / name: content for name, content in figures.items()}
    contents |= {folder / STATISTICS_FOLDER / n: t for n, t in statistics_files(analysis).items()}
    contents |= {folder / PAGE: page, folder / FINDINGS: findings_markdown(analysis)}
    contents |= _tables(analysis.results, folder)
    _write(contents)
    _remove_report(folder, keep=contents)


def _tables(results: RunResults, folder: Path) -> dict[Path, str]:
    """The files that follow the measure."""
    return {
        folder / f"{results.measure}.csv": csv_text(results.scores.reset_index()),
        folder / "table.md": markdown_table(results),
        folder / "table.tex": latex_table(results),
    }


def _write(contents: Mapping[Path, str | bytes]) -> None:
    with ExitStack() as drafts:  # a full disk stops us before any file is replaced
        for path, content in contents.items():
            with suppress(OSError):  # the write that follows says why
                path.parent.mkdir(exist_ok=True)
            draft = drafts.enter_context(replacing(path))
            draft.write_bytes(content.encode() if isinstance(content, str) else content)


def _remove_report(folder: Path, keep: Container[Path] = ()) -> None:
    """An earlier run's report must not stand beside this run's tables."""
    for path in [path for pattern in _REPORT for path in folder.glob(pattern) if path not in keep]:
        try:
            path.unlink()
        except OSError as error:
            raise InputError(
                f"Cannot remove {path}, from an earlier report: {error.strerror}. "
                "Remove it, then run the command again."
            ) from error


def _cells_in(folder: Path) -> int:
    try:
        return pd.read_csv(folder / "accuracy.csv", index_col=0).size
    except (OSError, ValueError):
        return 0
