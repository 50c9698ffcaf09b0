"""Finding and reading a config, choosing from it, and loading the data sets that it lists."""

import logging
import warnings
from collections.abc import Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import Context
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

from mcges.datasets import catalogue
from mcges.datasets.given_folds import NOTE, GivenFolds, load_with_folds
from mcges.datasets.loading import load_dataset, load_openml, load_uci
from mcges.datasets.openml_task import load_openml_task
from mcges.errors import InputError, McgesWarning, Option, suggest
from mcges.experiment.config.schema import Config, DatasetSpec
from mcges.files import is_there, user_path
from mcges.presets import PRESETS
from mcges.tables.columns.typed import JOB_NOTES
from mcges.tables.encoding.classes import with_positive
from mcges.tables.labelled import LabelledTable
from mcges.tables.loading import load_table
from mcges.yaml_files import Place, YamlFile, read_yaml

# These are set for a whole run, by a flag or an argument, and so are left for the caller to word.
_OF_THE_RUN = ("source", "paths", "data_dir")

ASKED_FOR = ("as asked", NOTE, *JOB_NOTES.values())

logger = logging.getLogger("mcges")


@dataclass(frozen=True)
class ConfigFile:
    """`origin` is what `mcges run` takes to find it again: a shipped config's name, or a path."""

    config: Config
    yaml: YamlFile
    origin: str

    @property
    def name(self) -> str:
        """The name that the config states, or else its file's name without the suffix."""
        return self.config.name or self.yaml.path.stem

    def find(self, path: str) -> Path:
        """A file beside the config or else a shipped one, so that a copy of table1.yaml runs."""
        beside, shipped = self.yaml.path.parent / user_path(path), shipped_folder() / path
        return shipped if is_there(shipped) and not is_there(beside) else beside


def shipped_folder() -> Path:
    """Where the configs that come with the package are installed."""
    return Path(str(files("mcges.configs")))


def read_config(path_or_name: str | Path) -> ConfigFile:
    """Read and validate a YAML file or, if there is none, the shipped config of that name."""
    shipped = {path.stem: path for path in shipped_folder().glob("*.yaml")}
    path, name = user_path(path_or_name), str(path_or_name).removesuffix(".yaml")
    if name in shipped and not path.is_file():
        path = shipped[name]
    elif not is_there(path):
        raise InputError(
            f"There is no file {path_or_name}, and no shipped config of that name. "
            + suggest(path.stem, sorted(shipped))
        )
    yaml = read_yaml(path, _holds_text)
    is_shipped = path.stem in shipped and path.samefile(shipped[path.stem])
    return ConfigFile(yaml.validate(Config), yaml, path.stem if is_shipped else str(path))


def _holds_text(place: Place) -> bool:
    """Where a config has names, for which `1.10` is not `1.1`, and `TRUE` is no Boolean."""
    match place:
        case (
            ["name" | "title"]
            | ["datasets", int()]
            | ["methods", int()]
            | ["methods", int(), "name"]
            | ["evaluation", "against"]
        ):
            return True
        case ["datasets", int(), key, *_]:
            return key not in ("uci", "openml", "openml_task", "header", "costs")
    return False


def choose(kind: str, listed: Sequence[str], wanted: str | Sequence[str] | None) -> list[int]:
    """The positions in `listed` of the names wanted, in the order asked for. None is all."""
    if wanted is None:
        return list(range(len(listed)))
    if isinstance(wanted, str):
        wanted = [wanted] if wanted in listed else wanted.split(",")
    names = [name.strip() for name in wanted if name.strip()]
    if not names:
        raise InputError(f"No {kind} is chosen. {suggest('', listed)}")
    return list(dict.fromkeys(_position(kind, listed, name) for name in names))


def _position(kind: str, listed: Sequence[str], name: str) -> int:
    if name in listed:
        return listed.index(name)
    for position, other in enumerate(listed):
        if name in PRESETS and PRESETS[name] == PRESETS.get(other):  # NB is DB^0
            return position
    raise InputError(f"The config has no {kind} {name!r}. {suggest(name, listed)}")


def as_key(option: Option) -> str:
    """What to write in an entry, such as `na: [lost]`."""
    if option.value is ...:
        return f"the key `{option.name}`"
    entry = {option.name: option.value}
    written = yaml.safe_dump(entry, default_flow_style=True, allow_unicode=True, width=10_000)
    return f"`{written.strip()[1:-1]}`"


