"""A process that does one call at a time for its owner, and never outlives it."""

import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable
from typing import Any, TypeVar

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

T = TypeVar("T")


class HelperProcess:
    """Started on first use, and again after a crash."""

    def __init__(self) -> None:
        self._executor: ProcessPoolExecutor | None = None

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        """Return the function's result and repeat its warnings, or raise ChildProcessError."""
        if self._executor is None:
            self._executor = ProcessPoolExecutor(1, initializer=_serve, initargs=(os.getpid(),))
        try:
            result, caught = self._executor.submit(_catching, function, *arguments).result()
        except BrokenProcessPool as error:
            self.close()
            raise ChildProcessError(
                "Its process crashed, ran out of memory, or could not import the estimator."
            ) from error
        for category, message in caught:
            warnings.warn(message, category, stacklevel=1)
        return result

    def close(self) -> None:
        executor, self._executor = self._executor, None
        if executor is not None:
            executor.shutdown(kill_workers=True)


def _catching(function: Callable[..., T], *arguments: Any) -> tuple[T, list[tuple[type, str]]]:
    with warnings.catch_warnings(record=True) as caught:
        result = function(*arguments)
    return result, [(warning.category, str(warning.message)) for warning in caught]


def _serve(owner: int) -> None:
    sys.stdout = sys.stderr  # the owner's standard output is for its results
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the owner's to answer
    threading.Thread(target=_exit_with, args=(owner,), daemon=True).start()


def _exit_with(owner: int) -> None:
    """An owner that is killed cannot close us."""
    while os.getppid() == owner:
        time.sleep(0.5)
    os._exit(1)
