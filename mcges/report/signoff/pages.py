"""The evaluation's page and the model card, each one self-contained HTML file."""

import math
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mcges.assessment import calibration
from mcges.assessment.intervals import Verdict
from mcges.assessment.quality import FEW_OF_A_CLASS, FEW_ROWS, Quality
from mcges.model.bins import number_labels, unit_of, upper_ends
from mcges.model.effects import FEW_ROWS as FEW_EFFECT_ROWS
from mcges.model.effects import Effect
from mcges.report.kit.charts import Axis, Plot, calibration_plot, share_axis
from mcges.report.kit.findings import Finding, quoted
from mcges.report.kit.page import render_page
from mcges.report.signoff import drift_findings, findings, group_findings
from mcges.report.signoff.calculator import calculator_of
from mcges.report.signoff.calibration_findings import calibration_verdict
from mcges.report.signoff.card import MOST_CLASSES, Card
from mcges.report.signoff.card_findings import (
    TERMS,
    card_findings,
    cost_text,
    history_finding,
    marks_of,
    thin_evidence,
)
from mcges.report.signoff.evaluation import ModelEvaluation
from mcges.report.signoff.examination import DISPARITIES
from mcges.report.signoff.movement import drift_word
from mcges.wording import listed

CARD_SECTIONS = [
    ("reading", "How to read this card"),
    ("importance", "What it relies on"),
    ("effects", "Each feature's effect"),
    ("interactions", "Features in combination"),
    ("calculator", "Try a case"),
    ("training", "How it was trained"),
    ("network", "The network"),
    ("constraints", "Constraints"),
]
MOST_CHARTS = 8
# What a page holds before it leaves the rest to a fold or a file, and says so.
LIMITS = {
    "most_arcs": 500,
    "most_groups": 30,
    "most_importances": 25,
    "most_listed_bins": 8,
    "most_maps": 6,
    "most_open_effects": 24,
    "most_shifts": 25,
    "most_unindexed": 12,
    "most_values": 15,
}

# The ends of an axis of odds. Each has a short square root, for the tick half way.
FACTORS = (2, 4, 9, 25, 100, 400, 2_500, 10_000)


class Ranking(NamedTuple):
    """The curves that show how well the model ranks the rows of each class."""

    labels: list[str]
    plots: list[Plot]


def card_page(card: Card) -> str:
    """The card alone, as HTML."""
    labels = [quoted(label) for label in card.model.schema.labels]
    lede = f"This model reads the facts of a case, and answers {listed(labels, 6, last=' or ')}."
    if card.positive is not None and card.positive_is_assumed:
        lede += " No positive class was named, as the answer to look out for, so this card"
        lede += f" speaks of {labels[card.positive]}."
    elif card.positive is not None:
        lede += f" The one to look out for, the positive class, is {labels[card.positive]}."
    return _page(card, None, "Model card", lede, list(card_findings(card)), CARD_SECTIONS)


def evaluation_page(found: ModelEvaluation) -> str:
    """The evaluation and then the card, as HTML."""
    sections = [
        ("measures", "Measures"),
        *[("challenger", "Against the challenger")] * bool(found.challenge),
        ("decisions", "Right and wrong"),
        ("curves", "How well it ranks"),
        ("calibration", "Can its probabilities be believed?"),
        *[("thresholds", "Choosing a threshold")] * (found.positive is not None),
        *[("benefit", "Decision curve")] * (found.positive is not None),
        *[("groups", "Subgroups")] * bool(found.subgroups),
        ("drift", "Drift from the training rows"),
        *CARD_SECTIONS,
    ]
    source = f"{Path(found.source).name}: " if found.source else ""
    lede = (
        f"{found.card.file_name or found.card.method}, tried on {source}{findings.scope_of(found)}"
    )
    headlines = [*findings.findings_of(found), *thin_evidence(found.card)]
    headlines += history_finding(found.model)
    return _page(found.card, found, "Model evaluation", lede, headlines, sections)


