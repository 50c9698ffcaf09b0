"""`mcges sample study`."""

from pathlib import Path

import click

from .progress import showing_progress


@click.command()
@click.argument("config")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="Folder for the results.  [default: results/NAME]",
)
@click.option("--jobs", default=-1, metavar="N", help="Runs at once.  [default: one for each core]")
def study(config: str, out: Path | None, jobs: int) -> None:
    """Measure how well known networks are learned from rows drawn from them.

    CONFIG is a YAML file, or one of slides-priors and slides-recovery.
    """
    from mcges.api.sampling import run_study

    with showing_progress() as progress:
        out = run_study(config, out, jobs=jobs, progress=progress)
    click.echo((out / "tables.md").read_text("utf-8"), nl=False)
    click.echo(f"Results are in {out}", err=True)
