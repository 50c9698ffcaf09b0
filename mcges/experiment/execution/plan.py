"""An experiment as a list of tasks, each with a key made of all that decides its result."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from mcges.experiment.config.methods import Method
from mcges.experiment.config.schema import Evaluation
from mcges.experiment.execution.dataset import Dataset
from mcges.experiment.execution.versions import all_versions, code_version, library_version
from mcges.experiment.results.record import CurvePart, Place, RunRecord, Seeds
from mcges.experiment.results.store import Outcome, fold_key
from mcges.posterior.programs.loading import prior_file

# All of our code that lies between a fold's rows and another library's answers.
_OUTSIDE_CODE = ("experiment/execution/outside",)
_DISCRETIZING_CODE = ("experiment/execution/dataset", "tables/encoding/")
_TUNING_CODE = ("experiment/execution/fitting", "experiment/execution/dataset", "assessment/")


@dataclass(frozen=True, eq=False)
class Task:
    """One method on one fold of one data set."""

    dataset: Dataset
    method: Method
    repeat: int
    fold: int
    key: str

    @property
    def place(self) -> Place:
        """(data set, method, repeat, fold), which identifies the task within a run."""
        return self.dataset.name, self.method.name, self.repeat, self.fold


Keep = Callable[[Task, Outcome], None]
"""Takes each outcome as soon as it is known."""


@dataclass(frozen=True, eq=False)
class Plan:
    """What to compute, and the `record` that will describe it."""

    datasets: list[Dataset]
    methods: list[Method]
    record: RunRecord

    @classmethod
    def of(
        cls,
        datasets: list[Dataset],
        methods: list[Method],
        evaluation: Evaluation,
        config: dict[str, Any],
        **facts: Any,
    ) -> Self:
        """`facts` are further fields of the record."""
        seeds = {m.name: m.params["random_state"] for m in methods if "random_state" in m.params}
        resolved = {
            "methods": [
                {"name": m.name, "description": m.description, **m.settings} for m in methods
            ],
            "evaluation": evaluation.model_dump(),
        }
        record = RunRecord(
            name=config["name"],
            config=config | resolved,
            seeds=Seeds(folds=evaluation.seed, methods=seeds),
            versions=all_versions(),
            datasets={dataset.name: dataset.record() for dataset in datasets},
            store_keys=_store_keys(datasets, methods),
            **facts,
        )
        return cls(datasets, methods, record)

    def smaller(self) -> dict[float, "Plan"]:
        """For a learning curve: the same plan on each share of the training rows under 1."""
        plans = {}
        for size in self.record.evaluation.train_sizes[:-1]:
            datasets = [replace(dataset, train_size=size) for dataset in self.datasets]
            part = CurvePart(
                train_size=size,
                train_rows={each.name: each.record().train_rows or 0 for each in datasets},
                store_keys=_store_keys(datasets, self.methods),
            )
            plans[size] = Plan(datasets, self.methods, self.record.of_part(part))
        return plans

    @property
    def prior_files(self) -> list[Path]:
        """The files that the methods read their priors from."""
        return [path for method in self.methods for path in priors_of(method)]

    def tasks(self) -> list[Task]:
        """Every task, ordered fold by fold, so that a fold's encoding is soon freed."""
        keys = self.record.store_keys
        return [
            Task(dataset, method, *split, fold_key(keys[dataset.name][method.name], *split))
            for dataset in self.datasets
            for split in self.record.splits(dataset.name)
            for method in self.methods
        ]


def module_of(method: Method) -> str | None:
    """The module that a method's class comes from, unless that is one of ours."""
    module = method.estimator_class.__module__
    return None if module.startswith("mcges.") else module


def priors_of(method: Method) -> dict[Path, str]:
    """Each file that a method reads a prior from, with its SHA-256 when the plan was made."""
    candidates = method.candidates or [method]
    return {prior_file(c.params["prior"]): c.prior_digest for c in candidates if c.prior_digest}


def _store_keys(datasets: list[Dataset], methods: list[Method]) -> dict[str, dict[str, str]]:
    """The key of each data set and method. More repeats leave the earlier ones as they were."""
    identities = [(method, _identity(method)) for method in methods]
    return {
        dataset.name: {
            method.name: _digest(
                [dataset.identity, identity, dataset.name in method.counts_states_on]
            )
            for method, identity in identities
        }
        for dataset in datasets
    }


def _identity(method: Method) -> list[Any]:
    """All that decides a method's results. The name, the threads and the cache's size do not."""
    idle = ("n_jobs",) if method.is_outside else ("n_jobs", "cache_mb")
    params = {key: value for key, value in method.settings["params"].items() if key not in idle}
    library = library_version(module) if (module := module_of(method)) else None
    priors = [candidate.prior_digest for candidate in method.candidates or [method]]
    return [method.settings | {"params": params}, priors, library, code_version(*_code_of(method))]


def _code_of(method: Method) -> tuple[str, ...]:
    """The parts of mcges that can change a method's results. Ours depend on all of it."""
    if not method.is_outside:
        return ()
    discretizing = _DISCRETIZING_CODE if method.settings["input"] == "discretized" else ()
    return _OUTSIDE_CODE + discretizing + (_TUNING_CODE if method.candidates else ())


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:24]