def _page(
    card: Card,
    found: ModelEvaluation | None,
    kind: str,
    lede: str,
    headlines: list[Finding],
    sections: list[tuple[str, str]],
) -> str:
    if card.model.history:
        at = sections.index(CARD_SECTIONS[0]) + 1
        sections = [*sections[:at], ("history", "Changes since the fit"), *sections[at:]]
    helpers: list[Any] = [calibration_verdict, findings.overlap_message, ranking_of, unit_of]
    helpers += [benefit_plot, calibration_plot, effect_plot, odds_axis, marks_of, cost_text]
    helpers += [shlex.quote, classes_to_draw, drift_word, drift_findings.what_changed]
    return render_page(
        "signoff",
        headlines,
        sections,
        card=card,
        model=card.model,
        found=found,
        overall=found and found.overall,
        kind=kind,
        lede=lede,
        calculator=calculator_of(card),
        terms=TERMS,
        disparity_names=DISPARITIES,
        calibration=calibration,
        group_margins=group_findings.MARGINS_IN_WORDS,
        drift_margins=drift_findings.MARGINS_IN_WORDS,
        few_rows=FEW_ROWS,
        few_effect_rows=FEW_EFFECT_ROWS,
        few_of_a_class=FEW_OF_A_CLASS,
        **LIMITS,
        **{helper.__name__: helper for helper in helpers},
    )


def ranking_of(found: ModelEvaluation, quality: Quality) -> Ranking:
    """The curves of the positive class, or else of the commonest few."""
    common = sorted(quality.classes, key=lambda c: -quality.class_rows[c])[:MOST_CLASSES]
    curves = {c: curve for c in sorted(common) if (curve := quality.curves(c)) is not None}
    if not curves:
        return Ranking([], [])
    labels = [found.model.schema.labels[c] for c in curves]
    return Ranking(labels, ranking_plots(list(curves.values()), _decisions(quality)))


def classes_to_draw(quality: Quality) -> list[int]:
    """Those whose calibration gets a chart: any at fault, and then the commonest."""
    is_sound = np.array([own.verdict != Verdict.FAULT for own in quality.calibrations.classes])
    return sorted(np.lexsort([-quality.class_rows, is_sound])[:MOST_CHARTS].tolist())


def _decisions(quality: Quality) -> pd.Series | None:
    """Where the model's own decisions lie on the curves."""
    if (c := quality.positive) is None:
        return None
    counts = quality.confusion
    alarms, others = counts[:, c].sum(), counts.sum() - counts[c].sum()
    rates = {
        "share_flagged": alarms / counts.sum(),
        "false_alarm_rate": (alarms - counts[c, c]) / others,
    }
    return pd.Series(
        rates | {name: quality.measures[name].value for name in ("recall", "precision")}
    )


def odds_axis(effect: Effect) -> Axis:
    """Wide enough for each bin that is not thin. Thin ones, and intervals, may run off it."""
    largest = effect.sizes.max(initial=0, where=~effect.is_thin)
    factor = next((f for f in FACTORS if math.log(f) >= 1.05 * largest), FACTORS[-1])
    steps = [math.sqrt(factor), factor]
    ticks = [(math.log(f), f"\N{MULTIPLICATION SIGN}{f:,.{int(f % 1 > 0)}f}") for f in steps]
    below = [(-at, text.replace("\N{MULTIPLICATION SIGN}", "÷")) for at, text in ticks[::-1]]
    return Axis("odds", -math.log(factor), math.log(factor), [*below, (0, "1"), *ticks])


