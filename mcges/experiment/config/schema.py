"""What a config file may say."""

import math
from collections import Counter
from contextlib import suppress
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_validator,
)

from mcges.datasets.given_folds import MAX_FOLDS
from mcges.errors import InputError
from mcges.experiment.config.claims import Claim, MeasureName, as_list
from mcges.yaml_files import Section

CONFIG_VERSION = 3  # each version only adds keys, so an older config is read as it stands
MAX_SEED = 2**32 - 1
MAX_REPEATS = 1_000
MAX_CANDIDATES = 1_000
MAX_SIZES = 50


def _check_name(name: str) -> str:
    if not name.strip() or not name.isprintable() or len(name) > 100:
        raise ValueError(f"A name must be one line of 1 to 100 characters, unlike {name!r:.120}.")
    return name


def _refuse_booleans(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"Give a whole number here, not {str(value).lower()}.")
    return value


def _read_none(value: Any) -> Any:
    """People copy `max_depth=None` from Python, and YAML would keep the word as text."""
    return None if isinstance(value, str) and value == "None" else value


def _or_empty(mapping: Any) -> Any:
    return {} if mapping is None else mapping


def _read_share(value: Any) -> float:
    share = math.nan
    with suppress(ValueError):
        text = str(value).strip()
        share = round(float(text.removesuffix("%")) / (100 if text.endswith("%") else 1), 12)
    if not 0 < share <= 1:
        raise ValueError(f"Give a share of the rows, such as 0.3 or 30%, not {value!r:.40}.")
    return share


Share = Annotated[float, BeforeValidator(_read_share)]
Value = Annotated[Any, BeforeValidator(_read_none)]
Values = Annotated[list[Value], BeforeValidator(as_list), Field(min_length=1)]
Name = Annotated[str, AfterValidator(_check_name)]
Whole = Annotated[int, BeforeValidator(_refuse_booleans)]
Words = Annotated[list[str], BeforeValidator(as_list)]


class DatasetSpec(Section):
    """A set of the catalogue, one of UCI's or OpenML's by its number, or a file."""

    name: Name
    uci: Whole | None = Field(None, ge=1)
    openml: Whole | None = Field(None, ge=1)
    openml_task: Whole | None = Field(None, ge=1)
    path: str | None = Field(None, min_length=1)
    test: str | None = Field(None, min_length=1)
    target: str | None = None
    positive: str | None = None
    costs: dict[str, dict[str, float]] | None = None
    groups: str | None = None
    time: str | None = None
    fold: str | None = Field(None, min_length=1)
    weights: str | None = None
    counts: str | None = None
    drop: Words = Field(default_factory=list)
    keep: Words = Field(default_factory=list)
    nominal: Words = Field(default_factory=list)
    numeric: Words = Field(default_factory=list)
    merge: Words = Field(default_factory=list)
    order: dict[str, list[str]] = Field(default_factory=dict)
    pool: dict[str, list[str] | list[list[str]]] = Field(default_factory=dict)
    missing: Literal["category", "drop"] | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    date_format: str | None = None
    header: bool = True
    skip_rows: Words = Field(default_factory=list)
    na: Words = Field(default_factory=list)

    @property
    def is_in_catalogue(self) -> bool:
        """Whether the entry names no file or site, and so must be one of the catalogue's."""
        return not (self.path or self.uci or self.openml or self.openml_task)

    @property
    def accepted_keys(self) -> set[str]:
        """Which keys apply depends on where the data come from."""
        if self.path:
            return set(DatasetSpec.model_fields)
        keys = {"name", "missing", "positive", "costs"}
        if not self.is_in_catalogue:
            keys |= {"openml_task"} if self.openml_task else {"uci", "openml", "target", "time"}
            keys |= {"groups", "weights", "counts"}
            keys |= {
                "drop",
                "keep",
                "nominal",
                "numeric",
                "merge",
                "order",
                "pool",
                "na",
                "decimal",
            }
        return keys

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, entry: Any) -> Any:
        if isinstance(entry, dict) and isinstance(entry.get("path"), str):
            return {"name": PurePath(entry["path"]).name.partition(".")[0], **entry}
        return {"name": entry} if isinstance(entry, str) else entry

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        sources = "path", "uci", "openml", "openml_task"
        splits = "time", "test", "fold", "openml_task"
        for keys in (sources, splits, ("time", "groups"), ("openml_task", "target")):
            if len(given := [key for key in keys if getattr(self, key)]) > 1:
                raise ValueError(
                    f"Data set {self.name!r} has both {given[0]!r} and {given[1]!r}. Keep one."
                )
        if self.path and self.target is None:
            raise ValueError(f"Data set {self.name!r} needs 'target', the column to predict.")
        for key in self.model_dump(exclude_defaults=True):
            if key not in self.accepted_keys:
                raise ValueError(f"{key!r} does not apply to {self.name!r}, which has no 'path'.")
        return self


