"""A catalogue set, or any other set of UCI's, as a typed table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from mcges.datasets import catalogue
from mcges.datasets.catalogue import bundled_text
from mcges.datasets.download import downloaded_text, served_table
from mcges.datasets.openml import openml_table
from mcges.datasets.uci import Served
from mcges.errors import InputError, Option, suggest
from mcges.tables.files.sheet import ColumnFinder
from mcges.tables.files.typed_files import NamedFrame
from mcges.tables.labelled import LabelledTable
from mcges.tables.loading import load_table

SOURCES = ("bundled", "uci")
MISSING_RULES = ("category", "drop")


def load_dataset(name: str, source: str = "bundled", missing: str | None = None) -> LabelledTable:
    """One of the 18 data sets of the paper's Table 1, which come with the package.

    Parameters
    ----------
    name : str
        The set, such as "iris" or "crx". `mcges datasets` lists them all.
    source : {"bundled", "uci"}, default "bundled"
        Read the package's copy, or download the set from UCI. Both give the same table.
    missing : {"category", "drop"}, optional
        Whether a row with a missing cell is kept or dropped. By default, as in the paper.

    Returns
    -------
    LabelledTable
        Its categories and classes are those that occur in the rows kept.
    """
    entry = catalogue.find(name)
    missing = entry.missing if missing is None else missing
    _check_choice("source", source, SOURCES)
    _check_choice("missing", missing, MISSING_RULES)
    text = downloaded_text(entry) if source == "uci" else bundled_text(entry)
    features = _typed(text, entry.numeric, complete_only=missing == "drop")
    labels = features.pop(catalogue.TARGET)
    return LabelledTable(name, features, labels)


def load_uci(name: str, uci_id: int, *, target: str | None = None, **choices: Any) -> LabelledTable:
    """Any set that UCI's API serves, with the features and the target that UCI declares.

    `choices` are those of `load_table` that concern columns and cells.
    """
    if not isinstance(uci_id, int) or uci_id < 1:
        raise InputError(f"A UCI id is a whole number from 1 up, not {uci_id!r}.")
    for entry in catalogue.entries().values():
        if entry.uci and entry.uci.id == uci_id and entry.uci.api_fault:
            frame = _typed(downloaded_text(entry), entry.numeric, complete_only=False)
            target = target or catalogue.TARGET
            return load_table(NamedFrame(entry.name, frame), target, name=name, **choices)
    table, target = as_declared(f"UCI set {uci_id}", served_table(uci_id), target)
    return load_table(table, target, name=name, **choices)


def load_openml(
    name: str, openml_id: int, *, target: str | None = None, **choices: Any
) -> LabelledTable:
    """A set of OpenML's, with the target that it declares. `choices` are as for `load_uci`."""
    table, target = as_declared(f"OpenML set {openml_id}", openml_table(openml_id), target)
    return load_table(table, target, name=name, **choices)


def as_declared(source: str, served: Served, target: str | None) -> tuple[NamedFrame, str]:
    """Text cells, categorical unless declared as numbers. Ids and other targets are left out."""
    if target is None and len(served.targets) != 1:
        raise InputError(
            f"{source} declares {len(served.targets)} targets, so name one with ",
            Option("target"),
            ". " + suggest("", served.targets or served.cells),
        )
    names = list(served.cells)
    target = names[ColumnFinder(source, names).require(target or served.targets[0], "to predict")]
    columns = {
        name: pd.Series(served.cells[name], dtype=str if name in served.numeric else "category")
        for name in [*served.features, target]
    }
    return NamedFrame(source, pd.DataFrame(columns)), target


def _check_choice(argument: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise InputError(Option(argument, value), f" is not valid. {suggest(value, choices)}")


def _typed(text: str, numeric: Sequence[str], complete_only: bool) -> pd.DataFrame:
    """Canonical CSV needs no quoting or guessing, so all cells are coded in one pass."""
    header, *lines = text.splitlines()
    names = header.split(",")
    codes, spellings = pd.factorize(np.array(",".join(lines).split(","), dtype=object))
    codes = codes.reshape(len(lines), len(names))
    if complete_only:
        codes = codes[(spellings != "")[codes].all(axis=1)]
    return pd.DataFrame(
        {
            name: (_numbers if name in numeric else _categories)(column, spellings)
            for name, column in zip(names, codes.T, strict=True)
        }
    )


def _numbers(codes: np.ndarray, spellings: np.ndarray) -> np.ndarray:
    return np.array([float(cell or "nan") for cell in spellings[codes]])


def _categories(codes: np.ndarray, spellings: np.ndarray) -> pd.Categorical:
    present = [code for code in np.flatnonzero(np.bincount(codes)) if spellings[code]]
    # Codes such as breast's scores go in the order of their numbers, and words in byte order.
    as_numbers = all(spellings[code].isdigit() for code in present)
    present.sort(key=lambda code: int(spellings[code]) if as_numbers else spellings[code])
    position = np.full(len(spellings), -1)
    position[present] = range(len(present))
    return pd.Categorical.from_codes(position[codes], list(spellings[present]))
