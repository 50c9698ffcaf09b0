"""The exports on the twelve tables of `make working`, each loaded from its file as a user would.

Those are not bundled. `make test-working` builds them, and runs this.
"""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import yaml

from mcges import load_table
from mcges.presets import build_preset
from tests.model.export.loaders import assert_agrees, predicted
from tests.model.export.test_same_answers import answered
from tests.model.random_models import quietly

FOLDER = os.environ.get("WORKING_TABLES")
CONFIG = Path(__file__).parents[3] / "configs/working.yaml"
ENTRIES = {entry["path"]: entry for entry in yaml.safe_load(CONFIG.read_text("utf-8"))["datasets"]}

pytestmark = pytest.mark.skipif(not FOLDER, reason="make test-working runs these")


@cache
def fitted(path, method):
    entry = ENTRIES[path]
    table = quietly(load_table, Path(FOLDER, path), entry["target"], drop=entry.get("drop"))
    return build_preset(method).fit(table.features, table.labels), table.features


@pytest.mark.parametrize("path", ENTRIES)
def test_every_row_of_the_file_gets_the_answer_of_predict(loader, path, tmp_path):
    fitted(path, "MGD")[0].save(model := tmp_path / "model.json")
    file = Path(FOLDER, path).resolve()
    assert_agrees(loader(model, file), predicted(model, file))


@pytest.mark.parametrize("method", ["MGD", "MG+"])
@pytest.mark.parametrize("path", ENTRIES)
def test_so_do_numbers_that_lie_on_their_cuts(engine, path, method, tmp_path):
    classifier, rows = fitted(path, method)
    rows, random = rows.sample(200, random_state=0), np.random.default_rng(0)
    for name, cuts in classifier.cut_points_.items():
        if len(cuts):
            rows[name] = rows[name].mask(random.random(200) < 0.3, random.choice(cuts, 200))
    assert answered(engine, classifier, rows, tmp_path).all()
