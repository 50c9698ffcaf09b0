"""The steps of a query from the findings on: scores, probabilities and the prediction."""

from collections.abc import Iterator

from mcges.counts.smoothing import TIE_TOLERANCE
from mcges.model.base import Model
from mcges.model.export.decision import Decision
from mcges.model.export.sql.dialects import Dialect
from mcges.model.export.sql.scores import Scores
from mcges.model.export.sql.syntax import NEW_LINE, Step, case, joined, number
from mcges.wording import listed, shown

FAR_BEHIND = 200  # PostgreSQL stops at a number too small to hold, so a smaller chance is zero


class Answer:
    """The last of the `steps` has the columns in `chances`, on which `prediction` works."""

    def __init__(self, model: Model, decision: Decision, dialect: Dialect, scores: Scores) -> None:
        self._model, self._decision, self._dialect, self._scores = model, decision, dialect, scores
        self._classes = range(len(model.classes))
        self._labels = [shown(label) for label in model.schema.labels]
        self._weighs_costs = model.costs is not None and decision.threshold is None
        self.chances = [f"p_{c + 1}" for c in self._classes]
        spelled = str if model.classes.dtype.kind in "iu" else dialect.string
        self.literals = [spelled(label) for label in model.schema.labels]
        """Each class, as the query gives it."""

    def steps(self) -> Iterator[Step]:
        is_simple = len(self._scores.sums) == 1 and len(self._classes) == 2
        yield from self._by_log_odds() if is_simple else self._by_scores()
        if self._weighs_costs:
            yield self._merits()

    def prediction(self) -> str:
        labels = self.literals
        merits = {
            c: f"merit_{c + 1}" if self._weighs_costs else self.chances[c] for c in self._classes
        }
        branches, positive, threshold = [], self._decision.positive, self._decision.threshold
        if positive is not None and threshold is not None:
            branches.append((f"{merits.pop(positive)} >= {number(threshold)}", labels[positive]))
        enough = f"{self._dialect.largest([*merits.values()])} - {TIE_TOLERANCE:g}"
        return case([*branches, *((f"{merits[c]} >= {enough}", labels[c]) for c in merits)])

    def _merits(self) -> Step:
        columns = {chance: chance for chance in self.chances}
        for c, weights in enumerate(self._decision.merits(self._model).T.tolist(), 1):
            parts = [f"{number(w + 0.0)} * {p}" for w, p in zip(weights, self.chances, strict=True)]
            columns[f"merit_{c}"] = joined(parts, " + ")
        return Step("merits", "Each prediction's expected cost, scaled and negated.", columns)

    def _by_log_odds(self) -> Iterator[Step]:
        positive = 1 if self._decision.positive is None else self._decision.positive
        purpose = f"The log-odds of {self._labels[positive]} against {self._labels[1 - positive]}."
        yield from self._totals(purpose, {"log_odds": (0, positive, 1 - positive)})
        columns = {}
        for c, chance in enumerate(self.chances):
            lag, low, high = (
                ("-log_odds", "0.0", "1.0") if c == positive else ("log_odds", "1.0", "0.0")
            )
            far = [(f"log_odds < -{FAR_BEHIND}", low), (f"log_odds > {FAR_BEHIND}", high)]
            columns[chance] = case(far, f"1 / (1 + EXP({lag}))")
        yield Step("chances", f"The probabilities of {listed(self._labels)}.", columns)

    def _by_scores(self) -> Iterator[Step]:
        networks = range(len(self._scores.sums))
        against = 0 if len(networks) == 1 else None
        titles = [
            [f"score_{c + 1}" + f"_in_{at + 1}" * (against is None) for at in networks]
            for c in self._classes
        ]
        wanted = {titles[c][at]: (at, c, against) for at in networks for c in self._classes}
        scale = "in each network" if against is None else "less the first's"
        yield from self._totals(f"The log-probability of {listed(self._labels)}, {scale}.", wanted)
        best = {"best": self._dialect.largest(list(wanted))}
        yield Step("ranked", "The best score.", {title: title for title in wanted} | best)
        odds = {
            f"odds_{c + 1}": joined([_exp(f"{s} - best") for s in titles[c]], f"{NEW_LINE}+ ")
            for c in self._classes
        }
        yield Step("odds", "Each class against the best.", odds)
        total = {"total": joined(list(odds), " + ")}
        yield Step("pooled", "Their sum.", {each: each for each in odds} | total)
        shares = {
            chance: f"{each} / total" for chance, each in zip(self.chances, odds, strict=True)
        }
        yield Step("chances", f"The probabilities of {listed(self._labels)}.", shares)

    def _totals(
        self, purpose: str, wanted: dict[str, tuple[int, int, int | None]]
    ) -> Iterator[Step]:
        """`wanted` has, for each column, its network, its class, and any class it is against."""
        seen = {title: self._scores.seen(*which) for title, which in wanted.items()}
        unseen = {f"unseen_{title}": self._scores.unseen(*which) for title, which in wanted.items()}
        unseen = {title: value for title, value in unseen.items() if value}
        purpose += " A base, and a term for each feature or set of features."
        if unseen:
            purpose += " The columns named unseen sum out a value that training never saw."
        yield Step("scores", purpose, seen | {"answered": self._scores.answered()} | unseen)
        totals = {
            title: f"answered * ({title} + unseen_{title})"
            if f"unseen_{title}" in unseen
            else f"answered * {title}"
            for title in wanted
        }
        yield Step("totals", "NULL for a row that cannot be answered exactly.", totals)


def _exp(lead: str) -> str:
    return case([(f"{lead} < -{FAR_BEHIND}", "0.0")], f"EXP({lead})")
