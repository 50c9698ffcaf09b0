"""`mcges compare`: several methods on one table, on the same folds."""

from typing import Any

import click

from .learning_options import check_folds, learning_options, take_knowledge
from .progress import showing_progress
from .repeating import Repeatable
from .table_options import data_source


@click.command(cls=Repeatable)
@click.argument("data")
@click.option("--target", required=True, metavar="COL", help="The column to predict.")
@click.option(
    "--methods",
    default="NB,TAN,AODE,MG_NB,auto",
    show_default=True,
    metavar="A,B",
    help="The presets to compare.",
)
@click.option("--out", metavar="DIR", help="Store the folds, tables and report here.")
@click.option("--folds", type=click.IntRange(2, 1000), metavar="N", help="[default: 10]")
@click.option(
    "--repeats", type=int, default=1, metavar="N", help="Times to deal the folds.  [default: 1]"
)
@learning_options
def compare(
    data: str, target: str, methods: str, folds: int | None, seed: int, **options: Any
) -> None:
    """Cross-validate several methods on one table.

    DATA is read as by `mcges fit`. Nothing is written without --out; with it, the same command
    resumes a run that was interrupted.
    """
    from mcges.api import cross_validate
    from mcges.api.knowledge import preset_name, share_out
    from mcges.report.one_table import describe_results
    from mcges.tables.loading import load_table
    from mcges.tables.summary import describe_table

    names = list(dict.fromkeys(preset_name(name) for name in methods.strip(", ").split(",")))
    knowledge = take_knowledge(options)
    run = {name: options.pop(name) for name in ("out", "repeats", "jobs", "command")}
    with showing_progress() as progress:
        table = load_table(data_source(data), target, progress=progress, **options)
    params = knowledge.params(table)
    entries, folds = share_out(params, names), check_folds(folds, table)
    click.echo(describe_table(table))
    with showing_progress() as progress:
        results = cross_validate(table, entries, folds=folds, seed=seed, progress=progress, **run)
    click.echo(f"\n{describe_results(results, table.labels, params.get('costs'))}")
    if results.folder:
        click.echo(f"Written to {results.folder}.", err=True)
    results.raise_failures()
