"""`mcges fit`: from a table to a model file."""

from typing import Any

import click

from .learning_options import check_folds, learning_options, take_knowledge
from .progress import showing_progress
from .table_options import check_output, data_source


@click.command()
@click.argument("data")
@click.option("--target", required=True, metavar="COL", help="The column to predict.")
@click.option("-o", "--output", required=True, metavar="MODEL.json", help="The model file.")
@click.option("--method", metavar="NAME", help="NB, TAN, MG_NB, MG+...  [default: auto]")
@click.option(
    "--folds",
    type=click.IntRange(0, 1000),
    metavar="N",
    help="Folds for the accuracy estimate, or 0 to skip it.  [default: 10]",
)
@learning_options
def fit(
    data: str,
    target: str,
    output: str,
    method: str | None,
    folds: int | None,
    seed: int,
    jobs: int | None,
    **options: Any,
) -> None:
    """Learn a classifier from a table, and save it.

    DATA is a CSV, TSV, ARFF, xlsx or Parquet file, or a name from `mcges datasets`. The command
    prints how it read each column, and the accuracy to expect on new rows.
    """
    from mcges.api import cross_validate
    from mcges.api.fitting import build_method, describe_fit, fit_table
    from mcges.api.knowledge import default_method, preset_name
    from mcges.model.file import save_model
    from mcges.report.one_table import describe_results
    from mcges.tables.loading import load_table
    from mcges.tables.summary import describe_table

    method, knowledge = method and preset_name(method), take_knowledge(options)
    check_output(output, data)
    with showing_progress() as progress:
        table = load_table(data_source(data), target, progress=progress, **options)
    folds = 0 if folds == 0 else check_folds(folds, table)
    params = knowledge.params(table)
    method = method or default_method(params)
    classifier = build_method(method, params, seed, jobs)
    click.echo(describe_table(table))
    with showing_progress() as progress:
        fit_table(classifier, table, progress)
    save_model(classifier, output, reading={"na": options["na"]})
    click.echo(f"\n{describe_fit(method, classifier)}")
    click.echo(f"Saved the model as {output}.", err=True)
    if folds:
        entry = {"name": method, "params": params}
        with showing_progress() as progress:
            results = cross_validate(
                table, [entry], folds=folds, seed=seed, jobs=jobs, progress=progress
            )
        click.echo(f"\n{describe_results(results, table.labels, params.get('costs'))}")
        results.raise_failures()
