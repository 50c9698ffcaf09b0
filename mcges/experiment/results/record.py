"""run.json: what was run, on what, with what, and where its folds are stored."""

from __future__ import annotations

import json
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import numpy as np
from pydantic import BaseModel, Field, model_validator

from mcges.errors import InputError, Option
from mcges.experiment.config.claims import Claim
from mcges.experiment.config.schema import Evaluation
from mcges.model.costs import as_cost_matrix
from mcges.tables.encoding.classes import described_class

RECORD_VERSION = 3
RECORD_FILE = "run.json"

Place = tuple[str, str, int, int]
"""A data set, a method, a repeat and a fold."""

Split = Literal["folds", "time", "test"]
"""Cross-validation, periods forward in time, or one fixed file of test rows."""

Score = Annotated[float, Field(allow_inf_nan=False)]  # of the measure that the config names
VerdictName = Literal["holds", "does not hold", "cannot tell", "not run", "run in part"]


class DatasetRecord(BaseModel):
    """`fingerprint` is the SHA-256 of the typed table, whatever file or site it came from."""

    fingerprint: str
    rows: int
    target: str
    features: list[str]
    numeric: list[str]
    classes: list[str]
    class_rows: list[float] = []
    """Or their weight. Earlier versions lack them."""
    positive: str | None = None
    costs: list[list[float]] | None = None
    split: Split = "folds"
    is_weighted: bool = False
    doubts: list[str] = []
    """What was warned of in reading the table and dealing it into folds."""

    @cached_property
    def positive_class(self) -> int | None:
        """The position of the class that figures such as recall are of."""
        return described_class(self.positive, np.array(self.classes, object), self.class_rows)


class Seeds(BaseModel):
    """`methods` holds the `random_state` of each method that has one."""

    folds: int
    methods: dict[str, Any]


class Failure(BaseModel):
    """A fold on which a method raised an error, with the error's message."""

    dataset: str
    method: str
    repeat: int
    fold: int
    error: str

    @property
    def place(self) -> Place:
        """(data set, method, repeat, fold), which identifies the fold within a run."""
        return self.dataset, self.method, self.repeat, self.fold


class Protocol(BaseModel):
    """The part of run.json that is the same on every machine, and all that a `reference` needs.

    `config` is kept as plain data, so that it stays readable whatever the code comes to accept.
    """

    format_version: int = RECORD_VERSION
    name: str
    config: dict[str, Any]
    claims: list[Claim] = []

    @cached_property
    def evaluation(self) -> Evaluation:
        """The config's `evaluation` section, validated."""
        return Evaluation.model_validate(self.config["evaluation"])

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, content: Any) -> Any:
        """Version 1 held the published figures, the reference and the claims under one key."""
        return {**content, **content.get("yardsticks", {}), "format_version": RECORD_VERSION}


R = TypeVar("R", bound=Protocol)


class RunRecord(Protocol):
    """All of run.json.

    `store_keys` has the key of each data set and method, in the table's order. A subset that
    was written beside a fuller table shares that table's store, in the parent folder. `command`
    is what to type to repeat the run, if a command made it. `doubts` are the config's warnings.
    """

    config_file: str | None = None
    command: str | None = None
    source: str = "bundled"
    seeds: Seeds
    versions: dict[str, str]
    datasets: dict[str, DatasetRecord] = Field(min_length=1)
    failures: list[Failure] = []
    doubts: list[str] = []
    is_selection: bool = False
    published: Published | None = None
    reference: Reference | None = None
    store_in_parent: bool = False
    store_keys: dict[str, dict[str, Annotated[str, Field(pattern="^[0-9a-f]+$")]]]

    @property
    def methods(self) -> list[str]:
        """The methods' names, in the config's order."""
        return [method["name"] for method in self.config["methods"]]

    def splits(self, dataset: str) -> list[tuple[int, int]]:
        """Each (repeat, fold), counted from 0."""
        evaluation = self.evaluation
        folds = 1 if self.datasets[dataset].split == "test" else evaluation.folds
        return [(repeat, fold) for repeat in range(evaluation.repeats) for fold in range(folds)]

    def protocol(self, dataset: str) -> str:
        """How a data set was tested, in words."""
        folds, repeats = self.evaluation.folds, self.evaluation.repeats
        repeated = f", repeated {repeats} times" if repeats > 1 else ""
        return {
            "folds": f"{folds}-fold cross-validation{repeated} (seed {self.evaluation.seed})",
            "time": f"{folds} periods, each predicted from the rows before it",
            "test": "a fixed test file",
        }[self.datasets[dataset].split]

    def costs(self, dataset: str) -> np.ndarray | None:
        """The data set's own, or else those that all the methods with costs agree on."""
        facts = self.datasets[dataset]
        stated = [method.get("params", {}).get("costs") for method in self.config["methods"]]
        stated = [facts.costs] if facts.costs else [costs for costs in stated if costs is not None]
        with suppress(InputError):  # a method's costs may suit another data set only
            if stated and all(costs == stated[0] for costs in stated):
                return as_cost_matrix(stated[0], np.array(facts.classes))
        return None

    def check_measure(self, measure: str) -> None:
        """Refuse the measure "cost" if some data set has no costs."""
        for dataset in self.datasets if measure == "cost" else ():
            if self.costs(dataset) is None:
                in_config = "`costs: {TRUE: {PREDICTED: COST}}` in its entry"
                raise InputError(
                    f"Data set {dataset!r} has no costs to measure. Run it with ",
                    in_config if self.config_file else Option("costs"),
                    ", or choose another measure.",
                )

    @model_validator(mode="after")
    def _check_parts_agree(self) -> Self:
        cells = {dataset: list(keys) for dataset, keys in self.store_keys.items()}
        if not (
            self.methods
            and self.evaluation
            and cells == dict.fromkeys(self.datasets, self.methods)
            and {entry["name"] for entry in self.config["datasets"]} == set(self.datasets)
            and all(isinstance(entry.get("params", {}), dict) for entry in self.config["methods"])
        ):
            raise ValueError("its parts disagree")
        return self

    def to_json(self) -> str:
        """The text of run.json."""
        return self.model_dump_json(indent=2) + "\n"


def read_record(folder: Path, kind: type[R]) -> R:
    """Read a folder's run.json as `kind`. A damaged or newer file raises `InputError`."""
    path = folder / RECORD_FILE
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] <= RECORD_VERSION:
            return kind.model_validate(content)
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Give a folder that `mcges run` has written."
        ) from error
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} is damaged. Run the experiment again to rewrite it.") from error
    raise InputError(f"{path} was written by a newer mcges. Upgrade mcges to read it.")


class Published(BaseModel):
    """Scores by data set and column. The `quoted` columns are none of the config's methods."""

    source: str
    note: str
    decimals: int = Field(ge=0)
    quoted: list[str]
    descriptions: dict[str, str] = {}
    figures: dict[str, dict[str, Score]]
    other_rows: int = 0
    """How many data sets the table has beside those of the config."""


class Comparison(BaseModel):
    """One of those that a claim's verdict rests on, as in claims.csv."""

    comparison: str
    figures: str
    comparison_verdict: VerdictName
    dataset: str = ""
    rule: str = ""
    """Earlier releases stated none."""


class Reference(BaseModel):
    """An earlier run: each repeat's score by data set and method, and its claims' verdicts."""

    name: str
    evaluation: Evaluation
    repeats: dict[str, dict[str, Annotated[list[Score], Field(min_length=1)]]]
    verdicts: dict[str, VerdictName]
    evidence: dict[str, list[Comparison]] = {}
