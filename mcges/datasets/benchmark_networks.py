"""The benchmark networks that come with the package."""

from importlib.resources import as_file, files
from pathlib import Path

from mcges.datasets.bif import read_bif
from mcges.datasets.networks import SHAPES, KnownNetwork, parity_network
from mcges.errors import InputError, suggest
from mcges.files import is_there, user_path

NETWORKS = ("alarm", "asia", "child", "hailfinder", "insurance", "parity", "parity2", "sachs")


def load_network(source: str | Path) -> KnownNetwork:
    """The network in a BIF file, or the benchmark network of that name."""
    file = user_path(source)
    if (is_there(file) and file.is_file()) or file.suffix or len(file.parts) > 1:
        return read_bif(file)
    name = str(source).lower()
    if name not in NETWORKS:
        raise InputError(f"There is no file or network {str(source)!r}. {suggest(name, NETWORKS)}")
    if name in SHAPES:
        return parity_network(name)
    with as_file(files("mcges.data") / "networks" / f"{name}.bif") as path:
        return read_bif(path)
