"""`mcges edit`: a corrected copy of a saved model."""

from typing import Any

import click

from .learning_options import _direction, _numbers, _values_by_column
from .table_options import data_source, file_options, together, weight_options

revision_options = together(
    click.option("--note", default="", metavar="TEXT", help="Why: kept in the file and the card."),
    click.option("--positive", metavar="LABEL", help="The positive class.  [default: as fitted]"),
    click.option("--target", metavar="COL", help="The true labels, if not named as at fit."),
    weight_options,
    file_options,
)


@click.command()
@click.argument("model")
@click.argument("data", required=False)
@click.option("-o", "--output", required=True, metavar="NEW.json", help="The new model file.")
@click.option("--remove", multiple=True, metavar="COL", help="Take this feature out.")
@click.option(
    "--remove-interaction", nargs=2, multiple=True, metavar="A B", help="Let these two act apart."
)
@click.option(
    "--pool",
    multiple=True,
    metavar="COL=a,b",
    callback=_values_by_column,
    help="Values of this column that count as one. Use ; between them if one holds a comma.",
)
@_numbers("--cuts", "COL=18,25", "Cut this column at exactly these numbers.")
@click.option(
    "--set",
    type=(str, str, float),
    multiple=True,
    metavar="COL VALUE LOG_ODDS",
    help="Move this value's log-odds from the effect on MODEL's card to this one.",
)
@_direction("--increasing", "falls")
@_direction("--decreasing", "rises")
@revision_options
def edit(model: str, data: str | None, **options: Any) -> None:
    """Correct a model's terms, and keep a record of it.

    MODEL is a file from `mcges fit`, and is not changed. With DATA, which holds labelled rows, the
    other terms are refitted round the edit, and the change in each measure is printed. New cuts
    and a direction need DATA.
    """
    from mcges.api import edit_file

    click.echo(edit_file(model, None if data is None else data_source(data), **options))
    click.echo(f"Wrote {options['output']}", err=True)
