"""Every statistic of a run, each computed once, from its stored folds."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from statistics import geometric_mean

import numpy as np

from mcges.assessment.measures import MEASURES, Measure, trivial
from mcges.assessment.predictions import Predictions
from mcges.assessment.significance import Estimate, jackknife
from mcges.experiment.claims.verdicts import Judgement, borrow_verdicts, judge_claims
from mcges.experiment.results.comparisons import Reference
from mcges.experiment.results.run_results import RunResults
from mcges.report.run import published
from mcges.report.run.arcs import Link, links_of
from mcges.report.run.ranking import (
    PairedTest,
    Ranking,
    best_first,
    complete_part,
    paired_tests,
    rank_methods,
)
from mcges.report.run.summary import Summary, choices_of, summarise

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
        return MEASURES[self.results.measure]

    @property
    def compared_measure(self) -> Measure:
        """That of the published figures and of the reference: the config's own."""
        return MEASURES[self.results.record.evaluation.measure]

    @cached_property
    def summary(self) -> dict[str, dict[str, Summary]]:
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
        """For the methods that have graphs."""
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
        return {dataset: paired_tests(self.results, dataset) for dataset in self.results.datasets}

    @cached_property
    def ranking(self) -> Ranking:
        return rank_methods(self.measure.sign * self.results.scores)

    @cached_property
    def repeats(self) -> published.Repeats:
        return published.repeats_of(self.results)

    @cached_property
    def judgements(self) -> list[Judgement]:
        return self.borrowed_verdicts or judge_claims(self.results)

    @cached_property
    def borrowed_verdicts(self) -> list[Judgement] | None:
        """Those of the longer run, if this run is its first repeats: it has more to judge by."""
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

    def lead_over_trivial(self, dataset: str, method: str, measure: str) -> Estimate:
        """On the same folds. It is above 0 if the method is the better."""
        results, blind = self.results, self.trivial(dataset, measure)
        folds = [_answered_as(blind, fold) for fold in results.predictions(dataset, method)]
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
        folds = self.results.record.evaluation.folds
        own = Predictions.pooled(self.results.predictions(dataset, method)[:folds])
        blind, of = _answered_as(self.trivial(dataset, measure), own), MEASURES[measure].of
        by_rows = Estimate.corrected(jackknife(own, of) - jackknife(blind, of), math.inf)
        error = by_rows.error * math.sqrt(1 + folds / (folds - 1))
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
        return Predictions.pooled(self.results.predictions(dataset, method))

    def confusion(self, dataset: str, method: str) -> np.ndarray:
        """Rows by true class and predicted class, for one repeat."""
        record = self.results.record
        n_classes = len(record.datasets[dataset].classes)
        return self.pooled(dataset, method).confusion(n_classes) / record.evaluation.repeats

    def best_against(self, dataset: str) -> dict[str, PairedTest]:
        """The test of the data set's best method against each of the others."""
        best = self.bests.get(dataset)
        return {test.against: test for test in self.paired[dataset] if test.method == best}


def _answered_as(blind: Predictions, fold: Predictions) -> Predictions:
    """The fold's rows, each with the one answer that `blind` gives."""
    first = blind.of_rows(np.zeros(len(fold.truth), int))
    return replace(fold, predicted=first.predicted, probabilities=first.probabilities)
