"""One fit of MGD from end to end: bins, terms, tables, and the network that has them."""

import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from mcges.assessment.disclosure import FEWEST_OF_A_CLASS, FEWEST_ROWS
from mcges.errors import InputError, McgesWarning, Option
from mcges.graph.chordal import Limits, Parents
from mcges.graph.constraints import Constraints
from mcges.mgd.bins import LEAST_BIN, Feature, category_feature, number_feature
from mcges.mgd.fit import Fit, Mapper
from mcges.mgd.joint import Background
from mcges.mgd.knowledge import Declared, ordered_values
from mcges.mgd.marginals import describe_features
from mcges.mgd.model import DiscriminativeNetwork
from mcges.mgd.monotone import Direction, constrain, made_exact
from mcges.mgd.rows import Rows
from mcges.mgd.search import Search
from mcges.mgd.size import best_groups, coarsened, tied, with_rare_pooled
from mcges.mgd.tables import (
    Table,
    as_score_table,
    best_blend,
    merged_column,
    merged_states,
    merged_table,
    tables_of,
)
from mcges.mgd.terms import describing_bands, smoothed_counts
from mcges.model.schema import Schema
from mcges.model.score_table import ScoreTable
from mcges.progress import Progress
from mcges.tables.encoding.column import Column
from mcges.tables.encoding.training import TrainingData

SPREAD_ROWS = 500
DESCRIBING_ROWS = 50_000
LARGE_FAMILY = 20_000  # cells, from which its features must keep to the sizes that were planned


