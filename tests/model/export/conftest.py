from contextlib import ExitStack
from functools import cache

import pytest

from tests.model.export.engines import DIALECTS, engine_named


@pytest.fixture(scope="session")
def started():
    """Gives an engine by its name, and starts each only once."""
    with ExitStack() as stack:
        yield cache(lambda name: stack.enter_context(engine_named(name)))


@pytest.fixture(params=DIALECTS)
def database(request, started):
    return started(request.param)


@pytest.fixture(params=[*DIALECTS, "onnx"])
def engine(request, started):
    return started(request.param)
