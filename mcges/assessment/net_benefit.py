"""The decision curve: what acting on a model gains, at each price of a false alarm."""

import numpy as np
import pandas as pd

from mcges.assessment.intervals import Z
from mcges.assessment.quality import Quality


def decision_curve(quality: Quality, c: int, thresholds: np.ndarray) -> pd.DataFrame:
    """Net benefit = found - false alarms * t / (1 - t), per row (Vickers and Elkin 2006)."""
    curve, thresholds = quality.threshold_curve(c), thresholds[thresholds < 1]
    counts, total = curve.table(thresholds, np.zeros((2, 2))), curve.alarms[-1]
    found, false = counts["true_positives"] / total, counts["false_positives"] / total
    price = thresholds / (1 - thresholds)
    benefit = found - false * price
    rows = quality.worth(np.ones(len(quality.given.truth), bool))
    reach = Z * np.sqrt((found + false * price**2 - benefit**2).clip(lower=0) / rows)
    return pd.DataFrame(
        {
            "threshold": thresholds,
            "net_benefit": benefit,
            "low": benefit - reach,
            "high": benefit + reach,
            "treat_all": (curve.positives - curve.negatives * price) / total,
            "treat_none": 0.0,
        }
    )
