"""Tells the user that kernels are compiling, and how far they have come."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from numba.core import event
from numba.extending import is_jitted

from mcges.progress import side_task


@contextmanager
def announcing(function: Any, reached: list[Any]) -> Iterator[None]:
    """Numba raises no event for a kernel that it finds in the cache, so nothing is said then."""
    with event.install_listener("numba:compile", _Counter(function, reached)):
        yield


class _Counter(event.Listener):
    """A step is one of the kernel's functions. Making the machine code of them all is the last."""

    def __init__(self, function: Any, reached: list[Any]) -> None:
        kernels = filter(is_jitted, reached)
        self._left = {k.py_func for k in kernels if "inline" not in k.targetoptions} | {function}
        self._total = len(self._left)
        self._left -= _compiled - {function}
        self._task = f"Compiling {function.__name__.strip('_').replace('_', ' ')}"

    def on_start(self, compilation: event.Event) -> None:
        _say_why()
        side_task(self._task, self._total - len(self._left), self._total)

    def on_end(self, compilation: event.Event) -> None:
        function = compilation.data["dispatcher"].py_func
        _compiled.add(function)
        self._left.discard(function)
        side_task(self._task, self._total - len(self._left), self._total)


_compiled: set[Any] = set()


@cache
def _say_why() -> None:
    logging.getLogger("mcges").info("Compiling for this machine. Later runs will not need to.")
