"""What a config file may say."""

from collections import Counter
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from mcges.errors import InputError
from mcges.experiment.config.claims import Claim, as_list
from mcges.yaml_files import Section

CONFIG_VERSION = 1
MAX_SEED = 2**32 - 1
MAX_FOLDS = 10_000
MAX_REPEATS = 1_000


def _check_name(name: str) -> str:
    if not name.strip() or not name.isprintable() or len(name) > 100:
        raise ValueError(f"A name must be one line of 1 to 100 characters, unlike {name!r:.120}.")
    return name


def _refuse_booleans(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError(f"Give a whole number here, not {str(value).lower()}.")
    return value


Name = Annotated[str, AfterValidator(_check_name)]
Whole = Annotated[int, BeforeValidator(_refuse_booleans)]
Words = Annotated[list[str], BeforeValidator(as_list)]


class DatasetSpec(Section):
    """A set of the catalogue, one of UCI's by its number, or a file."""

    name: Name
    uci: Whole | None = Field(None, ge=1)
    path: str | None = Field(None, min_length=1)
    target: str | None = None
    groups: str | None = None
    drop: Words = Field(default_factory=list)
    keep: Words = Field(default_factory=list)
    nominal: Words = Field(default_factory=list)
    numeric: Words = Field(default_factory=list)
    merge: Words = Field(default_factory=list)
    missing: Literal["category", "drop"] | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    sheet: str | None = None
    header: bool = True
    skip_rows: Words = Field(default_factory=list)
    na: Words = Field(default_factory=list)

    @property
    def accepted_keys(self) -> set[str]:
        """Which keys apply depends on where the data come from."""
        if self.path:
            return set(DatasetSpec.model_fields)
        for_uci = {
            "uci",
            "target",
            "groups",
            "drop",
            "keep",
            "nominal",
            "numeric",
            "merge",
            "na",
            "decimal",
        }
        return {"name", "missing", *(for_uci if self.uci else ())}

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, entry: Any) -> Any:
        if isinstance(entry, dict) and isinstance(entry.get("path"), str):
            return {"name": PurePath(entry["path"]).name.partition(".")[0], **entry}
        return {"name": entry} if isinstance(entry, str) else entry

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if self.path and self.uci:
            raise ValueError(f"Data set {self.name!r} has both 'path' and 'uci'. Keep one.")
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
    params: dict[str, Any] = Field(default_factory=dict)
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

    @field_validator("params", mode="before")
    @classmethod
    def _read_none(cls, params: Any) -> Any:
        """People copy `max_depth=None` from Python, and YAML would keep the word as text."""
        if isinstance(params, dict):
            return {key: None if value == "None" else value for key, value in params.items()}
        return {} if params is None else params

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        if self.learner and self.estimator:
            raise ValueError(f"Method {self.name!r} has both 'learner' and 'estimator'. Keep one.")
        if self.standardize and not self.estimator:
            raise ValueError(f"'standardize' needs an 'estimator', which {self.name!r} lacks.")
        if self.name == "dataset":
            raise ValueError("'dataset' heads the table's first column. Rename this method.")
        return self


class Evaluation(Section):
    folds: Whole = Field(default=10, ge=2, le=MAX_FOLDS)
    repeats: Whole = Field(default=1, ge=1, le=MAX_REPEATS)
    seed: Whole = Field(default=0, ge=0, le=MAX_SEED)
    discretize: Literal["per_fold", "upfront"] = "per_fold"

    @property
    def splits(self) -> list[tuple[int, int]]:
        """Each (repeat, fold), counted from 0."""
        return [(repeat, fold) for repeat in range(self.repeats) for fold in range(self.folds)]


class PublishedSpec(Section):
    """A CSV file of accuracies, with a row for each data set and a column for each method."""

    file: str = Field(min_length=1)
    source: Name = "the publication"
    note: str = ""


class Config(Section):
    """`reference` is a run's folder. `claims` may be the path of a config that has some."""

    version: Whole = Field(CONFIG_VERSION, ge=1)
    name: Name | None = None
    datasets: list[DatasetSpec] = Field(min_length=1)
    methods: list[MethodSpec] = Field(min_length=1)
    evaluation: Evaluation = Evaluation()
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

    @field_validator("datasets", "methods")
    @classmethod
    def _check_names_differ(cls, entries: list[Any]) -> list[Any]:
        refuse_repeated([entry.name for entry in entries])
        return entries


def refuse_repeated(names: list[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"{name!r} is listed {count} times. Give each entry its own name.")
