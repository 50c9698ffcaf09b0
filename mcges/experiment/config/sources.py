"""Loading the data sets that a config lists."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from mcges.datasets import catalogue
from mcges.datasets.loading import load_dataset, load_openml, load_uci
from mcges.errors import InputError, Option, suggest
from mcges.experiment.config.schema import DatasetSpec
from mcges.files import is_there, user_path
from mcges.tables.columns.choices import JOB_NOTES
from mcges.tables.encoding.classes import with_positive
from mcges.tables.labelled import LabelledTable
from mcges.tables.loading import load_table

ASKED_FOR = ("as asked", *JOB_NOTES.values())

logger = logging.getLogger("mcges")


@dataclass(frozen=True)
class Sources:
    """`folder` is where relative paths start, and `paths` replaces the paths of some entries."""

    source: str
    folder: Path
    paths: Mapping[str, str | Path]

    def check_overrides(self, specs: list[DatasetSpec]) -> None:
        with_path = [spec.name for spec in specs if spec.path]
        for name in self.paths:
            if name not in with_path:
                advice = suggest(name, with_path) if with_path else "It has none with a 'path'."
                raise InputError(f"The config reads no data set {name!r} from a file. {advice}")

    def file_of(self, spec: DatasetSpec) -> Path:
        if spec.name in self.paths:
            return user_path(self.paths[spec.name])
        return self.folder / user_path(spec.path or "")

    def test_file_of(self, spec: DatasetSpec) -> Path | None:
        return self.folder / user_path(spec.test) if spec.test else None

    def check_files(self, spec: DatasetSpec) -> None:
        needs = f"Data set {spec.name!r} needs the file"
        from_folder = Option("data_dir", "FOLDER"), "."
        if spec.path and not is_there(path := self.file_of(spec)):
            remedy = "Correct its path, or use ", Option("paths", {spec.name: "FILE"}), " or "
            raise InputError(f"{needs} {path}, which cannot be found. ", *remedy, *from_folder)
        if (test := self.test_file_of(spec)) and not is_there(test):
            problem = f"{needs} {test}, which cannot be found."
            raise InputError(problem, " Correct its 'test', or use ", *from_folder)

    def load(self, spec: DatasetSpec) -> LabelledTable:
        others = {"name", "path", "test", "uci", "openml", "positive", "costs"}
        options = spec.model_dump(exclude_defaults=True, exclude=others)
        if spec.uci:
            table = load_uci(spec.name, spec.uci, **options)
        elif spec.openml:
            table = load_openml(spec.name, spec.openml, **options)
        elif spec.path:
            test = self.test_file_of(spec)
            table = load_table(self.file_of(spec), name=spec.name, test=test, **options)
        else:
            table = load_dataset(spec.name, self.source, spec.missing)
        _tell_what_is_left_out(table, spec)
        return with_positive(table, spec.positive)

    def resolved(self, spec: DatasetSpec) -> dict[str, object]:
        """The entry for run.json, in which a file given for this run keeps only its name."""
        entry = spec.model_dump(exclude_defaults=True)
        if spec.name in self.paths:
            entry["path"] = self.file_of(spec).name
        default = catalogue.find(spec.name).missing if spec.is_in_catalogue else "category"
        return {**entry, "missing": spec.missing or default}


def check_name(spec: DatasetSpec) -> None:
    if spec.is_in_catalogue:
        try:
            catalogue.find(spec.name)
        except InputError as error:
            hint = " For a file, write {path: FILE, target: COLUMN}." if "." in spec.name else ""
            raise InputError(error, hint) from None


def _tell_what_is_left_out(table: LabelledTable, spec: DatasetSpec) -> None:
    left_out = [
        f"{reading.name!r} ({reading.note})"
        for reading in table.readings
        if reading.kind == "left out" and reading.note not in ASKED_FOR
    ]
    if left_out:
        logger.info(
            "%s: left out %s. List under 'keep' any you want.", spec.name, ", ".join(left_out)
        )
