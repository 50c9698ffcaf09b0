"""The model of MG+: an ordinary network, whose tables are those that the search smoothed."""

import numpy as np

from mcges.beyond.plus.search import Backfitting
from mcges.beyond.plus.smoothed_tables import tempered
from mcges.counts.smoothing import Smoothing
from mcges.model.base import Schema
from mcges.model.counting import fit_family
from mcges.model.family import Family
from mcges.model.network import Network
from mcges.tables.encoding.training import TrainingData

PARTS = 1e6  # a table is kept as counts per million, which keeps its file short


def network_of(search: Backfitting, data: TrainingData) -> Network:
    families = [_family(search, child) for child in range(data.class_node)]
    one_row = Smoothing(data.weights.sum() / search.rows.weights.sum())
    return Network(Schema.of(data), [*families, fit_family(data, data.class_node, (), one_row)])


def _family(search: Backfitting, child: int) -> Family:
    parents, weight = search.choices[child]
    chances = np.exp(tempered(search.table(child, parents), weight)[0])
    features = (*parents[1:], child)
    sizes = search.rows.sizes.take(features)
    cells = np.indices(sizes.tolist(), np.int32).reshape(len(sizes), -1)
    counts = np.rint(PARTS * chances).reshape(cells.shape[1], -1)
    counts = counts if parents else counts[:, :1].copy()
    shape = tuple(sizes.tolist())
    return Family(child, parents[1:] + parents[:1], features, shape, 0.01, cells, counts)
