"""What a model was told, and did not learn, in sentences."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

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


def is_named_in(model: Model, given: Any, feature: str) -> bool:
    """Whether a parameter, a list or a dictionary by column, says anything of the feature."""
    keys = (
        [k for k, v in given.items() if not np.array_equal(v, 0)]
        if isinstance(given, Mapping)
        else given
    )
    return keys is not None and feature in [_name(model, key) for key in keys]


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
    """A column may be given by its position, which a model file holds as text in a dictionary."""
    is_position = str(given).isdigit() and str(given) not in model.schema.nodes
    return model.schema.names[int(given)] if is_position else str(given)
