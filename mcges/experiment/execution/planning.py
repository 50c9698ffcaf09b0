"""From a config and a user's choices to a plan. Every check that needs no data comes first."""

import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from sklearn.utils.validation import has_fit_parameter

from mcges.assessment.measures import MEASURES, NEED_PROBABILITIES
from mcges.errors import InputError, McgesWarning, Option, noting_doubts
from mcges.experiment.claims.reading import read_comparisons
from mcges.experiment.config.claims import sets_needing_states
from mcges.experiment.config.file import ConfigFile, Sources, check_name, choose, worded_as_keys
from mcges.experiment.config.methods import Method, is_import_path, own_entries, resolve_method
from mcges.experiment.config.schema import Config, DatasetSpec, Evaluation, MethodSpec
from mcges.experiment.execution.dataset import Dataset, Fold
from mcges.experiment.execution.fitting import give_positive, inner_folds
from mcges.experiment.execution.plan import Plan
from mcges.experiment.results.record import RECORD_FILE, find_method
from mcges.progress import Progress
from mcges.tables.labelled import LabelledTable
from mcges.yaml_files import validate_arguments

Names = str | Sequence[str] | None


def plan_config(
    file: ConfigFile,
    sources: Sources,
    seed: int | None,
    datasets: Names,
    methods: Names,
    against: str | None,
    progress: Progress,
) -> Plan:
    """Check the config, load the chosen data sets and deal their folds. Nothing is fitted."""
    config = file.config
    evaluation = config.evaluation
    if seed is not None:
        evaluation = validate_arguments(Evaluation, evaluation.model_dump() | {"seed": seed})
    with noting_doubts() as doubts:
        chosen_methods = _choose_methods(file, methods, evaluation)
        evaluation = _with_against(file, evaluation, against, chosen_methods)
        specs = _choose_datasets(file, datasets, sources)
        comparisons = read_comparisons(file)
    if config.count_states:
        chosen_methods = [
            replace(method, counts_states_on=sets_needing_states(comparisons.claims, method.name))
            for method in chosen_methods
        ]
    dealt: list[Dataset] = []
    params = [name for method in chosen_methods for name in method.params]
    for position, spec in specs.items():
        progress("Loading data", len(dealt), len(specs))
        keys = {*spec.accepted_keys, *Evaluation.model_fields, *params}
        with file.yaml.blaming("datasets", position), worded_as_keys(keys):
            table, given = sources.load(spec)
            dealt.append(Dataset.deal(table, evaluation, costs=spec.costs, given=given))
            check_dataset(dealt[-1], chosen_methods)
    resolved = {"name": file.name, "datasets": [sources.resolved(spec) for spec in specs.values()]}
    left_out = {spec.name for spec in config.methods} - {method.name for method in chosen_methods}
    plan = Plan.of(
        dealt,
        chosen_methods,
        evaluation,
        config.model_dump(mode="json", exclude={"claims"}) | resolved,
        config_file=file.origin,
        source=sources.source,
        doubts=doubts,
        is_selection=len(specs) < len(config.datasets) or bool(left_out),
        **comparisons._asdict(),
    )
    with file.yaml.blaming("evaluation"):
        plan.record.check_measure(evaluation.measure)
    return plan


def files_read(file: ConfigFile, sources: Sources, plan: Plan) -> list[Path | None]:
    """The config and every file that it names, whether or not this run has chosen its entry."""
    config = file.config
    named = [
        config.published and config.published.file,
        config.reference and f"{config.reference}/{RECORD_FILE}",
        config.claims,
    ]
    return [
        file.yaml.path,
        *(sources.file_of(spec) for spec in config.datasets if spec.path),
        *map(sources.test_file_of, config.datasets),
        *(file.find(path) for path in named if isinstance(path, str)),
        *plan.prior_files,
    ]


def plan_table(
    table: LabelledTable, methods: Sequence[Any], evaluation: Evaluation, groups: Any, costs: Any
) -> Plan:
    """The plan for a table in memory. `methods` are entries as a config would have them."""
    entries = {"datasets": [table.name], "methods": list(methods), "evaluation": evaluation}
    config = validate_arguments(Config, entries)
    resolved = [resolve_method(spec, evaluation) for spec in config.methods]
    if evaluation.against is not None:
        against = find_method(evaluation.against, {m.name: m.settings for m in resolved})
        evaluation = evaluation.model_copy(update={"against": against})
    with noting_doubts() as doubts:
        for method in resolved:
            check_method(method, evaluation.measure)
    named = {"name": table.name, "datasets": [{"name": table.name}]}
    dataset = Dataset.deal(table, evaluation, groups, costs)
    check_dataset(dataset, resolved)
    stated = config.model_dump(mode="json") | named
    plan = Plan.of([dataset], resolved, evaluation, stated, doubts=doubts)
    plan.record.check_measure(evaluation.measure)
    return plan


def _choose_methods(file: ConfigFile, wanted: Names, evaluation: Evaluation) -> list[Method]:
    (specs, wanted), methods = _with_own_classes(file.config.methods, wanted), []
    chosen = choose("method", [spec.name for spec in specs], wanted)
    for position, spec in enumerate(specs):
        is_listed = position < len(file.config.methods)
        with file.yaml.blaming("methods", position) if is_listed else nullcontext():
            methods.append(resolve_method(spec, evaluation, file.yaml.path.parent))
            if position in chosen:
                check_method(methods[position], evaluation.measure)
    return [methods[position] for position in chosen]


