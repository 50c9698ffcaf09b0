import pytest

from mcges.experiment.execution import runner
from tests.experiment.toys import Spy


@pytest.fixture
def fitted(monkeypatch):
    """The data set and method of each fit made in this process."""
    fits, attempt = [], runner.attempt

    def counting(method, fold, threads):
        fits.append((fold.dataset.name, method.name))
        return attempt(method, fold, threads)

    monkeypatch.setattr(runner, "attempt", counting)
    return fits


@pytest.fixture
def spies(monkeypatch):
    monkeypatch.setattr(Spy, "seen", [])
    return Spy.seen


@pytest.fixture
def two_cores(monkeypatch):
    monkeypatch.setattr(runner, "cpu_count", lambda: 2)
