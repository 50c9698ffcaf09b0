"""An experiment as a list of tasks, each with a key made of all that decides its result."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from mcges.experiment.claims.yardsticks import Yardsticks
from mcges.experiment.config.methods import Method
from mcges.experiment.config.schema import Evaluation
from mcges.experiment.execution.dataset import Dataset
from mcges.experiment.execution.versions import all_versions, code_version
from mcges.experiment.results.outcome import Outcome
from mcges.experiment.results.record import Failure, Place, RunRecord, Seeds
from mcges.experiment.results.store import fold_key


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
        return self.dataset.name, self.method.name, self.repeat, self.fold


Keep = Callable[[Task, Outcome], None]
"""Takes each outcome as soon as it is known."""


@dataclass(frozen=True, eq=False)
class Plan:
    """`is_selection` says that only some of the config's data sets or methods were asked for."""

    name: str
    datasets: list[Dataset]
    methods: list[Method]
    evaluation: Evaluation
    config: dict[str, Any]
    config_file: str | None = None
    source: str = "bundled"
    is_selection: bool = False
    yardsticks: Yardsticks = field(default_factory=Yardsticks)

    @cached_property
    def keys(self) -> dict[str, dict[str, str]]:
        """The key of each data set and method. More repeats leave the earlier ones as they were."""
        shared = [code_version(), self.evaluation.model_dump(exclude={"repeats"})]
        identities = [(method, method.identity()) for method in self.methods]
        return {
            dataset.name: {
                method.name: _digest(
                    [shared, dataset.fingerprint, identity, dataset.name in method.counts_states_on]
                )
                for method, identity in identities
            }
            for dataset in self.datasets
        }

    def tasks(self) -> list[Task]:
        """Fold by fold, so that a fold's encoding is needed for a short time only."""
        return [
            Task(dataset, method, *split, fold_key(self.keys[dataset.name][method.name], *split))
            for dataset in self.datasets
            for split in self.evaluation.splits
            for method in self.methods
        ]

    def record(self, failures: list[Failure]) -> RunRecord:
        seeds = {
            method.name: method.params["random_state"]
            for method in self.methods
            if "random_state" in method.params
        }
        resolved = {
            "name": self.name,
            "methods": [{"name": method.name, **method.settings} for method in self.methods],
            "evaluation": self.evaluation.model_dump(),
        }
        return RunRecord(
            name=self.name,
            config_file=self.config_file,
            source=self.source,
            config=self.config | resolved,
            seeds=Seeds(folds=self.evaluation.seed, methods=seeds),
            versions=all_versions(),
            datasets={dataset.name: dataset.record() for dataset in self.datasets},
            failures=failures,
            is_selection=self.is_selection,
            yardsticks=self.yardsticks,
            store_keys=self.keys,
        )


def _digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:24]
