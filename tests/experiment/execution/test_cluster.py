"""Against a real scheduler and real workers, which listen on loopback alone."""

import json
import logging.handlers
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from mcges import preview_experiment
from mcges.api import run_experiment
from mcges.errors import McgesError
from mcges.experiment.config.methods import resolve_method
from mcges.experiment.config.schema import Evaluation, MethodSpec
from mcges.experiment.execution import cluster
from mcges.experiment.execution.cluster import Needs
from mcges.experiment.execution.dataset import Dataset
from tests.experiment import support
from tests.experiment.support import invoke, moody, untimed, wait_for, write_config

distributed = pytest.importorskip("distributed")
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Cluster:
    def __init__(self, folder):
        self.folder, self.processes = folder, []
        file = folder / "scheduler.json"
        self.scheduler = self._start("scheduler", "--port", 0, "--scheduler-file", file)
        self.address = wait_for(lambda: _address_in(file))

    def add_workers(self, count):
        options = ("--no-nanny", "--nthreads", 1, "--local-directory", self.folder)
        workers = [self._start("worker", self.address, *options) for _ in range(count)]
        with distributed.Client(self.address) as client:
            client.wait_for_workers(count, timeout=180)
        return {worker.pid: worker for worker in workers}

    def _start(self, *arguments):
        self.processes.append(support.start("dask", *arguments, *LOOPBACK, cwd=self.folder))
        return self.processes[-1]


def _address_in(file):
    with suppress(OSError, ValueError):
        return json.loads(file.read_text())["address"]


@pytest.fixture
def dask(tmp_path_factory):
    started = Cluster(tmp_path_factory.mktemp("cluster"))
    yield started
    for process in started.processes:
        process.kill()
        process.wait()


@pytest.mark.slow
def test_a_cluster_gives_the_local_table_though_a_worker_is_killed(tmp_path, dask, monkeypatch):
    workers = dask.add_workers(2)
    datasets, methods = support.every_protocol(tmp_path)
    config = write_config(
        tmp_path,
        datasets,
        [*methods, moody(tmp_path, "stall")],
        folds=2,
        measure="balanced_accuracy",
    )
    sent = []
    monkeypatch.setattr(Dataset, "__getstate__", lambda data: sent.append(data.name) or vars(data))
    options = {"out": tmp_path / "out", "scheduler": dask.address, "report": False}
    with ThreadPoolExecutor(1) as background:
        running = background.submit(run_experiment, config, **options)
        try:
            stalled = wait_for(lambda: running.done() or support.stalled_pids(tmp_path))
            assert not running.done(), running.result().failures
            workers[stalled[0]].kill()
        finally:
            (tmp_path / "moods" / "stall").unlink()
        remote = running.result()
    assert sorted(sent) == ["by_time", "iris", "train"]
    local = run_experiment(config, out=tmp_path / "local", jobs=1, report=False)
    assert remote.failures == []
    assert untimed(remote) == untimed(local)

    # The cluster is slow to start, so its survivor also plays a worker with other code.
    def pretend_to_be_old():
        sys.modules["mcges"].__version__ = "0.0.1"

    with distributed.Client(dask.address) as client:
        client.run(pretend_to_be_old)
    with pytest.raises(McgesError, match=r"worker at tcp://127\S+ has mcges version 0\.0\.1"):
        run_experiment(config, fresh=True, **options)
    monkeypatch.setattr(cluster, "_check_workers", lambda *_: None)
    with pytest.raises(McgesError, match=r"joined later has mcges version 0\.0\.1"):
        run_experiment(config, fresh=True, **options)


