"""Fitting a preset to a table that was read from a file."""

from collections.abc import Mapping
from typing import Any

from mcges.api.knowledge import share_out, takes
from mcges.presets import build_preset
from mcges.progress import Progress, no_progress
from mcges.tables.loading import LoadedTable
from mcges.wording import counted, listed

NAMES_SHOWN = 15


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
    used, unused = model.features_used, model.features_unused
    linked, heading, links = model.description.outline()
    lines = [f"{method} uses {len(used):,} of {counted(len(model.columns), 'feature')}{linked}."]
    lines += [f"{heading}: {listed(links, NAMES_SHOWN, last=', ')}"] if links else []
    lines += [f"Not used: {listed(unused, NAMES_SHOWN, last=', ')}"] if unused else []
    return "\n".join(lines)
