"""The steps of a query that add up each class's score."""

from collections.abc import Iterator, Sequence

import numpy as np

from mcges.model.base import Model
from mcges.model.export.cells.expression import UNREADABLE
from mcges.model.export.sql.dialects import Dialect
from mcges.model.export.sql.reading import readings_of
from mcges.model.export.sql.syntax import NEW_LINE, case, indented, joined
from mcges.model.export.sql.tables import TableWriter, score
from mcges.model.export.stand_ins import StandIn, SummingOut
from mcges.model.export.sums import intercept_of, sums_of, too_large
from mcges.model.lookup import features_of
from mcges.tables.encoding.column import UNSEEN

MOST_SCORES = 200_000
MOST_SUMMING_OUT = 20_000  # of those scores
_PLUS, _OR = f"{NEW_LINE}+ ", f"{NEW_LINE}  OR "


class Scores:
    """Expressions on the states that `readings` give. `at` counts the model's networks."""

    def __init__(self, model: Model, dialect: Dialect, table: str) -> None:
        self.sums, self._dialect = sums_of(model, "SQL"), dialect
        terms = [term for each in self.sums for term in each.terms]
        if max(len(term.features) for term in terms) > dialect.most_nesting:
            raise too_large("SQL", "features in one table", dialect.most_nesting)
        self.summing_out = SummingOut.of(self.sums, model.schema, MOST_SUMMING_OUT)
        self._scored = features_of(terms)
        self.readings = readings_of(
            model.columns, self.summing_out.needed(self._scored), dialect, table
        )
        refusal = too_large("SQL", "scores", MOST_SCORES)
        self._writer = TableWriter(self.readings, dialect, MOST_SCORES, refusal)

    def seen(self, at: int, c: int, against: int | None) -> str:
        """The score of class `c`, less that of `against`, from the terms that are wholly seen."""
        terms = self.sums[at].terms
        parts = [score(float(_contrast(intercept_of(terms), c, against)))]
        for term in terms:
            if term.features and (scores := _contrast(term.values, c, against)).any():
                gaps = [
                    self._is_unseen(x) for x in term.features if x in self.summing_out.stand_ins
                ]
                parts.append(
                    self._writer.write(term, scores, [(" OR ".join(gaps), "0")][: len(gaps)])
                )
        return self._total(parts)

    def unseen(self, at: int, c: int, against: int | None) -> str:
        """What the stand-ins add to that, or "" if there are none."""
        parts = []
        for feature, by_network in self.summing_out.stand_ins.items():
            if not (stand_in := by_network[at]).is_nothing:
                value = self._stand_in(stand_in, c, against)
                parts.append(case([(self._is_unseen(feature), value)], "0"))
        return joined(parts, _PLUS)

    def answered(self) -> str:
        """1, or NULL for a row that the query cannot answer as mcges would."""
        tests = list(self._unanswerable())
        return case([(joined(tests, _OR), "NULL")], "1") if tests else "1"

    def _unanswerable(self) -> Iterator[str]:
        summing_out = self.summing_out
        for feature in self._scored:
            state = self.readings[feature].state
            yield f"{state} < 0" if feature in summing_out.lost else f"{state} = {UNREADABLE}"
        for feature in summing_out.stand_ins:
            if gaps := [f"{self.readings[x].state} < 0" for x in summing_out.neighbours(feature)]:
                yield f"({self._is_unseen(feature)} AND ({joined(gaps, ' OR ')}))"

    def _is_unseen(self, feature: int) -> str:
        return f"{self.readings[feature].state} = {UNSEEN}"

    def _stand_in(self, stand_in: StandIn, c: int, against: int | None) -> str:
        if len(stand_in.own) == 1:
            return self._band(stand_in, 0, c, against)
        if against is not None:
            return " - ".join(self._stand_in(stand_in, each, None) for each in (c, against))
        bands = [f"EXP({self._band(stand_in, band, c, None)})" for band in range(len(stand_in.own))]
        return f"LN({NEW_LINE}{indented(joined(bands, _PLUS))}{NEW_LINE})"

    def _band(self, stand_in: StandIn, band: int, c: int, against: int | None) -> str:
        parts = [score(float(_contrast(stand_in.own[band], c, against)))]
        for link in stand_in.links:
            parts.append(self._writer.write(link, _contrast(link.values[..., band, :], c, against)))
        return self._total(parts)

    def _total(self, parts: Sequence[str]) -> str:
        """The scores are exact decimals up to here."""
        if len(parts) == 1:
            return self._dialect.as_double(parts[0])
        lines = NEW_LINE + indented(joined(parts, _PLUS)) + NEW_LINE
        return f"CAST({lines}AS {self._dialect.double})"


def _contrast(values: np.ndarray, c: int, against: int | None) -> np.ndarray:
    return values[..., c] - (0 if against is None else values[..., against])