class Learning:
    """One fit of MGD, and what its steps share."""

    def __init__(
        self,
        data: TrainingData,
        evidence: np.ndarray,
        declared: Declared,
        constraints: Constraints,
        mapper: Mapper,
    ) -> None:
        """`evidence` says for how many independent rows each one counts."""
        self.data, self.evidence, self.declared = data, evidence, declared
        self.constraints, self.mapper = constraints, mapper
        self._prepare(declared.cuts, {}, None)

    def _prepare(
        self,
        cuts: Mapping[int, tuple[float, ...]],
        groups: Mapping[int, np.ndarray],
        among: Collection[int] | None,
    ) -> None:
        """Put the rows into these intervals and groups, and ready a search."""
        data = self.data
        made = self.mapper(lambda node: self._feature(node, cuts.get(node)), range(data.class_node))
        features, codes = zip(*made, strict=True)
        self.features = [replace(each, groups=groups.get(n)) for n, each in enumerate(features)]
        rows = Rows(np.array(codes), data.y, self.evidence, len(data.classes))
        self.rows = _without_lone_rows(rows, np.bincount(data.y, data.counts)).distinct()
        self.search = Search(
            self.rows, self.features, self.constraints, self.mapper, self.declared.signs, among
        )

    def run(
        self,
        generator: np.random.Generator,
        progress: Progress,
        max_features: int | None = None,
        max_bins: int | None = None,
    ) -> DiscriminativeNetwork:
        """Search for the terms, fit them, and make the network."""
        if max_features is not None and len(self.search.forced) > max_features:
            raise InputError(
                Option("max_features"),
                f" is {max_features}, but {len(self.search.forced)} features must be kept. "
                "Raise it, or require fewer.",
            )
        signs = self.declared.signs
        fit, core, tables = self._tables(generator, progress, max_features)
        if max_bins is not None:
            self._prepare_with_few_bins(tables, max_bins)
            fit, core, tables = self._tables(generator, progress, None)
        bands = [banding.bands for banding in self.search.bandings]
        tables = list(map(self._tied, coarsened(tables, self.features, bands)))
        score_tables = self._merge_states(tables, core, generator)
        made_exact(
            score_tables, {node: self._direction(node, sign) for node, sign in signs.items()}
        )
        background = self._background(core, list(score_tables), max_features is not None)
        if (class_weights := self.declared.class_weights) is not None:
            score_tables[0] = _shifted(score_tables[0], np.log(class_weights / class_weights[0]))
        schema = Schema(self.columns, self.data.target, self.data.classes)
        sentences = self.declared.sentences(schema.names, schema.classes)
        sentences += self._twins_of_directions(fit, schema.names)
        model = DiscriminativeNetwork(schema, score_tables, background, sentences)
        model.class_weights = class_weights
        return model

    def _tables(
        self, generator: np.random.Generator, progress: Progress, max_features: int | None
    ) -> tuple[Fit, Parents, list[Table]]:
        fit, signs = self.search.run(progress, max_features), self.declared.signs
        if signs:
            constrain(fit, {n: Direction(s, self.features[n].n_ordered) for n, s in signs.items()})
        core = self.search.graph(fit.terms)
        kept = {*core, *self.search.forced}
        return fit, core, tables_of(fit, best_blend(fit, self.features, signs), kept, generator)

    def _prepare_with_few_bins(self, tables: Sequence[Table], most: int) -> None:
        """A first fit on narrow intervals shows where the few cuts do most good."""
        used = [table.features[0] for table in tables if len(table.features) == 1]
        bands = [banding.bands for banding in self.search.bandings]
        cuts, groups = dict(self.declared.cuts), {}
        for node in (node for node in used if node not in self.declared.cuts):
            feature = self.features[node]
            joined = best_groups(node, feature, tables, bands, most)
            if feature.column.is_numeric:
                cuts[node] = merged_column(feature.column, joined).cuts or ()
            else:
                groups[node] = joined
        self._prepare(cuts, groups, used)

    def _tied(self, table: Table) -> Table:
        if len(table.features) != 1:
            return table
        feature = self.features[table.features[0]]
        return (
            with_rare_pooled(table, feature)
            if feature.groups is None
            else tied(table, feature.groups)
        )

    def _twins_of_directions(self, fit: Fit, names: Sequence[str]) -> list[str]:
        """A direction holds with the others fixed, which says little if one moves with it."""
        copies, signs = self.search.copies, self.declared.signs
        said = [
            f"{names[twin]} is a near copy of {names[node]}, so it has no effect of its own."
            for twin, node in copies.of.items()
            if node in signs
        ]
        for node in copies.contradicted(signs):
            doubt = f"The training rows run against the direction declared for {names[node]!r}. "
            remedy = "Check the direction, and the class named by ", Option("positive"), "."
            warnings.warn(McgesWarning(doubt, *remedy), stacklevel=2)
        for twin, node in copies.working_against(fit, signs):
            doubt = f"{names[twin]!r} moves with {names[node]!r}, and its effect works against the "
            doubt += (
                "direction that was declared for that. Declare its direction too, or leave it out."
            )
            warnings.warn(doubt, McgesWarning, stacklevel=2)
        return said

    def _feature(self, node: int, cuts: tuple[float, ...] | None) -> tuple[Feature, np.ndarray]:
        data, declared = self.data, self.declared
        column, cells = data.columns[node], data.frame.iloc[:, node]
        if column.is_numeric:
            feature, codes = self._number(
                replace(column, special=declared.special.get(node, ())), node, cuts
            )
        else:
            codes, is_ordered = data.codes[node], getattr(cells.dtype, "ordered", False)
            if is_ordered := is_ordered or node in declared.signs:
                column = replace(column, values=ordered_values(column, cells))
                codes = column.encode(cells)
            feature = category_feature(column, codes, self.evidence, is_ordered)
        feature = replace(feature, is_rare=self._are_rare(codes, len(feature.counts)))
        return feature, codes.astype(np.min_scalar_type(len(feature.counts)))

    def _are_rare(self, codes: np.ndarray, n_states: int) -> np.ndarray:
        """By rows and not by weight, as one heavy row is still one person."""
        rows = np.bincount(codes, self.data.counts, n_states)
        return rows < min(FEWEST_ROWS, rows.sum() / 4)

    def _number(
        self, column: Column, node: int, cuts: tuple[float, ...] | None
    ) -> tuple[Feature, np.ndarray]:
        least = self.declared.min_bin
        cells, weights = self.data.frame.iloc[:, node], self.evidence
        # A declared least size is in rows, however little each of them counts.
        sizes = weights if least is None or weights.min() >= 1 else np.ones(len(weights))
        usual = min(LEAST_BIN, weights.sum() / 4)
        feature, codes = number_feature(
            column, cells, self.data.y, sizes, cuts=cuts, least=least or usual
        )
        if (
            node in self.declared.cuts
            and least
            and (fewest := feature.counts[: feature.n_ordered].min()) < least
        ):
            interval = feature.column.state_names[feature.counts[: feature.n_ordered].argmin()]
            raise InputError(
                Option("cuts"),
                f" leaves {fewest:,.0f} training rows with {column.name!r} {interval}, but ",
                Option("min_bin"),
                f" asks for {least:,}. Remove a cut, or ask for fewer.",
            )
        if sizes is not weights:
            feature = replace(feature, counts=np.bincount(codes, weights, len(feature.counts)))
        return feature, codes

    def _merge_states(
        self, tables: Sequence[Table], core: Parents, generator: np.random.Generator
    ) -> list[ScoreTable]:
        """Sets the model's columns, and their counts and bands, and gives its tables."""
        mains = {table.features[0]: table for table in tables if len(table.features) == 1}
        sizes = {node: len(feature.counts) for node, feature in enumerate(self.features)}
        for child, parents in core.items():
            if np.prod([float(sizes[node]) for node in (child, *parents)]) > LARGE_FAMILY:
                sizes |= {node: int(self.search.limits.sizes[node]) for node in (child, *parents)}
        self.joined, self.bands, self.counts, columns = [], [], [], []
        for node, feature in enumerate(self.features):
            fine = self.search.bandings[node].bands
            counts, main = self.rows.by_class(node, len(feature.counts)), mains.get(node)
            if node not in core:
                fine = describing_bands(feature, counts)
            joined = merged_states(feature, fine, main, sizes[node], counts)
            columns.append(merged_column(feature.column, joined))
            self.joined.append(joined.astype(np.min_scalar_type(len(joined))))
            self.bands.append(fine[np.unique(joined, return_index=True)[1]])
            counts = smoothed_counts(counts, feature.n_ordered * (feature.n_ordered > 2))
            self.counts.append(np.column_stack([np.bincount(joined, each) for each in counts.T]))
            if node in mains and not feature.fixed:
                mains[node] = merged_table(mains[node], feature, joined, generator)
        self.columns = tuple(columns)
        merged = (mains[t.features[0]] if len(t.features) == 1 else t for t in tables)
        return [as_score_table(table, self.bands) for table in merged]

    def _direction(self, node: int, sign: int) -> Direction:
        column = self.columns[node]
        return Direction(sign, column.n_states - column.has_missing - len(column.special))

    def _background(
        self, core: Parents, score_tables: Sequence[ScoreTable], only_used: bool
    ) -> Callable[[], Background]:
        """What fits g. It holds a sample of the rows' states, and nothing else of this fit."""
        some = self.rows.take(slice(DESCRIBING_ROWS))
        merged = replace(some, codes=np.array(list(map(np.take, self.joined, some.codes))))
        sizes = {node: column.n_states for node, column in enumerate(self.columns)}
        limits = Limits(self.constraints, sizes, np.inf)
        return partial(
            describe_features,
            merged,
            self.bands,
            score_tables,
            self.counts,
            core,
            limits,
            only_used,
        )


def _without_lone_rows(rows: Rows, class_rows: np.ndarray) -> Rows:
    """A class of one or two rows has them spread over all the rows, so it gets no effects."""
    is_lone = (class_rows > 0) & (class_rows < min(FEWEST_OF_A_CLASS, class_rows.sum() / 10))
    if not is_lone.any():
        return rows
    others = rows.take(np.flatnonzero(~is_lone[rows.y])).distinct()
    some = others.take(slice(SPREAD_ROWS))
    parts = [others]
    for label in np.flatnonzero(is_lone):
        weights = some.weights * rows.class_counts[label] / some.weights.sum()
        parts.append(replace(some, y=np.full_like(some.y, label), weights=weights))
    codes, y, weights = (np.hstack([vars(p)[k] for p in parts]) for k in ("codes", "y", "weights"))
    return Rows(codes, y, weights, rows.n_classes)


def _shifted(intercept: ScoreTable, shift: np.ndarray) -> ScoreTable:
    draws = None if intercept.draws is None else intercept.draws + shift
    return replace(intercept, values=intercept.values + shift, draws=draws)
