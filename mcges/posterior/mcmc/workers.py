"""Keeping long tasks in threads or processes, and working on them a moment at a time."""

import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from itertools import pairwise
from pickle import PicklingError
from typing import Any, Protocol

from mcges.errors import InputError, McgesError, Option
from mcges.parameters import count_jobs
from mcges.processes import WorkerProcess

MOMENT = 0.2  # seconds between reports of progress


class Task(Protocol):
    done: int

    def work(self) -> bool: ...


Action = Callable[[Sequence[Task]], list[Any]]
Worker = Callable[[Action], Callable[[], list[Any]]]
"""Starts an action on one job's tasks, and returns the call that waits for its answer."""


class Pool(ExitStack):
    """Shares out tasks. Each stays where it is put, so its caches are never copied."""

    def __init__(self, tasks: Sequence[Task], jobs: int, threads: bool) -> None:
        super().__init__()
        count = min(len(tasks), count_jobs(jobs))
        ends = [len(tasks) * job // count for job in range(count + 1)]
        start = _here if count == 1 else self._thread if threads else self._process
        self.workers = [start(tasks[first:end]) for first, end in pairwise(ends)]

    def work(self) -> list[int]:
        """Work for a moment, and say how far each task has come."""
        return self._each(_work)

    def call(self, method: str, *arguments: Any) -> list[Any]:
        """What a method of each task returns."""
        return self._each(partial(_call, method, arguments))

    def _each(self, action: Action) -> list[Any]:
        try:
            waiting = [worker(action) for worker in self.workers]
            return [answer for wait in waiting for answer in wait()]
        except PicklingError as error:
            problem = "The prior or likelihood cannot be sent to another process. Use "
            raise InputError(problem, Option("jobs", 1), ".") from error
        except ChildProcessError as error:
            raise McgesError(f"A chain stopped. {error} Try ", Option("jobs", 1), ".") from error

    def _thread(self, tasks: Sequence[Task]) -> Worker:
        thread = self.enter_context(ThreadPoolExecutor(1))
        return lambda action: thread.submit(action, tasks).result

    def _process(self, tasks: Sequence[Task]) -> Worker:
        process = self.enter_context(closing(WorkerProcess()))
        unsent = [tasks]
        return lambda action: process.start(_act_there, action, unsent.pop() if unsent else ())


def _here(tasks: Sequence[Task]) -> Worker:
    return lambda action: partial(action, tasks)


_adopted: list[Task] = []  # filled only in a worker process


def _act_there(action: Action, new_tasks: Sequence[Task]) -> list[Any]:
    _adopted.extend(new_tasks)
    return action(_adopted)


def _work(tasks: Sequence[Task]) -> list[int]:
    deadline = time.monotonic() + MOMENT
    while sum(task.work() for task in tasks) and time.monotonic() < deadline:
        pass
    return [task.done for task in tasks]


def _call(method: str, arguments: tuple[Any, ...], tasks: Sequence[Task]) -> list[Any]:
    return [getattr(task, method)(*arguments) for task in tasks]


@contextmanager
def catching_ctrl_c() -> Iterator[threading.Event]:
    """Note the first Ctrl-C, so that work can stop in a consistent state. A second one raises."""
    pressed = threading.Event()
    in_main_thread = threading.current_thread() is threading.main_thread()
    if not in_main_thread or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield pressed
        return

    def note(*_: object) -> None:
        pressed.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, note)
    try:
        yield pressed
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
