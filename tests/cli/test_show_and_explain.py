import io
import math
import re

import pandas as pd
import pytest
from click.testing import CliRunner

from mcges import AODE, ChowLiuTAN, MCGESClassifier, load_dataset
from mcges.cli.main import main

pytestmark = pytest.mark.usefixtures("models")


@pytest.fixture
def models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = load_dataset("iris")
    ChowLiuTAN().fit(table.features, table.labels).save("tan.json")
    AODE().fit(table.features, table.labels).save("aode.json")


def run(command):
    return CliRunner().invoke(main, command.split(), catch_exceptions=False)


def test_show_lists_parents_and_intervals():
    assert re.search(
        r"petal-width +class, petal-length +<= 0.8, \(0.8, 1.75\]", run("show tan.json").stdout
    )
    assert "An average of 4 networks" in run("show aode.json").stdout


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("m.svg", b"<svg"),
        ("m.PNG", b"\x89PNG"),
        ("m.dot", b"digraph"),
        ("m.bif", b"//"),
        ("m.xml", b"<?xml"),
    ],
)
def test_show_writes_the_format_that_the_name_asks_for(tmp_path, name, start):
    assert run(f"show tan.json -o {name}").exit_code == 0
    assert (tmp_path / name).read_bytes().startswith(start)


def fitted(method):
    result = run(f"fit iris --target class --method {method} --folds 0 --jobs 1 -o model.json")
    assert result.exit_code == 0, result.stderr
    return "model.json"


@pytest.mark.variants
@pytest.mark.parametrize("method", ["MG+", "MGE", "BN_MCMC", "BCART"])
def test_every_kind_of_model_is_shown_from_its_file_and_only_a_network_exported(tmp_path, method):
    model = fitted(method)
    assert "petal-width" in run(f"show {model}").stdout
    for name in ("m.svg", "m.dot"):
        assert run(f"show {model} -o {name}").exit_code == 0
        assert "petal-" in (tmp_path / name).read_text(encoding="utf-8")
    exported = run(f"show {model} -o m.xml")
    expected = (0, True) if method == "MG+" else (2, False)
    assert (exported.exit_code, (tmp_path / "m.xml").exists()) == expected


def test_trees_are_explained_by_a_path_and_refuse_a_picture():
    model = fitted("BCART")
    chance = float(run(f"predict {model} iris --proba").stdout.split()[1].split(",")[1])
    text = run(f"explain {model} iris --row 1").stdout
    assert f"Iris-setosa, with probability {chance:.3f}" in text
    assert run(f"explain {model} iris --row 1 -o why.svg").exit_code == 2


@pytest.mark.variants
@pytest.mark.parametrize("method", ["TAN", "AODE", "MG+", "MGE", "BN_MCMC"])
def test_the_printed_contributions_add_up_to_what_predict_gives(tmp_path, method):
    model = fitted(method)
    predicted = pd.read_csv(io.StringIO(run(f"predict {model} iris --proba").stdout)).iloc[70]
    text = run(f"explain {model} iris --row 71 --against Iris-setosa -o why.svg").stdout
    *parts, total = map(float, re.findall(r"^ +([+-]\d+\.\d+)  ", text, re.MULTILINE))
    expected = math.log(predicted[f"p_{predicted.prediction}"] / predicted["p_Iris-setosa"])
    assert [sum(parts), total] == pytest.approx([expected] * 2, abs=0.003)
    assert "petal-width = 1.8 " in (tmp_path / "why.svg").read_text(encoding="utf-8")


def test_explain_reads_a_file_as_predict_does(tmp_path):
    (tmp_path / "new.csv").write_text(
        "id;Petal-Width;petal-length;sepal-width;sepal-length\n7;0,2;1;3;5\n8;1,3;;2,5;6\n"
    )
    text = run("explain tan.json new.csv --row 2").stdout
    assert "petal-width = 1.3 in (0.8, 1.75]" in text
    assert "summed out: petal-length is missing" in text


def test_a_model_with_no_arcs_is_shown_and_explained(tmp_path):
    X = pd.DataFrame({"same": ["a"] * 30})
    MCGESClassifier(start="empty", patience=0).fit(X, ["p", "p", "q"] * 10).save("empty.json")
    X.to_csv("rows.csv", index=False)
    assert "Not used: same." in run("show empty.json").stdout
    assert run("show empty.json -o m.svg").exit_code == 0
    text = run("explain empty.json rows.csv --row 1 -o why.png").stdout
    assert "No part in these odds: same." in text


@pytest.mark.parametrize(
    ("command", "fault"),
    [
        ("show aode.json -o m.bif", "single Bayesian network"),
        ("show tan.json -o m.pdf", ".svg, .png, .dot, .bif or .xml"),
        ("show tan.json -o absent/m.svg", "folder does not exist"),
        ("show absent.json", "Cannot read absent.json"),
        ("explain tan.json iris --row 0", "--row 1"),
        ("explain tan.json iris --row 151", "from 1 to 150"),
        ("explain tan.json iris --row 1 --against setosa", "Did you mean 'Iris-setosa'"),
        ("explain tan.json iris --row 1 -o m.bif", ".svg or .png"),
        ("explain tan.json car --row 1", "lacks 4"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_no_file(tmp_path, command, fault):
    result = run(command)
    assert (result.exit_code, result.stdout) == (2, "")
    assert fault in result.stderr and len(result.stderr.splitlines()) == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["aode.json", "tan.json"]


def test_fit_describes_a_pool_by_its_pairs_and_not_by_arcs():
    text = run("fit iris --target class --method MGE --folds 0 --jobs 1 -o model.json").stdout
    assert re.search(r"MGE uses 4 of 4 features, in a pool of \S+ networks.\nHeaviest pairs", text)
    assert "->" not in text
