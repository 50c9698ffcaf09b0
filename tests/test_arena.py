"""The leaderboard's benchmark, on a made-up folder and on a mock of OpenML."""

import json

import numpy as np
import pandas as pd
import pytest

from benchmarks import arena
from mcges import NaiveBayes
from tests.datasets.test_openml import site  # noqa: F401
from tests.datasets.test_openml_task import serve  # noqa: F401


def rows_of(page):
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in page.splitlines()]


def test_scores_and_places():
    errors = {arena.CATBOOST: [0.1, 0.2], "best": [0.05, 0.1], "worst": [0.4, 0.4], "part": [0.01]}
    published = pd.DataFrame(
        [(t, m, e, 5.0) for m in errors for t, e in zip("ab", errors[m], strict=False)],
        columns=["dataset", "method", "metric_error", "time_train_s"],
    )
    results = [arena.Result("a", "MGD", 0.09, 1.0), arena.Result("b", "MGD", 0.32, 2.0)]
    rows = rows_of(arena.page(results, published))
    assert ["a", "MGD", "0.0900", "0.900", "1.0", "3 of 5"] in rows
    assert ["**MGD**", "1.200", "3 of 4", "3.0"] in rows
    assert ["best", "0.500", "1 of 3", "10.0"] in rows


def test_a_folders_ids_and_dates_are_features(tmp_path):
    random, days = np.random.default_rng(0), pd.date_range("2020-01-01", periods=300)
    frame = pd.DataFrame({"MGR_ID": random.integers(9000, 9100, 300), "joined": days})
    frame.assign(x=random.random(300), y=random.choice([*"ab"], 300), fold=[0, 1, 2] * 100).to_csv(
        tmp_path / "t.csv.gz", index=False
    )
    about = {"t": {"target": "y", "nominal": ["MGR_ID"]}}
    (tmp_path / "catalogue.json").write_text(json.dumps(about))
    table, folds = arena.load("t", tmp_path)
    assert table.features.dtypes.map(str).tolist() == ["category", "float64", "float64"]
    assert next(folds.splits())[-1].tolist() == list(range(0, 300, 3))


def test_a_task_from_openml(serve, monkeypatch, tmp_path):  # noqa: F811
    serve()
    monkeypatch.setattr(arena, "TASKS", {"loans": arena.Task(7, 0.5)})
    monkeypatch.setattr(arena, "METHODS", {"NB": NaiveBayes})
    arena.main(["--out", str(tmp_path / "arena.md")])
    page = (tmp_path / "arena.md").read_text()
    assert ["**NB**", "0.000", "1 of 7"] in [row[:3] for row in rows_of(page)]
    assert "Erickson et al. 2025" in page


def test_an_unknown_table_is_refused(capsys):
    with pytest.raises(SystemExit, match="2"):
        arena.main(["credit_g"])
    assert "Did you mean 'credit-g'" in capsys.readouterr().err
