"""run.json: what was run, on what, with what, and where its folds are stored."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

import numpy as np
from pydantic import BaseModel, Field, model_validator

from mcges.datasets.given_folds import MAX_FOLDS
from mcges.errors import InputError, Option, suggest
from mcges.experiment.config.claims import Claim
from mcges.experiment.config.schema import Evaluation
from mcges.model.costs import as_cost_matrix
from mcges.tables.encoding.classes import described_class

RECORD_VERSION = 3
RECORD_FILE = "run.json"

Place = tuple[str, str, int, int]
"""A data set, a method, a repeat and a fold."""

Split = Literal["folds", "time", "test", "holdout", "given"]
"""Cross-validation, periods in time, a file of test rows, a random share, or given folds."""

StoreKeys = dict[str, dict[str, Annotated[str, Field(pattern="^[0-9a-f]+$")]]]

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
    folds_from: str | None = None
    """Where given folds come from. They have their own number of `folds` and `repeats`."""
    folds: int | None = Field(default=None, ge=1, le=MAX_FOLDS)
    repeats: int | None = Field(default=None, ge=1)
    test_ratio: float | None = Field(default=None, gt=0)
    """Test rows over training rows, for a hold-out or given folds."""
    train_rows: float | None = None
    """The mean over the first repeat's folds, if the run has a learning curve."""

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

    @property
    def cell(self) -> tuple[str, str]:
        """(data set, method)."""
        return self.dataset, self.method


class CurvePart(BaseModel):
    """What differs from the run itself, when each fold trains on a share of its rows."""

    train_size: float = Field(gt=0, lt=1)
    train_rows: dict[str, float]
    store_keys: StoreKeys
    failures: list[Failure] = []


def find_method(typed: str, entries: Mapping[str, Mapping[str, Any]]) -> str:
    """The name of the method to compare against, from that name in any case or its import path."""
    if typed in entries:
        return typed
    for name, entry in entries.items():
        if typed.casefold() == name.casefold() or typed == entry.get("estimator"):
            return name
    raise InputError(f"There is no method {typed!r} to compare against. {suggest(typed, entries)}")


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
    store_keys: StoreKeys
    curve: list[CurvePart] = []

    @property
    def methods(self) -> list[str]:
        """The methods' names, in the config's order."""
        return [method["name"] for method in self.config["methods"]]

    def of_part(self, part: CurvePart) -> Self:
        """The record of one point of the learning curve, as a run of its own."""
        datasets = {
            name: facts.model_copy(update={"train_rows": part.train_rows[name]})
            for name, facts in self.datasets.items()
        }
        own = {"store_keys": part.store_keys, "failures": part.failures, "datasets": datasets}
        return self.model_copy(update=own | {"curve": []})

    def as_part(self, train_size: float) -> CurvePart:
        """The reverse of `of_part`."""
        rows = {name: facts.train_rows or 0 for name, facts in self.datasets.items()}
        return CurvePart(
            train_size=train_size,
            train_rows=rows,
            store_keys=self.store_keys,
            failures=self.failures,
        )

    def folds_of(self, dataset: str) -> int:
        """How many test sets each of the data set's repeats has."""
        facts = self.datasets[dataset]
        return facts.folds or (1 if facts.split in ("test", "holdout") else self.evaluation.folds)

    def repeats_of(self, dataset: str) -> int:
        """How often the data set is split anew."""
        return self.datasets[dataset].repeats or self.evaluation.repeats

    def has_one_split(self, dataset: str) -> bool:
        """If so, there is no spread between folds, and a jackknife of the rows stands in."""
        return self.folds_of(dataset) * self.repeats_of(dataset) == 1

    def splits(self, dataset: str) -> list[tuple[int, int]]:
        """Each (repeat, fold), counted from 0."""
        folds, repeats = range(self.folds_of(dataset)), range(self.repeats_of(dataset))
        return [(repeat, fold) for repeat in repeats for fold in folds]

    def protocol(self, dataset: str) -> str:
        """How a data set was tested, in words."""
        facts, seed, share = self.datasets[dataset], self.evaluation.seed, self.evaluation.holdout
        folds, repeats = self.folds_of(dataset), self.repeats_of(dataset)
        repeated = f", repeated {repeats} times" if repeats > 1 else ""
        given = f"{folds} folds" if folds > 1 else "hold-out"
        return {
            "folds": f"{folds}-fold cross-validation{repeated} (seed {seed})",
            "time": f"{folds} periods, each predicted from the rows before it",
            "test": "a fixed test file",
            "holdout": f"a hold-out of {100 * (share or 0):g}%{repeated} (seed {seed})",
            "given": f"the {given} of {facts.folds_from}{repeated}",
        }[facts.split]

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
        tables = [self.store_keys, *(part.store_keys for part in self.curve)]
        cells = [{dataset: list(keys) for dataset, keys in table.items()} for table in tables]
        if not (
            self.methods
            and self.evaluation
            and all(each == dict.fromkeys(self.datasets, self.methods) for each in cells)
            and all(part.train_rows.keys() == self.datasets.keys() for part in self.curve)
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
