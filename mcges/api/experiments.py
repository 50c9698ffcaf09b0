"""What the commands that run experiments do, callable from Python."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from mcges.errors import InputError
from mcges.experiment.config.file import ConfigFile, read_config
from mcges.experiment.config.schema import Evaluation
from mcges.experiment.config.sources import Sources
from mcges.experiment.execution.plan import Plan
from mcges.experiment.execution.planning import Names, plan_config, plan_table
from mcges.experiment.execution.runner import count_stored, execute
from mcges.experiment.results.run_results import RunResults
from mcges.experiment.results.store import Store
from mcges.files import user_path
from mcges.progress import Progress, no_progress
from mcges.report.analysis import Analysis
from mcges.report.findings import findings_text
from mcges.report.report_files import remove_report, write_report
from mcges.report.table_files import check_writable, publishing
from mcges.tables.labelled import LabelledTable
from mcges.yaml_files import validate_arguments


def run_experiment(
    config: str | Path,
    *,
    out: str | Path | None = None,
    jobs: int | None = None,
    seed: int | None = None,
    datasets: Names = None,
    methods: Names = None,
    source: str = "bundled",
    paths: Mapping[str, str | Path] | None = None,
    data_dir: str | Path | None = None,
    scheduler: str | None = None,
    fresh: bool = False,
    report: bool = True,
    progress: Progress = no_progress,
) -> RunResults:
    """Run a config, given by its path or a shipped one's name, as `mcges run` does.

    The arguments are that command's options; `jobs` defaults to every core. A method's error on a
    fold is not raised: it leaves NaN in the results' `accuracy`, and is listed in `failures`.
    """
    _check_jobs(jobs)
    file = read_config(config)
    folder = _folder_for(file, out)
    check_writable(folder)
    sources = Sources.of(file, source, paths, data_dir)
    plan = plan_config(file, sources, seed, datasets, methods, progress)
    results = execute(plan, Store(folder), fresh, jobs, scheduler, progress)
    return _publish(results, plan, folder, report, progress)


def preview_experiment(
    config: str | Path,
    *,
    out: str | Path | None = None,
    seed: int | None = None,
    datasets: Names = None,
    methods: Names = None,
    source: str = "bundled",
    paths: Mapping[str, str | Path] | None = None,
    data_dir: str | Path | None = None,
    fresh: bool = False,
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """Check a config and its data, and count the folds `stored` and `left`. Writes no result."""
    file = read_config(config)
    folder = _folder_for(file, out)
    check_writable(folder)
    sources = Sources.of(file, source, paths, data_dir)
    plan = plan_config(file, sources, seed, datasets, methods, progress)
    return count_stored(plan, None if fresh else Store(folder))


def cross_validate(
    table: LabelledTable,
    methods: Sequence[str | Mapping[str, Any]],
    *,
    folds: int = 10,
    repeats: int = 1,
    seed: int = 0,
    groups: ArrayLike | None = None,
    out: str | Path | None = None,
    jobs: int | None = None,
    fresh: bool = False,
    report: bool = True,
    progress: Progress = no_progress,
) -> RunResults:
    """Compare methods, each a preset's name or an entry as in a config, on one table.

    Rows with the same value in `groups`, by default the table's own, share a fold. With `out`
    this is a run like any other, stored and written there; without it nothing touches the disk.
    """
    _check_jobs(jobs)
    evaluation = validate_arguments(Evaluation, {"folds": folds, "repeats": repeats, "seed": seed})
    plan = plan_table(table, methods, evaluation, groups)
    if out is None:
        return execute(plan, None, fresh, jobs, None, progress)
    folder = user_path(out)
    check_writable(folder)
    results = execute(plan, Store(folder), fresh, jobs, None, progress)
    return _publish(results, plan, folder, report, progress)


def rebuild_report(folder: str | Path) -> str:
    """Rewrite a run's page, figures and statistics from its stored folds. Returns the findings."""
    analysis = Analysis(RunResults.load(folder))
    write_report(analysis, user_path(folder))
    return findings_text(analysis)


def _publish(
    results: RunResults, plan: Plan, folder: Path, report: bool, progress: Progress
) -> RunResults:
    with publishing(results, folder, plan.is_selection) as published:
        folder = published.folder or folder
        remove_report(folder)
        if report:
            progress("Writing the report", 0, None)
            write_report(Analysis(published), folder)
        return published


def _folder_for(file: ConfigFile, out: str | Path | None) -> Path:
    return Path("results", file.name) if out is None else user_path(out)


def _check_jobs(jobs: int | None) -> None:
    if jobs is not None and (not isinstance(jobs, int) or jobs < 1):
        raise InputError(f"jobs must be 1 or more, or None for every core, not {jobs!r}.")
