"""Running tasks on this machine.

This package's learners run in threads: their kernels release the GIL, and a second interpreter
would take longer to start than many experiments take to run. Other libraries' classifiers may hold
the GIL or share a random generator, so with several jobs each job passes them to its own process.
"""

import multiprocessing
import threading
import warnings
from collections.abc import Generator, Iterator
from itertools import groupby
from multiprocessing.pool import IMapIterator, ThreadPool

from joblib import cpu_count
from threadpoolctl import threadpool_limits

from mcges.experiment.execution.fitting import attempt, attempt_alone
from mcges.experiment.execution.fold_data import Fold
from mcges.experiment.execution.plan import Keep, Task
from mcges.experiment.results.outcome import Outcome
from mcges.parameters import count_jobs
from mcges.processes import WorkerProcess

MOMENT = 0.1  # seconds between reports of progress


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
