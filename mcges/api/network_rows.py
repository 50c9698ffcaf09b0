"""Rows drawn from a known network: what `sample rows` does."""

import csv
from functools import partial
from operator import contains
from pathlib import Path

from mcges.datasets.benchmark_networks import NETWORKS, load_network
from mcges.datasets.networks import KnownNetwork
from mcges.errors import InputError
from mcges.files import write_file
from mcges.outputs.kinds import (
    FileKind,
    head_of,
)
from mcges.outputs.single_file import check_output
from mcges.tables.files.writing import csv_text, safe_value


def rows_as_csv(network: str | Path, count: int, seed: int = 0) -> str:
    """Rows from a BIF file, or from the benchmark network of that name."""
    return _drawn(load_network(network), count, seed)


def save_rows(network: str | Path, output: str | Path, count: int, seed: int = 0) -> None:
    """Write `rows_as_csv`, in the place of nothing but an earlier draw."""
    known, is_file = load_network(network), Path(network).is_file()
    is_earlier = partial(_is_drawn_from, known, {0, seed}) if is_file else _is_of_a_benchmark
    kind = FileKind("a draw of rows" + " from this network, with this seed," * is_file, is_earlier)
    check_output(output, kind, [network] if is_file else [])
    write_file(output, _drawn(known, count, seed))


def _drawn(network: KnownNetwork, count: int, seed: int) -> str:
    return csv_text(network.draw_rows(count, seed), safe=safe_value)


def _is_drawn_from(network: KnownNetwork, seeds: set[int], path: Path) -> bool:
    """The table that a network was learned from looks like its rows, so they are drawn again."""
    if not _has_columns_of(network, path):
        return False
    content = path.read_bytes()
    try:
        return any(_drawn(network, content.count(b"\n") - 1, s).encode() == content for s in seeds)
    except InputError:  # too few rows, or too many
        return False


def _is_of_a_benchmark(path: Path) -> bool:
    """Nobody's own table has the columns and the states of a benchmark network."""
    for network in map(load_network, NETWORKS):
        if _has_columns_of(network, path):
            first = next(csv.reader(head_of(path).decode(errors="replace").splitlines()[1:2]), [])
            return all(map(contains, network.states.values(), first))
    return False


def _has_columns_of(network: KnownNetwork, path: Path) -> bool:
    header = _drawn(network, 1, 0).partition("\n")[0]
    return head_of(path).startswith(f"{header}\n".encode())
