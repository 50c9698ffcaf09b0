"""`mcges predict`: a model's answer for each row of a table."""

import sys
from contextlib import ExitStack
from typing import Any

import click

from .progress import showing_progress
from .table_options import check_output, data_source, file_options


@click.command()
@click.argument("model")
@click.argument("data")
@click.option("--proba", is_flag=True, help="Add each class's probability, as p_<label>.")
@click.option("-o", "--output", metavar="FILE.csv", help="Write here, not to standard output.")
@file_options
def predict(model: str, data: str, proba: bool, output: str | None, **options: Any) -> None:
    """Predict the class of each row of DATA, as CSV.

    MODEL is a file from `mcges fit`. Columns are matched by name, and others are ignored. The
    output has one line for each row, in order.
    """
    from mcges.api.prediction import predicted_csv, send_pieces, write_pieces
    from mcges.model.file import load_model

    if output is not None:
        check_output(output, model, data)
    classifier = load_model(model)
    with ExitStack() as bars:
        progress = bars.enter_context(showing_progress())
        pieces = predicted_csv(classifier, data_source(data), proba, progress, **options)
        if output is None:
            send_pieces(pieces, sys.stdout.buffer, when_ready=bars.close)
        else:
            write_pieces(pieces, output)
