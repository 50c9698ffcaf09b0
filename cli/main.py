"""The `mcges` command: finds the subcommand, and turns faults into one message."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import click

from mcges import __version__
from mcges.errors import McgesError, McgesWarning
from mcges.memory import ADVICE, is_out_of_memory, require_room_to_learn, tells_of_memory

from .flags import as_flag
from .groups import CheckedGroup
from .streams import outlasting_failures

# Each is a click command in the module of its own name, which imports the library only when run.
COMMANDS = (
    "run",
    "report",
    "datasets",
    "compare",
    "fit",
    "evaluate",
    "monitor",
    "predict",
    "explain",
    "query",
    "show",
    "edit",
    "recalibrate",
    "sample",
)
SIGNALLED = 128  # the shell's exit status is this plus the signal's number
INTERRUPTED = SIGNALLED + signal.SIGINT


class Commands(CheckedGroup):
    """The subcommands of `mcges`, each imported only when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in COMMANDS:
            return None
        return getattr(import_module(f".{name}", __package__), name)

    def main(self, *args: Any, **options: Any) -> Any:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # Windows redirects in a narrow encoding
                stream.reconfigure(errors="backslashreplace")
        with outlasting_failures():
            return super().main(*args, **options)

    def invoke(self, ctx: click.Context) -> Any:
        received: list[int] = [signal.SIGINT]
        try:
            with warnings.catch_warnings(), _ending_as_ctrl_c(received):
                warnings.simplefilter("always", McgesWarning)
                warnings.showwarning = _Notices().warn
                return super().invoke(ctx)
        except Exception as error:
            fault = _as_message(error)
            click.echo(f"Error: {fault.worded(as_flag)}", err=True)
            ctx.exit(fault.exit_status)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(SIGNALLED + received[-1])


def _as_message(error: Exception) -> McgesError:
    """Any other error is raised again: it is click's own, or a bug whose traceback is wanted."""
    if is_out_of_memory(error):
        traceback.clear_frames(error.__traceback__)  # they hold the memory that printing needs
        return McgesError(ADVICE)
    if not isinstance(error, McgesError):
        raise error
    heading, *listed = str(error).split("\n  ")  # the fits that failed
    if listed and all(tells_of_memory(line) or line.startswith("and ") for line in listed):
        return McgesError(f"{heading} {ADVICE}")
    return error


@contextmanager
def _ending_as_ctrl_c(received: list[int]) -> Iterator[None]:
    """Let `kill` and a closed terminal tidy up as Ctrl-C does, and note which signal came."""

    def interrupt(number: int, _frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt

    endings = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    endings = [ending for ending in endings if signal.getsignal(ending) == signal.SIG_DFL]
    if threading.current_thread() is not threading.main_thread():
        endings = []  # only the main thread may handle signals
    for ending in endings:
        signal.signal(ending, interrupt)
    try:
        yield
    finally:
        for ending in endings:
            signal.signal(ending, signal.SIG_DFL)


class _Notices(logging.Handler):
    """Shows each of the library's notices and warnings once."""

    def __init__(self) -> None:
        super().__init__()
        self._shown: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        notice = record.msg
        self._show(
            notice.worded(as_flag) if isinstance(notice, McgesWarning) else record.getMessage()
        )

    def warn(self, message: Warning | str, *_where: Any, **_more: Any) -> None:
        text = message.worded(as_flag) if isinstance(message, McgesWarning) else message
        self._show(f"Warning: {text}")

    def _show(self, text: str) -> None:
        if text not in self._shown:
            self._shown.add(text)
            click.echo(text, err=True)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="mcges")
def main() -> None:
    """Learn, explain and compare Bayesian network classifiers."""
    if click.get_current_context().invoked_subcommand in ("run", "compare", "fit"):
        require_room_to_learn()
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and we need none
    gc.set_threshold(100_000)  # the imports alone would set off hundreds of collections
    atexit.register(gc.freeze)  # spares half a second of collecting what is about to go anyway
    logger = logging.getLogger("mcges")
    logger.setLevel(logging.INFO)
    logger.handlers = [_Notices()]
    logger.propagate = False
