"""A fitted model's structure, as data and as text."""

from collections import defaultdict
from typing import TYPE_CHECKING, Protocol, runtime_checkable

import pandas as pd

from mcges.beyond.ensemble.model import Pool
from mcges.model.base import Model
from mcges.model.network import Network
from mcges.wording import counted, listed, printable, text_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

STATES_SHOWN = 6
PARENTS_SHOWN = 6
PARTNERS_SHOWN = 3
COMMON = 0.2  # the share of an average's weight from which an arc is worth showing


@runtime_checkable
class SelfDescribing(Protocol):
    """A model that is no network, such as an average of trees, and so brings its own views."""

    def describe(self) -> str: ...

    def dot(self) -> str: ...

    def figure(self) -> "Figure": ...

    def explain(self, row: pd.DataFrame, /) -> str: ...


def arc_weights(model: Model) -> dict[tuple[str, str], float]:
    """Each arc, with the share of an average's weight that its members hold; else with 1."""
    if isinstance(model, Pool):
        return model.arc_shares()
    if not hasattr(model, "members"):
        return dict.fromkeys(model.all_arcs, 1.0)
    weights: dict[tuple[str, str], float] = defaultdict(float)
    shares = model.weights / model.weights.sum()  # type: ignore[attr-defined]
    for member, share in zip(model.members, shares, strict=True):
        for arc in member.all_arcs:
            weights[arc] += share
    return {arc: round(float(weight), 9) for arc, weight in weights.items()}


def unused_features(model: Model) -> list[str]:
    used = set(model.features_used)
    return [column.name for column in model.columns if column.name not in used]


def summarise(model: Model) -> str:
    """What the model predicts, and each feature that it uses, with its parents and states."""
    if isinstance(model, SelfDescribing):
        return model.describe()
    classes = model.schema.state_names(model.schema.class_node)
    used = f"{len(model.features_used)} of {counted(len(model.columns), 'feature')}"
    lines = [
        f"Predicts {printable(model.target)}: {listed(classes, last=' or ')}.",
        f"Uses {used}.{_structure(model)}\n",
        (_pooled_features(model) if isinstance(model, Pool) else _nodes(model)) + "\n",
    ]
    if unused := unused_features(model):
        lines.append(f"Not used: {listed(unused, limit=100)}.")
    if model.costs is not None:
        labels = [printable(label) for label in classes]
        costs = pd.DataFrame(model.costs, labels, labels)
        lines.append(f"Predicts the least costly class. Costs, with a row per true class:\n{costs}")
    return "\n".join(lines).rstrip()


def _structure(model: Model) -> str:
    if isinstance(model, Network):
        return f" The network has {counted(len(model.arcs), 'arc')} among features."
    if isinstance(model, Pool):
        return (
            f" A pool of {counted(len(model.members), 'network')}, each with cuts of its own.\n"
            "A percentage is the share of the pool's weight in networks that hold the feature, "
            "or both."
        )
    if not hasattr(model, "members"):
        return ""
    return (
        f" An average of {counted(len(model.members), 'network')}.\n"
        f"A parent is listed with the share of them that have it, if that is {COMMON:.0%} or more."
    )


def _nodes(model: Model) -> str:
    parents = defaultdict(list)
    arcs = sorted(arc_weights(model).items(), key=lambda arc: (-arc[1], arc[0][0] != model.target))
    for (parent, child), weight in arcs:
        if weight >= COMMON:
            parents[child].append(parent if weight == 1 else f"{parent} ({weight:.0%})")
    shown = {model.target, *model.features_used}
    nodes = [model.schema.class_node, *range(model.schema.class_node)]
    rows = [
        [
            printable(name),
            listed(parents[name], PARENTS_SHOWN, last=", "),
            listed(model.schema.state_names(node), STATES_SHOWN, last=", "),
        ]
        for node in nodes
        if (name := model.schema.names[node]) in shown
    ]
    return text_table(["node", "parents", "states"], rows)


def _pooled_features(model: Pool) -> str:
    partners = defaultdict(list)
    for (one, other), share in model.pair_shares().items():
        partners[one].append(f"{other} ({share:.0%})")
        partners[other].append(f"{one} ({share:.0%})")
    rows = [
        [printable(name), f"{share:.0%}", listed(partners[name][:PARTNERS_SHOWN], last=", ")]
        for name, share in model.feature_shares().items()
    ]
    return text_table(["feature", "share", "most often with"], rows) if rows else ""
