"""The exports on the twelve tables of `make working`, with numbers moved onto their cuts.

Those are not bundled. To run this: WORKING_TABLES=build/rdatasets pytest tests/model/export
"""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import yaml

from mcges import load_table
from mcges.presets import build_preset
from tests.model.export.test_same_answers import answered
from tests.model.random_models import quietly

FOLDER = os.environ.get("WORKING_TABLES")
CONFIG = Path(__file__).parents[3] / "configs/working.yaml"
ENTRIES = {entry["path"]: entry for entry in yaml.safe_load(CONFIG.read_text("utf-8"))["datasets"]}


@cache
def fitted(path, method):
    entry = ENTRIES[path]
    table = quietly(load_table, Path(FOLDER, path), entry["target"], drop=entry.get("drop"))
    classifier = build_preset(method).fit(table.features, table.labels)
    rows, random = table.features.sample(200, random_state=0), np.random.default_rng(0)
    for name, cuts in classifier.cut_points_.items():
        if len(cuts):
            rows[name] = rows[name].mask(random.random(200) < 0.3, random.choice(cuts, 200))
    return classifier, rows


@pytest.mark.skipif(not FOLDER, reason="WORKING_TABLES names no folder")
@pytest.mark.parametrize("method", ["MGD", "MG+"])
@pytest.mark.parametrize("path", ENTRIES)
def test_every_row_gets_mcgess_answer(engine, path, method, tmp_path):
    assert answered(engine, *fitted(path, method), tmp_path).all()
