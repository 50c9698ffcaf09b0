"""A model card in plain words."""

import math
from collections.abc import Iterator

import numpy as np

from mcges import formats
from mcges.report.kit.findings import Finding, quoted
from mcges.report.signoff.card import Card
from mcges.wording import counted, listed, shown

LARGE_FACTOR = 5  # of the odds


def card_findings(card: Card) -> Iterator[Finding]:
    model, training = card.model, card.model.training
    used = f"{len(model.features_used):,} of {counted(len(model.columns), 'feature')}"
    if training is None:
        detail = "It holds no summary of its training rows. Fit it again to get a full card."
        yield Finding("training", "What it was trained on is unknown.", detail, True)
    else:
        source = f" of {shown(training.table)}" if training.table else ""
        headline = f"It learnt from {counted(training.rows, 'row')}{source}."
        yield Finding("training", headline, f"It uses {used}.")
        yield _held_out(card)
    if card.importances:
        yield _reliance(card)
    yield from thin_evidence(card)
    if pairs := card.interactions:
        names = " and ".join(map(shown, pairs[0].names))
        detail = f"It is the strongest of {len(pairs)} such pairs." if len(pairs) > 1 else ""
        yield Finding("interactions", f"It weighs {names} together.", detail)


def _held_out(card: Card) -> Finding:
    validation = card.model.training and card.model.training.validation
    if not validation:
        detail = "It was not cross-validated. Evaluate it on rows that it has not seen."
        return Finding("training", "How well it predicts is not on this card.", detail, True)
    share = {name: formats.percent(value) for name, (value, *_) in validation.measures.items()}
    accuracy = f"{share['accuracy']} of the rows rightly"
    trivial = (
        f"Always giving the same answer gets {formats.percent(validation.measures['accuracy'][2])}."
    )
    if validation.positive is None or validation.measures["precision"][0] is None:
        return Finding("training", f"On rows held out, it predicts {accuracy}.", trivial)
    return Finding(
        "training",
        f"On rows held out, it finds {share['recall']} of the {quoted(validation.positive)} rows, "
        f"and {share['precision']} of its alarms are right.",
        f"It predicts {accuracy}. {trivial}",
    )


def _reliance(card: Card) -> Finding:
    sizes = list(card.importances.values())
    names = [shown(name) for name in card.importances][:3]
    part = math.fsum(sizes[:3]) / (math.fsum(sizes) or 1)
    detail = f"Together they carry {formats.percent(part)} of the importance." * (len(sizes) > 3)
    return Finding("importance", f"It relies most on {listed(names)}.", detail)


def thin_evidence(card: Card) -> Iterator[Finding]:
    """The largest effect that rests on a handful of rows, if it is large."""
    thin = [
        (abs(effect.log_odds[at, 0]), int(effect.rows[at]), effect.labels[at], effect.column.name)
        for effect in card.effects
        if card.positive is not None and effect.log_odds is not None and effect.rows is not None
        for at in np.flatnonzero((effect.rows > 0) & effect.is_thin)
    ]
    if thin and (largest := max(thin))[0] > math.log(LARGE_FACTOR):
        size, rows, value, name = largest
        detail = (
            f"{quoted(value)} in {shown(name)} moves the odds {math.exp(min(size, 20)):,.0f}-fold, "
            f"and was seen in {counted(rows, 'training row')}."
        )
        yield Finding("effects", "A large effect rests on very few rows.", detail, True)
