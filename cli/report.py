"""`mcges report`: the page, figures and statistics of a finished run."""

import click

from .protocol_options import against_option, measure_option


@click.command()
@click.argument("folder", metavar="DIR")
@measure_option("What the table, ranks and findings follow.  [default: the run's]")
@against_option
def report(folder: str, measure: str | None, against: str | None) -> None:
    """Rebuild a run's report and tables, by the same measure or another.

    DIR is a folder that `mcges run` or `mcges compare --out` has written. Nothing is fitted again,
    and the data are not needed. The findings are printed too.
    """
    from mcges.api import rebuild_report

    click.echo(rebuild_report(folder, measure, against))
    click.echo(f"Written to {folder}.", err=True)
