"""The evaluation's page and the model card, each one self-contained HTML file."""

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from mcges.assessment.quality import FEW_OF_A_CLASS, FEW_ROWS, Quality
from mcges.report.kit.charts import Plot, calibration_plot
from mcges.report.kit.findings import Finding, quoted
from mcges.report.kit.page import render_page
from mcges.report.signoff import findings, plots
from mcges.report.signoff.bins import unit_of
from mcges.report.signoff.calculator import calculator_of
from mcges.report.signoff.card import MOST_CLASSES, Card
from mcges.report.signoff.card_findings import card_findings, thin_evidence
from mcges.report.signoff.evaluation import ModelEvaluation
from mcges.wording import listed

CARD_SECTIONS = [
    ("training", "How it was trained"),
    ("importance", "What it relies on"),
    ("effects", "Each feature's effect"),
    ("interactions", "Features in combination"),
    ("calculator", "Try a case"),
    ("network", "The network"),
    ("constraints", "Constraints"),
]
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


class Ranking(NamedTuple):
    labels: list[str]
    plots: list[Plot]


def card_page(card: Card) -> str:
    labels = [quoted(label) for label in card.model.schema.labels]
    lede = f"A classifier that chooses {listed(labels, 6, last=' or ')}."
    if card.positive is not None and card.positive_is_assumed:
        lede += f" No positive class was named, so it speaks of {labels[card.positive]}."
    elif card.positive is not None:
        lede += f" The positive class is {labels[card.positive]}."
    return _page(card, None, "Model card", lede, list(card_findings(card)), CARD_SECTIONS)


def evaluation_page(found: ModelEvaluation) -> str:
    sections = [
        ("measures", "Measures"),
        ("decisions", "Right and wrong"),
        ("curves", "How well it ranks"),
        ("calibration", "Can its probabilities be believed?"),
        *[("thresholds", "Choosing a threshold")] * (found.positive is not None),
        *[("groups", "Subgroups")] * bool(found.subgroups),
        ("drift", "Drift from the training rows"),
        *CARD_SECTIONS,
    ]
    source = f"{Path(found.source).name}: " if found.source else ""
    lede = (
        f"{found.card.file_name or found.card.method}, tried on {source}{findings.scope_of(found)}"
    )
    headlines = [*findings.findings_of(found), *thin_evidence(found.card)]
    return _page(found.card, found, "Model evaluation", lede, headlines, sections)


def _page(
    card: Card,
    found: ModelEvaluation | None,
    kind: str,
    lede: str,
    headlines: list[Finding],
    sections: list[tuple[str, str]],
) -> str:
    helpers: list[Any] = [findings.belief_in, findings.overlap_message, ranking_of, unit_of]
    helpers += [calibration_plot, plots.effect_plot, plots.odds_axis]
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
        terms=findings.TERMS,
        few_rows=FEW_ROWS,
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
    return Ranking(labels, plots.ranking_plots(list(curves.values()), _decisions(quality)))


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
