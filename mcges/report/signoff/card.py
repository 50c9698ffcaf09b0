"""A model's card: what it was trained on, what it relies on, and what it was told."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pandas as pd

from mcges.errors import InputError
from mcges.model.base import Model
from mcges.model.file import SavedModel
from mcges.model.training import Validation, joined_pairs, pairs_counted
from mcges.presets import LEARNERS, learner_of
from mcges.report.signoff.constraints import constraints_of
from mcges.report.signoff.effects import Effect, EffectReader
from mcges.report.signoff.held_out import held_out
from mcges.report.signoff.interactions import Interaction, interactions_of

if TYPE_CHECKING:
    from mcges.model.drawing.diagram import Diagram
    from mcges.model.estimator import BaseClassifier

MOST_EFFECTS = 300
MOST_CLASSES = 6
MOST_NODES = 20


@dataclass(frozen=True, eq=False)
class Card:
    """`method` names the classifier, `about` says in a line what that is, and `params` are its."""

    model: Model
    positive: int | None
    method: str
    about: str
    params: Mapping[str, Any]
    file_name: str = ""
    sha256: str = ""
    """Ties what was signed off to one model file."""
    positive_is_assumed: bool = False
    """Whether nobody named `positive`, which is then just the rarer of two classes."""

    @cached_property
    def classes(self) -> list[int]:
        """Those whose odds the effects show: the positive one, or else the commonest few."""
        if self.positive is not None:
            return [self.positive]
        training, n_classes = self.model.training, len(self.model.classes)
        counts = np.ones(n_classes) if training is None else training.class_counts
        return sorted(np.argsort(-counts, kind="stable")[:MOST_CLASSES].tolist())

    @property
    def labels(self) -> list[str]:
        return [self.model.schema.labels[c] for c in self.classes]

    @cached_property
    def importances(self) -> dict[str, float]:
        """The mean absolute contribution of each feature used, largest first, if that is known."""
        training, nodes = self.model.training, self.model.schema.nodes
        if training is None or training.effects is None:
            return {}
        sizes = {n: float(training.effects.importances[nodes[n]]) for n in self.model.features_used}
        return dict(sorted(sizes.items(), key=lambda item: -item[1]))

    @property
    def features(self) -> list[str]:
        return list(self.importances or self.model.features_used)

    @cached_property
    def held_out(self) -> Validation | None:
        """How the method did when it was fitted, with the figures of this card's class."""
        return held_out(self.model, self.positive)

    @cached_property
    def reader(self) -> EffectReader:
        return EffectReader(self.model, self.classes)

    @cached_property
    def effects(self) -> list[Effect]:
        nodes = [self.model.schema.nodes[name] for name in self.features[:MOST_EFFECTS]]
        try:
            return self.reader.of(nodes)
        except InputError:  # the network is too dense to sum its other features out
            return [self.reader.counted(node) for node in nodes]

    @cached_property
    def interactions(self) -> list[Interaction] | None:
        """None if they cannot be worked out."""
        try:
            return interactions_of(self.reader) if self.model.has_graph else None
        except InputError:
            return None

    @property
    def is_additive(self) -> bool:
        """Whether no feature's effect can depend on another feature."""
        networks = self.model.networks()
        return len(networks) == 1 and all(len(t.features) < 2 for t in networks[0][1].lookups())

    @property
    def pairs_not_examined(self) -> int:
        return len(joined_pairs(self.model)) - len(pairs_counted(self.model))

    @property
    def constraints(self) -> list[str]:
        return constraints_of(self.model, self.params)

    def diagram(self) -> "Diagram":
        """The network or the tree. Of a large network, only the part that matters most."""
        # matplotlib is slow to import, and an evaluation without a page needs none of it.
        from mcges.model.drawing.diagram import DiagramFigure
        from mcges.model.drawing.network import network_diagram

        description, target = self.model.description, self.model.target
        if not self.model.has_graph:
            return cast(DiagramFigure, description.figure()).diagram
        nodes, arcs, _ = description.diagram()
        nodes = self._drawn(nodes)
        arcs = [arc for arc in arcs if arc.parent in nodes and arc.child in nodes]
        return network_diagram(nodes, arcs, target)

    def network_notes(self) -> list[str]:
        """What the diagram leaves out, and what its marks mean."""
        if not self.model.has_graph:
            return []
        nodes, _, notes = self.model.description.diagram()
        if (n_drawn := len(self._drawn(nodes)) - 1) == len(nodes) - 1:
            return notes
        which = "those that it uses"
        if n_drawn < len(self.features):
            which = f"the {'most important' if self.importances else 'first'} of {which}"
        part = f"{n_drawn} of the network's {len(nodes) - 1:,} features"
        return [f"Only {part} are drawn: {which}.", *notes]

    def _drawn(self, nodes: list[str]) -> list[str]:
        kept = [self.model.target, *(name for name in self.features if name in nodes)]
        return nodes if len(nodes) <= MOST_NODES + 1 else kept[: MOST_NODES + 1]

    def tables(self) -> dict[str, pd.DataFrame]:
        """The numbers behind each picture, by the name of their CSV file."""
        descriptive = set(self.model.descriptive_arcs)
        arcs = [(*arc, share, arc in descriptive) for arc, share in self.model.arc_shares().items()]
        effects = [effect.table(self.labels) for effect in self.effects]
        pairs = [pair.table() for pair in self.interactions or ()]
        return {
            "importance": pd.DataFrame(self.importances.items(), columns=["feature", "importance"]),
            "effects": pd.concat(effects or [pd.DataFrame(columns=["feature"])]),
            "interactions": pd.concat(pairs or [pd.DataFrame(columns=["feature"])]),
            "arcs": pd.DataFrame(arcs, columns=["parent", "child", "share", "only_describes"]),
        }


def card_of(subject: "BaseClassifier | SavedModel", model: Model, positive: Any = None) -> Card:
    """The card of the subject's `model`. `positive` is a label, in place of its own."""
    chosen = model.described_class(positive)
    is_assumed = chosen != model.positive_class(positive)
    if isinstance(subject, SavedModel):
        method, about = _method(subject.learner, subject.params)
        file = subject.file_name, subject.sha256
        return Card(model, chosen, method, about, subject.params, *file, is_assumed)
    learner, params = learner_of(type(subject)), subject.get_params(deep=False)
    method, about = _method(learner, params) if learner else (type(subject).__name__, "")
    return Card(model, chosen, method, about, params, positive_is_assumed=is_assumed)


def _method(learner: str, params: Mapping[str, Any]) -> tuple[str, str]:
    """The name of the preset that has these parameters, or else the estimator's. And its line."""
    presets = LEARNERS[learner].presets
    named = [name for name, own in presets.items() if all(params.get(k) == own[k] for k in own)]
    return named[-1] if named else LEARNERS[learner].estimator, LEARNERS[learner].summary
