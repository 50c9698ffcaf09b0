"""`mcges run`: an experiment, from its config to its table."""

import sys
from contextlib import redirect_stdout
from typing import Any

import click

from .progress import showing_progress
from .protocol_options import against_option
from .repeating import Repeatable


def _parse_paths(_ctx: click.Context, _option: Any, given: tuple[str, ...]) -> dict[str, str]:
    paths = {}
    for pair in given:
        name, _, file = pair.partition("=")
        if not (name and file):
            raise click.BadParameter(f"{pair!r} should be a data set's name, '=' and a file.")
        paths[name] = file
    return paths


@click.command(cls=Repeatable)
@click.argument("config")
@click.option("--out", metavar="DIR", help="Where to write.  [default: results/NAME]")
@click.option("--jobs", type=int, metavar="N", help="Fits at once.  [default: -1, every core]")
@click.option("--seed", type=int, metavar="N", help="Replace the config's seed.")
@click.option("--datasets", metavar="A,B", help="Run only these of the config's data sets.")
@click.option(
    "--methods",
    metavar="A,B",
    help="Run only these of the config's methods, or a class as module.Class.",
)
@against_option
@click.option(
    "--source",
    type=click.Choice(["bundled", "uci"]),
    default="bundled",
    show_default=True,
    help="Where the catalogue's sets come from.",
)
@click.option(
    "--path",
    "paths",
    metavar="NAME=FILE",
    multiple=True,
    callback=_parse_paths,
    help="Read the data set NAME from FILE. May be repeated.",
)
@click.option("--data-dir", metavar="DIR", help="Start the config's relative paths from DIR.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
@click.option("--dry-run", is_flag=True, help="List what is stored and what is left, and stop.")
@click.option("--fresh", is_flag=True, help="Ignore the stored folds.")
@click.option("--no-report", is_flag=True, help="Write the tables, but no report.")
def run(
    config: str,
    jobs: int | None,
    scheduler: str | None,
    dry_run: bool,
    no_report: bool,
    command: str,
    **choices: Any,
) -> None:
    """Run an experiment, and write its table.

    CONFIG is a YAML file, or the name of a shipped config such as table1 or smoke. Each fold is
    stored as it finishes, so the same command resumes a run that was interrupted.
    """
    from tabulate import tabulate

    from mcges.api import preview_experiment, run_experiment
    from mcges.report.run.tables import terminal_table
    from mcges.wording import printable

    # What an estimator prints must not get into the table.
    if dry_run:
        with showing_progress() as progress, redirect_stdout(sys.stderr):
            counts = preview_experiment(config, report=not no_report, progress=progress, **choices)
        stored, left = counts["stored"].sum(), counts["left"].sum()
        click.echo(tabulate(counts, "keys", showindex=False, disable_numparse=[0, 1]))
        click.echo(f"\n{stored} of {stored + left} folds are stored, and {left} are left.")
        return
    with showing_progress() as progress, redirect_stdout(sys.stderr):
        results = run_experiment(
            config,
            jobs=jobs,
            scheduler=scheduler,
            report=not no_report,
            command=command,
            progress=progress,
            **choices,
        )
    click.echo(terminal_table(results))
    if (published := results.record.published) and published.note:
        click.echo(f"\n{printable(published.note).strip()}")
    click.echo(f"Written to {results.folder}.", err=True)
    results.raise_failures()
