"""Timing a fit so that it does not depend on what else is running, or on what ran first."""

import threading
import time
from collections.abc import Callable, Hashable

from numba.core import event

LONG_FIT = 2.0  # seconds, beside which a start-up is small, and a second fit would be felt

_warm: set[Hashable] = set()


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


def seconds_once_warm(fit: Callable[[], object], threads: int, kind: Hashable) -> float:
    """`seconds_to` fit. The first of a `kind` fills caches and imports, so it is timed again."""
    is_warm, seconds = kind in _warm, seconds_to(fit, threads)
    _warm.add(kind)
    return seconds if is_warm or seconds > LONG_FIT else seconds_to(fit, threads)
