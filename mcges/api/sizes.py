"""What a smaller model would cost, measured on the folds of the whole one."""

from collections.abc import Mapping
from typing import Any

from mcges.api.experiments import cross_validate
from mcges.errors import InputError, Option
from mcges.experiment.results.run_results import RunResults
from mcges.model.estimator import BaseClassifier
from mcges.tables.labelled import LabelledTable
from mcges.wording import fixed, text_table

SIZES = (1, 2, 3, 4, 5, 6, 7, 8, 12, 16, 24, 40)
MEASURES = ("auc", "log_loss")


def check_sizes(classifier: BaseClassifier, folds: int) -> None:
    """Refuse, before any work, what could not be measured."""
    if "max_features" not in classifier.get_params():
        raise InputError(Option("sizes"), " needs the method MGD. Leave one of them out.")
    if not folds:
        raise InputError(
            Option("sizes"), " needs folds to measure on. Raise ", Option("folds"), "."
        )


def sizes_below(fitted: int, least: int) -> list[int]:
    """The numbers of features to measure, which always include one fewer than were `fitted`."""
    return sorted(size for size in {*SIZES, fitted - 1} if max(least, 1) <= size < fitted)


def describe_sizes(
    table: LabelledTable,
    classifier: BaseClassifier,
    entry: Mapping[str, Any],
    whole: RunResults,
    **protocol: Any,
) -> str:
    """AUC and log loss with fewer features, on the folds that gave `whole`."""
    used, params = classifier.features_used_, classifier.get_params()
    kept = {
        *(params["keep_features"] or ()),
        *(x for arc in params["required_arcs"] or () for x in arc),
    }
    least = len(used) if params["augmented_naive_bayes"] else len(kept.intersection(used))
    if not (sizes := sizes_below(len(used), least)):
        return "There is no smaller model to measure."
    entries = [
        {
            "name": f"{size} features",
            "learner": "discriminative",
            "params": entry.get("params", {}) | {"max_features": size},
        }
        for size in sizes
    ]
    smaller = cross_validate(table, entries, **protocol)
    smaller.raise_failures()
    own = [whole.by(measure).scores.to_numpy().item() for measure in MEASURES]
    rows = [[f"{len(used)}, as fitted", fixed(own[0]), "", fixed(own[1]), ""]]
    aucs, losses = (smaller.by(measure).scores.to_numpy()[0] for measure in MEASURES)
    for size, auc, loss in list(zip(sizes, aucs, losses, strict=True))[::-1]:
        rows.append(
            [str(size), fixed(auc), f"{auc - own[0]:+z.3f}", fixed(loss), f"{loss - own[1]:+z.3f}"]
        )
    lines = text_table(["features", "AUC", "change", "log loss", "change"], rows, "lr")
    return f"What fewer features would cost, on the same folds:\n\n{lines}"
