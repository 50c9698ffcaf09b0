"""`mcges show`: a saved model as text, as a picture, or in another program's format."""

import click

from .table_options import check_output


@click.command()
@click.argument("model")
@click.option(
    "-o", "--output", metavar="FILE", help="Draw to .svg or .png; export .dot, .bif, .xml."
)
def show(model: str, output: str | None) -> None:
    """Describe, draw or export a model.

    MODEL is a file from `mcges fit`. Without -o, its features, arcs and states are printed. A .bif
    or .xml (XMLBIF) file holds the network with its tables, for pgmpy, pyAgrum and others.
    """
    from mcges.api.inspection import export
    from mcges.model.file import load_model

    if output is not None:
        check_output(output, model)
    classifier = load_model(model)
    if output is None:
        click.echo(f"{type(classifier).__name__}. {classifier.model_.description.text()}")
    else:
        export(classifier, output)
        click.echo(f"Wrote {output}", err=True)