@pytest.mark.slow
def test_a_worker_with_an_older_copy_of_an_estimator_is_refused(tmp_path, dask, monkeypatch):
    dask.add_workers(1)
    old = "from sklearn.naive_bayes import GaussianNB\nclass Mine(GaussianNB): pass\n"
    here, there, new = tmp_path / "here", tmp_path / "there", old + "edited = True\n"
    for folder, text in ((here, new), (there, old)):
        folder.mkdir()
        (folder / "far_own.py").write_text(text)
    monkeypatch.syspath_prepend(here)
    config = write_config(tmp_path, methods=[{"name": "mine", "estimator": "far_own.Mine"}])

    def run(refusal):
        with pytest.raises(McgesError, match=refusal):
            run_experiment(config, out=tmp_path, scheduler=dask.address, report=False)
        assert not preview_experiment(config, out=tmp_path)["stored"].any()

    run("has no far_own")
    with distributed.Client(dask.address) as client:
        for run_there in (client.run, client.run_on_scheduler):
            run_there(lambda: sys.path.insert(0, str(there)))
        run(r"worker at \S+ has far_own version [0-9a-f]{12}")
        with monkeypatch.context() as unchecked:
            unchecked.setattr(cluster, "_check_workers", lambda *_: None)
            run("joined later has far_own version")
        (there / "far_own.py").write_text(new)
        run("from before its last edit")  # which the worker still has loaded
        client.run(lambda: sys.modules.pop("far_own") and None)
    assert not run_experiment(config, out=tmp_path, scheduler=dask.address, report=False).failures


def test_a_worker_with_another_copy_of_a_prior_is_refused(tmp_path):
    (tmp_path / "p.yaml").write_text("max_depth: 2")
    spec = MethodSpec(name="trees", learner="bayesian_tree", params={"prior": "p.yaml"})
    needs = Needs.of([resolve_method(spec, Evaluation(), tmp_path)])
    needs.require(needs.found_here(), "It")
    (tmp_path / "p.yaml").write_text("max_depth: 3")
    with pytest.raises(McgesError, match=r"It has \S+p\.yaml version"):
        needs.require(needs.found_here(), "It")


@pytest.mark.slow
def test_a_scheduler_without_workers_or_that_dies_is_reported(tmp_path, dask, monkeypatch):
    config = write_config(tmp_path)
    monkeypatch.setattr(cluster, "SECONDS_BETWEEN_CHECKS", 0.05)
    with monkeypatch.context() as impatient:
        impatient.setattr(cluster, "SECONDS_WITHOUT_WORKERS", 0)
        result = invoke(config, "--out", tmp_path, "--scheduler", dask.address)
    assert result.exit_code == 1
    assert "has had no workers" in result.stderr

    logged = logging.handlers.BufferingHandler(capacity=1000)
    for name in ("distributed", "distributed.client"):
        monkeypatch.setattr(logging.getLogger(name), "handlers", [logged])
    monkeypatch.setattr(cluster, "SECONDS_TO_CONNECT", 2)
    monkeypatch.setattr(cluster.logger, "info", lambda waiting: dask.scheduler.kill())
    result = invoke(config, "--out", tmp_path, "--scheduler", dask.address)
    assert result.exit_code == 1
    assert "connection to the Dask scheduler was lost" in result.stderr
    assert logged.buffer == []  # Dask's own account of it is a traceback


def _answer_in_http(server):
    with server.accept()[0] as connection:
        connection.recv(1000)
        connection.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")


@pytest.mark.parametrize("port", ["closed", "silent", "a dashboard's"])
def test_an_unreachable_scheduler_is_reported(tmp_path, monkeypatch, port):
    monkeypatch.setattr(cluster, "SECONDS_TO_CONNECT", 0.3)
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if port != "closed":
            server.listen()
        if port == "a dashboard's":
            threading.Thread(target=_answer_in_http, args=(server,), daemon=True).start()
        address = f"tcp://127.0.0.1:{server.getsockname()[1]}"
        result = invoke(write_config(tmp_path), "--out", tmp_path / "out", "--scheduler", address)
    assert result.exit_code == 1
    assert f"No Dask scheduler answered at {address}" in result.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("address", ["", "127.0.0.1", "pigeon://127.0.0.1:1", "127.0.0.1:99999"])
def test_a_malformed_address_is_refused(tmp_path, address):
    result = invoke(write_config(tmp_path), "--out", tmp_path, "--scheduler", address)
    assert result.exit_code == 2
    assert "is not a scheduler's address" in result.stderr


def test_tls_without_certificates_is_refused(tmp_path):
    result = invoke(write_config(tmp_path), "--out", tmp_path, "--scheduler", "tls://127.0.0.1:1")
    assert (result.exit_code, "Dask's configuration" in result.stderr) == (2, True)


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    result = invoke(write_config(tmp_path), "--out", tmp_path, "--scheduler", "")
    assert result.exit_code == 2
    assert "pip install 'mcges[cluster]'" in result.stderr
