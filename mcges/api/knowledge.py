"""From what an analyst states about a table to an estimator's parameters."""

import inspect
import logging
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from mcges.errors import InputError, McgesWarning, Option, suggest
from mcges.presets import PRESETS, find_preset, learner_class
from mcges.tables.columns.nominal import loosely
from mcges.tables.files.names import ColumnFinder, folded
from mcges.tables.labelled import LabelledTable

SEARCH = "MG_NB"  # takes all of `Knowledge`


@dataclass(frozen=True)
class Knowledge:
    """Parameters for `fit_file`, whose columns and classes may be spelled in any letter case.

    `costs` holds (true class, predicted class, cost), and `params` any other parameter by name.
    The rest are as for `MCGESClassifier`.
    """

    scoring: str | None = None
    max_parents: int | None = None
    required_arcs: Sequence[tuple[str, str]] = ()
    forbidden_arcs: Sequence[tuple[str, str]] = ()
    keep_features: Sequence[str] = ()
    augmented_naive_bayes: bool = False
    costs: Sequence[tuple[str, str, float]] = ()
    params: Mapping[str, Any] = field(default_factory=dict)

    def params_for(self, table: LabelledTable) -> dict[str, Any]:
        """Those that were stated, in the table's own spelling."""
        columns = _Columns(table)
        stated = {
            "scoring": self.scoring,
            "required_arcs": [columns.named(arc, "required_arcs") for arc in self.required_arcs],
            "forbidden_arcs": [columns.named(arc, "forbidden_arcs") for arc in self.forbidden_arcs],
            "keep_features": columns.named(self.keep_features, "keep_features"),
            "augmented_naive_bayes": self.augmented_naive_bayes,
            "costs": self._costs(list(table.labels.cat.categories)),
        }
        params: dict[str, Any] = {name: value for name, value in stated.items() if value}
        if self.max_parents is not None:
            params["max_parents"] = self.max_parents
        if self.scoring == "cost" and not (self.costs or "costs" in self.params):
            raise InputError(
                Option("scoring", "cost"),
                " needs costs. Give each with ",
                Option("costs"),
                " TRUE PREDICTED COST.",
            )
        return {**params, **self.params}

    def _costs(self, classes: list[str]) -> dict[str, dict[str, float]]:
        costs: dict[str, dict[str, float]] = {}
        for truth, predicted, cost in self.costs:
            costs.setdefault(_class(truth, classes), {})[_class(predicted, classes)] = cost
        return costs


class _Columns:
    def __init__(self, table: LabelledTable) -> None:
        self._notes = {r.name: r.note for r in table.readings if r.kind == "left out"}
        self._names = [*table.features.columns, str(table.labels.name), *self._notes]
        self._finder = ColumnFinder(table.name, self._names)

    def named(self, typed: Sequence[str], parameter: str) -> list[str]:
        option = Option(parameter)
        names = [self._names[at] for at in self._finder.require_all(typed, "for ", option)]
        for name in names:
            if name in self._notes:
                raise InputError(
                    option,
                    f" names {name!r}, which is left out ({self._notes[name]}). Use it with ",
                    Option("keep", [name]),
                    ", or do not name it.",
                )
        return names


def _class(typed: str, classes: list[str]) -> str:
    alike = [label for label in classes if loosely(label) == loosely(typed).removesuffix(".0")]
    if typed not in classes and len(alike) != 1:
        raise InputError(
            Option("costs"), f" names {typed!r}, which is no class. {suggest(typed, classes)}"
        )
    return typed if typed in classes else alike[0]


def preset_name(typed: str) -> str:
    """A preset's name, from any letter case."""
    name = next((name for name in PRESETS if folded(name) == folded(typed)), typed)
    find_preset(name)
    return name


def takes(method: str, parameter: str) -> bool:
    return parameter in inspect.signature(learner_class(find_preset(method).learner)).parameters


def default_method(params: Mapping[str, Any]) -> str:
    """`auto`, unless the user states something that only the paper's search takes."""
    refused = [name for name in params if not takes("auto", name)]
    if not refused or not all(takes(SEARCH, name) for name in refused):
        return "auto"
    notice = McgesWarning(f"Using {SEARCH}, as auto has no ", _option(refused[0], params), ".")
    logging.getLogger(__name__).info(notice)
    return SEARCH


def _option(name: str, params: Mapping[str, Any]) -> Option:
    is_field = name in Knowledge.__dataclass_fields__
    return Option(name) if is_field else Option("params", {name: params[name]})


def share_out(params: Mapping[str, Any], methods: Sequence[str]) -> list[dict[str, Any]]:
    """Each method as a config's entry, with the parameters that it takes."""
    for name in params:
        option = _option(name, params)
        unable = [method for method in methods if not takes(method, name)]
        if len(unable) == len(methods):
            example = f", such as {SEARCH}" if takes(SEARCH, name) else ""
            raise InputError(
                option,
                f" does not apply to {' or '.join(methods)}. "
                f"Leave it out, or choose another method{example}.",
            )
        if unable:
            message = McgesWarning(option, f" does not apply to {', '.join(unable)}.")
            warnings.warn(message, stacklevel=2)
    return [
        {"name": method, "params": {k: v for k, v in params.items() if takes(method, k)}}
        for method in methods
    ]
