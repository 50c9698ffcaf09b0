"""Each feature's contribution to the log-odds of many rows."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mcges.errors import InputError, Option
from mcges.explanations.reasons import Reason, top_reasons
from mcges.model.base import GraphModel, Model
from mcges.model.schema import Schema


@dataclass(frozen=True, eq=False)
class Contributions:
    """In each row, `base` and `by_feature` add up to log P(favoured) / P(rival)."""

    schema: Schema
    codes: np.ndarray
    rival: np.ndarray
    base: np.ndarray
    by_feature: np.ndarray

    @classmethod
    def of(
        cls, model: Model, codes: np.ndarray, log_posterior: np.ndarray, favoured: np.ndarray
    ) -> "Contributions":
        """The contributions to each row's class in `favoured`, against the likeliest other."""
        model = with_parts(model)
        parts = model.parts(codes)
        rows = np.arange(len(favoured))
        if len(model.classes) == 2:  # the usual case, and several times quicker
            rival = 1 - favoured
            by_feature = (parts[..., 1] - parts[..., 0]) * (favoured - rival)[:, None] + 0.0
        else:
            others = log_posterior.copy()
            others[rows, favoured] = -np.inf
            rival = others.argmax(axis=1)
            by_feature = parts[rows, :, favoured] - parts[rows, :, rival]
        base = model.log_prior[favoured] - model.log_prior[rival]
        return cls(model.schema, codes, rival, base, by_feature)

    def turned(self, rows: np.ndarray) -> "Contributions":
        """With two classes: a copy in which the marked `rows` favour the other class."""
        if not rows.any():
            return self
        signs = np.where(rows, -1.0, 1.0)
        rival, by_feature = self.rival ^ rows, self.by_feature * signs[:, None]
        return replace(self, rival=rival, base=self.base * signs, by_feature=by_feature)

    def to_frame(self) -> pd.DataFrame:
        """A row for each case, with `base` and then a column `c_NAME` for each feature."""
        names = [f"c_{column.name}" for column in self.schema.columns]
        frame = pd.DataFrame(self.by_feature, columns=names, copy=False)
        frame.insert(0, "base", self.base)
        return frame

    def reasons(self, possible: list[Reason], number: int) -> pd.DataFrame:
        """So many of the `possible` reasons: those that add most to each row's log-odds."""
        return top_reasons(possible, self.schema, self.codes, self.by_feature, number)


def with_parts(model: Model) -> GraphModel:
    """The model, if its log-odds can be divided among the features."""
    if not isinstance(model, GraphModel):
        raise InputError(
            "This model's log-odds are no sum over features, so it has no contributions or "
            "reasons. `mcges show` describes it. Fit with ",
            Option("method", "auto"),
            " to get one that has.",
        )
    return model
