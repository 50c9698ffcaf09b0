from contextlib import ExitStack
from functools import cache, partial

import pytest

from tests.exports.engines import DIALECTS, engine_named
from tests.exports.loaders import LOADERS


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


@pytest.fixture(params=LOADERS)
def loader(request, started):
    """Takes a model file and a CSV file to the export's answers, as a user would."""
    name, answers = LOADERS[request.param]
    return partial(answers, started(name))