def _with_own_classes(specs: list[MethodSpec], wanted: Names) -> tuple[list[MethodSpec], Names]:
    """Add an entry for each import path that is wanted, unless the config has one for it."""
    listed = [spec.name for spec in specs]
    if wanted is None or wanted in listed:
        return specs, wanted
    typed = [name.strip() for name in (wanted.split(",") if isinstance(wanted, str) else wanted)]
    name_of = {spec.estimator: spec.name for spec in reversed(specs)} | {n: n for n in listed}
    paths = [name for name in dict.fromkeys(typed) if name not in name_of and is_import_path(name)]
    added = [validate_arguments(MethodSpec, entry) for entry in own_entries(paths, listed).values()]
    name_of |= {spec.estimator: spec.name for spec in added}
    return [*specs, *added], [name_of.get(name, name) for name in typed]


def _with_against(
    file: ConfigFile, evaluation: Evaluation, asked: str | None, chosen: list[Method]
) -> Evaluation:
    """The config's own choice lapses in a run that leaves that method out."""
    entries, against = {method.name: method.settings for method in chosen}, None
    if evaluation.against is not None:
        with file.yaml.blaming("evaluation", "against"):
            listed = {spec.name: spec.model_dump() for spec in file.config.methods}
            against = find_method(evaluation.against, listed)
    against = against if asked is None else find_method(asked, entries)
    return evaluation.model_copy(update={"against": against if against in entries else None})


def _choose_datasets(file: ConfigFile, wanted: Names, sources: Sources) -> dict[int, DatasetSpec]:
    """The entries wanted, by their positions in the config."""
    specs = file.config.datasets
    sources.check_overrides(specs)
    chosen = {at: specs[at] for at in choose("data set", [spec.name for spec in specs], wanted)}
    for position, spec in enumerate(specs):
        with file.yaml.blaming("datasets", position):
            check_name(spec)
            if position in chosen:
                sources.check_files(spec)
    return chosen


def check_method(method: Method, measure: str) -> None:
    """Refuse a method that cannot give the measure, and warn of a setting that it ignores."""
    if method.settings.get("standardize") and not method.is_outside:
        message = f"Method {method.name!r} reads the table itself, so 'standardize' has no effect."
        warnings.warn(message, McgesWarning, stacklevel=2)
    for candidate in method.candidates or [method]:
        if measure in NEED_PROBABILITIES and not hasattr(candidate.build(), "predict_proba"):
            raise InputError(
                f"Method {method.name!r} gives no probabilities, so it has no "
                f"{MEASURES[measure].title}. Choose another measure, or leave the method out."
            )


def check_dataset(dataset: Dataset, methods: list[Method]) -> None:
    """Refuse, before any fit, a data set whose folds or columns do not suit the methods."""
    place, evaluation = f"Data set {dataset.name!r}", dataset.evaluation
    folds = dataset.first_folds()
    for fold in folds if dataset.folds_from else ():
        if not fold.has_two_classes(fold.train):
            raise InputError(
                f"{place} has only one class to train on outside fold {fold.number} of "
                f"{dataset.folds_from}, counted from 0. Give folds that mix the classes."
            )
    if dataset.split != "folds" and not folds[0].has_two_classes(folds[0].train):
        raise InputError(
            f"{place} has only one class in the first rows to train on. "
            + ("Ask for fewer folds." if dataset.split == "time" else "Add rows of another.")
        )
    if evaluation.measure == "auc" and not any(fold.has_two_classes(fold.test) for fold in folds):
        raise InputError(
            f"{place} has no test fold with two classes, so it has no AUC. "
            "Ask for fewer folds, or choose another measure."
        )
    least = min(evaluation.train_sizes, default=1.0)
    smallest = replace(dataset, train_size=least)
    for method in methods:
        if method.candidates and not inner_folds(folds[0]):
            raise InputError(
                f"{place} has too few rows, groups or times to tune {method.name!r} inside a "
                "training fold. Change the number of folds, or remove 'tune'."
            )
        if method.candidates and least < 1 and not inner_folds(smallest.first_folds()[0]):
            problem = f"{place} has too few rows at the size {least:g} to tune {method.name!r}."
            raise InputError(f"{problem} Raise the least of ", Option("train_sizes"), ".")
        if dataset.weights is not None and not has_fit_parameter(method.build(), "sample_weight"):
            raise InputError(f"{place} has weights, which {method.name!r} cannot use. Remove one.")
        _check_parameters(method, folds[0], place)
        nominal = dataset.table.features.select_dtypes("category").columns
        if method.settings.get("input") == "native" and len(nominal) and _wants_numbers(method):
            raise InputError(
                f"{place} has categories, as in {nominal[0]!r}, and {method.name!r} takes only "
                "numbers. Remove its 'input', and it gets them one-hot."
            )


def _check_parameters(method: Method, fold: Fold, place: str) -> None:
    estimator = method.build()
    if hasattr(estimator, "check_against"):
        try:
            training = fold.encoded(estimator.nominal, estimator.missing).training
            give_positive(estimator, fold.dataset, training.classes)
            estimator.check_against(training)
        except InputError as error:
            raise InputError(f"{place}, method {method.name!r}: ", error) from error


def _wants_numbers(method: Method) -> bool:
    """Of another library's classifiers, nothing is known before they fit."""
    is_scikit_learns = method.estimator_class.__module__.startswith("sklearn.")
    return is_scikit_learns and not method.settings["params"].get("categorical_features")
