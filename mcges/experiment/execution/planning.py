"""From a config and a user's choices to a plan. Every check that needs no data comes first."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from mcges.errors import noting_doubts
from mcges.experiment.claims.reading import read_comparisons
from mcges.experiment.config.claims import sets_needing_states
from mcges.experiment.config.file import ConfigFile, choose
from mcges.experiment.config.methods import Method, resolve_method
from mcges.experiment.config.remedies import worded_as_keys
from mcges.experiment.config.schema import Config, DatasetSpec, Evaluation
from mcges.experiment.config.sources import Sources, check_name
from mcges.experiment.execution.checks import check_dataset, check_method
from mcges.experiment.execution.dataset import Dataset
from mcges.experiment.execution.plan import Plan
from mcges.experiment.results.record import RECORD_FILE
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
    progress: Progress,
) -> Plan:
    config = file.config
    evaluation = config.evaluation
    if seed is not None:
        evaluation = validate_arguments(Evaluation, evaluation.model_dump() | {"seed": seed})
    with noting_doubts() as doubts:
        chosen_methods = _choose_methods(file, methods, evaluation)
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
            dealt.append(Dataset.deal(sources.load(spec), evaluation, costs=spec.costs))
            check_dataset(dealt[-1], chosen_methods)
    resolved = {"name": file.name, "datasets": [sources.resolved(spec) for spec in specs.values()]}
    plan = Plan.of(
        dealt,
        chosen_methods,
        evaluation,
        config.model_dump(mode="json", exclude={"claims"}) | resolved,
        config_file=file.origin,
        source=sources.source,
        doubts=doubts,
        is_selection=len(specs) < len(config.datasets) or len(chosen_methods) < len(config.methods),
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
    specs, methods = file.config.methods, []
    chosen = choose("method", [spec.name for spec in specs], wanted)
    for position, spec in enumerate(specs):
        with file.yaml.blaming("methods", position):
            methods.append(resolve_method(spec, evaluation, file.yaml.path.parent))
            if position in chosen:
                check_method(methods[position], evaluation.measure)
    return [methods[position] for position in chosen]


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
