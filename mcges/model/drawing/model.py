"""The picture of a fitted classifier."""

from matplotlib.figure import Figure

from mcges.beyond.ensemble.model import Pool
from mcges.model.base import Model
from mcges.model.drawing.network import Arc, draw_network
from mcges.model.summary import COMMON, SelfDescribing, arc_weights, unused_features
from mcges.wording import counted, listed

POOL_FEATURES_SHOWN = 10
POOL_PAIRS_SHOWN = 8


def draw_model(model: Model) -> Figure:
    """The network over the features that the model uses. An average shows its common arcs."""
    if isinstance(model, SelfDescribing):
        return model.figure()
    if isinstance(model, Pool):
        return _draw_pool(model)
    weights = arc_weights(model)
    arcs = [
        Arc(parent, child, weight, f"{weight:.0%}" if weight < 1 else "")
        for (parent, child), weight in weights.items()
        if weight >= COMMON
    ]
    notes = []
    if any(arc.label for arc in arcs):
        notes.append("A percentage is the share of the averaged networks that have the arc.")
    if rare := len(weights) - len(arcs):
        notes.append(f"Not drawn: {counted(rare, 'arc')} with a share below {COMMON:.0%}.")
    if unused := unused_features(model):
        notes.append(f"Not used: {listed(unused)}.")
    nodes = [model.target, *model.features_used]
    return draw_network(nodes, arcs, model.target, note=" ".join(notes))


def _draw_pool(pool: Pool) -> Figure:
    """Nearly every arc is in some member, so only the heaviest features and pairs are drawn."""
    shares = dict(list(pool.feature_shares().items())[:POOL_FEATURES_SHOWN])
    pairs = [(pair, share) for pair, share in pool.pair_shares().items() if {*pair} <= {*shares}]
    arcs = [
        Arc(*pair, share, f"{share:.0%}", directed=False)
        for pair, share in pairs[:POOL_PAIRS_SHOWN]
    ]
    arcs += [Arc(pool.target, name, share, f"{share:.0%}") for name, share in shares.items()]
    note = f"A pool of {counted(len(pool.members), 'network')}."
    if len(shares) < len(pool.features_used):
        note += f" These are the {len(shares)} heaviest of its {len(pool.features_used)} features."
    if len(pairs) > POOL_PAIRS_SHOWN:
        note += f" Only the {POOL_PAIRS_SHOWN} heaviest pairs are linked."
    note += " A percentage is the share of the pool's weight in networks that have the link."
    return draw_network([pool.target, *shares], arcs, pool.target, note=note)
