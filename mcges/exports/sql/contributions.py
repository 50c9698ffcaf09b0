"""The steps that divide a row's log-odds among its features.

They follow `Attribution.parts` for two classes, where a score by class is one number, the log-odds.
"""

import math
from collections.abc import Iterator

import numpy as np

from mcges.exports.additive import first_states, tabulated
from mcges.exports.sql.dialects import Dialect
from mcges.exports.sql.scores import Scores
from mcges.exports.sql.syntax import NEW_LINE, Step, case, joined, kept, number
from mcges.model.attribution import TINY, Attribution
from mcges.model.base import Model
from mcges.model.score_table import ScoreTable, features_of

FINER = 1000  # tables are written times this, as a gap is weighed against `TINY`
_PLUS = f"{NEW_LINE}+ "


def stand_ins(attribution: Attribution) -> dict[int, list[int]]:
    """For each feature, the scored ones for which it answers where they are unseen."""
    scored, found = set(features_of(attribution.score_tables)), dict[int, set[int]]()
    for family in attribution.families:
        for x in family:
            found.setdefault(x, set()).update(scored.intersection(family) - {x})
    return {x: sorted(others) for x, others in sorted(found.items()) if others}


class ContributionSteps:
    """The last of the `steps` has `parts`: by feature, its column of the log-odds of `positive`."""

    def __init__(
        self,
        model: Model,
        attribution: Attribution,
        scores: Scores,
        dialect: Dialect,
        positive: int,
    ) -> None:
        self._model, self._attribution, self._scores = model, attribution, scores
        self._dialect, self._positive = dialect, positive
        self._scored, self._stand_ins = (
            features_of(attribution.score_tables),
            stand_ins(attribution),
        )
        self.parts = {x: f"part_{x + 1}" for x in sorted({*self._scored, *self._stand_ins})}

    def steps(self) -> Iterator[Step]:
        """They read the states and `log_odds`, and leave it to the caller to hand those on."""
        if not self.parts:
            return
        joints = {
            f"joint_{at + 1}": self._interaction(table, effects)
            for at, (table, effects) in enumerate(self._tables())
            if len(table.features) > 1
        }
        if joints:
            yield Step("joints", "Each feature's equal share of an interaction.", joints)
        own = {part: self._own(x) for x, part in self.parts.items()}
        yield Step("parts", "Each feature's contribution to the log-odds.", own)
        yield from self._with_implied()

    def _tables(self) -> Iterator[tuple[ScoreTable, list[np.ndarray]]]:
        return zip(self._attribution.score_tables, self._attribution.effects, strict=True)

    def _log_odds(self, scores: np.ndarray) -> np.ndarray:
        scores = np.broadcast_to(scores, (*scores.shape[:-1], 2))
        return scores[..., self._positive] - scores[..., 1 - self._positive]

    def _written(self, table: ScoreTable, needs: tuple[int, ...]) -> str:
        """The table's log-odds, or 0 unless all the features that it `needs` are seen."""
        first = [(self._scores.any_unseen(needs), "0")]
        return self._scores.writer.write(table, FINER * self._log_odds(table.values), first)

    def _by_state(self, x: int, values: np.ndarray, needs: tuple[int, ...] = ()) -> str:
        return self._written(ScoreTable((x,), values, (np.arange(len(values)),)), needs or (x,))

    def _scaled_back(self, value: str) -> str:
        return f"{self._dialect.as_double(value)} / {FINER}"

    def _interaction(self, table: ScoreTable, effects: list[np.ndarray]) -> str:
        dense = tabulated([table], table.features, self._model.schema)
        rest, axes = dense.values, range(len(effects))
        for axis, groups, effect in zip(axes, dense.groups or (), effects, strict=True):
            others = [other for other in axes if other != axis]
            rest = rest - np.expand_dims(effect[first_states(groups)], others)
        shared = ScoreTable(table.features, rest / len(effects), dense.groups)
        return self._scaled_back(self._written(shared, table.features))

    def _own(self, x: int) -> str:
        schema = self._model.schema
        alone, effects, joints = (
            np.zeros((schema.sizes[x], 2)) - self._attribution.offsets[x],
            [],
            [],
        )
        for at, (table, own) in enumerate(self._tables()):
            if table.features == (x,):
                dense = tabulated([table], (x,), schema)
                alone += dense.full_table(schema.sizes)
            elif x in table.features:
                effects.append(self._by_state(x, own[table.features.index(x)], table.features))
                joints.append(f"joint_{at + 1}")
        tables = joined([self._by_state(x, alone), *effects], _PLUS)
        return joined([self._scaled_back(tables), *joints], _PLUS)

    def _takes(self, x: int) -> str:
        return f"{self._state(x)} >= 0 AND ({self._scores.any_unseen(self._stand_ins[x])})"

    def _state(self, x: int) -> str:
        return self._scores.readings[x].state

    def _with_implied(self) -> Iterator[Step]:
        """As `Attribution._with_implied`. They change nothing in a row that is wholly seen."""
        attribution, parts = self._attribution, self.parts
        spreads, gaps = attribution.spreads, {}
        for x in self._stand_ins:
            alone = self._scaled_back(self._by_state(x, attribution.said_alone(x)))
            gaps[f"gap_{x + 1}"] = case([(self._takes(x), f"{alone} - {parts[x]}")], "0")
        hidden = [
            case([(f"{self._state(x)} < 0", self._double(spreads[x]))], "0") for x in self._scored
        ]
        yield Step(
            "gaps",
            "Beside an unseen value, a feature also answers for what it implies of that value.",
            kept(parts.values()) | gaps | {"hidden": joined(hidden, _PLUS)},
        )
        moved, weights = kept(parts.values()), {}
        for x, part in parts.items():
            weight = case([(f"{self._state(x)} >= 0", self._double(TINY * spreads[x]))], "0")
            if x in self._stand_ins:
                gap, others = f"gap_{x + 1}", self._double(spreads.sum() - spreads[x] + TINY)
                share = case([(f"hidden < {others}", f"hidden / {others}")], "1")
                moved[part] = f"{part} + {share} * {gap}"
                size = f"ABS({gap}) / {self._double(math.sqrt(2))} + {self._double(TINY)}"
                weight += f" + {case([(self._takes(x), size)], '0')}"
            weights[f"weight_{x + 1}"] = weight
        yield Step("implied", "", moved | weights)
        prior = self._double(float(self._log_odds(self._attribution.log_prior)))
        totals = {
            "rest": f"log_odds - {prior} - ({joined(list(parts.values()), ' + ')})",
            "weights": joined(list(weights), " + "),
        }
        yield Step("rests", "What is not yet covered.", kept([*moved, *weights]) | totals)
        shared = {
            part: f"{part} + {case([('weights > 0', f'{weight} / weights * rest')], '0')}"
            for part, weight in zip(parts.values(), weights, strict=True)
        }
        yield Step("contributions", "Now they add up to the log-odds, less the prior's.", shared)

    def _double(self, value: float) -> str:
        return self._dialect.as_double(number(value))
