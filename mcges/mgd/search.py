"""The search for the terms: every feature's own effect, then the interactions that earn a place.

A candidate is a feature times another feature, or times a pair. Its gradient and its curvature
are then entries of two matrix products.

The likelihood is taken as Gaussian about the current fit. So a candidate gets no credit for what
the fitted terms, or a candidate chosen before it, would explain as well.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from mcges.errors import InputError, Option
from mcges.graph.chordal import Limits, Parents, triangulated
from mcges.graph.constraints import Constraints
from mcges.mgd.bins import Feature
from mcges.mgd.copies import Copies
from mcges.mgd.fit import Block, Fit, Likelihood, Mapper, prior_scores
from mcges.mgd.prior_scales import learn_prior_scales, log_evidence, log_odds_of_signal, started
from mcges.mgd.rows import Rows
from mcges.mgd.terms import (
    Banding,
    Term,
    banding,
    even_steps,
    interaction,
    intercept,
    main_effect,
    steps_following,
)
from mcges.progress import Progress

SEARCH_ROWS = 2**15
ROUNDS, SHORTLIST, MOST_INTERACTIONS, MOST_TRIED = 5, 10, 24, 200
READMISSIONS = 2
LEAST_EVIDENCE = 1.0  # in log-likelihood, of a term that matters
MOST_TERM_CELLS = 3_000
MOST_FAMILY_CELLS = 200_000  # written out in full, for each class
MOST_REQUIRED_CELLS = 2_000_000
STATES_PER_BAND = 1.5  # about so many remain, once like neighbours are merged

VARIANCES = np.array([0.01, 0.04, 0.2, 1, 5], np.float32)
BUDGET = 1e10  # multiplications in one product of matrices
MOST_COLUMNS = 2000
SHAPES_OF_ORDERED, SHAPES_OF_PAIR = 4, 24
FEW_FEATURES = 20  # among so few, every triple is tested
BASE_PRICE, PRICE_OF_CHOICE = 1.0, 0.7
PAIR_REBATE = 0.25  # off the price of choice, for a triple that extends a pair in the model
PROMISING = 0.3  # the share of its price that a candidate must show here, to be looked at closely

SHAPES_TESTED = 24  # the broadest of each candidate


class Search:
    """Finds a model's terms: the main effects, and then interactions in rounds."""

    def __init__(
        self,
        rows: Rows,
        features: Sequence[Feature],
        constraints: Constraints,
        mapper: Mapper,
        directed: Collection[int],
    ) -> None:
        """`directed` are the features that have a declared direction."""
        self.rows, self.features = rows, features
        self.constraints, self.mapper = constraints, mapper
        self.likelihood = Likelihood(rows.sample(SEARCH_ROWS), mapper)
        self.steps = [even_steps(feature) for feature in features]
        self.required = [
            tuple(sorted(arc)) for arc in np.argwhere(constraints.required[:-1]).tolist()
        ]
        self.eligible = np.flatnonzero(~constraints.forbidden[-1, :-1]).tolist()
        forced = {*np.flatnonzero(constraints.required[-1]).tolist()}
        self.copies = Copies(rows, features, self.eligible, directed, forced)
        self.tried: set[tuple[int, ...]] = set(self.required)
        self.n_candidates = 0

    def run(self, progress: Progress) -> Fit:
        """The terms found, fitted to all the rows."""
        progress("Fitting each feature's effect", 0, ROUNDS + 2)
        fit = self._main_effects()
        self.bandings = list(
            self.mapper(lambda each: banding(*each), zip(self.features, self.steps, strict=True))
        )
        self.limits = self._limits()
        fit = self._with_interactions(fit, progress)
        progress("Fitting the tables", ROUNDS + 1, ROUNDS + 2)
        on_sample = self.likelihood.rows is not self.rows
        if on_sample:
            shift = prior_scores(self.rows) - prior_scores(self.likelihood.rows)
            fit.terms[0].coefficients += shift
            fit = Fit(Likelihood(self.rows, self.mapper), fit.terms)
        learn_prior_scales(fit, 1 if on_sample else 2)
        fit.maximise(20, 0.01)
        return fit

    def graph(self, terms: Sequence[Term]) -> Parents:
        """Over the features that interact, or that have a required arc."""
        smallest = triangulated(self._cliques(terms), self.limits)
        return self._last_graph if smallest is None else smallest

    def _cliques(self, terms: Sequence[Term]) -> list[tuple[int, ...]]:
        return [*self.required, *(term.features for term in terms if len(term.features) > 1)]

    def _main_effects(self) -> Fit:
        """Fitted twice: the first fit shows where each number needs its finest steps."""
        prior = started(intercept(), self.likelihood.n_scores)
        prior.coefficients += prior_scores(self.likelihood.rows)
        nodes = [node for node in self.eligible if node not in self.copies.of]
        fit = self._first_fit([prior, *self._unfitted(nodes)])
        for _ in range(READMISSIONS):
            if not self.copies.of or not (twins := self.copies.readmit(fit)):
                break
            fit = self._first_fit([prior, *self._unfitted(nodes := sorted(nodes + twins))])
        return self._fitted([prior, *self.mapper(self._with_new_steps, fit.terms[1:])], rounds=1)

    def _first_fit(self, terms: Sequence[Term]) -> Fit:
        fit = Fit(self.likelihood, terms)
        fit.maximise(4, 1.0)
        fit.measure_curvature()
        learn_prior_scales(fit, 3)
        return fit

    def _fitted(self, terms: Sequence[Term], rounds: int) -> Fit:
        fit = Fit(self.likelihood, terms)
        learn_prior_scales(fit, rounds)
        return fit

    def _unfitted(self, nodes: Sequence[int]) -> list[Term]:
        effects = (main_effect(node, self.features[node], self.steps[node]) for node in nodes)
        return [started(term, self.likelihood.n_scores) for term in filter(None, effects)]

    def _with_new_steps(self, old: Term) -> Term:
        (node,) = old.features
        feature = self.features[node]
        if feature.n_ordered <= 2 or old.evidence < LEAST_EVIDENCE:
            return old
        self.steps[node] = steps_following(feature, old.table)
        term = main_effect(node, feature, self.steps[node]) or old
        shapes = term.shapes.toarray()
        spread = shapes * np.exp(2 * old.log_scales).repeat(term.widths)
        kernel = spread @ shapes.T + 1e-6 * np.eye(len(shapes))
        term.coefficients, term.log_scales = (
            spread.T @ np.linalg.solve(kernel, old.table),
            old.log_scales,
        )
        return term

    def _limits(self) -> Limits:
        sizes = {
            node: len(feature.counts)
            if feature.fixed
            else min(len(feature.counts), STATES_PER_BAND * len(each.shapes))
            for node, (feature, each) in enumerate(zip(self.features, self.bandings, strict=True))
        }
        limits = Limits(self.constraints, sizes, MOST_REQUIRED_CELLS)
        parents = triangulated(self.required, limits)
        if parents is None:
            raise InputError(
                "MGD links the parents of each feature to each other, and cannot do so for the ",
                Option("required_arcs"),
                " without a forbidden arc, too many parents or too large a table. Require fewer.",
            )
        self._last_graph = parents
        needed = [limits.cells([child, *others]) for child, others in parents.items()]
        return replace(limits, most_cells=max([MOST_FAMILY_CELLS, *needed]))

    def _with_interactions(self, fit: Fit, progress: Progress) -> Fit:
        ranked = sorted(fit.terms[1:], key=lambda term: -term.evidence)
        nodes = (term.features[0] for term in ranked)
        widths = {node: width for node in nodes if (width := self._width(node))}
        if required := [self._interaction(pair) for pair in self.required if {*pair} <= {*widths}]:
            fit = self._fitted(fit.terms + required, rounds=1)
        screen = Screen(self.likelihood, dict(enumerate(self.bandings)), widths)
        for done in range(ROUNDS if self.constraints.max_parents else 0):
            progress("Searching for interactions", done + 1, ROUNDS + 2)
            room = MOST_INTERACTIONS - sum(len(term.features) > 1 for term in fit.terms)
            added = list(islice(self._admitted(screen, fit), max(0, room)))
            if not added:
                break
            fit = self._fitted(fit.terms + added, rounds=2)
            if (kept := list(filter(self._stays, fit.terms))) != fit.terms:
                fit = self._fitted(kept, rounds=0)
        self.n_candidates = screen.n_tested
        given = [term for term in fit.terms if not term.price]
        if given != fit.terms and log_odds_of_signal(fit) < 0:
            return self._fitted(given, rounds=1)
        return fit

    def _admitted(self, screen: Screen, fit: Fit) -> Iterator[Term]:
        """The new interactions that earn their place, and that the graph has room for."""
        cliques = self._cliques(fit.terms)
        if not (prices := self._shortlist(screen, fit.terms)):
            return
        for term in worth_adding(fit, list(map(self._interaction, prices, prices.values()))):
            self.tried.add(term.features)
            if graph := triangulated([*cliques, term.features], self.limits):
                self._last_graph = graph
                cliques.append(term.features)
                yield term

    def _shortlist(self, screen: Screen, terms: Sequence[Term]) -> dict[tuple[int, ...], float]:
        """The most promising candidates that are allowed, with their prices."""
        cliques, prices = self._cliques(terms), dict[tuple[int, ...], float]()
        pairs = [term for term in terms if len(term.features) == 2]
        candidates = screen.candidates(pairs, triples=self.constraints.max_parents > 1)
        new = (c for c in candidates if c.features not in self.tried and c.features not in prices)
        for features, price in islice(new, MOST_TRIED):
            n_cells = np.prod([len(self.bandings[node].shapes) for node in features])
            is_barred = n_cells > MOST_TERM_CELLS or self._joins_forbidden(features)
            if is_barred or not triangulated([*cliques, features], self.limits):
                self.tried.add(features)
                continue
            prices[features] = price
            if len(prices) == SHORTLIST:
                break
        return prices

    def _joins_forbidden(self, features: tuple[int, ...]) -> bool:
        """An interaction has no direction, so an arc that is forbidden either way rules it out."""
        among = np.ix_(features, features)
        return bool((self.constraints.forbidden & ~self.constraints.required.T)[among].any())

    def _interaction(self, features: tuple[int, ...], price: float = 0.0) -> Term:
        term = interaction(features, [self.bandings[node] for node in features])
        term.price = price
        return started(term, self.likelihood.n_scores)

    def _width(self, node: int) -> int:
        width = self.bandings[node].shapes.shape[1]
        return min(width, SHAPES_OF_ORDERED) if self.features[node].n_ordered > 1 else width

    def _stays(self, term: Term) -> bool:
        return not term.price or term.evidence >= LEAST_EVIDENCE


