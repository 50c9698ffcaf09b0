"""What a verdict is made of, and the part of a run that a check can draw on."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from mcges.assessment.measures import MEASURES
from mcges.experiment.results.run_results import RunResults
from mcges.experiment.results.store import FoldResult


class Verdict(StrEnum):
    """What a run says of a claim. The values are the words that a report shows."""

    HOLDS = "holds"
    FAILS = "does not hold"
    UNCLEAR = "cannot tell"
    NOT_RUN = "not run"
    RUN_IN_PART = "run in part"

    @classmethod
    def of(cls, holds: bool, fails: bool) -> "Verdict":
        """`HOLDS` if `holds`, else `FAILS` if `fails`, and else `UNCLEAR`."""
        return cls.HOLDS if holds else cls.FAILS if fails else cls.UNCLEAR

    @classmethod
    def of_all(cls, parts: Iterable["Verdict"]) -> "Verdict":
        """One refuted part decides. Short of that, a claim not run whole has no verdict."""
        verdicts = set(parts)
        if cls.NOT_RUN in verdicts and cls.FAILS not in verdicts:
            return cls.RUN_IN_PART if len(verdicts) > 1 else cls.NOT_RUN
        return cls.of(verdicts == {cls.HOLDS}, cls.FAILS in verdicts)


@dataclass(frozen=True)
class Evidence:
    """One comparison within a claim. The lower its `strength`, the more it speaks against it."""

    subject: str
    figures: str
    verdict: Verdict
    strength: float = 0.0
    dataset: str = ""  # if it is about one only
    rule: str = ""  # by which the verdict follows from the figures


class NoEvidence(Exception):
    """The run lacks what a comparison needs. The message says what."""

    verdict = Verdict.UNCLEAR

    def evidence(self, subject: str, dataset: str = "") -> Evidence:
        """What stands in for the comparison."""
        return Evidence(subject, str(self), self.verdict, dataset=dataset)


class NotRun(NoEvidence):
    """It lacks that because it was never asked for, and not because a fit failed."""

    verdict = Verdict.NOT_RUN


@dataclass(frozen=True)
class Sample:
    """A method's figures, as in `RunResults.sample`, or a quoted one and its rounding's slack."""

    name: str
    values: np.ndarray
    rounding: float = 0.0


def sample_of(results: RunResults, dataset: str, names: list[str], measure: str) -> Sample:
    """The best of the methods, or quoted columns, with these names."""
    samples = [_sample(results, dataset, name, measure) for name in names]
    return max(samples, key=lambda sample: MEASURES[measure].sign * sample.values.mean())


def folds_of(results: RunResults, dataset: str, method: str) -> list[FoldResult]:
    """A method's folds on a data set. Raises `NoEvidence` if it failed or was not run."""
    for name, present in ((dataset, results.datasets), (method, results.methods)):
        if name not in present:
            raise NotRun(f"{name} is not in this run")
    if (folds := results.cell(dataset, method)) is None:
        raise NoEvidence(f"{method} failed on {dataset}")
    return folds


def measured(folds: list[FoldResult], measure: str, steps: int | None) -> list[float | None]:
    """The measure on each fold: None where a search took fewer than `steps` moves."""
    if measure == "accuracy":
        return [fold.accuracy for fold in folds]
    values: list[float | None] = []
    for fold in folds:
        if fold.graph is None or fold.features_used is None:
            raise NoEvidence("the method has no graph")
        if measure != "states":
            arcs, class_arcs = fold.graph.arcs, fold.graph.class_arcs
            parts = {"arcs": arcs, "all_arcs": arcs + class_arcs}
            values.append(len(parts.get(measure, fold.features_used)))
        elif fold.states is None:
            raise NotRun("this run did not count the states of its searches (count_states)")
        else:
            values.append(sum(fold.states[:steps]) if len(fold.states) >= (steps or 0) else None)
    return values


def _sample(results: RunResults, dataset: str, name: str, measure: str) -> Sample:
    published = results.record.published
    if published is None or name not in published.quoted:
        folds_of(results, dataset, name)
        if not len(values := results.sample(dataset, name, measure)):
            raise NoEvidence(f"{name} has no {MEASURES[measure].title} on {dataset}")
        return Sample(name, values)
    if dataset not in results.datasets:
        raise NotRun(f"{dataset} is not in this run")
    figure = published.figures.get(dataset, {}).get(name)
    if figure is None or measure != results.record.evaluation.measure:
        raise NoEvidence(f"no figure is quoted for {name} on {dataset}")
    return Sample(name, np.array([figure]), 0.5 * 10**-published.decimals)
