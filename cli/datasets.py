"""`mcges datasets`: list, download and check the sets of the catalogue."""

from typing import TYPE_CHECKING

import click

from mcges.errors import McgesError

from .flags import as_flag

if TYPE_CHECKING:
    from mcges.datasets.catalogue import Entry


@click.group(invoke_without_command=True)
@click.pass_context
def datasets(ctx: click.Context) -> None:
    """List, download or check the bundled data sets."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(list_sets)


@datasets.command("list")
@click.argument("names", nargs=-1)
def list_sets(names: tuple[str, ...]) -> None:
    """Show the size of every set, or the size and credits of those in NAMES."""
    from tabulate import tabulate

    chosen = _entries(names)
    headers = ["name", "rows", "N", "n", "numeric", "r_c", "UCI id", "DOI"]
    click.echo(tabulate([_row(entry) for entry in chosen], headers, missingval="-"))
    click.echo("\nN rows, n features and r_c classes, under the paper's rule for missing cells.")
    for entry in chosen if names else ():
        origin = f" Copied from {entry.copied_from}." if entry.copied_from else ""
        credit = f"{entry.name}: {entry.creators}. Licence: {entry.licence}.{origin} {entry.note}"
        click.echo("\n" + click.wrap_text(credit))


@datasets.command()
@click.argument("names", nargs=-1)
@click.option("--fresh", is_flag=True, help="Download again what the cache already holds.")
def fetch(names: tuple[str, ...], fresh: bool) -> None:
    """Download all sets, or those in NAMES, from UCI into the cache, and check them."""
    from mcges.datasets import cache
    from mcges.datasets.download import cached_text, downloaded_text
    from mcges.datasets.transport import WrongDataError

    failed = False
    for entry in _entries(names):
        if entry.uci is None:
            click.echo(f"{entry.name}: generated, so there is nothing to download")
        elif not fresh and cached_text(entry):
            click.echo(f"{entry.name}: already in {cache.folder()}")
        else:
            try:
                downloaded_text(entry, fresh=True)
                click.echo(f"{entry.name}: downloaded, and matches its fingerprint")
            except WrongDataError as error:  # a site that is down, by contrast, ends the command
                click.echo(f"Error: {error.worded(as_flag)}", err=True)
                failed = True
    click.get_current_context().exit(int(failed))


@datasets.command()
@click.argument("names", nargs=-1)
def verify(names: tuple[str, ...]) -> None:
    """Check the bundled and cached copies against their fingerprints. Downloads nothing."""
    from mcges.datasets.catalogue import bundled_text
    from mcges.datasets.download import cached_text, is_cached

    failed = False
    for entry in _entries(names):
        try:
            bundled_text(entry)
            verdict = "bundled copy ok"
        except McgesError:
            verdict, failed = "bundled copy DAMAGED: install mcges again", True
        if is_cached(entry):
            sound = cached_text(entry) is not None
            verdict += "; download ok" if sound else "; download DAMAGED, and now removed"
            failed |= not sound
        click.echo(f"{entry.name}: {verdict}")
    click.get_current_context().exit(int(failed))


def _entries(names: tuple[str, ...]) -> list["Entry"]:
    from mcges.datasets import catalogue

    chosen = [name for listed in names for name in listed.split(",") if name]
    return [catalogue.find(name) for name in chosen or catalogue.names()]


def _row(entry: "Entry") -> list[object]:
    from mcges.datasets.loading import load_dataset

    table = load_dataset(entry.name)
    return [
        entry.name,
        len(load_dataset(entry.name, missing="category").labels),
        *table.features.shape,
        len(entry.numeric),
        table.labels.nunique(),
        entry.uci.id if entry.uci else None,
        entry.doi,
    ]
