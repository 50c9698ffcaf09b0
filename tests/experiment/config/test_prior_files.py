"""A method whose prior is a file."""

import pandas as pd
import pytest

from mcges import run_experiment
from tests.experiment.support import write_config

STUMP = "def prior(t, node): return 'leaf'"
SPLIT = "def prior(t, node): return t.choice('at', node.splits('petal-width')), 'leaf', 'leaf'"


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::mcges.errors.McgesWarning")
@pytest.mark.parametrize(
    ("prior", "before", "after"),
    [("mine.yaml", "min_leaf: 100", "min_leaf: 5"), ("mine.py:prior", STUMP, SPLIT)],
)
def test_it_is_found_beside_the_config_and_an_edit_is_not_hidden_by_the_store(
    tmp_path, prior, before, after
):
    method = {"name": "BCART", "params": {"prior": prior, "steps": 200, "chains": 1}}
    config, accuracies = write_config(tmp_path, methods=[method], folds=2), []
    for text in (before, after):
        (tmp_path / prior.partition(":")[0]).write_text(text)
        run_experiment(config, out=tmp_path / "out", jobs=1, report=False)
        accuracies.append(pd.read_csv(tmp_path / "out" / "accuracy.csv").BCART[0])
    assert accuracies[0] < 0.4 < 0.6 < accuracies[1]
    assert pd.read_csv(tmp_path / "out" / "folds.csv").arcs.isna().all()  # a tree is no network
