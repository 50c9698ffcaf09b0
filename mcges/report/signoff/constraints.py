"""What a model was told, and did not learn, in sentences."""

from collections.abc import Iterator, Mapping
from typing import Any

from mcges.model.base import Model
from mcges.report.signoff.bins import number_labels
from mcges.wording import counted, listed

ALL = 10**6  # a card cuts no list of constraints short


def constraints_of(model: Model, params: Mapping[str, Any], positive: int | None) -> list[str]:
    """`params` are the estimator's."""
    given = {name: value for name, value in params.items() if value is not None}
    sentences = [*_directions(model, given, positive), *_bins(model, given)]
    sentences += _structure(model, given)
    if weights := given.get("class_weight"):
        sentences.append(
            "The classes were weighted "
            + ("equally" if weights == "balanced" else f"as {weights}")
            + ", so the probabilities are not those of the training rows' own mix."
        )
    if given.get("missing") == "drop":
        sentences.append("Training rows with a missing cell were left out.")
    return sentences


def _directions(model: Model, given: dict[str, Any], positive: int | None) -> Iterator[str]:
    """A direction is stated for the second class, and is reversed for the first."""
    for name, sign in given.get("monotone", {}).items():
        if sign and positive is not None:
            never = "falls" if (sign > 0) == (positive == 1) else "rises"
            yield (
                f"The probability of “{model.schema.labels[positive]}” never {never} as "
                f"{_name(model, name)} rises, whatever the other features hold."
            )


def _bins(model: Model, given: dict[str, Any]) -> Iterator[str]:
    for name, cuts in given.get("cuts", {}).items():
        yield f"{_name(model, name)} is cut at {listed(number_labels(cuts), ALL) or 'no point'}."
    for name, codes in given.get("special", {}).items():
        texts = listed((f"{float(code):.15g}" for code in codes), ALL)
        yield f"{_name(model, name)} has special codes, which stand outside its order: {texts}."
    if given.get("min_bin", 0) > 1:
        yield f"An interval holds at least {counted(given['min_bin'], 'training row')}."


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
