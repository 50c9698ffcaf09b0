"""Carrying out a plan: take what the store has, compute the rest, and store each fold at once.

This package's learners run in threads: their kernels release the GIL, and a second interpreter
would take longer to start than many experiments take to run. Other libraries' classifiers may hold
the GIL or share a random generator, so with several jobs each job passes them to its own process.
"""

import multiprocessing
import threading
import warnings
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from functools import partial
from itertools import groupby
from multiprocessing.pool import IMapIterator, ThreadPool

import pandas as pd
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from mcges.errors import InputError, McgesWarning
from mcges.experiment.execution.cluster import Needs, connect, run_on_cluster
from mcges.experiment.execution.dataset import Fold
from mcges.experiment.execution.fitting import attempt, attempt_alone
from mcges.experiment.execution.plan import Keep, Plan, Task, module_of
from mcges.experiment.execution.versions import edited_since_import
from mcges.experiment.results.record import Failure, Place
from mcges.experiment.results.run_results import RunResults
from mcges.experiment.results.store import FoldResult, Outcome, Store
from mcges.parameters import count_jobs
from mcges.processes import WorkerProcess
from mcges.progress import Progress

MOMENT = 0.1  # seconds between reports of progress


def execute(
    plan: Plan,
    store: Store | None,
    fresh: bool,
    jobs: int | None,
    scheduler: str | None,
    progress: Progress,
) -> RunResults:
    """Compute the folds that are not stored, or all if `fresh`, here or on a Dask cluster."""
    _refuse_old_imports(plan)
    tasks = plan.tasks()
    stored = _stored(tasks, None if fresh else store)
    _warn_again(stored)
    outcomes: dict[Place, Outcome] = {**stored}
    left = [task for task in tasks if task.place not in outcomes]

    def keep(task: Task, outcome: Outcome) -> None:
        if store and isinstance(outcome, FoldResult):
            put(task.key, outcome)
        outcomes[task.place] = outcome

    with ExitStack() as stack:
        run = partial(run_locally, jobs=jobs)
        if scheduler is not None:
            needs = Needs.of(plan.methods)
            client = stack.enter_context(connect(scheduler, needs))
            run = partial(run_on_cluster, client=client, needs=needs)
        if store:
            put = stack.enter_context(store.writing())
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
    entries = store.read(task.key for task in tasks) if store else {}
    return {task.place: entries[task.key] for task in tasks if task.key in entries}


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


def run_locally(tasks: list[Task], keep: Keep, jobs: int | None) -> Generator[None]:
    """Pass each outcome to `keep`, from the thread that made it, and yield once for each."""
    jobs = min(count_jobs(jobs, unset=-1), cpu_count(), len(tasks))
    threads_each = max(1, cpu_count() // jobs)
    helpers: dict[int, WorkerProcess] = {}
    stopped, taking, waiting = threading.Event(), threading.Lock(), _with_folds(tasks)
    finished: list[None] = []

    def take() -> tuple[Task, Fold] | None:
        with taking:
            return None if stopped.is_set() else next(waiting, None)

    def work(_job: int) -> None:
        """Each job takes its own tasks, as a hand-over between threads costs as much as a fit."""
        try:
            for task, fold in iter(take, None):
                if task.method.is_outside and jobs > 1:
                    helper = helpers.setdefault(threading.get_ident(), WorkerProcess())
                    keep(task, _attempt_in(helper, task, threads_each))
                else:
                    keep(task, attempt(task.method, fold, threads_each))
                finished.append(None)
        except Exception:  # a full disk, say: the other jobs should start no further fit
            stopped.set()
            raise

    # The pool's threads are daemons, so Ctrl-C need not wait for a long fit. OpenMP's limit holds
    # for the thread that sets it, and BLAS's for the process.
    with (
        warnings.catch_warnings(),  # threads that change the filters may not restore them in order
        threadpool_limits(1),
        ThreadPool(jobs, threadpool_limits, (1, "openmp")) as pool,
    ):
        try:
            endings = pool.imap_unordered(work, range(jobs))
            for _ in range(jobs):
                while not _has_come(endings):
                    yield from (finished.pop() for _ in range(len(finished)))
            yield from finished
        finally:
            stopped.set()
            for helper in list(helpers.values()):
                helper.close()


def _has_come(endings: IMapIterator) -> bool:
    """Whether one more job ends within a moment. Its error is raised here."""
    try:
        endings.next(MOMENT)
    except multiprocessing.TimeoutError:
        return False
    return True


def _with_folds(tasks: list[Task]) -> Iterator[tuple[Task, Fold]]:
    """Only its tasks refer to a fold, so its encoding is freed when the last has run."""
    by_split = groupby(tasks, lambda task: (task.dataset, task.repeat, task.fold))
    for (dataset, repeat, number), sharing in by_split:
        fold = Fold(dataset, dataset.fold_of[repeat], number)
        yield from ((task, fold) for task in sharing)


def _attempt_in(helper: WorkerProcess, task: Task, threads: int) -> Outcome:
    try:
        work = task.method, task.dataset, task.repeat, task.fold, threads
        return helper.start(attempt_alone, *work)()
    except ChildProcessError as error:
        return str(error)
