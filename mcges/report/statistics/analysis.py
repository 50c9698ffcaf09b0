"""Every statistic of a run, each computed once, from its stored folds."""

from dataclasses import dataclass
from functools import cached_property
from statistics import geometric_mean

import numpy as np

from mcges.experiment.claims.verdicts import Judgement, judge_claims
from mcges.experiment.results.comparisons import Reference
from mcges.experiment.results.run_results import RunResults
from mcges.report.statistics import published
from mcges.report.statistics.arcs import Link, links_of
from mcges.report.statistics.paired import PairedTest, by_accuracy, paired_tests
from mcges.report.statistics.ranking import Ranking, complete_part, rank_methods
from mcges.report.statistics.summary import Measures, measure

SHORTEST_TIME = 1e-6  # a coarse clock can read 0, which has no logarithm


@dataclass(frozen=True, eq=False)
class Analysis:
    """Mappings go by data set, then by method, the most accurate first. Failures are left out."""

    results: RunResults

    @cached_property
    def summary(self) -> dict[str, dict[str, Measures]]:
        results, folds = self.results, self.results.record.evaluation.folds
        return {
            dataset: {
                method: measure(results.cell(dataset, method) or [], len(facts.classes), folds)
                for method in by_accuracy(results, dataset)
            }
            for dataset, facts in results.record.datasets.items()
        }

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
        return rank_methods(self.results.accuracy)

    @cached_property
    def repeats(self) -> published.Repeats:
        return published.repeats_of(self.results)

    @cached_property
    def judgements(self) -> list[Judgement]:
        return judge_claims(self.results)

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
        return published.compare_with_published(self.results, figures, repeats)

    @cached_property
    def contrasts(self) -> list[published.Contrast]:
        """This run against the reference, unless that is there to back the published table."""
        reference = self.results.record.reference
        if reference is None or (self.longer_run and self.columns):
            return []
        return published.contrast_with(self.repeats, reference)

    @cached_property
    def time_and_accuracy(self) -> dict[str, tuple[float, float]]:
        """Means over the data sets without failures: geometric for time, or one set would rule."""
        table = complete_part(self.results.accuracy)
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

    def majority(self, dataset: str) -> tuple[str, float]:
        """The commonest class and its share, for a data set on which some method finished."""
        folds = self.results.cell(dataset, next(iter(self.summary[dataset]))) or []
        counts = np.bincount(np.concatenate([fold.truth for fold in folds]))
        label = self.results.record.datasets[dataset].classes[counts.argmax()]
        return label, float(counts.max() / counts.sum())

    def best_against(self, dataset: str) -> dict[str, PairedTest]:
        """The test of the data set's most accurate method against each of the others."""
        best = next(iter(self.summary[dataset]), None)
        return {test.against: test for test in self.paired[dataset] if test.method == best}
