"""Timing a fit so that it does not depend on what else is running, or on what ran first."""

import threading
import time
from collections.abc import Callable

from numba.core import event


def _thread_time() -> float:
    """The time elapsed stands in where a system has no clock for one thread."""
    return float(getattr(time, "thread_time", time.perf_counter)())


class _CompilerTime(event.Listener, threading.local):
    """The CPU time that this thread has spent compiling kernels, or loading them from disk."""

    depth = 0
    seconds = 0.0

    def on_start(self, _event: event.Event) -> None:
        if self.depth == 0:
            self.seconds -= _thread_time()
        self.depth += 1

    def on_end(self, _event: event.Event) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.seconds += _thread_time()


_compiler = _CompilerTime()
event.register("numba:compiler_lock", _compiler)


def seconds_to(fit: Callable[[], object], threads: int) -> float:
    """This thread's CPU time for `fit`, or the time elapsed if it has threads of its own."""
    clock = _thread_time if threads == 1 else time.perf_counter
    started, compiling_before = clock(), _compiler.seconds
    fit()
    return max(0.0, clock() - started - (_compiler.seconds - compiling_before))
