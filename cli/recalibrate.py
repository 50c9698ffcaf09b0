"""`mcges recalibrate`: a copy of a saved model whose probabilities suit other rows."""

from typing import Any

import click

from .edit import revision_options
from .table_options import data_source


@click.command()
@click.argument("model")
@click.argument("data", required=False)
@click.option("-o", "--output", required=True, metavar="NEW.json", help="The new model file.")
@click.option(
    "--base-rate", type=float, metavar="P", help="In place of DATA: the positive class's share."
)
@revision_options
def recalibrate(model: str, data: str | None, **options: Any) -> None:
    """Fit a model's probabilities to a new place or time.

    MODEL is a file from `mcges fit`, and is not changed. The labelled rows of DATA give a new
    intercept and slope. --base-rate gives the intercept alone.
    """
    from mcges.api import recalibrate_file

    click.echo(recalibrate_file(model, None if data is None else data_source(data), **options))
    click.echo(f"Wrote {options['output']}", err=True)