@contextmanager
def worded_as_keys(accepted: Container[str]) -> Iterator[None]:
    """Reword the block's errors and warnings for an entry that has only the `accepted` keys."""

    def worded(part: object) -> object:
        if not isinstance(part, Option) or part.name in _OF_THE_RUN:
            return part
        return as_key(part) if part.name in accepted else "a corrected copy of the file"

    def show_reworded(message: Warning | str, *place: Any) -> None:
        if isinstance(message, McgesWarning):
            # In an empty context, so that `noting_doubts` does not note the warning twice.
            message = Context().run(McgesWarning, *map(worded, message.parts))
        show(message, *place)

    with warnings.catch_warnings():
        show, warnings.showwarning = warnings.showwarning, show_reworded  # type: ignore[assignment]
        try:
            yield
        except InputError as error:
            raise InputError(*map(worded, error.parts)) from error


@dataclass(frozen=True)
class Sources:
    """`folder` is where relative paths start, and `paths` replaces the paths of some entries."""

    source: str
    folder: Path
    paths: Mapping[str, str | Path]

    def check_overrides(self, specs: list[DatasetSpec]) -> None:
        """Refuse a name in `paths` that is no data set read from a file."""
        with_path = [spec.name for spec in specs if spec.path]
        for name in self.paths:
            if name not in with_path:
                advice = suggest(name, with_path) if with_path else "It has none with a 'path'."
                raise InputError(f"The config reads no data set {name!r} from a file. {advice}")

    def file_of(self, spec: DatasetSpec) -> Path:
        """The entry's data file: the one given in `paths`, or else its own, under `folder`."""
        if spec.name in self.paths:
            return user_path(self.paths[spec.name])
        return self.folder / user_path(spec.path or "")

    def test_file_of(self, spec: DatasetSpec) -> Path | None:
        """The entry's file of test rows, under `folder`, if it names one."""
        return self.folder / user_path(spec.test) if spec.test else None

    def check_files(self, spec: DatasetSpec) -> None:
        """Refuse an entry whose data file or test file cannot be found."""
        needs = f"Data set {spec.name!r} needs the file"
        from_folder = Option("data_dir", "FOLDER"), "."
        if spec.path and not is_there(path := self.file_of(spec)):
            remedy = "Correct its path, or use ", Option("paths", {spec.name: "FILE"}), " or "
            raise InputError(f"{needs} {path}, which cannot be found. ", *remedy, *from_folder)
        if (test := self.test_file_of(spec)) and not is_there(test):
            problem = f"{needs} {test}, which cannot be found."
            raise InputError(problem, " Correct its 'test', or use ", *from_folder)

    def load(self, spec: DatasetSpec) -> tuple[LabelledTable, GivenFolds | None]:
        """The entry's table, from UCI, OpenML, a file or the catalogue, and any folds it has."""
        others = {"name", "path", "test", "uci", "openml", "openml_task", "positive", "costs"}
        options = spec.model_dump(exclude_defaults=True, exclude=others)
        folds = None
        if spec.openml_task:
            table, folds = load_openml_task(spec.name, spec.openml_task, **options)
        elif spec.fold:
            table, folds = load_with_folds(self.file_of(spec), name=spec.name, **options)
        elif spec.uci:
            table = load_uci(spec.name, spec.uci, **options)
        elif spec.openml:
            table = load_openml(spec.name, spec.openml, **options)
        elif spec.path:
            test = self.test_file_of(spec)
            table = load_table(self.file_of(spec), name=spec.name, test=test, **options)
        else:
            table = load_dataset(spec.name, self.source, spec.missing)
        _tell_what_is_left_out(table, spec)
        return with_positive(table, spec.positive), folds

    def resolved(self, spec: DatasetSpec) -> dict[str, object]:
        """The entry for run.json, in which a file given for this run keeps only its name."""
        entry = spec.model_dump(exclude_defaults=True)
        if spec.name in self.paths:
            entry["path"] = self.file_of(spec).name
        default = catalogue.find(spec.name).missing if spec.is_in_catalogue else "category"
        return {**entry, "missing": spec.missing or default}


def check_name(spec: DatasetSpec) -> None:
    """Refuse an entry that has no source of its own and is not in the catalogue."""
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
