"""Correcting a fitted model: what `edit` and `recalibrate` do."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from mcges.api.revisions import Parent
from mcges.assessment.disclosure import FEWEST_OF_A_CLASS
from mcges.assessment.fingerprint import Fingerprint
from mcges.errors import InputError, Option
from mcges.mgd.editing.edit import Editing
from mcges.mgd.editing.recalibration import fitted_line, shift_to, with_line, with_shift
from mcges.mgd.editing.request import Request, node_of
from mcges.mgd.estimator import MCDiscriminativeClassifier
from mcges.mgd.model import DiscriminativeNetwork
from mcges.model.history import EDIT, RECALIBRATION, Revision
from mcges.model.profiling import hashes_of, numbers_of
from mcges.tables.files.opening import Source
from mcges.wording import listed

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

EDITS = ("remove", "remove_interaction", "pool", "cuts", "set", "increasing", "decreasing")
MOST_SHOWN = 3  # features whose effects a recalibration keeps, as all change alike
NO_ROWS = (
    "No rows were given, so nothing was refitted or measured. The importances and the spread of "
    "the scores are estimated from the network."
)


def edit(
    classifier: MCDiscriminativeClassifier,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    remove: str | Sequence[str] = (),
    remove_interaction: Sequence[Sequence[str]] = (),
    pool: Mapping[str, Sequence[Any]] | None = None,
    cuts: Mapping[str, Sequence[float]] | None = None,
    set: Sequence[tuple[str, Any, float]] = (),
    increasing: str | Sequence[str] = (),
    decreasing: str | Sequence[str] = (),
    note: str = "",
    positive: Any = None,
    weights: ArrayLike | None = None,
    counts: ArrayLike | None = None,
) -> MCDiscriminativeClassifier:
    """A corrected copy of a fitted MGD, as `mcges edit` makes.

    Parameters
    ----------
    classifier
        It is not changed.
    X, y
        Labelled rows, usually those that it was fitted on. With them, the terms that were not
        touched are refitted round the edit. `cuts` and a direction need them.
    remove, remove_interaction
        Features to take out, and pairs of features that are to act apart.
    pool
        Such as ``{"job": ["clerk", "typist"]}``: values that count as one, or several such lists.
    cuts
        Such as ``{"age": [25, 65]}``: exactly these intervals.
    set
        Such as ``[("job", "clerk", 0.2)]``: the effect of a value, or of the interval that holds
        it, in log-odds of the positive class, on the scale of the old model's card. Its rows
        move by the new effect less the old, against the feature's other values.
    increasing, decreasing
        Features along which the positive class's probability never falls, or never rises.
    note
        Why, to be kept in the model and shown on its card.
    positive
        The positive class, if the model has none.
    weights, counts
        How important each row is, or how often it occurred.

    Returns
    -------
    A new classifier. Print ``model_.history[-1]`` for the change in each measure.
    """
    parent = Parent.of(classifier, X, y, weights, counts)
    given = (remove, remove_interaction, pool, cuts, set, increasing, decreasing)
    return _edited(
        parent, dict(zip(EDITS, given, strict=True)), note, positive, _ordered(X, parent)
    )


def edit_file(
    model: str | Path,
    data: Source | None = None,
    *,
    output: str | Path,
    note: str = "",
    positive: str | None = None,
    **options: Any,
) -> Revision:
    """Edit a model file and write the result to `output`, as `mcges edit` does.

    `options` are those of `edit`, and those with which `evaluate_file` reads the rows.
    """
    edits = {name: options.pop(name, None) for name in EDITS}
    parent = Parent.of_files(model, data, output, **options)
    return _saved(_edited(parent, edits, note, positive, ()), output)


def recalibrate(
    classifier: MCDiscriminativeClassifier,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    base_rate: float | None = None,
    note: str = "",
    positive: Any = None,
    weights: ArrayLike | None = None,
    counts: ArrayLike | None = None,
) -> MCDiscriminativeClassifier:
    """A copy of a fitted MGD whose probabilities suit other rows, as `mcges recalibrate` makes.

    Parameters
    ----------
    classifier
        It is not changed.
    X, y
        Labelled rows, which give one slope, and an intercept for each class.
    base_rate
        In place of rows: the share of the positive class. Only the intercept moves.
    note, positive, weights, counts
        As for `edit`.

    Returns
    -------
    A new classifier. Print ``model_.history[-1]`` for the slope and the change in each measure.
    """
    return _recalibrated(Parent.of(classifier, X, y, weights, counts), base_rate, note, positive)


def recalibrate_file(
    model: str | Path,
    data: Source | None = None,
    *,
    output: str | Path,
    base_rate: float | None = None,
    note: str = "",
    positive: str | None = None,
    **options: Any,
) -> Revision:
    """Recalibrate a model file and write the result to `output`, as `mcges recalibrate` does.

    `options` are those with which `evaluate_file` reads the rows.
    """
    parent = Parent.of_files(model, data, output, **options)
    return _saved(_recalibrated(parent, base_rate, note, positive), output)


def _saved(classifier: MCDiscriminativeClassifier, output: str | Path) -> Revision:
    classifier.save(output)
    return classifier.model_.history[-1]


def _edited(
    parent: Parent, edits: Mapping[str, Any], note: str, positive: Any, ordered: Collection[str]
) -> MCDiscriminativeClassifier:
    old, request = parent.model, _request(parent, edits, positive, ordered)
    parent.check_enough_to_refit()
    editing = Editing(request, parent.data, parent.overlap)
    model = editing.run(parent.classifier.min_bin)
    model.positive = old.positive if positive is None else request.positive
    model.class_weights = old.class_weights
    basis = NO_ROWS
    if parent.data is not None and model.training is not None:
        basis = f"The other terms were refitted. {parent.rows_in_words()}"
        basis += " The counts on its card are now of these rows." * (parent.overlap < 1)
        same = old.training.table if old.training and parent.overlap == 1 else None
        model.training.table = parent.source or same
    steps = [*request.steps, *editing.outcomes]
    revision = Revision(EDIT, steps, request.holds, basis, note=str(note or ""))
    classifier = parent.revised(model, revision, request.touched)
    names, changed = old.schema.names[:-1], (*request.recut, *request.removed)
    cuts = {k: v for k, v in (classifier.cuts or {}).items() if node_of(k, names) not in changed}
    cuts |= {names[node]: list(model.columns[node].cuts or ()) for node in request.recut}
    classifier.cuts = cuts or None
    return classifier


def _request(
    parent: Parent, edits: Mapping[str, Any], positive: Any, ordered: Collection[str]
) -> Request:
    old = parent.model
    request = Request(
        old, parent.holds, parent.constraints, list(old.columns), old.positive_class(positive)
    )
    request.remove(_names(edits["remove"], old))
    for pair in _entries(edits["remove_interaction"]):
        request.remove_interaction(pair)
    for name, pools in _by_column(edits, "pool").items():
        for values in _entries(pools):
            request.pool(name, values)
    for name, cuts in _by_column(edits, "cuts").items():
        request.cut(name, cuts, parent.classifier.max_bins)
    for sign, option in ((1, "increasing"), (-1, "decreasing")):
        for name in _names(edits[option], old):
            request.direct(name, sign, ordered)
    for entry in _entries(edits["set"]):
        if len(entry) != 3:
            raise InputError(Option("set"), " needs a feature, a value and its log-odds.")
        request.set(*entry)
    if not request.steps:
        raise InputError("No edit was asked for. Give one, such as ", Option("remove"), ".")
    if parent.data is None and (needy := [*request.recut, *request.signs]):
        raise InputError(
            f"New cuts or a direction for {old.schema.names[needy[0]]!r} must be fitted to rows. "
            "Give labelled rows too, such as those that the model was fitted on."
        )
    return request


def _names(given: Any, model: DiscriminativeNetwork) -> list[Any]:
    """A text that names no feature may list several, with commas."""
    names: list[Any] = []
    for name in [given] if isinstance(given, str | int) else () if given is None else given:
        is_list = isinstance(name, str) and name not in model.schema.nodes
        names += map(str.strip, str(name).split(",")) if is_list else [name]
    return list(dict.fromkeys(names))


def _entries(given: Any) -> list[Sequence[Any]]:
    """A list of lists, from that or from one list alone."""
    items = list(given) if pd.api.types.is_list_like(given) else [given] * (given is not None)
    return list(map(list, items)) if all(map(pd.api.types.is_list_like, items)) else [items]


def _by_column(edits: Mapping[str, Any], option: str) -> Mapping[Any, Any]:
    if edits[option] is not None and not isinstance(edits[option], Mapping):
        raise InputError(Option(option), " must be a dictionary by column.")
    return edits[option] or {}


def _ordered(X: Any, parent: Parent) -> list[str]:
    """The ordered categories of X whose values the model holds in that order."""
    dtypes = {str(k): dtype for k, dtype in X.dtypes.items()} if isinstance(X, pd.DataFrame) else {}
    return [
        column.name
        for column in parent.model.columns
        if getattr(dtype := dtypes.get(column.name), "ordered", False)
        and not column.is_numeric
        and [v for v in getattr(dtype, "categories", ()) if v in (column.values or ())]
        == list(column.values or ())
    ]


def _recalibrated(
    parent: Parent, base_rate: float | None, note: str, positive: Any
) -> MCDiscriminativeClassifier:
    old = parent.model
    if (parent.data is None) == (base_rate is None):
        raise InputError("Give either labelled rows or ", Option("base_rate"), ", and not both.")
    model, revision = (
        _by_rows(parent) if base_rate is None else _by_rate(parent, base_rate, positive)
    )
    model.positive = old.positive if positive is None else old.positive_class(positive)
    nodes = [old.schema.nodes[name] for name in old.features_used]
    if old.training is not None and (effects := old.training.effects) is not None:
        nodes.sort(key=lambda node: -effects.importances[node])
    classifier = parent.revised(model, replace(revision, note=str(note or "")), nodes[:MOST_SHOWN])
    classifier.class_weight = None
    return classifier


def _by_rate(parent: Parent, rate: float, positive: Any) -> tuple[DiscriminativeNetwork, Revision]:
    old, holds = parent.model, parent.holds
    if not (isinstance(rate, Real) and 0 < float(rate) < 1):
        raise InputError(Option("base_rate"), f" is {rate!r}. Give a share between 0 and 1.")
    c = old.required_positive(positive, Option("base_rate"))
    shift = shift_to(old, c, rate)
    step = (
        f"Moved the base rate of {old.schema.labels[c]} from {np.exp(old.log_prior[c]):.3g} to "
        f"{rate:g}, which adds {shift[c]:.4f} to its log-odds."
    )
    holds = replace(holds, tilt=tuple((shift + np.array(holds.tilt or 0.0)).tolist()))
    basis = "Nothing was measured. This assumes that the cases of each class are as they were."
    return with_shift(old, shift), Revision(RECALIBRATION, [step], holds, basis)


def _by_rows(parent: Parent) -> tuple[DiscriminativeNetwork, Revision]:
    old, data, labels = parent.model, parent.data, parent.model.schema.labels
    assert data is not None
    if (rows := np.bincount(data.y, data.counts, len(labels))).min() < FEWEST_OF_A_CLASS:
        raise InputError(
            f"The rows have too few of {labels[rows.argmin()]!r} to give it an intercept. Give at "
            f"least {FEWEST_OF_A_CLASS} of each class, or use ",
            Option("base_rate"),
            ".",
        )
    wanted = data.weights[:, None] * np.eye(len(labels))[data.y]
    line, covariance = fitted_line(old.scores(data.codes), wanted)
    holds = replace(parent.holds, tilt=())
    model = with_line(old, line, covariance, parent.constraints, holds)
    if model.training is not None and parent.overlap < 1:
        hashes = hashes_of(numbers_of(old.columns, data.frame), data.codes, data.y, data.counts)
        model.training.also_seen += (Fingerprint.of(hashes),)
    intercepts = [f"{a:.4f} for {c}" for a, c in zip(line[1:], labels[1:], strict=True)]
    against = labels[0]
    if len(labels) == 2 and old.described_class() == 0:
        intercepts, against = [f"{-line[1]:.4f} for {labels[0]}"], labels[1]
    step = (
        f"Recalibrated with slope {line[0]:.4f} (standard error {covariance[0, 0] ** 0.5:.2g}), "
        f"and intercept {listed(intercepts, len(labels))} against {against}."
    )
    return model, Revision(RECALIBRATION, [step], holds, parent.rows_in_words())
