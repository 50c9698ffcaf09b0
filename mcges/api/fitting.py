"""Fitting a preset to a table that was read from a file."""

from collections.abc import Mapping
from typing import Any

from mcges.api.knowledge import share_out, takes
from mcges.beyond.ensemble.model import Pool
from mcges.model.base import Model
from mcges.model.summary import SelfDescribing, unused_features
from mcges.presets import build_preset
from mcges.progress import Progress, no_progress
from mcges.tables.loading import LoadedTable
from mcges.tables.summary import counted, listed, shown

NAMES_SHOWN = 15
PAIRS_SHOWN = 5


def build_method(method: str, params: Mapping[str, Any], seed: int, jobs: int | None) -> Any:
    """An unfitted classifier whose parameters have been checked. `jobs` defaults to every core."""
    (entry,) = share_out(params, [method])
    threads = {"n_jobs": jobs or -1} if takes(method, "n_jobs") else {}
    classifier = build_preset(method, seed, **{**threads, **entry["params"]})
    classifier.check_params()
    return classifier


def fit_table(classifier: Any, table: LoadedTable, progress: Progress = no_progress) -> None:
    progress("Fitting", 0, None)
    classifier.fit(table.features, table.labels, groups=table.groups, progress=progress)
    if "n_jobs" in classifier.get_params():
        classifier.set_params(n_jobs=None)  # so that the model file is the same on any machine


def describe_fit(method: str, classifier: Any) -> str:
    """Which features the model uses, and how they are linked."""
    model = classifier.model_
    used, unused = model.features_used, unused_features(model)
    linked, heading, links = _links(model)
    lines = [f"{method} uses {len(used):,} of {counted(len(model.columns), 'feature')}{linked}."]
    lines += [f"{heading}: {listed(links, NAMES_SHOWN)}"] if links else []
    lines += [f"Not used: {listed(unused, NAMES_SHOWN)}"] if unused else []
    return "\n".join(lines)


def _links(model: Model) -> tuple[str, str, list[str]]:
    """A phrase on the structure, and the links with their heading."""
    if isinstance(model, Pool):  # nearly every arc is in some member, either way round
        pairs = list(model.pair_shares())[:PAIRS_SHOWN]
        links = [f"{shown(one, 18)} with {shown(other, 18)}" for one, other in pairs]
        return f", in a pool of {counted(len(model.members), 'network')}", "Heaviest pairs", links
    arcs = [f"{shown(parent, 18)} -> {shown(child, 18)}" for parent, child in model.arcs]
    if isinstance(model, SelfDescribing):
        return "", "Arcs", arcs
    return f", with {counted(len(arcs), 'arc')} among them", "Arcs", arcs
