import shutil

import mcges
from mcges.experiment.execution import versions
from tests.experiment.support import ROOT


def test_a_wheel_has_the_digest_of_its_clone_until_its_code_differs(tmp_path, monkeypatch):
    digest, python = versions._source_digest.__wrapped__, shutil.ignore_patterns("__pycache__")
    of_clone = digest(())
    shutil.copytree(ROOT / "mcges", tmp_path / "mcges", ignore=python)
    for folder in ("cli", "configs", "data"):  # as pyproject.toml lays a wheel out
        shutil.copytree(ROOT / folder, tmp_path / "mcges" / folder, ignore=python)
    monkeypatch.setattr(mcges, "__file__", str(tmp_path / "mcges/__init__.py"))
    assert digest(()) == of_clone
    (tmp_path / "mcges/ges/estimator.py").write_text("")
    assert digest(()) != of_clone
