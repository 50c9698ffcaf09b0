"""An MGD in words: what changes the prediction, apart from what only describes the features."""

from typing import TYPE_CHECKING

from mcges.model.description import NAME_WIDTH, STATES_SHOWN, Description, Outline, limit
from mcges.wording import counted, listed, printable, shown, text_table

if TYPE_CHECKING:
    from mcges.beyond.discriminative.model import DiscriminativeNetwork  # noqa: F401


class DiscriminativeDescription(Description["DiscriminativeNetwork"]):
    def outline(self) -> Outline:
        together = [
            " x ".join(shown(name, NAME_WIDTH) for name in names)
            for names in self.model.interactions
        ]
        return Outline(f", with {counted(len(together), 'interaction')}", "Interactions", together)

    def structure(self, whole: bool) -> str:
        n_arcs, n_describing = len(self.model.arcs), len(self.model.descriptive_arcs)
        return (
            f"The network has {counted(n_arcs, 'arc')} among features: {n_arcs - n_describing} "
            f"for the prediction, and {n_describing} that only describe the features."
        )

    def feature_table(self, whole: bool) -> str:
        """The most important feature first."""
        schema, training = self.model.schema, self.model.training
        if training is None or training.effects is None or not self.model.features_used:
            return super().feature_table(whole)
        sizes = dict(zip(schema.names, training.effects.importances, strict=False))
        rows = [
            [
                printable(name),
                f"{sizes[name]:.3f}",
                listed(schema.state_names(schema.nodes[name]), limit(STATES_SHOWN, whole), ", "),
            ]
            for name in sorted(self.model.features_used, key=lambda name: -sizes[name])
        ]
        table = text_table(["feature", "importance", "states"], rows, compact=True)
        return f"{table}\n\nimportance: how far it moves a training row's log-odds, on average."

    def text(self, whole: bool = False) -> str:
        model = self.model
        describing = set(model.descriptive_arcs)
        lists = {
            "Interactions, whose joint effect is more than the sum of their own": [
                " x ".join(names) for names in model.interactions
            ],
            "Arcs that change the prediction": [
                " -> ".join(arc) for arc in model.arcs if arc not in describing
            ],
            "Arcs that only describe the features, for when some are not observed": [
                " -> ".join(arc) for arc in model.descriptive_arcs
            ],
            "Declared": model.constraints,
        }
        blocks = [
            "\n  ".join([f"{heading}:", *map(printable, lines)])
            for heading, lines in lists.items()
            if lines
        ]
        return "\n\n".join([super().text(whole), *blocks])
