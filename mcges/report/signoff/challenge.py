"""A challenger beside the model, on the same rows: its tables, and what they show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from mcges.assessment.disclosure import FEWEST_ROWS
from mcges.assessment.intervals import Interval
from mcges.assessment.paired import differences
from mcges.assessment.quality import Quality
from mcges.assessment.spread import rows_among
from mcges.report.kit.findings import Finding, quoted
from mcges.report.signoff.card_findings import TERMS
from mcges.wording import counted, fixed, percent, signed

LOSSES = ("log_loss", "brier", "cost")
MODEL, CHALLENGER, UNCLEAR = "model", "challenger", "unclear"


@dataclass(frozen=True, eq=False)
class Challenge:
    """`own` is the model's quality, and `other` that of the challenger called `name`."""

    name: str
    labels: Sequence[str]
    own: Quality
    other: Quality
    positions: np.ndarray
    """Of the rows among all those given, from 0."""
    overlap: float = 0.0
    """The share of the rows that the challenger was trained on."""

    @cached_property
    def differences(self) -> dict[str, Interval]:
        """The model's measures less the challenger's."""
        return differences(self.own, self.other)

    def better(self, measure: str) -> str:
        """Which of the two the whole interval favours, if either."""
        gap = self.differences[measure]
        if not (gap.low > 0 or gap.high < 0):
            return UNCLEAR
        return MODEL if (gap.value < 0) == (measure in LOSSES) else CHALLENGER

    def comparison(self) -> pd.DataFrame:
        """A line for each measure."""
        both = self.own.measures, self.other.measures
        rows = [
            (name, *(each[name].value for each in both), *gap, self.better(name))
            for name, gap in self.differences.items()
        ]
        columns = ["measure", MODEL, CHALLENGER, "difference", "low", "high", "better"]
        return pd.DataFrame(rows, columns=columns)

    @cached_property
    def _differs(self) -> np.ndarray:
        return self.own.given.predicted != self.other.given.predicted

    @property
    def rows_differing(self) -> int:
        """How many rows the two decide differently."""
        return rows_among(self._differs, self.own.given.counts)

    @property
    def may_list_rows(self) -> bool:
        """Beside a list of very few rows, the gap in accuracy would tell their outcomes."""
        return self.rows_differing >= FEWEST_ROWS

    @cached_property
    def disagreements(self) -> pd.DataFrame:
        """Those rows, counted from 1, with each side's decision and probability."""
        rows, labels = np.flatnonzero(self._differs), np.array(self.labels, object)
        table = pd.DataFrame({"row": self.positions[rows] + 1})
        for side, quality in ((MODEL, self.own), (CHALLENGER, self.other)):
            predicted = quality.given.predicted[rows]
            about = predicted if quality.positive is None else quality.positive
            table[side], table[f"p_{side}"] = labels[predicted], quality.probabilities[rows, about]
        return table

    def swaps(self) -> list[tuple[str, str, int]]:
        """The model's decision, the challenger's and their rows, the commonest first."""
        counts = self.own.given.counts
        rows = 1 if counts is None else counts[self._differs]
        totals = self.disagreements.assign(rows=rows).groupby([MODEL, CHALLENGER])["rows"].sum()
        ordered = totals.sort_values(ascending=False, kind="stable").reset_index()
        return [(a, b, int(n)) for a, b, n in ordered.itertuples(index=False)]


def challenge_findings(challenge: Challenge | None) -> Iterator[Finding]:
    """The headline rests on the AUC alone, so that several measures give luck no more tries."""
    if challenge is None:
        return
    name, better = quoted(challenge.name), challenge.better("auc")
    headline = {
        MODEL: f"It ranks rows better than the challenger, {name}.",
        CHALLENGER: f"The challenger, {name}, ranks rows better.",
        UNCLEAR: f"Neither it nor the challenger, {name}, clearly ranks rows better.",
    }[better]
    detail = " ".join(_gap(challenge, measure) for measure in ("auc", "log_loss"))
    if challenge.other.measures["auc"].high < 0.5:
        detail += " The challenger is worse than guessing: is its probability another class's?"
    if challenge.overlap:
        detail += (
            f" The challenger was trained on about {percent(challenge.overlap)} of these rows, "
            "which flatters it."
        )
    yield Finding("challenger", headline, detail, better == CHALLENGER or challenge.overlap > 0)
    yield _disagreement(challenge)


def _gap(challenge: Challenge, measure: str) -> str:
    own, other = (fixed(q.measures[measure].value) for q in (challenge.own, challenge.other))
    gap = challenge.differences[measure]
    return (
        f"The model's {TERMS[measure][0]} is {own} against {other}, a difference of "
        f"{signed(gap.value)} ({signed(gap.low)} to {signed(gap.high)})."
    )


def _disagreement(challenge: Challenge) -> Finding:
    if not (rows := challenge.rows_differing):
        return Finding("challenger", "The two decide every row alike.")
    swaps = [
        f"In {counted(n, 'row')} the model says {quoted(a)} and the challenger {quoted(b)}."
        for a, b, n in challenge.swaps()[:3]
    ]
    share = percent(rows / challenge.own.rows)
    headline = f"Their decisions differ on {counted(rows, 'row')} ({share})."
    return Finding("challenger", headline, " ".join(swaps))
