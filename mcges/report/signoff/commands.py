"""The instructions that an evaluation gives, whole and ready to run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

DECISIONS_FILE = "decisions.csv"


class Commands(Protocol):
    """They are spelled for where the user is: in a shell, or in Python."""

    def predict(self, positive: str, threshold: float) -> str:
        """Predict the same rows, with this threshold."""

    def evaluate(self, positive: str) -> str:
        """Repeat the evaluation, with this positive class."""


@dataclass(frozen=True)
class PythonCalls:
    """`predicting` and `evaluating` are calls that lack their last arguments and their bracket."""

    predicting: str
    evaluating: str

    @classmethod
    def on_rows(cls, features: str, options: Mapping[str, Any]) -> PythonCalls:
        """After `evaluate(classifier, X, y, **options)`. `features` is X, or a part of it."""
        return cls(
            f"mcges.predictions(classifier, {features}",
            f"mcges.evaluate(classifier, X, y{_arguments(options)}",
        )

    @classmethod
    def on_files(
        cls, model: str, data: str, reading: Mapping[str, Any], options: Mapping[str, Any]
    ) -> PythonCalls:
        """After `evaluate_file(model, data, **options, **reading)`."""
        api, files = "import mcges.api; mcges.api", f"{model!r}, {data!r}"
        return cls(
            f"{api}.predict_file({files}, {DECISIONS_FILE!r}{_arguments(reading)}",
            f"{api}.evaluate_file({files}{_arguments({**options, **reading})}",
        )

    def predict(self, positive: str, threshold: float) -> str:
        """As in `Commands`."""
        return f"{self.predicting}, positive={positive!r}, threshold={threshold!r})"

    def evaluate(self, positive: str) -> str:
        """As in `Commands`."""
        return f"{self.evaluating}, positive={positive!r})"


def _arguments(options: Mapping[str, Any]) -> str:
    """An array is not written out, and stands under its parameter's name."""
    given = {name: value for name, value in options.items() if value is not None}
    return "".join(f", {k}={repr(v) if _is_short(v) else k}" for k, v in given.items())


def _is_short(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_is_short, [*value, *value.values()]))
    if isinstance(value, list | tuple):
        return len(value) <= 10 and all(map(_is_short, value))
    return type(value) in (str, int, float, bool)
