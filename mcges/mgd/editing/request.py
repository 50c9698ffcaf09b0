"""What an edit asks for, checked against the columns, the constraints and earlier edits."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from mcges.errors import InputError, Option, suggest
from mcges.graph.constraints import Constraints
from mcges.mgd.knowledge import MOST_CUTS, ordered_values
from mcges.mgd.model import DiscriminativeNetwork
from mcges.model.history import Holds
from mcges.tables.categories import advice_on_value
from mcges.tables.columns.notation import DATE, LOST_BY_PANDAS
from mcges.tables.encoding.column import MISSING_NAME, UNSEEN, Column, as_number, as_numbers, plain
from mcges.tables.encoding.date_parts import source_nodes
from mcges.wording import listed

LARGEST_EFFECT = 20  # in log-odds
EARLIER = "Edit the model from before that edit."


@dataclass
class Request:
    """An edit by node, which is built up one option at a time. Directions come before `set`."""

    model: DiscriminativeNetwork
    earlier: Holds
    constraints: Constraints
    columns: list[Column]
    """As the edit leaves them."""
    positive: int | None
    removed: list[int] = field(default_factory=list)
    parted: list[tuple[int, int]] = field(default_factory=list)
    pooled: list[int] = field(default_factory=list)
    recut: list[int] = field(default_factory=list)
    signs: dict[int, int] = field(default_factory=dict)
    effects: dict[tuple[int, int], float] = field(default_factory=dict)
    """By node and new state, in log-odds of the second class."""
    steps: list[str] = field(default_factory=list)

    @property
    def touched(self) -> list[int]:
        """The features that the edit names."""
        nodes = [*self.removed, *self.pooled, *self.recut, *self.signs]
        return sorted({*nodes, *(n for n, _ in self.effects), *(n for p in self.parted for n in p)})

    @property
    def holds(self) -> Holds:
        """Those of the earlier edits and of this one."""
        removed = (*self.earlier.removed, *self.removed)
        names = {node: [*states] for node, states in self.earlier.set_states.items()}
        for node, state in self.effects:
            names[node] = sorted({*names.get(node, ()), self.columns[node].state_names[state]})
        signs = {n: s for n, s in (self.earlier.signs | self.signs).items() if n not in removed}
        return Holds(removed, signs, names, self.earlier.tilt)

    def remove(self, names: Iterable[Any]) -> None:
        """Take features out. A date takes its month, weekday and hour with it."""
        named = {self._node(name, "remove") for name in names}
        for node, source in enumerate(source_nodes(self.columns)):
            if named.isdisjoint((node, source)) or node in self.earlier.removed:
                continue
            name, required = self.columns[node].name, self.constraints.required
            if required[node].any() or required[:, node].any():
                raise InputError(
                    f"{name!r} had to be kept when the model was fitted, so it cannot be removed. "
                    "Fit the model again without that constraint."
                )
            self._refuse_if_set(node, "removed")
            self.removed.append(node)
            self.steps.append(f"Removed {name}.")

    def remove_interaction(self, pair: Sequence[Any]) -> None:
        """Let two features act apart."""
        if isinstance(pair, str) or len(pair) != 2 or pair[0] == pair[1]:
            raise InputError(Option("remove_interaction"), " needs pairs of different features.")
        a, b = (self._node(name, "remove_interaction") for name in pair)
        first, second = self.columns[a].name, self.columns[b].name
        if not any({first, second} <= {*names} for names in self.model.interactions):
            known = listed(" x ".join(names) for names in self.model.interactions) or "none"
            raise InputError(f"{first!r} and {second!r} do not interact. The model has: {known}.")
        if self.constraints.required[a, b] or self.constraints.required[b, a]:
            raise InputError(
                f"An arc between {first!r} and {second!r} was required when the model was fitted. "
                "Fit it again without that constraint."
            )
        self.parted.append((a, b))
        self.steps.append(f"Removed the interaction of {first} and {second}.")

    def pool(self, name: Any, values: Sequence[Any]) -> None:
        """Let these values count as one."""
        column = self.columns[node := self._node(name, "pool")]
        if column.is_numeric or column.part:
            remedy = ("Join a number's intervals with ", Option("cuts"), ".")
            raise InputError(f"{column.name!r} holds no categories to pool. ", *remedy)
        states = list(dict.fromkeys(_state(column, value) for value in values))
        if len(states) < 2 or column.missing_state in states:
            raise InputError(
                Option("pool"),
                f" needs two or more values of {column.name!r} that are still "
                "apart. A missing cell cannot be one of them.",
            )
        if node in self.earlier.signs and max(states) - min(states) >= len(states):
            raise InputError(f"{column.name!r} has a direction, so pool only neighbouring values.")
        self._refuse_if_set(node, "pooled", [column.state_names[state] for state in states])
        pool = tuple(value for state in states for value in column.members[state])
        pools = (*(each for each in column.notation.pools if each[0] not in pool), pool)
        kept = tuple(value for value in column.values or () if value not in pool[1:])
        notation = replace(column.notation, pools=pools)
        self.columns[node] = replace(column, values=kept, notation=notation)
        self.pooled += [node] * (node not in self.pooled)
        self.steps.append(f"Pooled {listed(map(str, pool), len(pool))} in {column.name}.")

    def cut(self, name: Any, given: Any, most_bins: int | None) -> None:
        """Give a number exactly these intervals."""
        column = self.columns[node := self._node(name, "cuts")]
        if not column.is_numeric:
            raise InputError(
                f"{column.name!r} holds categories. Join them with ", Option("pool"), "."
            )
        typed = list(given) if pd.api.types.is_list_like(given) else [given]
        cuts = sorted(_number(column, each) for each in typed)
        if not (0 < len({*cuts}) == len(cuts) <= MOST_CUTS and np.isfinite(cuts).all()):
            raise InputError(
                Option("cuts"),
                f" gives {column.name!r} {given!r:.60}. "
                f"Give up to {MOST_CUTS} finite numbers, none twice.",
            )
        if most_bins is not None and len(cuts) >= most_bins:
            raise InputError(
                f"The model was fitted with at most {most_bins} intervals of a number. "
                f"Give {column.name!r} fewer cuts, or fit it again."
            )
        self._refuse_if_set(node, "cut again")
        self.columns[node] = replace(column, cuts=tuple(cuts))
        self.recut.append(node)
        self.steps.append(f"Cut {column.name} at {listed(map(_as_typed, typed), MOST_CUTS)}.")

    def direct(self, name: Any, sign: int, ordered: Collection[str]) -> None:
        """Impose a direction on the positive class. `ordered` names the ordered categories."""
        option = "increasing" if sign > 0 else "decreasing"
        column = self.columns[node := self._node(name, option)]
        own = sign * self._towards_positive(option)
        has_order = column.is_numeric or column.name in ordered or node in self.earlier.signs
        if not has_order and ordered_values(column, pd.Series(dtype=object)) != column.values:
            raise InputError(
                f"The model knows no order of the categories of {column.name!r}. Fit it again "
                "with their order and the direction, or give each an effect with ",
                Option("set"),
                ".",
            )
        if (self.earlier.signs | self.signs).get(node, own) != own:
            raise InputError(
                Option(option),
                f" contradicts the direction that {column.name!r} already has. "
                "Keep one, or start from a model that was not given it.",
            )
        self.signs[node] = own
        label, never = self.model.schema.labels[self.positive or 0], ("rises", "falls")[sign > 0]
        self.steps.append(f"Imposed that as {column.name} rises, P({label}) never {never}.")

    def set(self, name: Any, value: Any, log_odds: Any) -> None:
        """Give one value, or the interval that holds it, this effect on the positive class."""
        column = self.columns[node := self._node(name, "set")]
        state, effect = _state(column, value), as_number(plain(log_odds))
        if effect is None or not abs(effect) <= LARGEST_EFFECT:
            raise InputError(
                Option("set"),
                f" gives the log-odds {log_odds!r}. "
                f"Give a number from -{LARGEST_EFFECT} to {LARGEST_EFFECT}.",
            )
        finding = replace(self.model.schema, columns=tuple(self.columns)).finding(node, state)
        if state == column.missing_state:
            finding = f"a missing {column.name}"
        elif column.is_numeric and column.state_names[state] == "any":
            finding = f"a known {column.name}"
        if (node, state) in self.effects:
            raise InputError(Option("set"), f" gives two effects for {finding}. Keep one.")
        self.effects[node, state] = effect * self._towards_positive("set")
        label = self.model.schema.labels[self.positive or 0]
        self.steps.append(f"Set the effect of {finding} to {effect:g} in log-odds of {label}.")

    def _towards_positive(self, option: str) -> int:
        if len(self.model.classes) != 2:
            n_classes = len(self.model.classes)
            raise InputError(Option(option), f" needs two classes, and the model has {n_classes}.")
        if self.positive is None:
            self.model.required_positive(None, Option(option))
        return 1 if self.positive else -1

    def _node(self, name: Any, option: str) -> int:
        names = [column.name for column in self.columns]
        if (node := node_of(name, names)) is None:
            hint = suggest(name, names)
            raise InputError(Option(option), f" names {name!r}, which is no feature. {hint}")
        if node in self.earlier.removed:
            raise InputError(f"An earlier edit removed {names[node]!r}. {EARLIER}")
        if node in self.removed:
            raise InputError(f"{names[node]!r} is removed, and named by ", Option(option), " too.")
        return node

    def _refuse_if_set(self, node: int, done: str, states: Sequence[str] | None = None) -> None:
        for state in self.earlier.set_states.get(node, ()):
            if states is None or state in states:
                raise InputError(
                    f"An earlier edit set the effect of {state!r} in {self.columns[node].name!r}, "
                    f"which would be lost if it were {done}. {EARLIER}"
                )


def node_of(name: Any, names: Sequence[str]) -> int | None:
    """A feature by name or by position, which a model file may hold as text."""
    if str(name) in names:
        return names.index(str(name))
    return int(name) if str(name).isdecimal() and int(name) < len(names) else None


def holds_of(model: DiscriminativeNetwork, monotone: Mapping[Any, int] | None) -> Holds:
    """What an edit must respect: that of the last revision, or else what was declared at fit."""
    if model.history:
        return model.history[-1].holds
    names, towards = model.schema.names[:-1], 1 if model.positive_class() else -1
    nodes = ((node_of(name, names), sign) for name, sign in (monotone or {}).items())
    signs = {node: int(sign) * towards for node, sign in nodes if sign and node is not None}
    weights = model.class_weights
    return Holds(signs=signs, tilt=() if weights is None else tuple(np.log(weights).tolist()))


def _state(column: Column, value: Any) -> int:
    """By its name on the card, or as a cell would be read."""
    if value is None or pd.isna(value):
        state = column.missing_state
    elif str(value) in column.state_names:
        state = column.state_names.index(str(value))
    elif column.is_numeric:
        number = _number(column, value)
        state = column.number_line.state(number) if math.isfinite(number) else UNSEEN
    else:
        state = int(column.encode_factorized(np.zeros(1, int), [plain(value)])[0])
    marks = ("", "?", MISSING_NAME, *column.notation.na, *LOST_BY_PANDAS)
    if state == UNSEEN and (pd.isna(value) or str(value).strip() in marks):
        if not column.has_missing:
            raise InputError(f"The model has no effect for a missing cell of {column.name!r}.")
        return column.missing_state
    if state == UNSEEN:
        hint = "Give a number." if column.is_numeric else advice_on_value(value, column.state_names)
        raise InputError(f"The model knows no value {value!r} of {column.name!r}. {hint}")
    return state


def _number(column: Column, given: Any) -> float:
    """NaN for what is no number."""
    try:
        if column.notation.unit == DATE and as_number(plain(given)) is None:
            return float(as_numbers(pd.to_datetime(pd.Series([given]), format="ISO8601"))[0])
        text = str(given).replace(",", ".") if column.notation.decimal == "," else str(given)
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        return math.nan


def _as_typed(given: Any) -> str:
    return str(plain(given))
