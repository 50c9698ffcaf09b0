"""`mcges predict`: a model's answer for each row of a table."""

import sys
from typing import Any

import click

from .progress import Stages
from .table_options import data_source, file_options

unobserved_option = click.option(
    "--unobserved",
    multiple=True,
    metavar="COLS",
    help="Features to sum out as not observed, as a,b. DATA need not have them.",
)
reason_codes_option = click.option(
    "--reason-codes",
    metavar="FILE.csv",
    help="Give reasons as codes, from a file with the columns feature and code. The contributions "
    "of features that share a code are added up.",
)


@click.command()
@click.argument("model")
@click.argument("data")
@click.option("--proba", is_flag=True, help="Add each class's probability, as p_<label>.")
@click.option("--id", multiple=True, metavar="COL", help="Copy this column to the front.")
@click.option(
    "--reasons",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Add the N findings that most favour the positive class, or else the prediction.",
)
@reason_codes_option
@click.option(
    "--points",
    metavar="SCORE,ODDS,PDO",
    help="Add the scorecard's points. 600,50,20 puts 600 at odds of 50 to 1 against the positive "
    "class, and 20 more double the odds.",
)
@click.option(
    "--contributions", is_flag=True, help="Add each feature's part in the log-odds, as c_<feature>."
)
@click.option("--interval", is_flag=True, help="Add the probabilities with 90% intervals (MGD).")
@click.option(
    "--threshold",
    type=float,
    metavar="P",
    help="Predict the positive class where its probability is at least P, from 0 to 1.",
)
@click.option(
    "--positive",
    metavar="LABEL",
    help="The positive class.  [default: as fitted]",
)
@unobserved_option
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    help="Write here, not to standard output: as .parquet or .xlsx, or else as CSV.",
)
@file_options
def predict(model: str, data: str, output: str | None, **options: Any) -> None:
    """Predict the class of each row of DATA.

    MODEL is a file from `mcges fit`. Columns are matched by name, and others are ignored. The
    output has one line for each row, in order.
    """
    from mcges.api.prediction import predict_file, predicted_csv, send_pieces

    with Stages() as stages:
        if output is None:
            pieces = predicted_csv(model, data_source(data), progress=stages.progress, **options)
            send_pieces(pieces, sys.stdout.buffer, when_ready=stages.close)
        else:
            predict_file(model, data_source(data), output, progress=stages.progress, **options)