def ranking_plots(curves: Sequence[pd.DataFrame], used: pd.Series | None) -> list[Plot]:
    """The ROC, precision-recall and gains curves of one class or several.

    `used` is the point at which the model's decisions stand.
    """
    found = share_axis("found (recall)")
    views = [
        ("ROC", "false_alarm_rate", "recall", share_axis("of the others, falsely flagged"), found),
        ("Precision and recall", "recall", "precision", found, share_axis("alarms that are right")),
        ("Gains", "share_flagged", "recall", share_axis("of all rows, flagged"), found),
    ]
    plots = []
    for title, x, y, across, up in views:
        plot = Plot(title, across, up)
        if y == "recall":
            plot.line("guess", [0, 1], [0, 1])
        elif len(curves) == 1:
            plot.line("guess", [0, 1], [curves[0]["precision"].iloc[-1]] * 2)
        for number, curve in enumerate(curves):
            start = 0 if y == "recall" else curve[y].iloc[0]
            plot.line(f"line c{number}", [0, *curve[x]], [start, *curve[y]])
        if used is not None and used[[x, y]].notna().all():
            plot.dot("used", used[x], used[y])
        plots.append(plot)
    return plots


def benefit_plot(curve: pd.DataFrame) -> Plot:
    """The decision curve. Its axis ends a little below the line of treating none."""
    at = curve["threshold"].to_numpy()
    top = share_axis("", max(curve[["high", "treat_all"]].to_numpy().max(), 1e-6)).high
    ticks = [(value, f"{value:z.3g}") for value in np.linspace(-1, 4, 6) * top / 4]
    up = Axis("net benefit", -top / 4, top, ticks)
    last = at[curve["net_benefit"].ne(0).to_numpy()].max(initial=at[0])
    plot = Plot("Decision curve", share_axis("threshold", last), up)
    curve, at = curve[at <= plot.x.high], at[at <= plot.x.high]
    plot.line("band c0", [*at, *at[::-1]], [*curve["high"], *curve["low"][::-1]])
    plot.line("line c2 d2", [0, plot.x.high], [0, 0])
    # Treating all gains rate - (1 - rate) * t / (1 - t), which is drawn down to the axis's end.
    rate = curve["treat_all"].iloc[0] * (1 - at[0]) + at[0]
    fine = np.linspace(0, min((rate - up.low) / (1 - up.low), plot.x.high, 0.999), 40)
    plot.line("line c1 d1", fine, (rate - fine) / (1 - fine))
    plot.line("line c0", at, curve["net_benefit"])
    return plot


def effect_plot(effect: Effect) -> Plot:
    """A number's bins, each as wide as the next, so that a long tail crowds out nothing."""
    cuts = effect.column.cuts or ()
    n_bins = len(cuts) + 1
    labels = number_labels(upper_ends(cuts, effect.column, effect.spread), effect.column)
    n_ticks = min(6, max(2, 40 // (max(map(len, labels)) + 2)))
    step = math.ceil(len(cuts) / n_ticks)
    ticks = [(at + 1, labels[at]) for at in range((len(cuts) - 1) % step // 2, len(cuts), step)]
    plot = Plot(effect.column.name, Axis("", 0, n_bins, ticks), odds_axis(effect))
    plot.line("guess", [0, n_bins], [0, 0])
    assert effect.log_odds is not None
    shown = np.flatnonzero(~np.isnan(effect.log_odds[:n_bins, 0]))
    for bins in filter(len, np.split(shown, np.flatnonzero(np.diff(shown) > 1) + 1)):
        _draw_steps(plot, bins, effect.log_odds, effect.reach)
    return plot


def _draw_steps(
    plot: Plot, bins: np.ndarray, log_odds: np.ndarray, reach: np.ndarray | None
) -> None:
    """For a run of neighbouring bins."""
    edges = np.c_[bins, bins + 1].ravel()
    for number, values in enumerate(log_odds[bins].T):
        if reach is not None:
            above, below = values + reach[bins, number], values - reach[bins, number]
            plot.line(
                f"band c{number}", [*edges, *edges[::-1]], np.repeat([*above, *below[::-1]], 2)
            )
        plot.line(f"line c{number}", edges, np.repeat(values, 2))
