"""What the card's calculator is given: the model's tables, and the fields of its form.

templates/signoff/inference.js does with them what model/terms.py and model/attribution.py
do here.
"""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

from mcges.counts.smoothing import TIE_TOLERANCE
from mcges.explanations.explanation import NOISE
from mcges.exports.additive import common_bands, groups_of
from mcges.exports.cells.expression import NUMBER, UNREADABLE, Expression, Pattern, Source, in_order
from mcges.exports.cells.states import states_of
from mcges.exports.decision import Decision
from mcges.model.base import Model
from mcges.model.bins import number_labels, state_labels
from mcges.model.network import Network, NetworkAverage, score_tables_of
from mcges.model.rates import worst_miss
from mcges.model.score_table import ScoreTable
from mcges.model.terms import MAX_JOINT_STATES
from mcges.report.signoff.card import Card
from mcges.tables.columns.notation import DATE, DURATION
from mcges.tables.encoding.column import NumberLine
from mcges.tables.encoding.date_parts import source_nodes

MOST_NUMBERS = 200_000  # about 4 MB of the page
MOST_TABLES = 5_000
_EXAMPLES = {DATE: "a date such as 2024-01-31", DURATION: "seconds, or a time such as 1:30:00"}


@dataclass(frozen=True)
class Calculator:
    """Without `data`, `refusal` says why the page has none."""

    data: dict[str, Any] | None = None
    refusal: str = ""

    @property
    def script(self) -> str:
        """The JavaScript that the page carries."""
        return _script()

    @property
    def digest(self) -> str:
        """By which the page's policy allows this script, and no other."""
        return base64.b64encode(hashlib.sha256(_script().encode()).digest()).decode()


def calculator_of(card: Card) -> Calculator:
    """The card's calculator, or the reason why it has none."""
    model = card.model
    if not isinstance(model, NetworkAverage):
        return Calculator(refusal=f"it needs a sum of tables, and {model.why_no_network}")
    networks = model.networks()
    potentials = [network.potentials() for _, network in networks]
    terms = score_tables_of(model)
    tables = list(dict.fromkeys(table for some in (terms, *potentials) for table in some))
    n_numbers = sum(t.values.size + (0 if t.cells is None else t.cells.size) for t in tables)
    if n_numbers > MOST_NUMBERS or sum(map(len, potentials)) > MOST_TABLES:
        return Calculator(refusal="the model's tables are too large for a page")
    numbers = {table: at for at, table in enumerate(tables)}
    children = {
        t: f.child for _, network in networks for f in network.families for t in f.score_tables
    }
    decision, used = Decision(card.positive), [model.schema.nodes[name] for name in card.features]
    sources = source_nodes(model.columns)
    used = list(dict.fromkeys(x for node in used for x in (sources[node], node)))
    fields = [*used, *(node for node in range(len(model.columns)) if node not in used)]
    return Calculator(
        {
            "classes": model.schema.labels,
            "positive": None if card.positive_is_assumed else card.positive,
            "merits": decision.merits(model).tolist(),
            "rule": decision.in_words(model),
            "features": _features(model, tables),
            "fields": fields,
            "sources": sources,
            "used": len(used),
            "roughness": worst_miss(model),
            "reading": _reading(model, [x for x in fields if model.columns[sources[x]].is_numeric]),
            "tables": [_table(table, children.get(table), model) for table in tables],
            "networks": [
                {"weight": weight, "tables": [numbers[table] for table in own]}
                for (weight, _), own in zip(networks, potentials, strict=True)
            ],
            "attribution": _attribution(networks[0][1], numbers) if terms else None,
            "limits": {"tie": TIE_TOLERANCE, "reason": NOISE, "states": MAX_JOINT_STATES},
        }
    )


def _features(model: Model, tables: Sequence[ScoreTable]) -> list[dict[str, Any]]:
    joint = [table for table in tables if len(table.features) > 1]
    return [
        {
            "name": column.name,
            "states": state_labels(column),
            "missing": column.missing_state,
            "unit": column.notation.unit,
            "example": _EXAMPLES.get(
                column.notation.unit, f"a number such as 1234{column.notation.decimal or '.'}5"
            ),
            "bands": common_bands(node, joint, column.n_states).tolist(),
            "range": _range(model, node),
        }
        for node, column in enumerate(model.columns)
    ]


def _reading(model: Model, numeric: Sequence[int]) -> dict[str, Any]:
    """The expressions that take each numeric field's text to its state, as a list of parts."""
    states = states_of(model.columns, numeric, Source())
    places = {part: at for at, part in enumerate(in_order(states.values()))}

    def plain(argument: Any) -> Any:
        if isinstance(argument, Expression):
            return {"part": places[argument]}
        if isinstance(argument, NumberLine):
            return {"cuts": argument.without_codes.cuts, "states": argument.without_codes.states}
        return argument.regex if isinstance(argument, Pattern) else argument

    return {
        "parts": [[part.kind, part.operator, *map(plain, part.arguments)] for part in places],
        "states": {node: places[state] for node, state in states.items()},
        "number": NUMBER,
        "unreadable": UNREADABLE,
    }


def _table(table: ScoreTable, child: int | None, model: Model) -> dict[str, Any]:
    """`child` is known if the table is part of a family, and so sums to one over that feature."""
    sizes = model.schema.sizes
    return {
        "features": [int(node) for node in table.features],
        "child": None if child is None else int(child),
        "groups": table.groups and [groups_of(table, x, sizes[x]).tolist() for x in table.features],
        "shape": table.values.shape[:-1],
        "cells": None if table.cells is None else table.cells.T.tolist(),
        "values": table.values.reshape(-1, table.values.shape[-1]).tolist(),
    }


def _range(model: Model, node: int) -> dict[str, Any] | None:
    """The least and greatest number in training, also as the page writes them."""
    if not (spread := model.training and model.training.spreads.get(node)):
        return None
    words = " to ".join(number_labels([spread.low, spread.high], column := model.columns[node]))
    return {
        "low": spread.low,
        "high": spread.high,
        "words": words,
        "bins": len(column.cuts or ()) + 1,
    }


def _attribution(network: Network, numbers: Mapping[ScoreTable, int]) -> dict[str, Any]:
    attribution = network.attribution(network.frequencies)
    terms = zip(attribution.score_tables, attribution.effects, strict=True)
    return {
        "terms": [
            {"table": numbers[term], "effects": [e.tolist() for e in effects if len(effects) > 1]}
            for term, effects in terms
        ],
        "prior": network.log_prior.tolist(),
        "offsets": attribution.offsets.tolist(),
        "spreads": attribution.spreads.tolist(),
        "families": attribution.families,
    }


@cache
def _script() -> str:
    folder = files("mcges.report") / "templates" / "signoff"
    return "\n".join(
        (folder / name).read_text("utf-8") for name in ("inference.js", "calculator.js")
    )
