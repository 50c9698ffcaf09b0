"""`mcges evaluate`: how good a saved model is, on rows whose classes are known."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from mcges.wording import printable

from .progress import showing_progress
from .table_options import data_source, file_options, weight_options


@click.command()
@click.argument("model")
@click.argument("data")
@click.option("--out", metavar="DIR", help="Write report.html here, with its numbers as CSV.")
@click.option(
    "--positive", metavar="LABEL", help="The class that matters most.  [default: the model's]"
)
@click.option("--by", multiple=True, metavar="COL", help="Also judge each subgroup of this column.")
@weight_options
@click.option(
    "--threshold", type=float, metavar="P", help="Predict the positive class from this probability."
)
@click.option(
    "--cost",
    "costs",
    type=(str, str, float),
    multiple=True,
    metavar="TRUE PREDICTED COST",
    help="To price errors by, which changes no decision; others cost 1.  [default: the model's]",
)
@click.option("--target", metavar="COL", help="The true labels, if not named as at fit.")
@file_options
def evaluate(model: str, data: str, costs: list[tuple[str, str, float]], **options: Any) -> None:
    """Judge a model on labelled rows that it has not seen.

    MODEL is a file from `mcges fit`. DATA is read as by `mcges predict`, and also holds the true
    labels. The command prints its findings. With --out it writes a page for a committee, with
    curves, thresholds, drift and the model's card.
    """
    from mcges.api import evaluate_file

    priced: dict[str, dict[str, float]] = {}
    for truth, predicted, cost in costs:
        priced.setdefault(truth, {})[predicted] = cost
    with showing_progress() as progress:
        found = evaluate_file(
            model, data_source(data), costs=priced or None, progress=progress, **options
        )
    click.echo(found)
    if found.card.positive_is_assumed:
        say_how_to_choose_positive(found.model.schema.labels, found.positive)
    if options["out"] is not None:
        click.echo(
            f"Wrote {Path(options['out'], 'report.html')}, with its numbers as CSV.", err=True
        )


def say_how_to_choose_positive(labels: Sequence[str], described: str | None) -> None:
    """Where nobody has named one, the figures are of the rarer of two classes."""
    (other,) = (label for label in labels if label != described)
    click.echo(
        f"\nIf the other class is the one to find, add --positive {shlex.quote(printable(other))}"
    )
