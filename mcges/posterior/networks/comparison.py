"""Comparing two posteriors, or one and a known graph."""

import warnings
from collections import defaultdict
from numbers import Real
from typing import Any

import pandas as pd

from mcges.errors import InputError, McgesWarning
from mcges.posterior.networks.arc_files import Arcs, ArcSource, arcs_of
from mcges.tables.files.names import folded
from mcges.wording import listed

THRESHOLD = 0.8
STATUSES = ("common", "new", "missing")
ROUNDING = 1e-9  # so that 0.7 and 0.1 reach 0.8


def compare_networks(
    found: ArcSource, reference: ArcSource, threshold: float = THRESHOLD, *, directed: bool = True
) -> pd.DataFrame:
    """List the arcs that two networks or posteriors share, and those that only one has.

    Parameters
    ----------
    found, reference
        Each is a `NetworkPosterior`, a `KnownNetwork` or its name, a folder of results, a BIF
        file, a table of `parent`, `child` and perhaps `probability`, {child: parents}, or a list
        of (parent, child).
    threshold : float
        The probability at which an arc counts.
    directed : bool
        If False, the two directions of an arc are added together.

    Returns
    -------
    DataFrame
        `parent`, `child`, `status`, and the probability on each side. The status is `common`,
        `new` in `found`, or `missing` from it.
    """
    check_threshold(threshold)
    first = arcs_of(found)
    sides = [first.probabilities, _in_names_of(first, arcs_of(reference))]
    if not directed:
        sides = [_undirected(side) for side in sides]
    rows = []
    for arc in dict.fromkeys([*sides[0], *sides[1]]):
        ours, theirs = (side.get(arc, 0.0) for side in sides)
        in_ours, in_theirs = reaches(ours, threshold), reaches(theirs, threshold)
        if in_ours or in_theirs:
            status = "missing" if not in_ours else "common" if in_theirs else "new"
            rows.append((*arc, status, ours, theirs))
    rows.sort(key=lambda row: (STATUSES.index(row[2]), -row[3]))
    return pd.DataFrame(rows, columns=["parent", "child", "status", "probability", "reference"])


def count_statuses(table: pd.DataFrame, threshold: float) -> str:
    counts = ", ".join(f"{(table.status == status).sum()} {status}" for status in STATUSES)
    return f"At {threshold:g}: {counts}"


def check_threshold(threshold: float) -> None:
    if not isinstance(threshold, Real) or not 0 < float(threshold) <= 1:
        raise InputError(f"The threshold must be above 0 and at most 1, not {threshold!r}.")


def reaches(probability: Any, threshold: float) -> Any:
    return probability >= threshold * (1 - ROUNDING)


def _in_names_of(first: Arcs, second: Arcs) -> dict[tuple[str, str], float]:
    """The second's arcs, with names that differ only in case or spacing spelled as in the first."""
    own, others = set(first.nodes), set(second.nodes)
    spelling = {folded(name): name for name in first.nodes if name not in others}
    names = {n: n if n in own else spelling.pop(folded(n), n) for n in second.nodes}
    strangers = [name for name in names.values() if name not in own]
    if own and others and len(strangers) == len(others):
        raise InputError(
            f"The two networks share no variable: one has {listed(first.nodes, 5)}, and the other "
            f"{listed(second.nodes, 5)}."
        )
    if own and strangers:
        message = f"The first network does not name {listed(strangers)}, which the reference has."
        warnings.warn(message, McgesWarning, stacklevel=3)
    return {(names[a], names[b]): value for (a, b), value in second.probabilities.items()}


def _undirected(probabilities: dict[tuple[str, str], float]) -> dict[tuple[str, str], float]:
    joined: dict[tuple[str, str], float] = defaultdict(float)
    for arc, probability in probabilities.items():
        pair = min(arc), max(arc)
        joined[pair] = min(joined[pair] + probability, 1.0)
    return joined
