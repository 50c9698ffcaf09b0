"""`mcges query`: what a network says of a case of which only part is known."""

from typing import Any

import click


@click.command()
@click.argument("model")
@click.option(
    "--given",
    multiple=True,
    metavar="COL=VALUE",
    help="A finding. COL= with no value means that it was recorded as missing.",
)
@click.option("--about", metavar="COL", help="The column to ask about.  [default: the class]")
@click.option("--next", is_flag=True, help="Rank the other features by what they would tell.")
@click.option(
    "-o", "--output", metavar="FILE.csv", help="Also write the answer, or with --next the ranking."
)
def query(model: str, output: str | None, **options: Any) -> None:
    """Ask a model about a case that is only partly known.

    MODEL is a file from `mcges fit`. The answer is the exact distribution of the class, or of any
    feature. Every column that is not given counts as not observed, and is summed out.
    """
    from mcges.api import query_file

    click.echo(query_file(model, output=output, **options))
