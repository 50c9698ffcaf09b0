"""OpenML's tasks, from a server on loopback."""

import json

import numpy as np
import pytest
from sklearn.model_selection import RepeatedKFold, ShuffleSplit

from mcges.api import run_experiment
from mcges.datasets.openml_task import load_openml_task
from mcges.errors import InputError, McgesError, McgesWarning
from mcges.experiment.results.run_results import RunResults
from tests.datasets.test_openml import ARFF, site  # noqa: F401
from tests.experiment.support import write_config

SPLITS = list(RepeatedKFold(n_splits=3, n_repeats=2, random_state=0).split(range(15)))
FILE = "/api_splits/get/7/Task_7_splits.arff"
HEADER = "@relation splits\n@attribute type {TRAIN,TEST}\n" + "".join(
    f"@attribute {name} numeric\n" for name in ("rowid", "repeat", "fold")
)


@pytest.fixture
def serve(site):  # noqa: F811
    def serve_task(splits=SPLITS, folds=3, **changes):
        stated = {"number_repeats": str(len(splits) // folds), "number_folds": str(folds)}
        procedure = {
            "data_splits_url": f"openml://origin{FILE}",  # only the mirror can serve this
            "parameter": [{"name": name, "value": value} for name, value in stated.items()],
        }
        inputs = [
            {"name": "source_data", "data_set": {"data_set_id": "31", "target_feature": "class"}},
            {"name": "estimation_procedure", "estimation_procedure": procedure},
        ]
        task = {"task_type_id": "1", "input": inputs} | changes
        lines = (
            f"{kind},{row},{at // folds},{at % folds}\n"
            for at, split in enumerate(splits)
            for kind, rows in zip(("TRAIN", "TEST"), split, strict=True)
            for row in rows
        )
        site.files["/api/v1/json/task/7"] = json.dumps({"task": task}).encode()
        site.files[FILE] = f"{HEADER}\n@data\n{''.join(lines)}".encode()
        return site

    return serve_task


def test_a_task_gives_its_table_and_its_splits_and_is_downloaded_once(serve):
    server = serve()
    load_openml_task("loans", 7)
    server.requests.clear()
    table, folds = load_openml_task("loans", 7)
    assert (list(table.features), server.requests) == (["amount", "branch", "purpose"], [])
    found = [(train.tolist(), test.tolist()) for *_, train, test in folds.splits()]
    assert found == [(train.tolist(), test.tolist()) for train, test in SPLITS]


def test_rows_that_are_left_out_move_no_other_rows_fold(serve):
    serve().serve_openml(31, ARFF.replace("0,7,02,?,good", "0,7,02,?,?"), ids=["serial"])
    with pytest.warns(McgesWarning, match="left out 1 row"):
        _, folds = load_openml_task("loans", 7)
    original = np.delete(np.arange(15), 2)
    found = [original[test].tolist() for *_, test in folds.splits()]
    assert found == [[row for row in test if row != 2] for _, test in SPLITS]


@pytest.mark.parametrize(
    ("splits", "folds", "ratio", "words"),
    [
        (SPLITS, 3, 5 / 10, "the 3 folds of OpenML task 7, repeated 2 times"),
        (
            list(ShuffleSplit(3, test_size=3, random_state=0).split(range(15))),
            1,
            3 / 12,
            "the hold-out of OpenML task 7, repeated 3 times",
        ),
    ],
)
def test_a_run_uses_the_tasks_splits_and_their_ratio(serve, tmp_path, splits, folds, ratio, words):
    serve(splits, folds)
    config = write_config(tmp_path, [{"name": "loans", "openml_task": 7}], ["NB"])
    run = RunResults.load(run_experiment(config, out=tmp_path / "out", report=False).folder)
    assert [set(fold.rows) for fold in run.cell("loans", "NB")] == [set(t) for _, t in splits]
    assert run.record.protocol("loans") == words
    sample = np.arange(len(splits), dtype=float)
    variance = sample.var(ddof=1) * (1 / len(splits) + ratio)
    assert run.estimate("loans", sample).error ** 2 == pytest.approx(variance)


@pytest.mark.parametrize("lost", [1, 15, 45])
def test_splits_that_are_cut_at_the_end_of_a_line_are_refused(serve, lost):
    files = serve().files
    files[FILE] = b"".join(files[FILE].splitlines(keepends=True)[:-lost])
    with pytest.raises(McgesError, match=r"download OpenML task 7: .*cut short.*3 attempts"):
        load_openml_task("loans", 7)


def test_a_task_that_cannot_be_run_is_named(serve):
    with pytest.raises(InputError, match=r"OpenML task 8 does not exist.*Check the id"):
        load_openml_task("loans", 8)
    serve(task_type_id="2", task_type="Supervised Regression")
    with pytest.raises(InputError, match="Supervised Regression, not of classification"):
        load_openml_task("loans", 7)
    serve([SPLITS[0]] * 3)
    with pytest.raises(InputError, match="splits that are no hold-outs"):
        load_openml_task("loans", 7)
    serve([(range(8), range(8, 12))], 1)
    with pytest.raises(InputError, match="splits 12 rows, but its set has 15"):
        load_openml_task("loans", 7)
