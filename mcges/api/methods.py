"""Choosing methods by name, and turning what an analyst states into their parameters."""

import inspect
import logging
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from mcges.errors import InputError, McgesWarning, Option, suggest
from mcges.experiment.config.methods import import_classifier, is_import_path, own_entries
from mcges.presets import PRESETS, find_preset, learner_class
from mcges.tables.columns.nominal import loosely
from mcges.tables.columns.notation import DATE
from mcges.tables.encoding.column import as_number, as_numbers
from mcges.tables.encoding.new_frames import read_frame
from mcges.tables.files.sheet import ColumnFinder, folded
from mcges.tables.labelled import LabelledTable
from mcges.tables.matching import columns_of
from mcges.wording import listed

SEARCH = "MG_NB"  # takes every score and every constraint on arcs

NumbersByColumn = Mapping[str, Sequence[float | str]]
EVERY_COLUMN = ""  # in place of a name, for special codes


def method_name(typed: str) -> str:
    """A preset's name, from any letter case, or the import path of a classifier that exists."""
    name = next((name for name in PRESETS if folded(name) == folded(typed)), typed.strip())
    try:
        class_of(name)
    except InputError as error:
        if is_import_path(name) or "Did you mean" in str(error):
            raise
        raise InputError(error, " Or give a class of your own, as module.Class.") from None
    return name


def class_of(method: str) -> type:
    """The estimator class of a preset, or of an import path."""
    if is_import_path(method):
        return import_classifier(method)
    return learner_class(find_preset(method).learner)


def takes(method: str, parameter: str) -> bool:
    """Whether the method's estimator has a parameter of this name."""
    return parameter in inspect.signature(class_of(method)).parameters


def default_method(params: Mapping[str, Any]) -> str:
    """`auto`, unless the user states something that only the paper's search takes."""
    refused = [name for name in params if not takes("auto", name)]
    if not refused or not all(takes(SEARCH, name) for name in refused):
        return "auto"
    notice = McgesWarning(f"Using {SEARCH}, as auto has no ", _option(refused[0], params), ".")
    logging.getLogger(__name__).info(notice)
    return SEARCH


def _option(name: str, params: Mapping[str, Any]) -> Option:
    if name == "missing":
        return Option(name, params[name])
    is_field = name in (*Knowledge.__dataclass_fields__, "monotone", "class_weight")
    return Option(name) if is_field else Option("params", {name: params[name]})


def share_out(params: Mapping[str, Any], methods: Sequence[str]) -> list[dict[str, Any]]:
    """Each method as a config's entry, with the parameters that it takes."""
    for name in params:
        option = _option(name, params)
        unable = [method for method in methods if not takes(method, name)]
        if len(unable) == len(methods):
            able = [method for method in (SEARCH, "MGD") if takes(method, name)]
            example = f", such as {able[0]}" if able else ""
            raise InputError(
                option,
                f" does not apply to {' or '.join(methods)}. "
                f"Leave it out, or choose another method{example}.",
            )
        if unable:
            message = McgesWarning(option, f" does not apply to {', '.join(unable)}.")
            warnings.warn(message, stacklevel=2)
    for method in methods:
        _check_agrees(method, params)
    own = own_entries(list(filter(is_import_path, methods)), methods)
    return [
        own.get(method, {"name": method})
        | {"params": {k: v for k, v in params.items() if takes(method, k)}}
        for method in methods
    ]


def _check_agrees(method: str, params: Mapping[str, Any]) -> None:
    """Refuse a setting that would make a preset's name untrue, as 3 parents would KDB^1."""
    stem, has_limit, _ = method.partition("^")
    own = PRESETS[method].params if method in PRESETS else {}
    for name in ("penalty", *["max_parents"] * bool(has_limit)):
        if name in own and params.get(name, own[name]) != own[name]:
            plain = f", or choose {stem}" * (bool(has_limit) and stem in PRESETS)
            is_flag = name == "max_parents"
            raise InputError(
                Option(name, params[name]) if is_flag else _option(name, params),
                f" contradicts {method}, whose name stands for {own[name]}. Leave it out{plain}.",
            )


def ignored_settings(params: Mapping[str, Any], methods: Sequence[str]) -> list[str]:
    """A sentence for each setting that `share_out` keeps from some methods."""
    unable = {name: [method for method in methods if not takes(method, name)] for name in params}
    return [
        f"The setting {name} does not apply to {listed(some)}, which ran without it."
        for name, some in unable.items()
        if some
    ]


