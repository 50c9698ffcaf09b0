"""Progress on standard error: bars on a terminal, and a line now and then in a log."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import click

from mcges.progress import Progress, watching_side_tasks

SECONDS_BETWEEN_LINES = 5.0


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """Yield a callback that shows each task that it is told of. Compiling is shown too."""
    with _display() as show, watching_side_tasks(show):
        yield show


@contextmanager
def _display() -> Iterator[Progress]:
    from rich import progress as rich
    from rich.console import Console

    console = Console(stderr=True)
    if not console.is_terminal:
        yield _line_writer()
        return
    columns = (
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.MofNCompleteColumn(),
        rich.TimeElapsedColumn(),
    )
    with rich.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bars:
        bar = bars.add_task("Starting", total=None)

        def show(task: str, done: int, total: int | None) -> None:
            bars.tasks[bar].total = total  # `update` cannot take a total back to unknown
            bars.update(bar, description=task, completed=done)

        yield show


class Stages(ExitStack):
    """For work that prints between its stages. A stage's bar goes before the text appears."""

    def __init__(self) -> None:
        super().__init__()
        self.told: list[str] = []
        self._show: Progress | None = None

    def progress(self, task: str, done: int, total: int | None) -> None:
        """A `Progress` callback, which opens a display for the stage on its first call."""
        self._show = self._show or self.enter_context(showing_progress())
        self._show(task, done, total)

    def close(self) -> None:
        self._show = None
        super().close()

    def tell(self, text: str) -> None:
        """End the stage's display, then print the text and keep it in `told`."""
        self.close()
        self.told.append(text)
        click.echo(text)


def _line_writer() -> Progress:
    last_line = time.monotonic()

    def show(task: str, done: int, total: int | None) -> None:
        nonlocal last_line
        if time.monotonic() - last_line >= SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            click.echo(f"{task}: {done}" + (f" of {total}" if total else ""), err=True)

    return show
