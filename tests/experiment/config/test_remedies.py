"""`mcges run` has none of the reader's flags, so its messages give a remedy for a config."""

import re

import pytest

from mcges.api import run_experiment
from mcges.errors import InputError, McgesWarning
from mcges.experiment.claims.reading import read_comparisons
from mcges.experiment.config.file import read_config

ROWS = "".join(f"{row % 12}.5,{'pq'[row % 2]}\n" for row in range(40))


def run(folder, content, keys):
    (folder / "data.csv").write_bytes(content.encode("cp1252"))
    config = folder / "mine.yaml"
    config.write_text(
        f"datasets: [{{path: data.csv, {keys}}}]\nmethods: [NB]\nevaluation: {{folds: 2}}\n"
    )
    return run_experiment(config, out=folder / "out", report=False)


@pytest.mark.parametrize(
    ("content", "target", "key"),
    [
        (f"größe,y\n{ROWS}", "y", "encoding: cp1252"),
        (f"x,y\n{ROWS}lost,p\n", "y", "na: [lost]"),
        ("red,p\nred,q\nblue,p\nblue,q\n" * 10, "column2", "header: false"),
    ],
    ids=["encoding", "na", "header"],
)
def test_an_error_names_the_key_that_mends_it(tmp_path, content, target, key):
    with pytest.raises(InputError, match=re.escape(f"`{key}`")):
        run(tmp_path, content, f"target: {target}")
    assert run(tmp_path, content, f"target: {target}, {key}").accuracy.notna().all(axis=None)


def test_a_warning_names_the_key_too(tmp_path):
    content = "x,y\n" + "m,a\nM,b\nm,b\nM,a\n" * 10
    with pytest.warns(McgesWarning, match=r"`merge: \[x\]`"):
        run(tmp_path, content, "target: y")


def test_published_figures_have_no_such_key(tmp_path):
    (tmp_path / "paper.csv").write_bytes("données,NB\niris,0.9\n".encode("cp1252"))
    config = tmp_path / "mine.yaml"
    config.write_text("datasets: [iris]\nmethods: [NB]\npublished: {file: paper.csv}\n")
    with pytest.raises(InputError, match="a corrected copy of the file"):
        read_comparisons(read_config(config))
