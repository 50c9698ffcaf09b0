"""Weight of evidence and information value: what a feature's lines say with no model."""

import numpy as np

HALF_ROW = 0.5


def evidence_columns(
    counts: np.ndarray, rows: np.ndarray, is_shown: np.ndarray, positive: int
) -> dict[str, np.ndarray]:
    """The columns `woe`, `iv` and `iv_total`, from one feature's counts by [line, class].

    With g and b a line's shares of the other class and of the positive one, woe is log(g / b) and
    iv is (g - b) woe. The total leaves out the lines not shown, or it would give them away.
    """
    totals = counts.sum(axis=0)
    is_shown = is_shown & totals.all()
    # A line without one of the classes would have an infinite weight.
    lent = HALF_ROW * totals.sum() / rows.sum() * (counts == 0).any(axis=1, keepdims=True)
    shares = (counts + lent) / np.where(totals > 0, totals, 1)
    good, bad = shares[:, 1 - positive], shares[:, positive]
    woe = np.where(is_shown, np.log(good / bad), np.nan)
    iv = (good - bad) * woe
    return {"woe": woe, "iv": iv, "iv_total": np.where(is_shown, np.nansum(iv), np.nan)}
