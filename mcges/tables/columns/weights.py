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
LEAST_PAIRS_ALIKE = 3
_COUNT_NAME = re.compile(r"(?i)n|freq(uency)?|counts?|cnt|num(ber)?|total|size|cases|anzahl")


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
    """Whether the weights could be counts of repeats."""
    return bool((weights % 1 == 0).all() and weights.max() < LARGEST_COUNT)


def as_evidence(weights: np.ndarray, y: np.ndarray | None = None) -> np.ndarray:
    """Weights scaled to say for how many independent rows each one counts.

    They add up to Kish's effective number of rows, unless they depend on the classes `y`. A survey
    that oversampled a rare class gives it small weights, and yet knows it well. So each row counts
    by its squared residual, as in the design effect of Rao and Scott (1984).
    """
    scaled = telling = weights / (weights.max() or 1)
    if y is not None and (shares := np.bincount(y, scaled) / (scaled.sum() or 1)).max() < 1:
        telling = scaled * (1 - 2 * shares[y] + shares @ shares)
    evidence = (scaled * (telling.sum() / (telling @ scaled or 1))).astype(np.float32)
    # Single precision hides the rounding by which the weights' scale would otherwise show.
    return np.where(weights > 0, np.maximum(evidence.astype(np.float64), 1e-12), 0)


def is_table_of_counts(cells: pd.DataFrame, weights: np.ndarray) -> bool:
    """Whether no two rows are alike, where a sample of cases would surely have had some."""
    if len(cells) < 4 or not are_whole(weights) or weights.max() <= 1:
        return False
    pairs_alike = math.comb(len(cells), 2) * 1.0
    for _, column in cells.items():
        shares = np.bincount(pd.factorize(column, use_na_sentinel=False)[0]) / len(cells)
        if (pairs_alike := pairs_alike * float(shares @ shares)) < LEAST_PAIRS_ALIKE:
            return False
    return not cells.duplicated().any()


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


def may_count_rows(name: object) -> bool:
    """Whether a column's name is one such as `Freq`."""
    return bool(_COUNT_NAME.fullmatch(str(name)))


def refuse_unnamed_counts(
    source: str, cells: pd.DataFrame, numbers: pd.Series, *otherwise: object
) -> None:
    """Ask, if `numbers` seem to say how many rows each line of `cells` stands for."""
    counts = pd.to_numeric(numbers, errors="coerce").to_numpy(float, na_value=np.nan)
    if counts.min() >= 0 and is_table_of_counts(cells, counts):
        raise InputError(
            f"{source} lists each combination of values once, so {numbers.name!r} seems to say how "
            "often each occurred. If so, use ",
            Option("counts", numbers.name),
            ". If not, ",
            *otherwise,
            ".",
        )


def refuse_counts_as_feature(
    source: str, features: pd.DataFrame, y: np.ndarray, vouched: Collection[str]
) -> None:
    """A column such as `Freq` says how many rows a line stands for, and nothing of a case."""
    for name in filter(may_count_rows, features.columns.tolist()):
        if name not in vouched and features[name].dtype.kind in "iuf":
            others = features.drop(columns=name).set_axis(range(features.shape[1] - 1), axis=1)
            keep = Option("keep", [name])
            refuse_unnamed_counts(source, others.assign(y=y), features[name], "use ", keep)
