"""Finding and reading a config, and choosing from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from mcges.errors import InputError, suggest
from mcges.experiment.config.schema import Config
from mcges.files import is_there, user_path
from mcges.presets import PRESETS
from mcges.yaml_files import Place, YamlFile, read_yaml


@dataclass(frozen=True)
class ConfigFile:
    """`origin` is what `mcges run` takes to find it again: a shipped config's name, or a path."""

    config: Config
    yaml: YamlFile
    origin: str

    @property
    def name(self) -> str:
        return self.config.name or self.yaml.path.stem

    def find(self, path: str) -> Path:
        """A file beside the config or else a shipped one, so that a copy of table1.yaml runs."""
        beside, shipped = self.yaml.path.parent / user_path(path), shipped_folder() / path
        return shipped if is_there(shipped) and not is_there(beside) else beside


def shipped_folder() -> Path:
    return Path(str(files("mcges.configs")))


def read_config(path_or_name: str | Path) -> ConfigFile:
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
        ):
            return True
        case ["datasets", int(), key, *_]:
            return key not in ("uci", "openml", "header", "costs")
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
