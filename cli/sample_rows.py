"""`mcges sample rows`."""

import click

from .table_options import check_output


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
    from mcges.datasets.networks import load_network
    from mcges.tables.files.writing import csv_text, write_csv

    if output:
        check_output(output, network)
    frame = load_network(network).draw_rows(count, seed)
    if output:
        write_csv(output, frame)
    else:
        click.echo(csv_text(frame), nl=False)