class Candidate(NamedTuple):
    """A set of features that may interact."""

    features: tuple[int, ...]
    price: float
    """The evidence that it needs, for having been chosen among so many."""


class Screen:
    """Score tests of every candidate interaction at once, on the residuals of a fit."""

    def __init__(
        self, likelihood: Likelihood, bandings: Mapping[int, Banding], widths: Mapping[int, int]
    ) -> None:
        """`widths` says how many shapes of each feature to test, the strongest feature first."""
        self.likelihood, self.bandings, self.n_tested = likelihood, bandings, 0
        room = math.sqrt(BUDGET / len(likelihood.rows.y) / likelihood.n_scores)
        self.shapes = _within(int(min(room, MOST_COLUMNS)), bandings, widths)
        # Strong features are likelier to interact: each one's chance falls as one over its rank.
        chances = 1 / np.arange(1, len(widths) + 1)
        self.surprises = dict(zip(widths, -np.log(chances / chances.sum()), strict=True))

    def candidates(self, pairs: Sequence[Term], *, triples: bool) -> Iterator[Candidate]:
        """The promising ones, the best first. A set of features may come more than once."""
        nodes = list(self.shapes)
        if len(nodes) < 2:
            return
        pairs = pairs if triples else []
        unfitted = list(combinations(nodes, 2)) if triples and len(nodes) <= FEW_FEATURES else []
        stems = [*((node,) for node in nodes), *(pair.features for pair in pairs), *unfitted]
        evidence = self._evidence(pairs, unfitted)
        self.n_tested += evidence[0].size
        of_stems = [
            sum(map(self.surprises.__getitem__, stem)) - math.lgamma(len(stem) + 2)
            for stem in stems
        ]
        surprises = np.add.outer(of_stems, [self.surprises[node] for node in nodes])
        surprises[len(nodes) : len(nodes) + len(pairs)] *= 1 - PAIR_REBATE
        prices = BASE_PRICE + PRICE_OF_CHOICE * np.maximum(surprises, 0)
        prices[len(stems) - len(unfitted) :] += 2 * BASE_PRICE
        returns = evidence.max(axis=0) / prices
        promising = np.argwhere(returns > PROMISING)
        for stem, other in promising[np.argsort(-returns[returns > PROMISING], kind="stable")]:
            if nodes[other] not in stems[stem]:
                yield Candidate(tuple(sorted((*stems[stem], nodes[other]))), prices[stem, other])

    def _evidence(self, pairs: Sequence[Term], unfitted: Sequence[tuple[int, int]]) -> np.ndarray:
        """By variance, stem and added feature."""
        of_pairs = [pair.broadest(SHAPES_OF_PAIR) for pair in pairs]
        own = [len(shapes) for shapes in self.shapes.values()]
        starts = np.cumsum([0, *own, *map(len, of_pairs), *[1] * len(unfitted)])[:-1]
        broadest = dict(zip(self.shapes, starts.tolist(), strict=False))
        firsts, seconds = ([broadest[pair[side]] for pair in unfitted] for side in (0, 1))

        def sums(block: Block) -> np.ndarray:
            added = np.vstack([s.take(block.codes[node], 1) for node, s in self.shapes.items()])
            fitted = [s.take(p.cells(block.codes), 1) for p, s in zip(pairs, of_pairs, strict=True)]
            stems = np.vstack([added, *fitted, added[firsts] * added[seconds]])
            return _sums(block, stems, len(added))

        totals = self.likelihood.total(sums)
        squares, curvatures = (totals[:-1] ** 2).mean(axis=0), totals[-1]
        by_shape = (log_evidence(squares, curvatures, variance) for variance in VARIANCES)
        by_stem = (np.add.reduceat(each, starts) for each in by_shape)
        by_feature = [np.add.reduceat(each, starts[: len(own)], axis=1) for each in by_stem]
        return self.likelihood.n_scores * np.array(by_feature)


