"""`mcges show`: a saved model as text, as a picture, or in another program's format."""

import shlex

import click

from mcges.wording import is_cut_short

from .table_options import check_output


@click.command()
@click.argument("model")
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="A model card (.html), a picture (.svg, .png) or an export (.dot, .bif, .xml).",
)
@click.option("--all", "whole", is_flag=True, help="Cut no list short.")
def show(model: str, output: str | None, whole: bool) -> None:
    """Describe, draw or export a model.

    MODEL is a file from `mcges fit`. Without -o, its features, arcs and states are printed. A .bif
    or .xml (XMLBIF) file holds the network with its tables, for pgmpy, pyAgrum and others.
    """
    from mcges.api.inspection import export, show_model
    from mcges.model.file import read_model

    if output is None:
        click.echo(text := show_model(model, whole))
        if not whole:
            say_how_to_see_all(text, model)
    else:
        check_output(output, model)
        export(read_model(model), output)
        click.echo(f"Wrote {output}", err=True)


def say_how_to_see_all(text: str, model: str) -> None:
    if is_cut_short(text):
        click.echo(f"\nTo see these lists in full: mcges show {shlex.quote(model)} --all")
