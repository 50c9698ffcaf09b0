"""run.json: what was run, on what, with what, and where its folds are stored."""

import json
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BaseModel, Field, model_validator

from mcges.errors import InputError
from mcges.experiment.config.claims import Claim
from mcges.experiment.config.schema import Evaluation
from mcges.experiment.results.comparisons import Published, Reference

RECORD_VERSION = 2
RECORD_FILE = "run.json"

Place = tuple[str, str, int, int]
"""A data set, a method, a repeat and a fold."""


class DatasetRecord(BaseModel):
    """`fingerprint` is the SHA-256 of the typed table, whatever file or site it came from."""

    fingerprint: str
    rows: int
    target: str
    features: list[str]
    numeric: list[str]
    classes: list[str]


class Seeds(BaseModel):
    """`methods` holds the `random_state` of each method that has one."""

    folds: int
    methods: dict[str, Any]


class Failure(BaseModel):
    dataset: str
    method: str
    repeat: int
    fold: int
    error: str

    @property
    def place(self) -> Place:
        return self.dataset, self.method, self.repeat, self.fold


class RunRecord(BaseModel):
    """`config` is kept as plain data, so that it stays readable whatever the code comes to accept.

    `store_keys` has the key of each data set and method, in the table's order. A subset that
    was written beside a fuller table shares that table's store, in the parent folder. `command`
    is what to type to repeat the run, if a command made it.
    """

    format_version: int = RECORD_VERSION
    name: str
    config_file: str | None = None
    command: str | None = None
    source: str = "bundled"
    config: dict[str, Any]
    seeds: Seeds
    versions: dict[str, str]
    datasets: dict[str, DatasetRecord] = Field(min_length=1)
    failures: list[Failure] = []
    is_selection: bool = False
    published: Published | None = None
    reference: Reference | None = None
    claims: list[Claim] = []
    store_in_parent: bool = False
    store_keys: dict[str, dict[str, Annotated[str, Field(pattern="^[0-9a-f]+$")]]]

    @property
    def methods(self) -> list[str]:
        return [method["name"] for method in self.config["methods"]]

    @property
    def evaluation(self) -> Evaluation:
        return Evaluation.model_validate(self.config["evaluation"])

    @model_validator(mode="before")
    @classmethod
    def _migrate(cls, content: Any) -> Any:
        """Version 1 held the published figures, the reference and the claims under one key."""
        return {**content, **content.get("yardsticks", {}), "format_version": RECORD_VERSION}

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
        return self.model_dump_json(indent=2) + "\n"


def read_record(folder: Path) -> RunRecord:
    path = folder / RECORD_FILE
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] <= RECORD_VERSION:
            return RunRecord.model_validate(content)
    except OSError as error:
        raise InputError(
            f"Cannot read {path}: {error.strerror}. Give a folder that `mcges run` has written."
        ) from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is damaged. Run the experiment again to rewrite it.") from error
    raise InputError(f"{path} was written by a newer mcges. Upgrade mcges to read it.")
