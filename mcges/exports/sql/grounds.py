"""The steps that add points and the top reasons to a query's answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from mcges.errors import InputError, Option
from mcges.explanations.reasons import LEAST_REASON, TICKS, Reason
from mcges.exports.additive import refusal
from mcges.exports.points import Points
from mcges.exports.sql.contributions import ContributionSteps, stand_ins
from mcges.exports.sql.dialects import TESTED, Dialect
from mcges.exports.sql.points import points_sql
from mcges.exports.sql.scores import Scores
from mcges.exports.sql.syntax import Step, case, joined, kept, one_of
from mcges.model.attribution import Attribution
from mcges.model.base import Model
from mcges.model.network import NetworkAverage, only_network
from mcges.wording import listed


@dataclass(frozen=True)
class Grounds:
    """What a query gives beside its prediction: any `points`, and the top few of `reasons`."""

    points: Points | None = None
    reasons: Sequence[Reason] = ()
    n_reasons: int = 0

    @property
    def places(self) -> range:
        """The numbers of the reasons given, from 1."""
        return range(1, min(self.n_reasons, len(self.reasons)) + 1)

    @property
    def titles(self) -> list[str]:
        """The names of the columns, as `predict` has them."""
        reasons = [f"reason_{place}{end}" for place in self.places for end in ("", "_log_odds")]
        return ["points"] * bool(self.points) + reasons

    def check(self, model: Model, dialect: Dialect) -> None:
        """Refuse what this model or this dialect cannot give."""
        option = Option("reasons" if self.places else "points")
        if self.titles and dialect not in TESTED.values():
            raise InputError(
                option,
                f" is only for the dialects that mcges is tested on: {listed(TESTED)}. For "
                f"{dialect.title}, leave it out, and get those columns from `mcges predict`.",
            )
        if not self.places:
            return
        if not isinstance(model, NetworkAverage):
            raise refusal("SQL", model.why_no_network)
        if only_network(model) is None or len(model.classes) > 2:
            fault = "is an average of several"
            if len(model.classes) > 2:
                fault = f"has {len(model.classes)} classes"
            raise InputError(
                f"Reasons in SQL need two classes and a single network, and this model {fault}. "
                "Leave out ",
                option,
                ", and get them from `mcges predict`.",
            )

    def stand_ins(self, model: Model) -> dict[int, list[int]]:
        """The features that the reasons must read beside the scored ones. See `stand_ins`."""
        return stand_ins(_attribution(model)) if self.places else {}

    def notes(self, model: Model, positive: int | None) -> list[str]:
        """What the query's user should know of these columns."""
        subject = (
            "each row's prediction" if positive is None else repr(model.schema.labels[positive])
        )
        points = "Points are the sum of the row's lines in the scorecard."
        reasons = (
            f"Reasons are those that add {LEAST_REASON:g} or more to the log-odds of {subject}."
        )
        return [points] * bool(self.points) + [reasons] * bool(self.places)


def _attribution(model: Model) -> Attribution:
    network = only_network(model)
    assert network is not None
    return network.attribution(model.frequencies)


class GroundSteps:
    """They follow the answer's steps, and end in the columns `grounds.titles`."""

    def __init__(self, grounds: Grounds, model: Model, scores: Scores, dialect: Dialect) -> None:
        self._grounds, self._model, self._scores, self._dialect = grounds, model, scores, dialect

    def steps(self, positive: int, side: str) -> Iterator[Step]:
        """`log_odds` are those of `positive`. `side` is -1 where reasons are against it."""
        grounds, last = self._grounds, {}
        if grounds.points:
            last["points"] = points_sql(grounds.points, self._scores, self._dialect)
        if grounds.places:
            found = ContributionSteps(
                self._model, _attribution(self._model), self._scores, self._dialect, positive
            )
            yield from found.steps()
            sums = {
                reason: joined(parts, " + ")
                for reason in grounds.reasons
                if (parts := [found.parts[x] for x in reason.features if x in found.parts])
            }
            yield from self._ranking(sums, side)
            last |= self._named(len(sums))
        yield Step("grounds", "What is given beside the prediction.", last)

    def _ranking(self, sums: dict[Reason, str], side: str) -> Iterator[Step]:
        """Each reason gets a key that no other has, so that a place takes the largest one left."""
        n = len(sums)
        columns = {f"adds_{at}": f"({side}) * ({each})" for at, each in enumerate(sums.values(), 1)}
        yield Step("sums", "What each possible reason adds.", dict(columns))
        keys = {}
        for at in range(1, n + 1):
            ticks = f"FLOOR(adds_{at} * {TICKS} + 0.5)"
            is_enough = f"log_odds IS NOT NULL AND {ticks} >= {LEAST_REASON * TICKS:.0f}"
            keys[f"key_{at}"] = case([(is_enough, f"{ticks} * {n} + {n - at}")], "-1")
        yield Step("sort_keys", "Tiny reasons get -1. Ties go to the first.", kept(columns) | keys)
        held = [*columns, *keys]
        for place in self._grounds.places[:n]:
            left = [
                case([(f"{key} < top_{place - 1}", key)], "-1") if place > 1 else key
                for key in keys
            ]
            top = {f"top_{place}": self._dialect.largest(left)}
            yield Step("placed", f"The key of reason {place}.", kept(held) | top)
            held += top
        texts = {f"says_{at}": self._text(reason) for at, reason in enumerate(sums, 1)}
        yield Step("worded", "Each possible reason in words.", kept(held) | texts)

    def _text(self, reason: Reason) -> str:
        if reason.code:
            return self._dialect.string(reason.code)
        state = self._scores.readings[reason.features[0]].state
        texts = map(self._dialect.string, reason.texts(self._model.schema))
        return case((one_of(state, [at]), text) for at, text in enumerate(texts))

    def _named(self, n_possible: int) -> dict[str, str]:
        columns = {}
        for place in self._grounds.places:
            top, ats = f"top_{place}", range(1, n_possible + 1) if place <= n_possible else ()
            for ending, stem in (("", "says"), ("_log_odds", "adds")):
                branches = [(f"{top} = key_{at}", f"{stem}_{at}") for at in ats]
                blank = [(f"{top} < 0", "NULL")] * bool(branches)
                columns[f"reason_{place}{ending}"] = case([*blank, *branches])
        return columns
