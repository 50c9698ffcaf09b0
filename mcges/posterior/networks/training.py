"""Fitting tables to networks that were sampled from a table without a class."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from mcges.counts.smoothing import Smoothing
from mcges.errors import InputError, Option
from mcges.model.counting import fit_network
from mcges.model.network import Network
from mcges.posterior.networks.dags import adjacency_of, reordered
from mcges.posterior.networks.posterior import NetworkPosterior
from mcges.tables.encoding.column import Column
from mcges.tables.encoding.training import TrainingData
from mcges.tables.files.names import ColumnFinder


def check_target(frame: pd.DataFrame, target: str) -> None:
    """Called before sampling, so that a slip is not found only at the end."""
    n_values = frame.nunique(dropna=False).tolist()
    _named_position(list(map(str, frame.columns)), n_values, target)


def _class_position(columns: Sequence[Column], target: str | None) -> int:
    """Every model has a class. Unless one is named, it is the last variable that has categories."""
    if target is not None:
        return _named_position([c.name for c in columns], [c.n_states for c in columns], target)
    if not (varied := [at for at, column in enumerate(columns) if column.n_states > 1]):
        raise InputError("Every column has only one value.")
    return max(varied, key=lambda at: (not columns[at].is_numeric, at))


def _named_position(names: list[str], n_values: list[int], target: str) -> int:
    at = ColumnFinder("The data", names).require(target, "to predict")
    if n_values[at] < 2:
        raise InputError(f"{target!r} has only one value. Choose another ", Option("target"), ".")
    return at


def as_training_data(posterior: NetworkPosterior, target: str | None = None) -> TrainingData:
    """The posterior's rows, with the class moved last."""
    if posterior.codes is None:
        raise InputError("This posterior does not hold its rows. Run sample_networks again.")
    at, n_rows = _class_position(posterior.columns, target), posterior.codes.shape[1]
    order = [*range(at), *range(at + 1, len(posterior.columns)), at]
    *features, last = (posterior.columns[node] for node in order)
    own_values = last.values is not None and not last.has_missing
    return TrainingData(
        frame=pd.DataFrame(),
        columns=tuple(features),
        target=last.name,
        classes=pd.Series(last.values if own_values else last.state_names).to_numpy(),
        node_codes=posterior.codes[order],
        weights=np.ones(n_rows),
        kept=np.ones(n_rows, bool),
    )


def map_model(posterior: NetworkPosterior, sample_size: float) -> Network:
    """The MAP network, with the posterior mean of each of its tables."""
    data = as_training_data(posterior)
    dag = reordered(posterior.map_draw.model, [posterior.nodes.index(name) for name in data.names])
    return fit_network(data, adjacency_of(dag), Smoothing(sample_size, bdeu=True))
