"""Every statistic of a run, each computed once, from its stored folds."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from statistics import fmean, geometric_mean, median

import numpy as np

from mcges.assessment.bias_variance import Decomposition, decompose
from mcges.assessment.measures import MEASURES, Measure, balanced_accuracy, recalls, trivial
from mcges.assessment.predictions import Predictions
from mcges.assessment.significance import Estimate, jackknife
from mcges.experiment.claims.verdicts import Judgement, borrow_verdicts, judge_claims
from mcges.experiment.results.record import Reference
from mcges.experiment.results.run_results import RunResults
from mcges.experiment.results.store import FoldResult
from mcges.report.run import published
from mcges.report.run.learning_curves import CurvePoint, curve_points
from mcges.report.run.ranking import (
    PairedTest,
    Ranking,
    best_first,
    complete_part,
    paired_tests,
    rank_methods,
)
from mcges.wording import as_typed

SHORTEST_TIME = 1e-6  # a coarse clock can read 0, which has no logarithm
FEW_DATASETS = 3
ENOUGH_FOLDS = 5
MARGIN = 0.01


@dataclass(frozen=True, eq=False)
class Analysis:
    """Mappings go by data set, then by method, the best first. Failures are left out."""

    results: RunResults

    @property
    def measure(self) -> Measure:
        """The measure that the run is judged by, with its title and direction."""
        return MEASURES[self.results.measure]

    @property
    def compared_measure(self) -> Measure:
        """The config's own measure, which the published figures and the reference are in."""
        return MEASURES[self.results.record.evaluation.measure]

    @cached_property
    def summary(self) -> dict[str, dict[str, Summary]]:
        """The figures of each method on each data set."""
        results = self.results
        return {
            dataset: {m: summarise(results, dataset, m) for m in best_first(results, dataset)}
            for dataset in results.datasets
        }

    @cached_property
    def choices(self) -> dict[tuple[str, str], dict[str, list[tuple[str, int]]]]:
        """What tuning chose, by data set and tuned method."""
        cells = product(self.results.datasets, self.results.methods)
        return {at: found for at in cells if (found := choices_of(self.results.cell(*at) or []))}

    @cached_property
    def links(self) -> dict[str, dict[str, list[Link]]]:
        """How often the folds' graphs join each two nodes, for the methods that have graphs."""
        return {
            dataset: {
                method: links_of(self.results.cell(dataset, method) or [])
                for method, measures in row.items()
                if measures.arcs is not None
            }
            for dataset, row in self.summary.items()
        }

    @cached_property
    def paired(self) -> dict[str, list[PairedTest]]:
        """For each data set, the tests of each pair of methods on the same folds."""
        return {dataset: paired_tests(self.results, dataset) for dataset in self.results.datasets}

    @cached_property
    def ranking(self) -> Ranking:
        """The methods' mean ranks across the data sets, with their tests."""
        return rank_methods(self.measure.sign * self.results.scores)

    @cached_property
    def curves(self) -> list[CurvePoint]:
        """The points of the learning curves, if the run has them."""
        return curve_points(self.results)

    @cached_property
    def decompositions(self) -> dict[str, dict[str, Decomposition]]:
        """Bias and variance, for the data sets that were split more than once."""
        results, found = self.results, defaultdict[str, dict[str, Decomposition]](dict)
        for dataset, method in product(results.datasets, results.methods):
            if results.record.repeats_of(dataset) > 1 and (folds := results.cell(dataset, method)):
                rows = np.concatenate([fold.rows for fold in folds])
                classes = len(results.record.datasets[dataset].classes)
                if parts := decompose(rows, self.pooled(dataset, method), classes):
                    found[dataset][method] = parts
        return dict(found)

    @cached_property
    def undecomposed(self) -> dict[str, str]:
        """Why each other data set has no bias and variance. Empty for a run without repeats."""
        record = self.results.record
        if max(record.evaluation.repeats, *map(record.repeats_of, record.datasets)) == 1:
            return {}
        missing = (name for name in record.datasets if name not in self.decompositions)
        return {name: self._why_undecomposed(name) for name in missing}

    def _why_undecomposed(self, dataset: str) -> str:
        record = self.results.record
        if record.repeats_of(dataset) == 1:
            return f"it is split only once ({record.protocol(dataset)}), so no row is tested twice"
        if dataset not in self.bests:
            return "every method failed on it"
        return "its repeats test no row twice"

    @cached_property
    def repeats(self) -> published.Repeats:
        """Each repeat's score in the config's own measure, by data set and method."""
        return published.repeats_of(self.results)

    @cached_property
    def judgements(self) -> list[Judgement]:
        """A verdict on each claim: the longer run's if it has them, and else this run's."""
        return self.borrowed_verdicts or judge_claims(self.results)

    @cached_property
    def borrowed_verdicts(self) -> list[Judgement] | None:
        """The longer run's verdicts, if this run is its first repeats: it has more evidence."""
        longer, record = self.longer_run, self.results.record
        if not longer or record.is_selection or not published.starts_like(self.repeats, longer):
            return None
        return borrow_verdicts(record.claims, longer)

    @cached_property
    def longer_run(self) -> Reference | None:
        """The reference, if it repeats this run's protocol more often than this run does."""
        record = self.results.record
        reference = record.reference
        if not (
            reference and reference.repeats and published.shares_protocol(self.results, reference)
        ):
            return None
        return reference if reference.evaluation.repeats > record.evaluation.repeats else None

    @cached_property
    def columns(self) -> list[published.Column]:
        """Each method against its published figures."""
        if (figures := self.results.record.published) is None:
            return []
        longer = self.longer_run.repeats if self.longer_run else {}
        repeats = {name: row | longer.get(name, {}) for name, row in self.repeats.items()}
        is_continued = self.longer_run and published.starts_like(self.repeats, self.longer_run)
        ours = repeats if is_continued else self.repeats
        return published.compare_with_published(self.results, figures, ours, repeats)

    @cached_property
    def contrasts(self) -> list[published.Contrast]:
        """This run against the reference, unless that is there to back the published table."""
        reference = self.results.record.reference
        if reference is None or (self.longer_run and self.columns):
            return []
        return published.contrast_with(self.repeats, reference)

    @cached_property
    def time_and_score(self) -> dict[str, tuple[float, float]]:
        """Means over the data sets without failures: geometric for time, or one set would rule."""
        table = complete_part(self.results.scores)
        return {
            method: (
                geometric_mean(
                    max(self.summary[dataset][method].fit_seconds, SHORTEST_TIME)
                    for dataset in table.index
                ),
                float(table[method].mean()),
            )
            for method in (table.columns if len(table) else ())
        }

    @cached_property
    def bests(self) -> dict[str, str]:
        """The best method on each data set where some method finished."""
        return {dataset: next(iter(row)) for dataset, row in self.summary.items() if row}

    @property
    def is_benchmark(self) -> bool:
        """Whether there are so many data sets that the run is about the methods."""
        return len(self.results.datasets) > FEW_DATASETS

    def speaks_of_classes(self, dataset: str) -> bool:
        """On a benchmark, a class is worth a sentence only if the config singles one out."""
        record = self.results.record
        is_named = record.datasets[dataset].positive is not None
        return not self.is_benchmark or is_named or record.costs(dataset) is not None

    def anchor(self, dataset: str) -> str:
        """The id of its part of the page."""
        return f"set-{self.results.datasets.index(dataset) + 1}"

    def trivial(self, dataset: str, measure: str) -> Predictions:
        """The answers of a model that knows only the classes' shares among the rows tested.

        It gives the commonest class or, if it is judged by cost, the least costly.
        """
        pooled = self.pooled(dataset, self.bests[dataset])
        blind = trivial(pooled if measure == "cost" else replace(pooled, costs=None))
        return replace(blind, costs=pooled.costs)

    def trivial_folds(self, dataset: str, measure: str) -> list[Predictions]:
        """`trivial`, fold by fold, to be averaged as a method's folds are."""
        blind, folds = (
            self.trivial(dataset, measure),
            self.results.predictions(dataset, self.bests[dataset]),
        )
        return [_answered_as(blind, fold) for fold in folds]

    def lead_over_trivial(self, dataset: str, method: str, measure: str) -> Estimate:
        """How far the method is ahead of the `trivial` answers, on the same folds."""
        results, folds = self.results, self.trivial_folds(dataset, measure)
        gaps = results.sample(dataset, method, measure) - results.sample_of(dataset, folds, measure)
        lead = results.estimate(dataset, MEASURES[measure].sign * gaps)
        if lead.degrees_of_freedom + 1 >= ENOUGH_FOLDS:
            return lead
        return self._with_error_of_rows(lead, dataset, method, measure)

    def _with_error_of_rows(
        self, lead: Estimate, dataset: str, method: str, measure: str
    ) -> Estimate:
        """A few folds say little about their own spread, so a jackknife of rows gives it.

        It is widened as Nadeau and Bengio widen that of the folds.
        """
        record = self.results.record
        folds = record.folds_of(dataset)
        ratio = record.datasets[dataset].test_ratio or 1 / (record.evaluation.folds - 1)
        own = Predictions.pooled(self.results.predictions(dataset, method)[:folds])
        blind, of = _answered_as(self.trivial(dataset, measure), own), MEASURES[measure].of
        by_rows = Estimate.corrected(jackknife(own, of) - jackknife(blind, of), math.inf)
        error = by_rows.error * math.sqrt(1 + folds * ratio)
        return replace(by_rows, mean=lead.mean, error=error)

    def margin(self, dataset: str) -> float:
        """A gap in the run's measure that is too small to matter.

        In cost, it is what so many more of the cheapest errors would add.
        """
        costs = self.results.record.costs(dataset)
        if self.results.measure != "cost" or costs is None:
            return MARGIN
        extra = costs - costs.diagonal()[:, None]
        return MARGIN * float(min(extra[extra > 0], default=1))

    def pooled(self, dataset: str, method: str) -> Predictions:
        """A method's predictions on a data set, with all folds and repeats joined."""
        return Predictions.pooled(self.results.predictions(dataset, method))

    def confusion(self, dataset: str, method: str) -> np.ndarray:
        """Rows by true class and predicted class, for one repeat."""
        record = self.results.record
        n_classes = len(record.datasets[dataset].classes)
        return self.pooled(dataset, method).confusion(n_classes) / record.repeats_of(dataset)

    def best_against(self, dataset: str) -> dict[str, PairedTest]:
        """The test of the data set's best method against each of the others."""
        best = self.bests.get(dataset)
        return {test.against: test for test in self.paired[dataset] if test.method == best}


