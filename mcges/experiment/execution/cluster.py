"""Running tasks on a Dask cluster. Results come back here, so workers need no shared disk."""

from __future__ import annotations

import asyncio
import hashlib
import logging
import queue
import sys
import time
import uuid
import warnings
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, Self

from mcges.errors import InputError, McgesError, Option
from mcges.experiment.config.methods import Method
from mcges.experiment.execution.dataset import Dataset
from mcges.experiment.execution.fitting import attempt_alone
from mcges.experiment.execution.plan import Keep, Task, module_of, priors_of
from mcges.experiment.execution.versions import (
    code_version,
    edited_since_import,
    has_been_seen,
    library_version,
    source_files,
)
from mcges.experiment.results.store import Outcome

SECONDS_TO_CONNECT = 10
SECONDS_WITHOUT_WORKERS = 120
SECONDS_BETWEEN_CHECKS = 2

logger = logging.getLogger("mcges")

OUTDATED = "from before its last edit"


@contextmanager
def connect(address: str, needs: Needs) -> Iterator[Any]:
    """A client of the scheduler at `address`, whose present workers all have what the run needs."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            Option("scheduler"), " needs Dask. Install it with: pip install 'mcges[cluster]'"
        ) from error
    _check_address(address)
    with _quietly("distributed"), _quietly("distributed.client"):  # each may have a handler
        try:
            with ThreadPoolExecutor(1) as thread:  # in a notebook, this one has an event loop
                thread.submit(asyncio.run, _shake_hands(address)).result()
            client = Client(address, timeout=SECONDS_TO_CONNECT, set_as_default=False)
        except (OSError, MemoryError):  # Dask reads another server's words as a length
            client = None
        except (TypeError, ValueError) as error:  # tls:// without certificates, say
            raise InputError(
                f"Dask cannot connect to {address} as it is configured: {error}. "
                "Use a tcp:// address, or correct Dask's configuration."
            ) from error
        if client is None:  # raised apart, so that it is not put down to a lack of memory
            raise McgesError(
                f"No Dask scheduler answered at {address} within {SECONDS_TO_CONNECT} seconds. "
                "Check that `dask scheduler` is running, and that this is its address rather than "
                "its dashboard's."
            )
        try:
            _check_workers(client, needs)
            yield client
        except Exception as error:
            if isinstance(error, OSError) or client.status != "running":
                raise McgesError(
                    "The connection to the Dask scheduler was lost. "
                    "The finished folds are stored: run the command again to resume."
                ) from error
            raise
        finally:
            client.close()


def run_on_cluster(tasks: list[Task], keep: Keep, client: Any, needs: Needs) -> Generator[None]:
    """Pass each outcome to `keep`, and yield once for each."""
    run = uuid.uuid4().hex
    # Scattered data is lost with its worker. As a task's argument, the scheduler keeps a copy.
    sent = {
        dataset: client.submit(_hold, dataset, key=f"data-{run}-{number}")
        for number, dataset in enumerate(dict.fromkeys(task.dataset for task in tasks))
    }
    done: queue.SimpleQueue[Any] = queue.SimpleQueue()
    pending = {}
    for number, task in enumerate(tasks):
        work = (needs, task.method, sent[task.dataset], task.repeat, task.fold)
        future = client.submit(_attempt_on_worker, *work, key=f"fold-{run}-{number}")
        future.add_done_callback(done.put)
        pending[future.key] = task
    while pending:
        future = _next_done(done, client)
        keep(pending.pop(future.key), _outcome_of(future, client, needs))
        future.release()
        yield


def _check_address(address: str) -> None:
    from distributed.comm import get_address_host_port

    with suppress(ValueError):
        host, port = get_address_host_port(address)
        if host and 0 < port < 2**16:
            return
    raise InputError(
        f"{address!r} is not a scheduler's address. Give the one that `dask scheduler` prints, "
        "as in tcp://HOST:8786."
    )


async def _shake_hands(address: str) -> None:
    """A `Client` would wait for ever on a port that is open but silent."""
    from distributed import Security, comm

    options = Security().get_connection_args("client")
    async with asyncio.timeout(SECONDS_TO_CONNECT):
        connection = await comm.connect(address, SECONDS_TO_CONNECT, **options)
    connection.abort()


def _hold(dataset: Dataset) -> Dataset:
    return dataset


def _attempt_on_worker(
    needs: Needs, method: Method, dataset: Dataset, repeat: int, fold: int
) -> Outcome:
    needs.require(needs.found_here(), "A worker that joined later")
    return attempt_alone(method, dataset, repeat, fold, threads=1)


def _next_done(done: queue.SimpleQueue[Any], client: Any) -> Any:
    alone_since = None
    while True:
        try:
            return done.get(timeout=SECONDS_BETWEEN_CHECKS)
        except queue.Empty:
            _require_scheduler(client)
        if client.nthreads():
            alone_since = None
        elif alone_since is None:
            alone_since = time.monotonic()
            logger.info("The scheduler has no workers. Waiting for one to join.")
        elif time.monotonic() - alone_since > SECONDS_WITHOUT_WORKERS:
            raise McgesError(
                f"The scheduler has had no workers for {SECONDS_WITHOUT_WORKERS} seconds. "
                "Start some with `dask worker`, and run the command again."
            )


def _outcome_of(future: Any, client: Any, needs: Needs) -> Outcome:
    from distributed import KilledWorker

    try:
        return future.result()
    except KilledWorker:
        return "Every worker that tried it died, perhaps for lack of memory."
    except McgesError:
        raise
    except Exception as error:  # a fit's own errors are outcomes, so this is the cluster's
        _require_scheduler(client)
        _check_workers(client, needs)
        return f"The cluster could not run it. {type(error).__name__}: {error}"


def _require_scheduler(client: Any) -> None:
    if client.status != "running":
        raise ConnectionError(client.status)


def _check_workers(client: Any, needs: Needs) -> None:
    wanted = vars(needs)

    def version_there() -> dict[str, str]:  # nested, so that it is sent whole and needs no mcges
        import psutil  # which Dask brings

        try:
            from mcges.experiment.execution.versions import code_version
        except ImportError:
            return {}
        if (ours := code_version()).items() - wanted["versions"].items():
            return ours
        return Needs(**wanted).found_here(started=psutil.Process().create_time())

    for worker, found in client.run(version_there, on_error="ignore").items():
        needs.require(found, f"The worker at {worker}")


@contextmanager
def _quietly(logger_name: str) -> Iterator[None]:
    """Dask logs a traceback for each fault that we report in one line."""
    dask_logger = logging.getLogger(logger_name)
    before = dask_logger.handlers, dask_logger.propagate
    # A level would not do, as the loggers below it have levels of their own.
    dask_logger.handlers, dask_logger.propagate = [logging.NullHandler()], False
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="distributed")
            yield
    finally:
        dask_logger.handlers, dask_logger.propagate = before


@dataclass(frozen=True)
class Needs:
    """The `versions` of mcges and its libraries, and of the methods' `modules` and `priors`."""

    versions: dict[str, str]
    modules: list[str]
    priors: list[str]

    @classmethod
    def of(cls, methods: Sequence[Method]) -> Self:
        """A class that a script defines is sent whole, so a worker needs no copy of it."""
        modules = sorted(set(filter(None, map(module_of, methods))) - {"__main__"})
        priors = {str(p): sha[:12] for method in methods for p, sha in priors_of(method).items()}
        versions = {module: library_version(module).strip() for module in modules}
        return cls(code_version() | versions | priors, modules, list(priors))

    def found_here(self, started: float | None = None) -> dict[str, str]:
        """The versions in this process, which began at the time `started`."""
        found, loaded = code_version(), set(sys.modules)
        for module in self.modules:
            with suppress(Exception, SystemExit):  # a user's module can raise anything
                import_module(module)
                is_old = started is not None and _may_be_old(module, loaded, started)
                is_old = is_old or edited_since_import(module) is not None
                found[module] = OUTDATED if is_old else library_version(module).strip()
        for prior in self.priors:
            with suppress(OSError):
                found[prior] = hashlib.sha256(Path(prior).read_bytes()).hexdigest()[:12]
        return found

    def require(self, found: dict[str, str], who: str) -> None:
        """Raise unless what was found on a worker is what is needed."""
        for name, version in self.versions.items():
            if found.get(name) != version:
                has = f"{name} version {found[name]}" if name in found else f"no {name}"
                raise McgesError(
                    f"{who} has {has}, and this machine has {version}, so their results could "
                    "differ. Install the same version everywhere, and restart the workers."
                )


def _may_be_old(module: str, loaded: set[str], started: float) -> bool:
    """Of what other work has imported, only a file older than the process is surely as it was."""
    unseen = (
        file
        for name, file in source_files(module).items()
        if name in loaded and not has_been_seen(name)
    )
    return any(file.stat().st_mtime > started for file in unseen)
