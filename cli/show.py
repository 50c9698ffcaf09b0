"""`mcges show`: a saved model as text, as a picture, or in another program's format."""

import shlex
from typing import Any

import click

from mcges.wording import is_cut_short

from .predict import reason_codes_option


@click.command()
@click.argument("model")
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="A model card (.html), a scorecard (.csv), a picture (.svg, .png) or an export (.sql, "
    ".onnx, .dot, .bif, .xml).",
)
@click.option(
    "--dialect",
    metavar="NAME",
    help="Of the SQL: sqlite, duckdb, postgres, mysql, or another of SQLGlot's, which gets a "
    "check beside it.  [default: sqlite]",
)
@click.option("--table", metavar="NAME", help="The table that the SQL reads.  [default: data]")
@click.option("--id", multiple=True, metavar="COL", help="Let the SQL copy this column.")
@click.option("--doubles", is_flag=True, help="Let ONNX take numbers as doubles, not as text.")
@click.option(
    "--points",
    metavar="SCORE,ODDS,PDO",
    help="Add whole points to the scorecard or the SQL. 600,50,20 puts 600 at odds of 50 to 1 "
    "against the positive class, and 20 more double the odds.",
)
@click.option(
    "--reasons",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Let the SQL give the N reasons that `predict` gives.",
)
@reason_codes_option
@click.option(
    "--threshold",
    type=float,
    metavar="P",
    help="Let SQL or ONNX predict the positive class where its probability is at least P.",
)
@click.option(
    "--positive",
    metavar="LABEL",
    help="The positive class.  [default: as fitted]",
)
@click.option("--all", "whole", is_flag=True, help="Cut no list short.")
def show(model: str, output: str | None, whole: bool, **options: Any) -> None:
    """Describe, draw or export a model.

    MODEL is a file from `mcges fit`. Without -o, its features, arcs and states are printed. A .sql
    or .onnx file predicts without mcges. A .bif or .xml (XMLBIF) file holds the network with its
    tables, for pgmpy, pyAgrum and others.
    """
    from mcges.api.inspection import check_options, export, show_model
    from mcges.model.file import read_model

    if output is None:
        check_options("", options)
        click.echo(text := show_model(model, whole))
        if not whole:
            say_how_to_see_all(text, model)
    else:
        export(read_model(model), output, **options)
        click.echo(f"Wrote {output}", err=True)


def say_how_to_see_all(text: str, model: str) -> None:
    """If a list in `text` was cut short, print the command that shows it in full."""
    if is_cut_short(text):
        click.echo(f"\nTo see these lists in full: mcges show {shlex.quote(model)} --all")