def _answered_as(blind: Predictions, fold: Predictions) -> Predictions:
    """The fold's rows, each with the one answer that `blind` gives."""
    first = blind.of_rows(np.zeros(len(fold.truth), int))
    return replace(fold, predicted=first.predicted, probabilities=first.probabilities)


@dataclass(frozen=True)
class Summary:
    """A figure is None where it cannot be computed. docs/reference/report.md defines each."""

    means: dict[str, float | None]
    """Of each measure, by its name."""
    score: float | None
    """The mean of the run's measure, which `interval` is about."""
    interval: tuple[float, float] | None
    sensitivity: float | None
    specificity: float | None
    arcs: float | None
    features_used: float | None
    fit_seconds: float
    """The median, which a slow first fit does not move."""


def summarise(results: RunResults, dataset: str, method: str) -> Summary:
    """The figures of one method on one data set, over all of its folds."""
    folds, facts = results.cell(dataset, method) or [], results.record.datasets[dataset]
    pooled = Predictions.pooled(results.predictions(dataset, method))
    means = {name: _mean(results.by_fold(dataset, method, name)) for name in MEASURES}
    if results.measure != "balanced_accuracy":  # a small fold lacks the rare classes
        means["balanced_accuracy"] = balanced_accuracy(pooled)
    sensitivity = specificity = None
    if (at := facts.positive_class) is not None:
        is_positive, is_flagged = (
            (side == at).astype(int) for side in (pooled.truth, pooled.predicted)
        )
        rates = recalls(Predictions(is_positive, is_flagged, weights=pooled.weights))
        sensitivity, specificity = rates.get(1), rates.get(0)
    return Summary(
        means=means,
        score=means[results.measure],
        interval=interval_of(results, dataset, method, results.measure),
        sensitivity=sensitivity,
        specificity=specificity,
        arcs=_mean_arcs(folds),
        features_used=_mean(len(f.features_used) for f in folds if f.features_used is not None),
        fit_seconds=median(fold.fit_seconds for fold in folds),
    )


