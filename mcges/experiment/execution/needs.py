"""What a worker must share with this machine, for its folds to stand for ours."""

import hashlib
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Self

from mcges.errors import McgesError
from mcges.experiment.config.methods import Method
from mcges.experiment.execution.own_code import edited_since_import, has_been_seen, source_files
from mcges.experiment.execution.plan import module_of, priors_of
from mcges.experiment.execution.versions import code_version, library_version

OUTDATED = "from before its last edit"


@dataclass(frozen=True)
class Needs:
    """The `versions` of mcges and its libraries, and of the methods' `modules` and `priors`."""

    versions: dict[str, str]
    modules: list[str]
    priors: list[str]

    @classmethod
    def of(cls, methods: Sequence[Method]) -> Self:
        """A class that a script defines is sent whole, so a worker needs no copy of it."""
        modules = sorted(set(filter(None, map(module_of, methods))) - {"__main__"})
        priors = {str(p): sha[:12] for method in methods for p, sha in priors_of(method).items()}
        versions = {module: library_version(module).strip() for module in modules}
        return cls(code_version() | versions | priors, modules, list(priors))

    def found_here(self, started: float | None = None) -> dict[str, str]:
        """The versions in this process, which began at the time `started`."""
        found, loaded = code_version(), set(sys.modules)
        for module in self.modules:
            with suppress(Exception, SystemExit):  # a user's module can raise anything
                import_module(module)
                is_old = started is not None and _may_be_old(module, loaded, started)
                is_old = is_old or edited_since_import(module) is not None
                found[module] = OUTDATED if is_old else library_version(module).strip()
        for prior in self.priors:
            with suppress(OSError):
                found[prior] = hashlib.sha256(Path(prior).read_bytes()).hexdigest()[:12]
        return found

    def require(self, found: dict[str, str], who: str) -> None:
        """Raise unless what was found on a worker is what is needed."""
        for name, version in self.versions.items():
            if found.get(name) != version:
                has = f"{name} version {found[name]}" if name in found else f"no {name}"
                raise McgesError(
                    f"{who} has {has}, and this machine has {version}, so their results could "
                    "differ. Install the same version everywhere, and restart the workers."
                )


def _may_be_old(module: str, loaded: set[str], started: float) -> bool:
    """Of what other work has imported, only a file older than the process is surely as it was."""
    unseen = (
        file
        for name, file in source_files(module).items()
        if name in loaded and not has_been_seen(name)
    )
    return any(file.stat().st_mtime > started for file in unseen)
