"""A pool as a reader sees it. Nearly every arc is in some member, so the heaviest are shown."""

from collections import defaultdict
from typing import TYPE_CHECKING

from mcges.model.description import NAME_WIDTH, Description, Outline, limit
from mcges.model.drawing.arcs import Arc
from mcges.wording import counted, listed, printable, shown, text_table

if TYPE_CHECKING:
    from mcges.beyond.ensemble.model import Pool  # noqa: F401 (named in the base class)

PARTNERS_SHOWN = 3
FEATURES_DRAWN = 10
PAIRS_DRAWN = 8


class PoolDescription(Description["Pool"]):
    @property
    def _pool(self) -> str:
        return f"pool of {counted(len(self.model.members), 'network')}"

    def outline(self) -> Outline:
        pairs = self.model.pair_shares()
        links = [" with ".join(shown(name, NAME_WIDTH) for name in pair) for pair in pairs]
        return Outline(f", in a {self._pool}", "Heaviest pairs", links)

    def structure(self, whole: bool) -> str:
        return (
            f"A {self._pool}, each with cuts of its own.\nA percentage is the share of the "
            "pool's weight in networks that hold the feature, or both."
        )

    def feature_table(self, whole: bool) -> str:
        partners = defaultdict(list)
        for (one, other), share in self.model.pair_shares().items():
            partners[one].append(f"{other} ({share:.0%})")
            partners[other].append(f"{one} ({share:.0%})")
        rows = [
            [
                printable(name),
                f"{share:.0%}",
                listed(partners[name], limit(PARTNERS_SHOWN, whole), ", "),
            ]
            for name, share in self.model.feature_shares().items()
        ]
        return text_table(["feature", "share", "most often with"], rows, compact=True)

    def diagram(self) -> tuple[list[str], list[Arc], list[str]]:
        pool = self.model
        shares = dict(list(pool.feature_shares().items())[:FEATURES_DRAWN])
        pairs = [
            Arc(*pair, share, f"{share:.0%}", directed=False)
            for pair, share in pool.pair_shares().items()
            if {*pair} <= {*shares}
        ]
        from_class = [Arc(pool.target, name, s, f"{s:.0%}") for name, s in shares.items()]
        notes = [f"A {self._pool}."]
        if len(shares) < (n_used := len(pool.features_used)):
            notes.append(f"These are the {len(shares)} heaviest of its {n_used} features.")
        if len(pairs) > PAIRS_DRAWN:
            notes.append(f"Only the {PAIRS_DRAWN} heaviest pairs are linked.")
        notes.append(
            "A percentage is the share of the pool's weight in networks that have the link."
        )
        return [pool.target, *shares], pairs[:PAIRS_DRAWN] + from_class, notes
