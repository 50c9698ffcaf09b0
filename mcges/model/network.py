"""A discrete Bayesian network over the features and the class."""

from __future__ import annotations

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from mcges.errors import InputError, Option
from mcges.graph.constraints import find_cycle
from mcges.model.attribution import Attribution
from mcges.model.base import GraphModel, Model
from mcges.model.family import Factor, Family
from mcges.model.schema import Schema
from mcges.model.score_table import ScoreTable, every_cell, incomplete_rows, sum_at
from mcges.model.terms import Term, terms_of
from mcges.tables.encoding.column import UNSEEN

MAX_TABLE_CELLS = 5_000_000  # of one table written out in full


class NetworkAverage(GraphModel):
    """A joint distribution of the features and the class: one network, or a mean of several."""

    fitted_to: ClassVar[Literal["class", "joint", "posterior"]] = "class"
    """To predict the class; to describe the features too; or as draws from a posterior."""

    @abstractmethod
    def networks(self) -> list[tuple[float, Network]]:
        """The networks whose joint distributions are averaged, with their weights."""


class Network(NetworkAverage):
    """`families[node]` is that node's table."""

    def __init__(self, schema: Schema, families: Sequence[Factor]) -> None:
        super().__init__(schema)
        self.families = tuple(families)

    @property
    def dag(self) -> np.ndarray:
        """`dag[x, y]` is true for an arc from x to y."""
        dag = np.zeros((len(self.families),) * 2, bool)
        for family in self.families:
            dag[list(family.parents), family.child] = True
        return dag

    @property
    def all_arcs(self) -> list[tuple[str, str]]:
        names = self.schema.names
        return [(names[x], names[family.child]) for family in self.families for x in family.parents]

    def networks(self) -> list[tuple[float, Network]]:
        return [(1.0, self)]

    def score_tables(self) -> list[ScoreTable]:
        """Tables whose sum is log P(c | x), up to a constant, if no state of x is unseen."""
        node = self.schema.class_node
        with_class = (family for family in self.families if node in (family.child, *family.parents))
        return [score_table for family in with_class for score_table in family.score_tables]

    def potentials(self) -> list[ScoreTable]:
        """Tables whose sum is log P(c, x), up to a constant: all that summing out needs."""
        return [score_table for family in self.families for score_table in family.score_tables]

    @cached_property
    def log_prior(self) -> np.ndarray:
        """The class's own table, if it has no parents."""
        family = self.families[-1]
        if family.parents:
            return super().log_prior
        return family.log_probs(np.zeros((len(self.columns), 1), np.int32))[0]

    def parts(self, codes: np.ndarray) -> np.ndarray:
        return self.attribution(self.frequencies).parts(codes)

    def attribution(self, frequencies: Callable[[], Sequence[np.ndarray]]) -> Attribution:
        """The cached `Attribution`. A member of an average gets the average's `frequencies`."""
        if "_attribution" not in vars(self):
            self._attribution = Attribution(self, self.families, self.score_tables(), frequencies())
        return self._attribution

    def terms(self, codes: np.ndarray, *, whole_joint: bool = False) -> Iterator[Term]:
        """Terms that add up to each row's log-joint, with unseen features summed out."""
        return terms_of(self.families, self.schema, codes, whole_joint=whole_joint)

    def scores(self, codes: np.ndarray, *, whole_joint: bool = False) -> np.ndarray:
        """With `whole_joint` this is log P(c, x) itself, and not only up to a constant."""
        if whole_joint:
            return self._sum_of_terms(codes, whole_joint=True)
        score_tables = self.score_tables()
        total = sum_at(score_tables, codes)
        if codes.min(initial=0) == UNSEEN and len(rows := incomplete_rows(score_tables, codes)):
            total[rows] = self._sum_of_terms(codes[:, rows])
        return total

    def _sum_of_terms(self, codes: np.ndarray, whole_joint: bool = False) -> np.ndarray:
        total = np.zeros((codes.shape[1], len(self.classes)))
        for term in self.terms(codes, whole_joint=whole_joint):
            total[term.rows] += term.log_probs
        return total

    def full_table(self, node: int) -> np.ndarray:
        """P(node | parents) for every configuration: an axis per parent, then one for the node."""
        family, schema = self.families[node], self.schema
        nodes = [*family.parents, node]
        n_cells = math.prod(schema.sizes[other] for other in nodes)
        if n_cells > MAX_TABLE_CELLS:
            raise InputError(
                f"The full table of {schema.names[node]!r} has {n_cells:,} cells, and the limit is "
                f"{MAX_TABLE_CELLS:,}. Fit with a lower ",
                Option("max_parents"),
                ".",
            )
        features = [other for other in nodes if other != schema.class_node]
        shape = [schema.sizes[other] for other in features]
        table = np.exp(family.log_probs(every_cell(features, schema.sizes))).reshape(*shape, -1)
        if schema.class_node not in nodes:
            return table[..., 0]
        return np.moveaxis(table, -1, nodes.index(schema.class_node))

    def labelled_table(self, node: int) -> pd.DataFrame:
        """`full_table` with a row per parent configuration and a column per state, by name."""
        schema, parents = self.schema, self.families[node].parents
        probabilities = self.full_table(node).reshape(-1, schema.sizes[node])
        states = pd.Index(schema.state_names(node), name=schema.names[node])
        table = pd.DataFrame(probabilities, columns=states)
        if parents:
            table.index = pd.MultiIndex.from_product(
                [schema.state_names(x) for x in parents], names=[schema.names[x] for x in parents]
            )
        return table

    def to_record(self) -> dict[str, Any]:
        return {"families": [family.to_record() for family in self.families]}

    @classmethod
    def from_record(cls, record: dict[str, Any], schema: Schema) -> Self:
        families = [Family.from_record(family, schema.sizes) for family in record["families"]]
        check_structure(families, schema)
        return cls(schema, families)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for family in self.families:
            if vars(family).pop("n_states", None):  # pickled by the first release
                features = tuple(vars(family)["features"].tolist())
                shape = tuple(self.schema.sizes[node] for node in features)
                vars(family).update(features=features, shape=shape)


def only_network(model: Model) -> Network | None:
    """The one network that the model is, unless it is several or none."""
    networks = model.networks() if isinstance(model, NetworkAverage) else []
    return networks[0][1] if len(networks) == 1 else None


def score_tables_of(model: Model) -> list[ScoreTable]:
    """The tables whose sum is the model's score, or none unless it is one network."""
    network = only_network(model)
    return network.score_tables() if network else []


def check_structure(families: Sequence[Factor], schema: Schema) -> None:
    """Raises ValueError unless there is one family per node, in order, and no cycle."""
    if [family.child for family in families] != list(range(len(schema.sizes))):
        raise ValueError("the tables do not match the columns")
    if find_cycle({family.child: family.parents for family in families}):
        raise ValueError("its arcs form a cycle")