def _sums(block: Block, stems: np.ndarray, n_added: int) -> np.ndarray:
    """The gradient in each class, and last the classes' mean curvature.

    The shapes are centred over the rows in doubt, so that a product repeats no main effect.
    """
    curvatures = block.curvatures.mean(axis=1).astype(np.float32)
    stems -= (stems @ curvatures / (curvatures.sum() + 1e-9))[:, None]
    added = stems[:n_added]
    gradients = [stems @ (added * column).T for column in block.residuals.T.astype(np.float32)]
    stems **= 2
    return np.array([*gradients, stems @ (stems[:n_added] * curvatures).T])


def _within(
    room: int, bandings: Mapping[int, Banding], widths: Mapping[int, int]
) -> dict[int, np.ndarray]:
    """Each feature's shapes, by state. To fit the room, fine shapes go before whole features do."""
    nodes = list(widths)[:room]
    most = max(widths.values(), default=1)
    while sum(min(widths[node], most) for node in nodes) > room:
        most -= 1
    shapes = {node: bandings[node].shapes[bandings[node].bands] for node in sorted(nodes)}
    return {
        node: np.ascontiguousarray(each[:, : min(widths[node], most)].T, np.float32)
        for node, each in shapes.items()
    }


def worth_adding(fit: Fit, candidates: Sequence[Term]) -> Iterator[Term]:
    """Those whose evidence exceeds their price, the best first, each with its best prior scale."""
    shapes = [term.broadest(SHAPES_TESTED) for term in candidates]
    gradients, hessians = _given_the_fit(fit, candidates, shapes)
    ends = np.cumsum([0, *map(len, shapes)])
    waiting = dict(enumerate(map(slice, ends[:-1], ends[1:])))
    while waiting:
        gains = {
            at: _evidence(gradients[:, own], hessians[:, own, own]) - candidates[at].price
            for at, own in waiting.items()
        }
        best = max(gains, key=lambda at: gains[at].max())
        if gains[best].max() <= 0:
            return
        own, variance = waiting.pop(best), float(VARIANCES[gains[best].argmax()])
        candidates[best].log_scales[:] = math.log(variance) / 2
        yield candidates[best]
        precisions = hessians[:, own, own] + np.eye(len(shapes[best])) / variance
        explained = np.linalg.solve(precisions, hessians[:, own]).mT
        gradients = gradients - explained @ gradients[:, own]
        hessians = hessians - explained @ hessians[:, own]


