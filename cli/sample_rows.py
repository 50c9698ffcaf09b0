"""`mcges sample rows`."""

import click


@click.command()
@click.argument("network")
@click.option("--rows", "count", default=1000, show_default=True, metavar="N", help="How many.")
@click.option("--seed", default=0, show_default=True, type=click.IntRange(min=0), metavar="N")
@click.option("-o", "--output", metavar="FILE.csv", help="Write here, not to standard output.")
def rows(network: str, count: int, seed: int, output: str | None) -> None:
    """Draw rows of data from NETWORK, as CSV.

    NETWORK is a BIF file, or one of alarm, asia, child, hailfinder, insurance, parity, parity2
    and sachs.
    """
    from mcges.api.network_rows import rows_as_csv, save_rows

    if output:
        save_rows(network, output, count, seed)
    else:
        click.echo(rows_as_csv(network, count, seed), nl=False)
