"""A row's score in whole points: the sum of its lines in the scorecard."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from mcges.errors import Option
from mcges.exports.scorecard import Scale, check_two_classes, scorecard_terms
from mcges.exports.scorecard_lines import DECIMALS
from mcges.model.base import Model
from mcges.model.score_table import ScoreTable, features_of
from mcges.tables.encoding.column import UNSEEN

HALF = 0.500001  # rounds a half upwards, whatever noise a database adds to it


@dataclass(frozen=True, eq=False)
class Points:
    """The scorecard's `base`, and its lines as `tables` with one column of whole points.

    An unseen value has no line, so its row gets `offset` - `factor` * log-odds, rounded.
    """

    positive: int
    base: int
    tables: list[ScoreTable]
    offset: float
    factor: float

    @classmethod
    def of(cls, model: Model, scale: Scale, label: object = None) -> Self:
        """`label` names the positive class. Refuses a model that has no scorecard with points."""
        terms = scorecard_terms(model, "a score in points")
        check_two_classes(model)
        positive = model.required_positive(label, Option("points"))
        offset = scale.offset_for(model, positive)

        def whole(term: ScoreTable) -> ScoreTable:
            log_odds = term.values[..., [positive]] - term.values[..., [1 - positive]]
            exact = offset * (not term.features) - scale.factor * log_odds.round(DECIMALS)
            return replace(term, values=exact.round())

        base, *tables = map(whole, terms)
        return cls(positive, int(base.values.item()), tables, offset, scale.factor)

    def at(self, codes: np.ndarray, log_posterior: np.ndarray) -> np.ndarray:
        """Each row's points. `codes` is [feature, row]."""
        summed = self.base + sum(table.at(codes)[:, 0] for table in self.tables)
        log_odds = log_posterior[:, self.positive] - log_posterior[:, 1 - self.positive]
        scaled = np.floor(self.offset - self.factor * log_odds + HALF)
        lacks_a_line = (codes[features_of(self.tables)] == UNSEEN).any(axis=0)
        return np.where(lacks_a_line, scaled, summed).astype(np.int64)
