import gzip
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pyagrum
import pytest

from mcges import ChowLiuTAN, load_dataset
from mcges.api.inspection import export
from mcges.datasets.benchmark_networks import NETWORKS, load_network
from mcges.datasets.bif import read_bif
from mcges.errors import InputError

FOLDER = Path(str(files("mcges.data") / "networks"))
ASIA = (FOLDER / "asia.bif").read_text()
SIZES = {
    "alarm": (37, 46),
    "asia": (8, 8),
    "child": (20, 25),
    "hailfinder": (56, 66),
    "insurance": (27, 52),
    "parity": (22, 31),
    "parity2": (100, 53),
    "sachs": (11, 17),
}


def read(text, tmp_path):
    (tmp_path / "net.bif").write_bytes(text.encode())
    return read_bif(tmp_path / "net.bif")


@pytest.mark.parametrize("name", NETWORKS)
def test_each_network_has_its_published_size_and_an_ordering(name):
    network = load_network(name)
    assert (len(network.nodes), len(network.arcs)) == SIZES[name]
    assert all(network.ordering.index(a) < network.ordering.index(b) for a, b in network.arcs)


def test_the_copies_are_those_of_pgmpy():
    originals = Path(find_spec("pgmpy").origin).parent / "utils" / "example_models"
    if not (originals / "asia.bif.gz").is_file():
        pytest.skip("this release of pgmpy does not hold the files")
    for name in set(NETWORKS) - {"parity", "parity2"}:
        original = gzip.decompress((originals / f"{name}.bif.gz").read_bytes())
        assert (FOLDER / f"{name}.bif").read_bytes() == original


def test_tables_agree_with_pyagrum():
    ours, theirs = load_network("alarm"), pyagrum.loadBN(str(FOLDER / "alarm.bif"))
    for node in ours.nodes:
        family = [*ours.parents[node], node]
        for cell in np.ndindex(ours.tables[node].shape):
            expected = theirs.cpt(node)[dict(zip(family, cell, strict=True))]
            assert ours.tables[node][cell] == pytest.approx(expected, abs=1e-6)


def test_an_exported_classifier_reads_back(tmp_path):
    iris = load_dataset("iris")
    fitted = ChowLiuTAN().fit(iris.features, iris.labels)
    export(fitted, tmp_path / "tan.bif")
    network = read_bif(tmp_path / "tan.bif")
    assert len(network.arcs) == 7
    sums = sorted((table**2).sum() for table in network.tables.values())
    assert sums == pytest.approx(sorted((fitted.model_.full_table(v) ** 2).sum() for v in range(5)))


def test_other_spellings_give_the_same_network(tmp_path):
    rows = ASIA[ASIA.index("probability ( dysp") :]
    as_table = 'probability ("dysp" "bronc" "either") { table .9 .8 .7 .1  .1 .2 .3 .9; }'
    with_default = ASIA.replace("(no, no) 0.0, 1.0;", "default 0, 1; property at = (1, 2);")
    decorated = "\ufeff// one\n/* two\n{ */" + ASIA.replace("variable", "VARIABLE")
    expected = load_network("asia")
    for text in (ASIA.replace(rows, as_table), with_default, decorated.replace("\n", "\r\n")):
        network = read(text, tmp_path)
        assert network.arcs == expected.arcs
        assert all(np.allclose(network.tables[v], expected.tables[v]) for v in expected.nodes)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.01, 0.99;", "0.01, 0.9;", "line 28: .*add up to 1, and these give 0.91"),
        ("0.01, 0.99;", "-0.01, 1.01;", "line 28: Expected a probability"),
        ("0.01, 0.99;", "nan, 0.99;", "line 28: Expected a probability"),
        ("0.01, 0.99;", "0,01, 0,99;", "Expected 2 probabilities, and found 4"),
        ("0.01, 0.99;", "0.01, 0.99", "line 29: Expected a value or ';', not '}'"),
        ("(yes) 0.05, 0.95;", "", r"line 30: 'tub' has no probabilities for \(yes\)"),
        ("(yes) 0.05", "(no) 0.05", "line 32: .*given already"),
        ("(yes) 0.05", "(yess) 0.05", "no state 'yess'. Did you mean 'yes'"),
        ("(yes) 0.05", "(yes, no) 0.05", "one state for each of the 1 parents"),
        ("tub | asia", "tub | asai", "'asai' is not declared"),
        ("tub | asia", "tub | xray", "form a cycle"),
        ("tub | asia", "tub | tub", "names a variable twice"),
        ("( smoke )", "( asia )", "two probability blocks"),
        ("variable tub", "variable asia", "line 6: .*declared twice"),
        ("[ 2 ]", "[ 3 ]", "line 4: 'asia' should have 3 states"),
        ("yes, no }", "yes, yes }", "of which 1 differ"),
        ("discrete", "continuous", "Expected 'discrete'"),
        (ASIA, "", "declares no variable"),
        (ASIA, "<?xml version", "line 1: Expected 'network'"),
    ],
    ids=lambda value: value[:20],
)
def test_a_damaged_file_names_its_line_and_fault(old, new, message, tmp_path):
    with pytest.raises(InputError, match=rf"net\.bif.*{message}"):
        read(ASIA.replace(old, new, 1), tmp_path)


def test_a_file_cut_short_anywhere_is_refused(tmp_path):
    for length in range(0, len(ASIA.rstrip()), 7):
        with pytest.raises(InputError):
            read(ASIA[:length], tmp_path)


def test_a_packed_file_and_a_huge_table_are_refused(tmp_path):
    (tmp_path / "packed.bif").write_bytes(gzip.compress(ASIA.encode()))
    with pytest.raises(InputError, match="Unpack it"):
        read_bif(tmp_path / "packed.bif")
    names = [f"v{at}" for at in range(28)]
    text = "".join(f"variable {name} {{ type discrete [2] {{a, b}}; }}" for name in names)
    text += "".join(f"probability ({name}) {{ table 1, 0; }}" for name in names[1:])
    with pytest.raises(InputError, match="over the limits"):
        read(f"{text} probability ({' '.join(names)}) {{ default 1, 0; }}", tmp_path)


def test_rows_follow_the_tables_and_the_seed():
    network = load_network("asia")
    rows = network.draw_rows(100_000, seed=1)
    assert ((rows.either == "yes") == ((rows.lung == "yes") | (rows.tub == "yes"))).all()
    shares = pd.crosstab([rows.bronc, rows.either], rows.dysp, normalize="index")
    np.testing.assert_allclose(shares, network.tables["dysp"].reshape(4, 2), atol=0.02)
    assert network.draw_rows(50, 2).equals(network.draw_rows(50, 2))
    assert not network.draw_rows(50, 2).equals(network.draw_rows(50, 3))


def test_one_parent_says_nothing_of_a_parity():
    network = load_network("parity")
    rows = network.draw_rows(20_000) == "odd"
    parents = network.parents["x10"]
    assert (rows[parents].sum(axis=1) % 2 == rows.x10).mean() == pytest.approx(0.9, abs=0.01)
    assert (rows[parents[0]] == rows.x10).mean() == pytest.approx(0.5, abs=0.02)


def test_a_bad_seed_is_refused():
    with pytest.raises(InputError, match="seed must be"):
        load_network("asia").draw_rows(5, seed=-1)
