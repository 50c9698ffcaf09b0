"""`mcges explain`: why a model predicts what it does for one row."""

from typing import Any

import click

from .predict import unobserved_option
from .table_options import data_source, file_options


@click.command()
@click.argument("model")
@click.argument("data")
@click.option(
    "--row", type=int, required=True, metavar="N", help="1 is the first below the header."
)
@click.option("--label", metavar="CLASS", help="The class to explain. [default: the prediction]")
@click.option("--against", metavar="CLASS", help="Its rival. [default: the likeliest other class]")
@unobserved_option
@click.option("-o", "--output", metavar="FILE", help="Also draw the explanation, as .svg or .png.")
@file_options
def explain(model: str, data: str, row: int, output: str | None, **options: Any) -> None:
    """Show each feature's part in one prediction.

    The contributions to the log-odds of one class against another are exact, and add up to the
    prediction for row N of DATA: the Nth that `mcges predict` gives.
    """
    from mcges.api import explain_file

    text = explain_file(model, data_source(data), row, output=output, **options)
    click.echo(f"Row {row} of {data}\n{text}")
