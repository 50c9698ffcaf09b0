"""What a model was told, and did not learn, in sentences."""

from collections.abc import Iterator, Mapping
from typing import Any

from mcges.model.base import Model
from mcges.wording import counted, listed

ALL = 10**6  # a card cuts no list of constraints short


def constraints_of(model: Model, params: Mapping[str, Any]) -> list[str]:
    """`params` are the estimator's."""
    given = {name: value for name, value in params.items() if value is not None}
    sentences = [*model.constraints, *_structure(model, given)]
    if given.get("missing") == "drop":
        sentences.append("Training rows with a missing cell were left out.")
    return sentences


def _structure(model: Model, given: dict[str, Any]) -> Iterator[str]:
    if (most := given.get("max_parents")) is not None:
        others = f"at most {counted(most, 'other feature')}" if most else "no other feature"
        yield f"A feature may depend on {others}."
    for key, verb in (("required_arcs", "required"), ("forbidden_arcs", "forbidden")):
        if arcs := [" → ".join(_name(model, end) for end in arc) for arc in given.get(key, ())]:
            yield f"Arcs that were {verb}: {listed(arcs, ALL)}."
    if kept := [_name(model, name) for name in given.get("keep_features", ())]:
        yield f"Features that had to be kept: {listed(kept, ALL)}."
    if given.get("augmented_naive_bayes"):
        yield "Every feature had to be kept, as a child of the class."


def _name(model: Model, given: str | int) -> str:
    """A column may be given by its position."""
    return given if isinstance(given, str) else model.schema.names[given]
