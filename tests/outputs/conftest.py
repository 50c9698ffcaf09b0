import pytest

from tests.outputs.support import lay_out_inputs


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lay_out_inputs()
