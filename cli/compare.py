"""`mcges compare`: several methods on one table, on the same folds."""

from typing import Any

import click

from mcges.presets import COMPARED

from .learning_options import learning_options, take_knowledge
from .progress import Stages
from .protocol_options import against_option, measure_option
from .repeating import Repeatable
from .table_options import data_source


@click.command(cls=Repeatable)
@click.argument("data")
@click.option("--target", required=True, metavar="COL", help="The column to predict.")
@click.option(
    "--methods",
    default=",".join(COMPARED),
    show_default=True,
    metavar="A,B",
    help="The presets to compare, or classes as module.Class.",
)
@click.option("--out", metavar="DIR", help="Store the folds, tables and report here.")
@click.option("--folds", type=click.IntRange(2, 1000), metavar="N", help="[default: 10]")
@click.option(
    "--repeats", type=int, default=1, metavar="N", help="Times to deal the folds.  [default: 1]"
)
@click.option("--holdout", metavar="SHARE", help="In place of folds, test on a share such as 30%.")
@click.option(
    "--train-sizes", metavar="0.1,0.3,1", help="Shares of the training rows, for a learning curve."
)
@against_option
@measure_option("What to judge the methods by.  [default: cost with --cost, else log_loss]")
@learning_options
def compare(data: str, target: str, methods: str, **options: Any) -> None:
    """Cross-validate several methods on one table.

    DATA is read as by `mcges fit`. Nothing is written without --out; with it, the same command
    resumes a run that was interrupted.
    """
    for name in ("train_sizes", "against"):
        if options[name] is not None and options["out"] is None:
            flag = f"--{name.replace('_', '-')}"
            raise click.UsageError(f"{flag} shows only in the files of a run. Add --out DIR.")
    from mcges.api import compare_methods

    sizes = options["train_sizes"]
    options["train_sizes"] = () if sizes is None else sizes.strip(", ").split(",")
    names, options["knowledge"] = methods.strip(", ").split(","), take_knowledge(options)
    with Stages() as stages:
        results = compare_methods(
            data_source(data), target, names, tell=stages.tell, progress=stages.progress, **options
        )
    if results.folder:
        click.echo(f"Written to {results.folder}.", err=True)
    results.raise_failures()
