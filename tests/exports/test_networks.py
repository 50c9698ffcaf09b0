"""Other programs must read the exports, and compute our posteriors from them."""

import numpy as np
import pandas as pd
import pyagrum
import pytest
from pgmpy.inference import VariableElimination
from pgmpy.readwrite import BIFReader, XMLBIFReader

from mcges import AODE, ChowLiuTAN, MCGESClassifier, NaiveBayes, load_dataset
from mcges.api.inspection import export
from mcges.counts.smoothing import Smoothing
from mcges.datasets.bif import read_bif
from mcges.errors import InputError
from mcges.exports.networks import to_bif, to_dot, to_xmlbif
from mcges.model.counting import fit_network
from mcges.presets import build_preset
from mcges.tables.encoding.column import encode
from mcges.tables.encoding.training import prepare

pytestmark = pytest.mark.filterwarnings("ignore:.*had to be respelt")

AWKWARD = [
    *["+", "-", "<=50K", ">50K", "(1.5, 3]", "plus", "1", "-1", "1.5", "1e5", "007", "?", "a b"],
    *[
        "a  b",
        "a_b",
        "A_B",
        "table",
        "Type",
        "defaulted",
        "vegetable-1",
        "variable",
        "größe",
        "年齢",
    ],
    *['say "no"', "a|b", "{a};", "// a", "/* a", "line\nbreak", "<a>&amp;", "(missing)", "never"],
]


def with_pgmpy(path, codes):
    reader = (BIFReader if path.suffix == ".bif" else XMLBIFReader)(str(path))
    names = reader.variable_names if path.suffix == ".bif" else reader.variables
    engine = VariableElimination(reader.get_model())
    for row in codes.T:
        states = {
            n: reader.variable_states[n][s] for n, s in zip(names, row, strict=False) if s >= 0
        }
        yield engine.query([names[-1]], states, show_progress=False).values


def with_pyagrum(path, codes):
    network = pyagrum.loadBN(str(path))
    for row in codes.T.tolist():
        states = {node: state for node, state in enumerate(row) if state >= 0}
        yield pyagrum.getPosterior(network, target=len(row), evs=states).tolist()


def awkward_names():
    rng = np.random.default_rng(0)
    y = rng.choice(["+", "<=50K", "(1.5, 3]"], 200)
    X = pd.DataFrame({name: rng.choice(["+", "-"], 200) for name in AWKWARD})
    return ChowLiuTAN().fit(X, pd.Series(y, name="default")).model_, X


def awkward_values():
    """Values as parents too, with a missing cell and columns of a single state."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"constant": "never", "uncut": rng.random(300)})
    X["a"] = rng.choice(np.array([*AWKWARD, "", None], object), 300)
    X["b"] = rng.choice(AWKWARD, 300)
    data = prepare(X, pd.Series(rng.choice(["+", "-"], 300), name="y"))
    dag = np.zeros((5, 5), bool)
    for parent, child in [(0, 1), (1, 2), (0, 4), (2, 4), (2, 3), (4, 3)]:
        dag[parent, child] = True
    return fit_network(data, dag, Smoothing(1.0, bdeu=False)), X


def crx(classifier=None):
    table = load_dataset("crx", missing="category")
    model = (classifier or MCGESClassifier(start="empty")).fit(table.features, table.labels).model_
    unseen_parent = table.features.assign(**{model.arcs[0][0]: np.nan})
    return model, pd.concat([table.features[:3], unseen_parent])


def crx_by_the_default_method():
    return crx(build_preset("auto"))


@pytest.mark.variants
@pytest.mark.parametrize("reader", [with_pgmpy, with_pyagrum])
@pytest.mark.parametrize(("suffix", "writer"), [(".bif", to_bif), (".bifxml", to_xmlbif)])
@pytest.mark.parametrize("case", [awkward_names, awkward_values, crx, crx_by_the_default_method])
def test_another_program_gives_our_posteriors(tmp_path, case, suffix, writer, reader):
    model, X = case()
    path = tmp_path / f"model{suffix}"
    path.write_text(writer(model), encoding="utf-8")
    theirs = list(reader(path, encode(model.columns, X[:5])))
    # pyAgrum reads a BIF's numbers in single precision.
    tolerance = 1e-6 if (reader, suffix) == (with_pyagrum, ".bif") else 1e-12
    np.testing.assert_allclose(theirs, np.exp(model.log_posterior(X[:5])), atol=tolerance, rtol=0)


def test_xmlbif_keeps_the_users_labels_and_bif_lists_its_own(tmp_path):
    X = pd.DataFrame({"debt $": np.repeat([1, 2, 4], 20)})
    classifier = NaiveBayes().fit(X, pd.Series(np.repeat(["+", "<=50K", "-"], 20), name="y"))
    export(classifier, tmp_path / "model.xml")
    assert XMLBIFReader(str(tmp_path / "model.xml")).variable_states == {
        "debt $": ["<= 1.5", "(1.5, 3]", "> 3"],
        "y": ["+", "-", "<=50K"],
    }
    with pytest.warns(UserWarning, match="7 names had to be respelt"):
        export(classifier, tmp_path / "model.bif")
    assert BIFReader(str(tmp_path / "model.bif")).variable_states == {
        "debt": ["le_1.5", "gt_1.5_le_3", "gt_3"],
        "y": ["plus", "minus", "le_50K"],
    }
    assert '// "y" = "<=50K" becomes le_50K\n' in (tmp_path / "model.bif").read_text()


def test_our_own_reader_takes_the_bif(tmp_path):
    model, _ = awkward_names()
    (tmp_path / "model.bif").write_text(to_bif(model))
    assert len(read_bif(tmp_path / "model.bif").nodes) == len(AWKWARD) + 1


def test_dot_holds_each_arc_and_quotes_names():
    X = pd.DataFrame({'a "b" \\N &lt;': list("xy"), "node": list("xy")})
    lines = to_dot(AODE().fit(X, ["p", "q"]).model_).splitlines()
    assert r'  n0 [label="a \"b\" \\N &amp;lt;"];' in lines
    assert sorted(line.strip() for line in lines if "->" in line) == [
        'n0 -> n1 [label="0.50"];',
        'n1 -> n0 [label="0.50"];',
        "n2 -> n0 [color=steelblue];",
        "n2 -> n1 [color=steelblue];",
    ]


def test_the_rare_arcs_of_an_average_are_comments_in_dot():
    X = pd.DataFrame({name: ["x", "y"] for name in "abcdef"})
    arcs = [line for line in to_dot(AODE().fit(X, ["p", "q"]).model_).splitlines() if "->" in line]
    assert '  // n0 -> n1 [label="0.17"];' in arcs
    assert (len(arcs), sum("//" not in arc for arc in arcs)) == (36, 6)


def test_tables_past_the_limit_are_refused_before_any_is_written_out():
    X = pd.DataFrame({name: pd.Categorical(range(1000)) for name in "abcd"})
    with pytest.raises(InputError, match=r"6,002,002 cells.*5,000,000"):
        to_bif(ChowLiuTAN(keep=list(X)).fit(X, np.arange(1000) % 2).model_)


def test_costs_that_an_export_loses_are_warned_of():
    classifier = NaiveBayes(costs=[[0, 1], [5, 0]]).fit([["a"], ["b"]], ["p", "q"])
    with pytest.warns(UserWarning, match="costs"):
        to_xmlbif(classifier.model_)