def _given_the_fit(
    fit: Fit, candidates: Sequence[Term], shapes: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """By class: the shapes' gradient, and their Hessian once the fitted terms may adjust."""
    covariance, n_shapes = fit.covariance, sum(map(len, shapes))

    def sums(block: Block) -> np.ndarray:
        pairs = zip(candidates, shapes, strict=True)
        new = np.vstack([own.take(term.cells(block.codes), 1) for term, own in pairs])
        both = np.vstack([new, block.shapes_at(covariance.core_shapes)])
        products = [(new * column) @ both.T for column in block.curvatures.T.astype(np.float32)]
        return np.dstack([(new @ block.residuals.astype(np.float32)).T, products]).astype(float)

    gradients, hessians, with_core = np.split(fit.likelihood.total(sums), [1, 1 + n_shapes], axis=2)
    whitened = with_core @ covariance.roots.mT
    return gradients, hessians - whitened @ whitened.mT


def _evidence(gradients: np.ndarray, hessians: np.ndarray) -> np.ndarray:
    """At each of `VARIANCES`. Of several classes, one adds nothing: the others imply it."""
    curvatures, turns = np.linalg.eigh(hessians)
    squares, n_scores = (turns.mT @ gradients)[..., 0] ** 2, len(gradients)
    evidence = log_evidence(squares, np.maximum(curvatures, 0), VARIANCES[:, None, None])
    return evidence.sum(axis=(1, 2)) * max(1, n_scores - 1) / n_scores
