"""`mcges sample compare`."""

from pathlib import Path

import click

from .sample_network import threshold_option


@click.command()
@click.argument("found")
@click.argument("reference")
@threshold_option
@click.option("--undirected", is_flag=True, help="Add the two directions of each arc together.")
@click.option("-o", "--output", metavar="FILE.csv|png|svg", help="Write the table, or draw it.")
def compare(
    found: str, reference: str, threshold: float, undirected: bool, output: str | None
) -> None:
    """List the arcs common to FOUND and REFERENCE, new in FOUND, and missing from it.

    Each is a folder that `mcges sample network` wrote, a BIF file, a benchmark network such as
    asia, or a table with the columns parent, child and perhaps probability.
    """
    from mcges.api.sampling import comparison_kind, save_comparison
    from mcges.files import is_there
    from mcges.outputs.single_file import check_output
    from mcges.posterior.networks.comparison import compare_networks, count_statuses
    from mcges.wording import shown, text_table

    if output:
        files = [s for s in (found, reference) if is_there(Path(s)) and Path(s).is_file()]
        check_output(output, comparison_kind(output), files)
    table = compare_networks(found, reference, threshold, directed=not undirected)
    if output:
        save_comparison(table, output, threshold, directed=not undirected)
    link = "--" if undirected else "->"
    rows = [
        (f"{shown(parent)} {link} {shown(child)}", status, f"{ours:.2f}", f"{theirs:.2f}")
        for parent, child, status, ours, theirs in table.itertuples(index=False)
    ]
    if rows:
        click.echo(text_table(["arc", "status", "probability", "reference"], rows, "llr") + "\n")
    click.echo(f"{count_statuses(table, threshold)}.")