def interval_of(
    results: RunResults, dataset: str, method: str, measure: str
) -> tuple[float, float] | None:
    """The 95% interval of a method's measure, clipped to the values that the measure can have."""
    sample = results.sample(dataset, method, measure)
    if not (len(sample) and (interval := results.estimate(dataset, sample).interval)):
        return None
    low, high = interval
    if measure == "cost":
        return low, high
    is_share = MEASURES[measure].higher_is_better or measure in ("error", "rmse")
    return max(low, 0.0), min(high, 1.0) if is_share else high


def choices_of(folds: Sequence[FoldResult]) -> dict[str, list[tuple[str, int]]]:
    """For each tuned parameter, the values chosen and in how many folds, the commonest first."""
    chosen = [fold.chosen for fold in folds if fold.chosen]
    names = chosen[0] if chosen else ()
    return {name: Counter(as_typed(c[name]) for c in chosen).most_common() for name in names}


def _mean_arcs(folds: Sequence[FoldResult]) -> float | None:
    """A model that uses features without a single arc, as trees do, is no network."""
    if any(f.graph and f.features_used and not f.graph.class_arcs + f.graph.arcs for f in folds):
        return None
    return _mean(len(fold.graph.arcs) for fold in folds if fold.graph)


def _mean(values: Iterable[float]) -> float | None:
    known = list(values)
    return fmean(known) if known else None


