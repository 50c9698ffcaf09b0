"""`mcges monitor`: whether new rows are still like those that a saved model learnt from."""

from pathlib import Path
from typing import Any

import click

from .progress import showing_progress
from .table_options import data_source, file_options


@click.command()
@click.argument("model")
@click.argument("data")
@click.option(
    "--time", metavar="COL", help="Dates, or the names of periods, to divide the rows by."
)
@click.option(
    "--period",
    type=click.Choice(["day", "week", "month", "quarter", "year"], case_sensitive=False),
    help="What to group dates by.  [default: by their span]",
)
@click.option("--out", metavar="DIR", help="Write report.html here, with its numbers as CSV.")
@click.option("--fail-on-drift", is_flag=True, help="Exit with status 1 if any period has drifted.")
@click.option(
    "--positive", metavar="LABEL", help="The class that the score is of.  [default: the model's]"
)
@click.option("--target", metavar="COL", help="The true labels, if not named as at fit.")
@file_options
def monitor(model: str, data: str, fail_on_drift: bool, **options: Any) -> None:
    """Look for drift in new rows, which need no labels.

    MODEL is a file from `mcges fit`. DATA is read as by `mcges predict`, and may be of any length.
    The command prints which features have shifted since training, and which moved the score. If
    some rows have labels, it adds the measures of each period.
    """
    from mcges.api import monitor_file

    with showing_progress() as progress:
        found = monitor_file(model, data_source(data), progress=progress, **options)
    click.echo(found)
    if options["out"] is not None:
        click.echo(
            f"Wrote {Path(options['out'], 'report.html')}, with its numbers as CSV.", err=True
        )
    if fail_on_drift and found.has_drifted:
        click.get_current_context().exit(1)
