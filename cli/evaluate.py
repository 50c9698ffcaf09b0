"""`mcges evaluate`: how good a saved model is, on rows whose classes are known."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from mcges.errors import Option
from mcges.report.signoff.commands import DECISIONS_FILE
from mcges.wording import printable

from .flags import as_flag
from .progress import showing_progress
from .table_options import data_source, file_options, weight_options

_JUDGING = ("out", "positive", "by", "weights", "counts", "threshold", "target")
_CHALLENGING = ("against", "against_column")
_USUAL = (("encoding", "utf-8"), ("header", True))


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
@click.option("--against", metavar="OTHER.json", help="A challenger, to try on the same rows.")
@click.option(
    "--against-column", metavar="COL", help="Or a challenger's probability of the positive class."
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
    options |= {
        "commands": ShellCommands(model, data, costs, dict(options)),
        "costs": priced or None,
    }
    with showing_progress() as progress:
        found = evaluate_file(model, data_source(data), progress=progress, **options)
    click.echo(found)
    if found.card.positive_is_assumed:
        say_how_to_choose_positive(found.model.schema.labels, found.positive)
    if options["out"] is not None:
        click.echo(
            f"Wrote {Path(options['out'], 'report.html')}, with its numbers as CSV.", err=True
        )


@dataclass(frozen=True)
class ShellCommands:
    """The report's instructions, with the files and the flags that were typed."""

    model: str
    data: str
    costs: Sequence[tuple[str, str, float]]
    options: Mapping[str, Any]

    def predict(self, positive: str, threshold: float) -> str:
        """Predict the same rows, with this threshold."""
        reading = {k: v for k, v in self.options.items() if k not in _JUDGING + _CHALLENGING}
        chosen = {"positive": positive, "threshold": threshold, "output": DECISIONS_FILE}
        return self._spelled("predict", reading | chosen)

    def evaluate(self, positive: str) -> str:
        """Repeat the evaluation, with this positive class and another folder."""
        costs = [shlex.join(["--cost", *map(str, cost)]) for cost in self.costs]
        chosen = {"positive": positive, "out": f"{Path(self.options['out']).name}-thresholds"}
        return " ".join([self._spelled("evaluate", {**self.options, **chosen}), *costs])

    def _spelled(self, command: str, options: Mapping[str, Any]) -> str:
        given = {k: v for k, v in options.items() if v not in (None, ()) and (k, v) not in _USUAL}
        flags = [as_flag(Option(name, value)) for name, value in given.items()]
        return " ".join([shlex.join(["mcges", command, self.model, self.data]), *flags])


def say_how_to_choose_positive(labels: Sequence[str], described: str | None) -> None:
    """Where nobody has named one, the figures are of the rarer of two classes."""
    (other,) = (label for label in labels if label != described)
    click.echo(
        f"\nIf the other class is the one to find, add --positive {shlex.quote(printable(other))}"
    )
