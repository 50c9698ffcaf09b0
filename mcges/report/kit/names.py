"""Methods' names as a paper sets them: MG_NB^1 has a subscript and a superscript."""

import re
from typing import Self

from mcges.presets import PRESETS

_SCRIPTED = re.compile(r"([A-Z][A-Z0-9]*)(?:_([A-Z]+))?(?:\^([0-9]+))?")
_THE_PAPERS = re.compile(r"(MG|DB)(_(NB|HC|CL))?(\^[0-9]+)?")


class SetName(str):
    """The plain text of a label that starts with a name, and the parts by which to set it."""

    base: str
    below: str
    above: str
    after: str

    @classmethod
    def of(cls, name: str, after: str = "") -> Self | None:
        """None if it has no scripts, or is a user's own, in which `_` and `^` may mean anything."""
        parts = _SCRIPTED.fullmatch(name)
        if not parts or parts[1] == name or not (name in PRESETS or _THE_PAPERS.fullmatch(name)):
            return None
        label = cls(name + after)
        label.base, label.below, label.above = parts.groups("")
        label.after = after
        return label

    @property
    def tex(self) -> str:
        """For LaTeX and for matplotlib. `after` is not escaped."""
        below = rf"_{{\mathrm{{{self.below}}}}}" if self.below else ""
        above = f"^{{{self.above}}}" if self.above else ""
        return f"{self.base}${below}{above}${self.after}"