@dataclass(frozen=True)
class Knowledge:
    """Parameters for `fit_file`, whose columns and classes may be spelled in any letter case.

    `costs` holds (true class, predicted class, cost), and `params` any other parameter by name.
    Along the columns in `increasing`, the positive class's probability never falls, and along
    those in `decreasing` it never rises. `balanced` predicts as if all classes were equally common.
    `cuts`, `special`, `min_bin`, `max_features` and `max_bins` are as for
    `MCDiscriminativeClassifier`, but a column's number may be written as in the file: "5%". The
    rest are as for `MCGESClassifier`.
    """

    scoring: str | None = None
    max_parents: int | None = None
    required_arcs: Sequence[tuple[str, str]] = ()
    forbidden_arcs: Sequence[tuple[str, str]] = ()
    keep_features: Sequence[str] = ()
    augmented_naive_bayes: bool = False
    costs: Sequence[tuple[str, str, float]] = ()
    params: Mapping[str, Any] = field(default_factory=dict)
    increasing: Sequence[str] = ()
    decreasing: Sequence[str] = ()
    cuts: NumbersByColumn = field(default_factory=dict)
    special: NumbersByColumn | Sequence[float | str] = field(default_factory=dict)
    min_bin: int | None = None
    balanced: bool = False
    max_features: int | None = None
    max_bins: int | None = None

    def params_for(self, table: LabelledTable) -> dict[str, Any]:
        """The parameters that were stated, with names in the table's own spelling."""
        columns = _Columns(table)
        stated = {
            "scoring": self.scoring,
            "required_arcs": [columns.named(arc, "required_arcs") for arc in self.required_arcs],
            "forbidden_arcs": [columns.named(arc, "forbidden_arcs") for arc in self.forbidden_arcs],
            "keep_features": columns.named(self.keep_features, "keep_features"),
            "augmented_naive_bayes": self.augmented_naive_bayes,
            "costs": self._costs(list(map(str, table.labels.cat.categories))),
            "monotone": self._directions(columns),
            "cuts": columns.numbers(self.cuts, "cuts"),
            "special": columns.special(self.special),
            "class_weight": self.balanced and "balanced",
        }
        params: dict[str, Any] = {name: value for name, value in stated.items() if value}
        limits = {"max_parents": self.max_parents, "min_bin": self.min_bin}
        limits |= {"max_features": self.max_features, "max_bins": self.max_bins}
        params |= {name: value for name, value in limits.items() if value is not None}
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

    def _directions(self, columns: "_Columns") -> dict[str, int]:
        rising = columns.named(self.increasing, "increasing")
        falling = columns.named(self.decreasing, "decreasing")
        if both := [name for name in rising if name in falling]:
            options = Option("increasing"), " and ", Option("decreasing")
            raise InputError(f"{both[0]!r} is named by ", *options, ". Choose one.")
        return dict.fromkeys(rising, 1) | dict.fromkeys(falling, -1)


class _Columns:
    def __init__(self, table: LabelledTable) -> None:
        self._table = table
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

    def numbers(self, given: NumbersByColumn, parameter: str) -> dict[str, list[float]]:
        by_name: dict[str, list[float]] = {}
        for typed, values in given.items():
            for name in self.named([typed], parameter):
                if name in by_name:
                    raise InputError(Option(parameter), f" names {name!r} twice. Keep one.")
                by_name[name] = [self._number(name, value, parameter) for value in values]
        return by_name

    def special(self, given: NumbersByColumn | Sequence[float | str]) -> dict[str, list[float]]:
        """A shared code is added to the own codes of each numeric column that holds it."""
        named = dict(given) if isinstance(given, Mapping) else {EVERY_COLUMN: given}
        shared = [self._shared_code(typed) for typed in named.pop(EVERY_COLUMN, ())]
        own = self.numbers(named, "special")
        for name in self._numeric() if shared else ():
            if held := [code for code in shared if self._holds(name, code)]:
                own[name] = [*held, *(code for code in own.get(name, ()) if code not in held)]
        return own

    def _holds(self, name: str, code: float) -> bool:
        return bool((as_numbers(self._table.features[name]) == code).any())

    def _numeric(self) -> list[str]:
        columns = columns_of(self._table)[:-1]
        return [c.name for c in columns if c.is_numeric and c.notation.unit != DATE]

    def _shared_code(self, typed: float | str) -> float:
        start = Option("special"), f" gives the code {typed!r}"
        if (code := as_number(str(typed).replace(",", "."))) is None:
            remedy = "Write it as -9, or name its column, as in months=-9."
            raise InputError(*start, f", which is no number. {remedy}")
        if not (names := self._numeric()):
            raise InputError(*start, ", but no feature holds numbers.")
        if not any(self._holds(name, code) for name in names):
            raise InputError(
                *start, ", which is in no numeric column. Correct it, or leave it out."
            )
        return code

    def _number(self, name: str, typed: float | str, parameter: str) -> float:
        column = {column.name: column for column in columns_of(self._table)}[name]
        start = Option(parameter), f" gives {name!r} "
        if not column.is_numeric:
            remedy = "If they are numbers, use ", Option("numeric", [name]), "."
            raise InputError(*start, "numbers, but it holds categories. ", *remedy)
        try:
            if (number := as_number(str(typed))) is None:
                read = read_frame(pd.DataFrame({name: [typed]}, dtype=object), [column])
                number = as_numbers(read[name]).item()
        except InputError:
            number = float("nan")
        if number != number:
            raise InputError(*start, f"{typed!r}, which is no number. Write it as 18 or 2.5.")
        cells = self._table.features[name]
        low, high = cells.min(), cells.max()
        if not (low <= number < high if parameter == "cuts" else cells.eq(number).any()):
            fault = "divides no rows" if parameter == "cuts" else "is in no row"
            doubt = f"{typed}, which {fault}: its numbers run from {low:.10g} to {high:.10g}."
            warnings.warn(McgesWarning(*start, doubt), stacklevel=2)
        return number


def _class(typed: str, classes: list[str]) -> str:
    alike = [label for label in classes if loosely(label) == loosely(typed).removesuffix(".0")]
    if typed not in classes and len(alike) != 1:
        raise InputError(
            Option("costs"), f" names {typed!r}, which is no class. {suggest(typed, classes)}"
        )
    return typed if typed in classes else alike[0]
