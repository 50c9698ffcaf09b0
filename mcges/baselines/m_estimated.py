"""What HNB and A2DE share: their parameters, and the counts of all pairs of values."""

from typing import Any, ClassVar

import numpy as np

from mcges.counts.cells import MOST_CELLS, count_pairs, fits_pairs
from mcges.counts.smoothing import SMALLEST_PSEUDO_COUNT
from mcges.errors import InputError, Option
from mcges.model.estimator import BaseClassifier
from mcges.parameters import Columns, Costs, number

ALPHA = number(0, 1e12, above=True)


class MEstimatedClassifier(BaseClassifier):
    """The base of classifiers that share `alpha` rows among the values of each distribution."""

    _rules: ClassVar = {
        "alpha": ALPHA,
    }
    _fits_at_once = True

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        nominal: Columns = None,
        missing: str = "category",
        costs: Costs = None,
        positive: object = None,
        keep: Columns = None,
    ) -> None:
        self.alpha = alpha
        self.nominal = nominal
        self.missing = missing
        self.costs = costs
        self.positive = positive
        self.keep = keep

    @property
    def _m(self) -> float:
        return max(float(self.alpha), SMALLEST_PSEUDO_COUNT)


def m_in(record: dict[str, Any]) -> float:
    """The m of a model's record. Raises ValueError if no fit could have written it."""
    if not (ALPHA.allows(m := record["m"]) and m >= SMALLEST_PSEUDO_COUNT):
        raise ValueError("its smoothing is not valid")
    return float(m)


def checked_pairs(
    method: str, codes: np.ndarray, sizes: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """`count_pairs`, or a refusal if its table would be too large."""
    if not fits_pairs(sizes):
        n_states, n_classes = int(sizes[:-1].sum()), int(sizes[-1])
        counted = f"every pair of the features' {n_states:,} values in {n_classes:,} classes"
        raise too_large(f"{method} counts {counted}", n_states**2 * n_classes, MOST_CELLS, "AODE")
    return count_pairs(codes, sizes, weights)


def too_large(work: str, n_cells: int, limit: int, instead: str) -> InputError:
    """The refusal of a table with too many values, which names a method to use `instead`."""
    return InputError(
        f"{work}. That takes {n_cells:,} cells, and the limit is {limit:,}. Leave out some "
        "features, above all those with many values, or fit with ",
        Option("method", instead),
        ".",
    )
