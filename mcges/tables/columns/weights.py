"""How much each row counts: by a weight, whose scale means nothing, or by a count of repeats."""

import math
import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from mcges.errors import InputError, Option
from mcges.tables.columns.numbers import parse_numbers
from mcges.tables.columns.numeric import NumberReader
from mcges.tables.files.sheet import Cells

LARGEST_COUNT = 1e12
_COUNT_NAME = re.compile(r"(?i)n|freq(uency)?|counts?|cnt|num(ber)?|total|cases|weights?|wt|anzahl")


def weights_of(
    cells: Cells, reader: NumberReader, is_used: np.ndarray, are_counts: bool = False
) -> np.ndarray:
    """A column's weights or counts. A row that is not used may lack its own."""
    numbers = parse_numbers(cells.calculated())
    reader.read([numbers])  # settles their values
    weights = cells.per_row(numbers.values, np.nan)
    is_valid = (weights >= 0) & ((weights % 1 == 0) & (weights < LARGEST_COUNT) | (not are_counts))
    if (faulty := is_used & ~is_valid).any():
        place = f"{cells.sheet.source}, {cells.sheet.row_word} {cells.lines[faulty.argmax()]}"
        place += f", column {cells.name!r}"
        if are_counts and weights[faulty.argmax()] > 0:
            remedy = "If they are weights, use ", Option("weights", cells.name), "."
            raise InputError(f"{place}: a count must be a whole number of rows. ", *remedy)
        what = "count" if are_counts else "weight"
        raise InputError(
            f"{place}: the {what} is missing or negative. Give every row a {what} of 0 or more."
        )
    return weights


def check_one_of(weights: object, counts: object) -> None:
    """Refuse weights and counts together."""
    if weights is not None and counts is not None:
        options = Option("weights"), " and ", Option("counts")
        raise InputError(*options, " both say how much each row counts. Keep one.")


def are_whole(weights: np.ndarray) -> bool:
    return bool((weights % 1 == 0).all() and weights.max() < LARGEST_COUNT)


def as_evidence(weights: np.ndarray) -> np.ndarray:
    """Weights scaled so that they add up to Kish's effective number of rows."""
    scaled = weights / (weights.max() or 1)
    evidence = (scaled * (scaled.sum() / (scaled @ scaled or 1))).astype(np.float32)
    # Single precision hides the rounding by which the weights' scale would otherwise show.
    return np.where(weights > 0, np.maximum(evidence.astype(np.float64), 1e-12), 0)


def is_table_of_counts(cells: pd.DataFrame, weights: np.ndarray) -> bool:
    """Whether the rows list most combinations of values, each once, as no sample of cases would."""
    if len(cells) < 4 or not are_whole(weights) or weights.max() <= 1:
        return False
    combinations = 1
    for _, column in cells.items():
        if (combinations := combinations * column.nunique(dropna=False)) > 2 * len(cells):
            return False
    # The chance that so many rows, drawn evenly from the combinations, are all different.
    chance = math.exp(np.log1p(-np.arange(min(len(cells), combinations)) / combinations).sum())
    return chance < 0.1 and not cells.duplicated().any()


def refuse_counts_as_weights(
    source: str, cells: pd.DataFrame, name: object, weights: np.ndarray
) -> None:
    """Taken for weights, a few lines that stand for many rows would seem to be few rows."""
    if is_table_of_counts(cells, weights):
        raise InputError(
            f"{source} lists each combination of values once, so the weights seem to say how often "
            "each occurred. If so, use ",
            Option("counts", name),
            ". If these are weights, whose scale does not matter, divide them by their largest.",
        )


def refuse_counts_as_feature(
    source: str, features: pd.DataFrame, labels: pd.Series, vouched: Collection[str]
) -> None:
    """A column such as `Freq` says how many rows a line stands for, and nothing of a case."""
    for name in filter(_COUNT_NAME.fullmatch, features.select_dtypes("number")):
        others, numbers = features.drop(columns=name), features[name].to_numpy()
        if (
            name not in vouched
            and numbers.min() >= 0
            and is_table_of_counts(others.join(labels), numbers)
        ):
            raise InputError(
                f"{source} lists each combination of values once, so {name!r} seems to say how "
                "often each occurred. If so, use ",
                Option("counts", name),
                ". If it is an ordinary feature, use ",
                Option("keep", [name]),
                ".",
            )
