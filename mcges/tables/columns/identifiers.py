"""Columns that say whose row it is, where one patient or customer has several rows.

As a feature, such a column lets a model know the customer and not the cause, and its rows vouch
for each other across folds. So it is no feature, and rows that share a value share a fold.
"""

import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from mcges.errors import McgesWarning, Option
from mcges.tables.columns.kinds import FEW, MANY

REPEATED = "an identifier that repeats"
MOST_JUDGED = 20_000  # values
DISAGREEMENT, PANEL_DISAGREEMENT = 0.4, 0.7  # the most within a value, as a share of that between
_WHO = (
    "cust(omer)?|client|pat(ient)?|subj(ect)?|participant|respondent|person|user|member|account"
    "|acct|household|employee|student|borrower|kunden?|cliente"
)
_NUMBER = r"[\W_]?(id|no|nr|num|number|nummer|code|key|ref|#)\.?"
_PERSON = re.compile(rf"(?i)id|mrn|nr|({_WHO})([\W_]?name|{_NUMBER})?|id[\W_]?({_WHO})")
# Stricter than for a unique column, as `glycemic index` and `day_number` repeat too.
_THING = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid|identifier)"
    rf"|(order|policy|loan|case|card|contract|invoice|serial){_NUMBER})|.*[a-z]I[dD]"
)


@dataclass(frozen=True, eq=False)
class Identifiers:
    """`groups` numbers each row's customer, if a column tells. `names` are to be left out."""

    names: tuple[str, ...] = ()
    groups: np.ndarray | None = None
    grouped_by: str = ""

    def tell(self, source: str, are_grouped: bool) -> None:
        """Say what is done about them."""
        for name in dict.fromkeys(filter(None, [self.grouped_by * are_grouped, *self.names])):
            found = "looks like an identifier that repeats, so it is no feature"
            if name not in self.names:
                found = "seems to be the same in all the rows of one case"
            folds = ". Rows that share its value share a fold" * (
                are_grouped and name == self.grouped_by
            )
            message = f"{source}: the column {name!r} {found}{folds}. If it is an ordinary feature"
            keep = Option("keep", [name])
            warnings.warn(McgesWarning(f"{message}, use ", keep, "."), stacklevel=2)


def find_identifiers(
    columns: Iterable[tuple[str, pd.Series]], y: np.ndarray, are_grouped: bool = False
) -> Identifiers:
    """Know them by name or, unless the rows `are_grouped` already, by what they do to the class.

    A number that does so may also be a measurement that each case has once. It stays a feature.
    """
    named, unnamed = {}, {}
    for name, cells in columns:
        is_person, is_thing = _PERSON.fullmatch(name), _THING.fullmatch(name)
        if _may_identify(cells, FEW if is_person or is_thing else MANY):
            codes, values = pd.factorize(cells, sort=cells.dtype != object)
            n_cells = np.count_nonzero(codes >= 0)
            has_few_rows_each = len(values) > n_cells / MANY  # unlike a shop, or a product line
            if FEW < len(values) < n_cells and (is_person or (is_thing and has_few_rows_each)):
                named[name] = codes
            elif len(values) > MANY and has_few_rows_each and _marks_groups(codes, y):
                unnamed[name] = codes, cells.dtype.kind not in "iuf" or _are_even(values)
    if named or are_grouped or not unnamed:
        coarsest = min(named, key=lambda n: (not _PERSON.fullmatch(n), named[n].max()), default="")
        return Identifiers(tuple(named), _numbered(named[coarsest]) if named else None, coarsest)
    finest = max(unnamed, key=lambda name: (unnamed[name][1], unnamed[name][0].max()))
    codes, is_identifier = unnamed[finest]
    return Identifiers((finest,) * is_identifier, _numbered(codes), finest)


def may_name_rows(name: str, why_left_out: str) -> bool:
    """Whether a column that is no feature should still be looked at."""
    is_named = _PERSON.fullmatch(name) or _THING.fullmatch(name)
    return bool(is_named) or why_left_out in ("an identifier", "too many different values")


def _may_identify(cells: pd.Series, most_values: int) -> bool:
    """A quick look, which spares most columns any other."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        return len(cells.dtype.categories) > most_values
    some = cells.to_numpy()[:: len(cells) // 1000 + 1]
    if cells.dtype.kind == "O":
        return pd.api.types.infer_dtype(some) == "string" and len(pd.unique(some)) > most_values
    if cells.dtype.kind not in "iuf":
        return False
    some = pd.Series(some).to_numpy(float, na_value=np.nan)
    return not (some > np.floor(some)).any() and len(pd.unique(some)) > most_values


def _marks_groups(codes: np.ndarray, y: np.ndarray) -> bool:
    """Whether rows differ in class far less within a value than from one value to the next.

    A measurement says nearly the same at 41 as at 40. Customer 41 says nothing of customer 40.
    """
    rows = (codes >= 0) & (codes < MOST_JUDGED)
    y = np.maximum(y, 0).astype(np.intp)
    shape = codes[rows].max() + 1, y.max() + 1
    cells = np.ravel_multi_index((codes[rows], y[rows]), shape)
    counts = np.bincount(cells, minlength=np.prod(shape)).reshape(shape)
    sizes = counts.sum(axis=1)
    shares = counts / sizes[:, None]
    beside = np.pad(shares, ((1, 1), (0, 0)), "reflect")
    # For a row of each value: the chance of another class in its own value, and in the next.
    within = 1 - (counts * (counts - 1)).sum(axis=1) / np.maximum(sizes * (sizes - 1), 1)
    between = 1 - (shares * (beside[2:] + beside[:-2])).sum(axis=1) / 2
    # A very common value is a default, such as 0, that says much and identifies nobody.
    repeats = np.where(sizes <= 10 * np.median(sizes), sizes - 1, 0)
    is_panel = np.count_nonzero(np.diff(codes)) < 1.1 * codes.max()  # a case's rows stand together
    most = PANEL_DISAGREEMENT if is_panel else DISAGREEMENT
    return bool(
        repeats @ between > 4 * FEW * (1 + 2 * is_panel)
        and repeats @ within < most * (repeats @ between)
    )


def _are_even(values: pd.Index) -> bool:
    """Whether ascending numbers are spread as evenly as those that are handed out, or drawn."""
    numbers = values.to_numpy(float)
    gaps = (numbers - numbers[0]) / np.ptp(numbers) - np.linspace(0, 1, len(numbers))
    return bool(np.abs(gaps).max() < max(0.05, 1.63 / np.sqrt(len(numbers))))  # Kolmogorov's 1%


def _numbered(codes: np.ndarray) -> np.ndarray:
    """A row without a value is a group of its own."""
    return pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]