class MethodSpec(Section):
    """A preset, one of this package's learners, or any scikit-learn classifier."""

    name: Name
    learner: str | None = None
    estimator: str | None = None
    description: str | None = None
    params: Annotated[dict[str, Value], BeforeValidator(_or_empty)] = Field(default_factory=dict)
    tune: Annotated[dict[str, Values], BeforeValidator(_or_empty)] = Field(default_factory=dict)
    input: Literal["one_hot", "discretized", "native"] = "one_hot"
    standardize: bool = False

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, entry: Any) -> Any:
        return {"name": entry} if isinstance(entry, str) else entry

    @classmethod
    def describe_unknown(cls, key: object, known: list[str]) -> str:
        example = "{name: MG, params: {alpha: 2}}"
        advice = f"Parameters go under 'params', as in {example}."
        return f"{super().describe_unknown(key, known)} {advice}"

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if self.learner and self.estimator:
            raise ValueError(f"Method {self.name!r} has both 'learner' and 'estimator'. Keep one.")
        for key, is_set in (("standardize", self.standardize), ("input", self.input != "one_hot")):
            if is_set and not self.estimator:
                raise ValueError(f"{key!r} needs an 'estimator', which {self.name!r} lacks.")
        if self.standardize and self.input != "one_hot":
            raise ValueError(f"'standardize' does not apply to the input {self.input!r}. Keep one.")
        if self.name == "dataset":
            raise ValueError("'dataset' heads the table's first column. Rename this method.")
        return self

    @model_validator(mode="after")
    def _check_grid(self) -> Self:
        if both := [name for name in self.tune if name in self.params]:
            raise ValueError(f"{both[0]!r} is under both 'params' and 'tune'. Keep one.")
        if (size := math.prod(map(len, self.tune.values()))) > MAX_CANDIDATES:
            raise ValueError(
                f"'tune' has {size:,} combinations, and the limit is {MAX_CANDIDATES:,}. "
                "List fewer values."
            )
        return self


class Evaluation(Section):
    """How methods are tested: the folds and repeats, when cuts are fitted, and the measure."""

    folds: Whole = Field(default=10, ge=2, le=MAX_FOLDS)
    repeats: Whole = Field(default=1, ge=1, le=MAX_REPEATS)
    seed: Whole = Field(default=0, ge=0, le=MAX_SEED)
    discretize: Literal["per_fold", "upfront"] = "per_fold"
    measure: MeasureName = "accuracy"
    inner_folds: Whole = Field(default=5, ge=2, le=100)
    holdout: Share | None = None
    """The share of the rows to test on in each repeat, in place of `folds`."""
    train_sizes: Annotated[list[Share], BeforeValidator(as_list)] = Field(
        default_factory=list, max_length=MAX_SIZES
    )
    """Shares of each fold's training rows, for a learning curve."""
    against: str | None = None
    """The method that table.tex compares the others with."""

    @field_validator("holdout")
    @classmethod
    def _leave_rows(cls, share: float | None) -> float | None:
        if share == 1:
            raise ValueError("Holding out all the rows leaves none to train on. Try 0.3.")
        return share

    @field_validator("train_sizes")
    @classmethod
    def _end_with_all_rows(cls, sizes: list[float]) -> list[float]:
        if sizes and min(sizes) == 1:
            raise ValueError("A learning curve needs a size under 1, as in 0.1, 0.3 and 1.")
        return sorted({*sizes, 1.0}) if sizes else []


class PublishedSpec(Section):
    """A CSV file of scores, with a row for each data set and a column for each method.

    `columns` says in words what those are that the config does not run.
    """

    file: str = Field(min_length=1)
    source: Name = "the publication"
    note: str = ""
    columns: dict[str, str] = Field(default_factory=dict)


class Config(Section):
    """`reference` is a run's folder. `claims` may be the path of a config that has some."""

    version: Whole = Field(CONFIG_VERSION, ge=1)
    name: Name | None = None
    title: str | None = None
    datasets: list[DatasetSpec] = Field(min_length=1)
    methods: list[MethodSpec] = Field(min_length=1)
    evaluation: Evaluation = Field(Evaluation(), validate_default=True)
    published: PublishedSpec | None = None
    reference: str | None = None
    claims: list[Claim] | str = Field(default_factory=list)
    count_states: bool = False

    @model_validator(mode="before")
    @classmethod
    def _refuse_newer(cls, content: Any) -> Any:
        version = content.get("version") if isinstance(content, dict) else None
        if isinstance(version, int) and version > CONFIG_VERSION:
            raise ValueError(
                f"This config has version {version}, and this mcges reads up to version "
                f"{CONFIG_VERSION}. Upgrade mcges."
            )
        return content

    @classmethod
    def describe_unknown(cls, key: object, known: list[str]) -> str:
        if key in Evaluation.model_fields:
            return f"{key!r} belongs under 'evaluation', as in evaluation: {{{key}: ...}}."
        return super().describe_unknown(key, known)

    @field_validator("name")
    @classmethod
    def _check_folder_name(cls, name: str | None) -> str | None:
        if name and (not name.strip(". ") or "/" in name or "\\" in name):
            raise ValueError(f"The name {name!r} cannot be a folder in results/. Change it.")
        return name

    @field_validator("evaluation")
    @classmethod
    def _follow_costs(cls, evaluation: Evaluation, info: ValidationInfo) -> Evaluation:
        """Methods that minimise a cost give up accuracy, so cost is the default measure."""
        has_costs = all(dataset.costs for dataset in info.data.get("datasets", ()))
        if has_costs and "measure" not in evaluation.model_fields_set:
            return evaluation.model_copy(update={"measure": "cost"})
        return evaluation

    @field_validator("evaluation")
    @classmethod
    def _check_one_protocol(cls, evaluation: Evaluation) -> Evaluation:
        if evaluation.holdout and "folds" in evaluation.model_fields_set:
            raise ValueError("'holdout' takes the place of 'folds'. Keep one.")
        return evaluation

    @field_validator("datasets", "methods")
    @classmethod
    def _check_names_differ(cls, entries: list[Any]) -> list[Any]:
        refuse_repeated([entry.name for entry in entries])
        return entries


def refuse_repeated(names: list[str]) -> None:
    """Raise `InputError` if a name is listed more than once."""
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{name!r} is listed {count} times. Give each entry its own name.")
