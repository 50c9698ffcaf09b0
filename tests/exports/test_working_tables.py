"""The exports on the working tables, each loaded from its file as a user would."""

from functools import cache

import numpy as np
import pytest

from mcges.presets import build_preset
from tests.exports.loaders import assert_agrees, predicted
from tests.exports.test_same_answers import answered
from tests.working import ENTRIES, working_table

pytestmark = pytest.mark.working


@cache
def fitted(path, method):
    table = working_table(path)
    return build_preset(method).fit(table.features, table.labels), table.features


@pytest.mark.parametrize("path", ENTRIES, ids=lambda path: path.stem)
def test_every_row_of_the_file_gets_the_answer_of_predict(loader, path, tmp_path):
    fitted(path, "MGD")[0].save(model := tmp_path / "model.json")
    assert_agrees(loader(model, path), predicted(model, path))


@pytest.mark.parametrize("method", ["MGD", "MG+"])
@pytest.mark.parametrize("path", ENTRIES, ids=lambda path: path.stem)
def test_so_do_numbers_that_lie_on_their_cuts(engine, path, method, tmp_path):
    classifier, rows = fitted(path, method)
    rows, random = rows.sample(200, random_state=0), np.random.default_rng(0)
    for name, cuts in classifier.cut_points_.items():
        if len(cuts):
            rows[name] = rows[name].mask(random.random(200) < 0.3, random.choice(cuts, 200))
    assert answered(engine, classifier, rows, tmp_path).all()
