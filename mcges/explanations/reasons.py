"""What can be a reason, and how reasons are ranked. `predict` and the SQL both go by this."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mcges.errors import InputError, Option, suggest
from mcges.model.schema import Schema
from mcges.tables.encoding.date_parts import source_nodes
from mcges.tables.files.opening import open_sheet
from mcges.tables.files.sheet import ColumnFinder, FileOptions

LEAST_REASON = 0.01  # in log-odds: it raises the odds by 1%
TICKS = 1_000_000  # to one unit of log-odds. Reasons are compared in these, so noise breaks no tie
HEADER = ("feature", "code")

ReasonCodes = str | Path | Mapping[str, Any]
"""A file with the columns `feature` and `code`, or a dictionary from feature to code."""


@dataclass(frozen=True)
class Reason:
    """The features that share a `code`, or one feature without any, which gives its finding."""

    features: tuple[int, ...]
    code: str | None = None

    def texts(self, schema: Schema) -> list[str]:
        """What it says for each state of its first feature."""
        first = self.features[0]
        return [self.code or schema.finding(first, state) for state in range(schema.sizes[first])]


def possible_reasons(schema: Schema, given: ReasonCodes | None = None) -> list[Reason]:
    """In the order of their first features, which settles ties. A date's parts share its code."""
    codes = {} if given is None else _codes_by_node(schema, given)
    members: dict[str | int, list[int]] = {}
    for node, source in enumerate(source_nodes(schema.columns)):
        members.setdefault(codes.get(node) or codes.get(source) or node, []).append(node)
    return [
        Reason(tuple(nodes), key if isinstance(key, str) else None)
        for key, nodes in members.items()
    ]


def top_reasons(
    reasons: list[Reason], schema: Schema, codes: np.ndarray, by_feature: np.ndarray, number: int
) -> pd.DataFrame:
    """Those that add most to each row's log-odds. A place is blank if no more add enough."""
    sums = by_feature
    if len(reasons) < by_feature.shape[1]:
        sums = np.column_stack([by_feature[:, list(r.features)].sum(axis=1) for r in reasons])
    texts = [reason.texts(schema) for reason in reasons]
    numbers, distinct = pd.factorize(np.array([text for some in texts for text in some], object))
    first_text = np.cumsum([0, *map(len, texts)])
    first_feature = np.array([reason.features[0] for reason in reasons])
    rows, ticks, columns = np.arange(len(sums)), np.floor(sums * TICKS + 0.5), {}
    for place, chosen in enumerate(np.argsort(-ticks, axis=1, kind="stable")[:, :number].T, 1):
        adds = ticks[rows, chosen] >= LEAST_REASON * TICKS
        states = codes[first_feature[chosen], rows].clip(0)  # a code's first feature may be unseen
        found = np.where(adds, numbers[first_text[chosen] + states], -1)
        columns[f"reason_{place}"] = pd.Categorical.from_codes(found, distinct)
        columns[f"reason_{place}_log_odds"] = np.where(adds, sums[rows, chosen], np.nan)
    return pd.DataFrame(columns)


def _codes_by_node(schema: Schema, given: ReasonCodes) -> dict[int, str]:
    names, codes = schema.names[:-1], dict[int, str]()
    finder = ColumnFinder("The model", names)
    for place, feature, code in _entries(given):
        if not feature or not code:
            raise InputError(place, " needs both a feature and a code. Fill it in, or remove it.")
        if (node := finder.find(feature)) is None:
            raise InputError(
                place,
                f" names {feature!r}, which is no feature of the model. {suggest(feature, names)}",
            )
        if codes.setdefault(node, code) != code:
            raise InputError(
                place,
                f" gives {feature!r} the code {code!r}, but it has {codes[node]!r}. Keep one.",
            )
    if not codes:
        source = Option("reason_codes") if isinstance(given, Mapping) else given
        raise InputError(source, " lists no feature. Give each feature with its code.")
    return codes


def _entries(given: ReasonCodes) -> Iterator[tuple[object, str, str]]:
    """Each entry's place, for a message, with its feature and its code."""
    if isinstance(given, Mapping):
        for feature, code in given.items():
            place = InputError("The entry for ", repr(feature), " in ", Option("reason_codes"))
            yield place, str(feature), "" if pd.isna(code) else str(code).strip()
        return
    if not isinstance(given, str | Path):
        raise InputError(
            Option("reason_codes"),
            f" takes a file's name, or a dictionary from feature to code, not a "
            f"{type(given).__name__}.",
        )
    with open_sheet(given, FileOptions(), HEADER) as sheet:
        finder = ColumnFinder(sheet.source, sheet.names)
        purpose = "for reason codes, which need the header feature,code"
        positions = [finder.require(name, purpose) for name in HEADER]
        for batch in sheet.batches:
            cells = (batch.columns[at].to_pylist() for at in positions)
            for line, feature, code in zip(batch.lines, *cells, strict=True):
                yield f"{sheet.source}, {sheet.row_word} {line}", feature or "", code or ""
