"""Keeping long tasks in threads or processes, and working on them a moment at a time."""

from __future__ import annotations

import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pickle import PicklingError
from typing import Any, Protocol

from joblib import cpu_count
from joblib.externals.loky import ProcessPoolExecutor

from mcges.errors import InputError

MOMENT = 0.2  # seconds between reports of progress


class Task(Protocol):
    done: int

    def work(self) -> bool: ...

    def result(self) -> Any: ...


Action = Callable[[Sequence[Task]], list[Any]]
Lane = Callable[[Action], Callable[[], list[Any]]]
"""Starts an action on one job's tasks, and returns the call that waits for its answer."""


class Host:
    def __init__(self, lanes: list[Lane]) -> None:
        self.lanes = lanes

    def work(self) -> list[int]:
        """Work for a moment, and say how far each task has come."""
        return self._each(_work)

    def results(self) -> list[Any]:
        return self._each(_results)

    def _each(self, action: Action) -> list[Any]:
        waiting = [lane(action) for lane in self.lanes]
        return [answer for wait in waiting for answer in wait()]


@contextmanager
def hosted(tasks: Sequence[Task], jobs: int, threads: bool) -> Iterator[Host]:
    """Share out `tasks`. Each stays where it is put, so its caches are never copied."""
    n_lanes = min(len(tasks), cpu_count() if jobs < 0 else jobs)
    if n_lanes == 1:
        yield Host([lambda action: partial(action, tasks)])
        return
    ends = [len(tasks) * lane // n_lanes for lane in range(n_lanes + 1)]
    open_lane = _thread_lane if threads else _process_lane
    with ExitStack() as stack:
        yield Host([open_lane(tasks[ends[i] : ends[i + 1]], stack) for i in range(n_lanes)])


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


def _work(tasks: Sequence[Task]) -> list[int]:
    deadline = time.monotonic() + MOMENT
    while sum(task.work() for task in tasks) and time.monotonic() < deadline:
        pass
    return [task.done for task in tasks]


def _results(tasks: Sequence[Task]) -> list[Any]:
    return [task.result() for task in tasks]


def _thread_lane(tasks: Sequence[Task], stack: ExitStack) -> Lane:
    pool = stack.enter_context(ThreadPoolExecutor(1))
    return lambda action: pool.submit(action, tasks).result


def _process_lane(tasks: Sequence[Task], stack: ExitStack) -> Lane:
    # A terminal sends Ctrl-C to the workers too, and their samples must outlive it.
    pool = ProcessPoolExecutor(1, initializer=_ignore_ctrl_c)
    stack.callback(pool.shutdown, kill_workers=True)
    sent = pool.submit(_adopt, tasks)

    def lane(action: Action) -> Callable[[], list[Any]]:
        try:
            sent.result()
        except PicklingError as error:
            raise InputError(
                "The prior or likelihood cannot be sent to another process. Use one job."
            ) from error
        return pool.submit(_act_on_adopted, action).result

    return lane


_adopted: list[Task] = []  # filled only in a worker process


def _ignore_ctrl_c() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _adopt(tasks: Sequence[Task]) -> None:
    _adopted.extend(tasks)


def _act_on_adopted(action: Action) -> list[Any]:
    return action(_adopted)
