"""The config of a study."""

from importlib.resources import files
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, StrictInt

from mcges.datasets.benchmark_networks import load_network
from mcges.datasets.networks import KnownNetwork
from mcges.errors import InputError, suggest
from mcges.files import is_there, user_path
from mcges.yaml_files import Section, read_yaml

Count = Annotated[StrictInt, Field(ge=1)]
PriorNumber = Literal[1, 4, 5, 8, 9]


class Case(Section):
    """One table of rows, drawn from one network."""

    network: str
    rows: Count
    steps: Count
    max_parents: Count = 3  # for recovery; the slides' priors bring their own rule


class StudyConfig(Section):
    """What a study's YAML file may say: which study, on which cases, and how many runs."""

    version: Literal[1] = 1
    name: Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
    study: Literal["priors", "recovery"]
    cases: Annotated[list[Case], Field(min_length=1)]
    runs: Annotated[StrictInt, Field(ge=2, le=100)] = 3
    seed: Annotated[StrictInt, Field(ge=0)] = 0
    equivalent_sample_size: Annotated[float, Field(ge=1e-9, le=1e9)] = 1.0
    priors: Annotated[list[PriorNumber], Field(min_length=1)] = [1, 4, 5, 8, 9]  # noqa: RUF012
    published: dict[str, dict[PriorNumber, dict[str, list[float]]]] = Field(default_factory=dict)


def read_study(source: str | Path) -> tuple[StudyConfig, list[KnownNetwork]]:
    """A config file, or a shipped one by name, and the network of each of its cases."""
    file = read_yaml(_path_of(source))
    config = file.validate(StudyConfig)
    networks = []
    for at, case in enumerate(config.cases):
        with file.blaming("cases", at, "network"):
            is_file = Path(case.network).suffix
            networks.append(
                load_network(file.path.parent / case.network if is_file else case.network)
            )
    return config, networks


def files_read(source: str | Path, config: StudyConfig) -> list[Path]:
    """A study's own file, and those of its networks."""
    path = _path_of(source)
    return [path, *(path.parent / c.network for c in config.cases if Path(c.network).suffix)]


def _path_of(source: str | Path) -> Path:
    file = user_path(source)
    if (is_there(file) and file.is_file()) or file.suffix:
        return file
    folder = Path(str(files("mcges.configs") / "studies"))
    shipped = {path.stem: path for path in sorted(folder.glob("*.yaml"))}
    if str(source) not in shipped:
        raise InputError(f"There is no study {str(source)!r}. {suggest(source, shipped)}")
    return shipped[str(source)]
