"""`mcges explain`: why a model predicts what it does for one row."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

from mcges.errors import InputError

from .table_options import check_output, data_source, file_options

if TYPE_CHECKING:
    import pandas as pd


@click.command()
@click.argument("model")
@click.argument("data")
@click.option(
    "--row", type=int, required=True, metavar="N", help="1 is the first below the header."
)
@click.option("--label", metavar="CLASS", help="The class to explain. [default: the prediction]")
@click.option("--against", metavar="CLASS", help="Its rival. [default: the likeliest other class]")
@click.option("-o", "--output", metavar="FILE", help="Also draw the explanation, as .svg or .png.")
@file_options
def explain(
    model: str,
    data: str,
    row: int,
    label: str | None,
    against: str | None,
    output: str | None,
    **options: Any,
) -> None:
    """Show each feature's part in one prediction.

    The contributions to the log-odds of one class against another are exact, and add up to the
    prediction for row N of DATA: the Nth that `mcges predict` gives.
    """
    from mcges.api.inspection import export
    from mcges.model.explain.explanation import explain_row
    from mcges.model.file import load_model
    from mcges.tables.matching import read_features

    if row < 1:
        raise InputError(f"There is no row {row}. The first below the header is --row 1.")
    if output is not None:
        check_output(output, model, data)
    classifier = load_model(model)
    fitted = classifier.model_
    batches = read_features(data_source(data), fitted.columns, classifier.reading_, **options)
    frame = _row_of(batches, row, data)
    if label is against is output is None and (account := fitted.description.account_of(frame)):
        click.echo(f"Row {row} of {data}\n{account}")
        return
    explanation = explain_row(fitted, frame, label, against)
    if output is not None:
        export(explanation, output)
    click.echo(f"Row {row} of {data}\n{explanation}")


def _row_of(batches: Iterable["pd.DataFrame"], row: int, data: str) -> "pd.DataFrame":
    """Reads no further than the row, however long the file."""
    n_rows = 0
    for batch in batches:
        if row <= n_rows + len(batch):
            return batch.iloc[[row - n_rows - 1]]
        n_rows += len(batch)
    raise InputError(f"{data} has no row {row:,}. Give a --row from 1 to {n_rows:,}.")