@dataclass(frozen=True)
class Link:
    """The share of folds that join two nodes, and the shares with an arc each way."""

    parent: str
    child: str
    share: float
    share_forward: float
    share_reversed: float


def links_of(folds: Sequence[FoldResult]) -> list[Link]:
    """The commonest first. Equivalent graphs turn arcs round, so both directions count as one."""
    graphs = [fold.graph for fold in folds if fold.graph]
    arcs = [{*graph.class_arcs, *graph.arcs} for graph in graphs]
    joined = Counter(pair for fold in arcs for pair in {frozenset(arc) for arc in fold})
    directed = Counter(arc for fold in arcs for arc in fold)
    links = []
    for pair, count in joined.items():
        parent, child = sorted(pair)
        if directed[child, parent] > directed[parent, child]:
            parent, child = child, parent
        counts = count, directed[parent, child], directed[child, parent]
        links.append(Link(parent, child, *(number / len(arcs) for number in counts)))
    return sorted(links, key=lambda link: (-link.share, link.parent, link.child))


def is_pooled(links: list[Link]) -> bool:
    """Whether some fold has an arc both ways, as only the members of an ensemble can."""
    return any(link.share_forward + link.share_reversed > link.share + 1e-9 for link in links)


def between_features(links: list[Link], target: str) -> list[Link]:
    """The links that do not touch the target."""
    return [link for link in links if target not in (link.parent, link.child)]
