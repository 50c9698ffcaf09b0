"""Carrying out a plan: take what the store has, compute the rest, and store each fold at once."""

import warnings
from collections import Counter
from contextlib import ExitStack, closing
from functools import partial

import pandas as pd

from mcges.errors import InputError, McgesWarning
from mcges.experiment.execution.cluster import connect, run_on_cluster
from mcges.experiment.execution.local import run_locally
from mcges.experiment.execution.needs import Needs
from mcges.experiment.execution.own_code import edited_since_import
from mcges.experiment.execution.plan import Plan, Task, module_of
from mcges.experiment.results.outcome import FoldResult, Outcome
from mcges.experiment.results.record import Failure, Place
from mcges.experiment.results.run_results import RunResults
from mcges.experiment.results.store import Store
from mcges.progress import Progress


def execute(
    plan: Plan,
    store: Store | None,
    fresh: bool,
    jobs: int | None,
    scheduler: str | None,
    progress: Progress,
) -> RunResults:
    _refuse_old_imports(plan)
    tasks = plan.tasks()
    stored = _stored(tasks, None if fresh else store)
    _warn_again(stored)
    outcomes: dict[Place, Outcome] = {**stored}
    left = [task for task in tasks if task.place not in outcomes]

    def keep(task: Task, outcome: Outcome) -> None:
        if store and isinstance(outcome, FoldResult):
            store.put(task.key, outcome)
        outcomes[task.place] = outcome

    with ExitStack() as stack:
        run = partial(run_locally, jobs=jobs)
        if scheduler is not None:
            needs = Needs.of(plan.methods)
            client = stack.enter_context(connect(scheduler, needs))
            run = partial(run_on_cluster, client=client, needs=needs)
        if store:
            store.create()
        if left:
            progress("Fitting", len(outcomes), len(tasks))
            steps = stack.enter_context(closing(run(left, keep)))
            for done, _ in enumerate(steps, start=len(tasks) - len(left) + 1):
                progress("Fitting", done, len(tasks))
    return _collect(plan, {task.place: outcomes[task.place] for task in tasks})


def count_stored(plan: Plan, store: Store | None) -> pd.DataFrame:
    """How many folds of each data set and method are stored, and how many are left."""
    stored = Counter(place[:2] for place in _stored(plan.tasks(), store))
    total = Counter(task.place[:2] for task in plan.tasks())
    rows = [(*cell, stored[cell], folds - stored[cell]) for cell, folds in total.items()]
    return pd.DataFrame(rows, columns=["dataset", "method", "stored", "left"])


def _refuse_old_imports(plan: Plan) -> None:
    """The folds would be those of the old code, and be stored as the new code's."""
    for module in filter(None, map(module_of, plan.methods)):
        if module != "__main__" and (file := edited_since_import(module)):
            raise InputError(
                f"{file} has changed since Python imported it. Reload it, or start Python again."
            )


def _stored(tasks: list[Task], store: Store | None) -> dict[Place, FoldResult]:
    entries = ((task.place, store.get(task.key)) for task in tasks) if store else ()
    return {place: entry for place, entry in entries if entry is not None}


def _warn_again(stored: dict[Place, FoldResult]) -> None:
    """A run that is resumed warns of all that an unbroken one does."""
    for doubt in dict.fromkeys(doubt for fold in stored.values() for doubt in fold.doubts):
        warnings.warn(doubt, McgesWarning, stacklevel=4)


def _collect(plan: Plan, outcomes: dict[Place, Outcome]) -> RunResults:
    failures = [
        Failure(dataset=dataset, method=method, repeat=repeat, fold=fold, error=outcome)
        for (dataset, method, repeat, fold), outcome in outcomes.items()
        if isinstance(outcome, str)
    ]
    finished = {place: result for place, result in outcomes.items() if not isinstance(result, str)}
    return RunResults(plan.record.model_copy(update={"failures": failures}), finished)
