"""The steps of a query that add up each class's score."""

from collections.abc import Iterator, Sequence

import numpy as np

from mcges.model.base import Model
from mcges.model.export.sql.dialects import NEW_LINE, Dialect, case, indented, joined
from mcges.model.export.sql.numbers import NumberReading
from mcges.model.export.sql.tables import Reading, TableWriter, score
from mcges.model.export.sql.values import ValueReading
from mcges.model.export.stand_ins import StandIn, SummingOut
from mcges.model.export.sums import intercept_of, sums_of, too_large
from mcges.model.lookup import features_of

MOST_SCORES = 200_000
MOST_SUMMING_OUT = 20_000  # of those scores
_PLUS, _OR = f"{NEW_LINE}+ ", f"{NEW_LINE}  OR "


class Scores:
    """Expressions on the columns as `readings` give them. `at` counts the model's networks."""

    def __init__(self, model: Model, dialect: Dialect) -> None:
        self.sums, self._dialect = sums_of(model, "SQL"), dialect
        terms = [term for each in self.sums for term in each.terms]
        if max(len(term.features) for term in terms) > dialect.most_nesting:
            raise too_large("SQL", "features in one table", dialect.most_nesting)
        features = range(len(model.columns))
        self.summing_out = SummingOut.of(self.sums, model.schema, MOST_SUMMING_OUT, features)
        self._scored, summed = features_of(terms), self.summing_out.stand_ins
        beside = {other for feature in summed for other in self.summing_out.neighbours(feature)}
        self.readings: dict[int, Reading] = {
            node: NumberReading(column, dialect)
            if (column := model.columns[node]).is_numeric
            else ValueReading(column, dialect, node in summed)
            for node in sorted({*self._scored, *beside})
        }
        refusal = too_large("SQL", "scores", MOST_SCORES)
        self._writer = TableWriter(self.readings, MOST_SCORES, refusal)

    def seen(self, at: int, c: int, against: int | None) -> str:
        """The score of class `c`, less that of `against`, from the terms that are wholly seen."""
        terms = self.sums[at].terms
        parts = [score(float(_contrast(intercept_of(terms), c, against)))]
        for term in terms:
            if term.features and (scores := _contrast(term.values, c, against)).any():
                gaps = [self.readings[x].is_unseen for x in term.features if self._is_summed(x)]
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
                parts.append(case([(self.readings[feature].is_unseen, value)], "0"))
        return joined(parts, _PLUS)

    def answered(self) -> str:
        """1, or NULL for a row that the query cannot answer as mcges would."""
        tests = list(self._unanswerable())
        return case([(joined(tests, _OR), "NULL")], "1") if tests else "1"

    def _unanswerable(self) -> Iterator[str]:
        for feature in self._scored:
            reading = self.readings[feature]
            if reading.is_unreadable:
                yield reading.is_unreadable
            if feature in self.summing_out.lost:
                yield reading.is_unseen
            elif self._is_summed(feature) and (gaps := list(self._gaps_beside(feature))):
                yield f"({reading.is_unseen} AND ({joined(gaps, ' OR ')}))"

    def _gaps_beside(self, feature: int) -> Iterator[str]:
        for other in self.summing_out.neighbours(feature):
            reading = self.readings[other]
            yield from filter(None, [reading.is_unseen])
            if other not in self._scored and reading.is_unreadable:
                yield reading.is_unreadable

    def _is_summed(self, feature: int) -> bool:
        return feature in self.summing_out.stand_ins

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
