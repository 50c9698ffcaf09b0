"""The options that say how methods are tested and judged."""

from typing import Any

import click

from .table_options import together

MEASURES = ("accuracy", "log_loss", "auc", "brier", "balanced_accuracy", "cost", "rmse", "error")


def measure_option(purpose: str) -> Any:
    """The decorator for --measure, with `purpose` as its help."""
    return click.option(
        "--measure", type=click.Choice(MEASURES, case_sensitive=False), help=purpose
    )


against_option = click.option(
    "--against",
    metavar="METHOD",
    help="The method that table.tex tests the others against.  [default: the run's, or its first]",
)

split_options = together(
    click.option(
        "--time", metavar="COL", help="Test on later rows than are trained on, by this column."
    ),
    click.option("--test", metavar="FILE", help="Train on DATA, and test on this file."),
)
