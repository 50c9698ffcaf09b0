"""How long work tells its caller where it stands. Only the command line prints."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[str, int, int | None], None]
"""Called with what is being done, the steps finished, and their total where it is known."""


def no_progress(task: str, done: int, total: int | None) -> None:
    """The `Progress` that shows nothing."""


_watchers: list[Progress] = []


@contextmanager
def watching_side_tasks(progress: Progress) -> Iterator[None]:
    """Hear of work that can hold up any call, and that no caller asks for: compiling a kernel."""
    _watchers.append(progress)
    try:
        yield
    finally:
        _watchers.remove(progress)


def side_task(task: str, done: int, total: int | None) -> None:
    """Report progress to every callback that `watching_side_tasks` has registered."""
    for progress in _watchers:
        progress(task, done, total)
