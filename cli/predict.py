"""`mcges predict`: a model's answer for each row of a table."""

import sys
from typing import Any

import click

from .progress import Stages
from .table_options import check_output, data_source, file_options


@click.command()
@click.argument("model")
@click.argument("data")
@click.option("--proba", is_flag=True, help="Add each class's probability, as p_<label>.")
@click.option("-o", "--output", metavar="FILE.csv", help="Write here, not to standard output.")
@file_options
def predict(model: str, data: str, output: str | None, **options: Any) -> None:
    """Predict the class of each row of DATA, as CSV.

    MODEL is a file from `mcges fit`. Columns are matched by name, and others are ignored. The
    output has one line for each row, in order.
    """
    from mcges.api.prediction import predict_file, predicted_csv, send_pieces

    with Stages() as stages:
        if output is None:
            pieces = predicted_csv(model, data_source(data), progress=stages.progress, **options)
            send_pieces(pieces, sys.stdout.buffer, when_ready=stages.close)
        else:
            check_output(output, model, data)
            predict_file(model, data_source(data), output, progress=stages.progress, **options)
