"""Finding columns by name, whatever the letter case and spacing."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

from mcges.errors import InputError, suggest
from mcges.tables.files.sheet import tidy


def folded(name: str) -> str:
    """The form that `Loan Amount`, `loan_amount` and `LOANAMOUNT` share."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", tidy(name)).casefold())


def repeated_name(source: str, name: str, first: int, second: int) -> InputError:
    return InputError(
        f"{source}: the column name {name!r} is repeated, in columns {first + 1} and "
        f"{second + 1}. Give each column a name of its own."
    )


class ColumnFinder:
    """Looks names up among the columns of `source`. An exact match comes before a loose one."""

    def __init__(self, source: str, names: Sequence[str]) -> None:
        self.source = source
        self.names = names
        self._alike: dict[str, list[int]] = defaultdict(list)
        for position, name in enumerate(names):
            if name:
                self._alike[folded(name)].append(position)

    def find(self, name: str) -> int | None:
        alike = self._alike.get(folded(name), [])
        found = [position for position in alike if self.names[position] == tidy(name)] or alike
        if len(found) > 1:
            raise repeated_name(self.source, name, *found[:2])
        return found[0] if found else None

    def require(self, name: str, *purpose: object) -> int:
        position = self.find(name)
        if position is None:
            advice = suggest(name, filter(None, self.names))
            raise InputError(f"{self.source} has no column {name!r} ", *purpose, f". {advice}")
        return position

    def require_all(self, names: Iterable[str], *purpose: object) -> list[int]:
        """The positions of names, where an entry that is no column may list several: `a,b`."""
        entries = [names] if isinstance(names, str) else names
        return [
            self.require(name, *purpose)
            for entry in entries
            for name in ([entry] if self.find(entry) is not None else entry.split(","))
        ]
