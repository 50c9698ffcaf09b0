"""The options and the last words that the sampling commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .main import INTERRUPTED
from .table_options import together

if TYPE_CHECKING:
    from mcges.posterior.mcmc.chains import Run

CHAIN_OPTIONS = (
    "prior",
    "prior_only",
    "steps",
    "chains",
    "burn_in",
    "samples",
    "temperatures",
    "moves",
)
_COUNT = click.IntRange(min=1)


def chain_options(steps: str, samples: int = 1000) -> Callable[[Any], Any]:
    """Add --out, the schedule's options, --moves, --temperatures and --prior-only.

    `steps` describes the default of --steps, which is left None as it depends on the sampler.
    """
    return together(
        click.option(
            "--out",
            required=True,
            type=click.Path(file_okay=False, path_type=Path),
            metavar="DIR",
            help="Folder for the results.",
        ),
        _option("--steps", None, _COUNT, f"Steps in each chain.  [default: {steps}]"),
        _option("--chains", 4, _COUNT, "Independent chains."),
        _option("--burn-in", 0.25, click.FloatRange(0, 0.9), "Share of the steps to drop."),
        _option("--samples", samples, _COUNT, "Samples to keep from each chain."),
        _option("--seed", 0, click.IntRange(min=0), "The same seed gives the same results."),
        _option("--jobs", -1, int, "Chains to run at once; -1 is one for each core."),
        _option(
            "--temperatures", None, _COUNT, "Tempered copies of each chain; 1 is no tempering."
        ),
        click.option(
            "--moves",
            metavar="A,B",
            help="For a Python prior: any of all, parents, no_orphans, single_component, subtree "
            "and single_choice.  [default: subtree,single_choice,all]",
        ),
        click.option(
            "--prior-only", is_flag=True, help="Ignore the likelihood, to see what the prior says."
        ),
    )


def _option(name: str, default: Any, kind: Any, text: str) -> Callable[[Any], Any]:
    return click.option(name, default=default, type=kind, metavar="N", help=text, show_default=True)


def finish(run: "Run", out: Path) -> None:
    """Say where the results are. An interrupted run says so, and exits as any other would."""
    if not run.partial:
        click.echo(f"Results are in {out}", err=True)
        return
    click.echo(
        f"Interrupted after {run.steps[-1]:,} of {run.schedule.steps:,} steps. "
        f"The samples so far are in {out}, marked as partial.",
        err=True,
    )
    raise click.exceptions.Exit(INTERRUPTED)
