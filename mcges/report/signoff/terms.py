"""What the measures are called on an evaluation and a card, and what they mean."""

from mcges.assessment.measures import MEASURES
from mcges.formats import MINUS, short

TERMS = {name: (measure.title, measure.meaning) for name, measure in MEASURES.items()} | {
    "average_precision": (
        "average precision",
        "the share of alarms that are right, over all recalls",
    ),
    "ks": ("KS", "the widest gap between the shares flagged of the class and of the rest"),
    "recall": ("recall", "the share of the class's rows that are found"),
    "precision": ("precision", "the share of its alarms that are right"),
}


def cost_text(cost: float) -> str:
    """A cost, which may be in any unit, and so is never rounded to 0."""
    return short(cost) if abs(cost) >= 0.1 else MINUS * bool(cost < 0) + f"{abs(cost):.3g}"
