"""MGD is one Bayesian network."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from pgmpy.inference import VariableElimination
from pgmpy.readwrite import XMLBIFReader

from mcges import InputError, export, load_dataset, load_model
from mcges import MCDiscriminativeClassifier as MGD
from mcges.model.base import normalised
from mcges.model.description import describe
from mcges.tables.encoding.column import encode
from tests.mgd.generated import loans


@pytest.fixture(scope="module")
def fitted():
    X, y = loans()
    return MGD(special={"income": [-1]}).fit(X, y), X, y


@pytest.fixture(scope="module")
def inference(fitted, tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / "loans.xml"
    export(fitted[0], path)
    return VariableElimination(XMLBIFReader(path).get_model())


@pytest.mark.slow
@pytest.mark.parametrize("name", ["car", "crx", "glass", "kr-vs-kp"])
def test_the_families_give_the_posterior_of_the_terms(name):
    table = load_dataset(name)
    model = MGD().fit(table.features, table.labels).model_
    codes = encode(model.columns, table.features)
    by_terms = normalised(sum(score_table.at(codes) for score_table in model.score_tables()))
    by_families = normalised(sum(family.log_probs(codes) for family in model.families))
    np.testing.assert_allclose(by_families, by_terms, atol=1e-9)
    for node in range(len(model.families)):
        np.testing.assert_allclose(model.full_table(node).sum(axis=-1), 1)
    shares = np.bincount(table.labels.cat.codes) / len(table.labels)
    np.testing.assert_allclose(
        np.sort(model.full_table(len(model.columns))), np.sort(shares), atol=0.02
    )


@pytest.mark.parametrize("unknown", [[], ["home"], ["age", "record"]])
def test_pgmpy_agrees_also_where_values_are_unknown(fitted, inference, unknown):
    classifier, X, _ = fitted
    rows = X[:5].assign(**{name: np.nan if name == "age" else "new" for name in unknown})
    columns = classifier.model_.columns
    for states, ours in zip(encode(columns, rows).T, classifier.predict_proba(rows), strict=True):
        given = {c.name: c.state_names[s] for c, s in zip(columns, states, strict=True) if s >= 0}
        assert len(given) == len(columns) - len(unknown)
        theirs = inference.query(["status"], given, show_progress=False)
        np.testing.assert_allclose(theirs.values, ours, atol=1e-9)


def test_features_depend_on_each_other_as_in_the_data(fitted, inference):
    _, X, y = fitted
    for home, rows in X.groupby("home"):
        assets = inference.query(["assets"], {"home": home}, show_progress=False).values
        assert assets[0] == pytest.approx((rows.assets == 0).mean(), abs=0.02)
    late = inference.query(["status"], show_progress=False).values[1]
    assert late == pytest.approx((y == "late").mean(), abs=0.003)


def test_arcs_that_only_describe_are_set_apart(fitted):
    classifier = fitted[0]
    model = classifier.model_
    assert classifier.interactions_ == [("age", "record")]
    assert {frozenset(arc) for arc in model.descriptive_arcs} == {
        frozenset({"home", "assets"}),
        frozenset({"age", "income"}),
    }
    acting, describing = describe(model).text().split("Arcs that ")[1:]
    assert "record" in acting and "assets" not in acting and "assets" in describing
    assert describe(model).dot().count("dashed") == 2


def test_a_file_and_a_pickle_keep_all_of_it(fitted, tmp_path):
    classifier, X, _ = fitted
    classifier.save(tmp_path / "model.json")
    rows = pd.concat([X[:50], X[:50].assign(home="new", income=-1)])
    for copy in load_model(tmp_path / "model.json"), pickle.loads(pickle.dumps(classifier)):
        np.testing.assert_array_equal(copy.predict_proba(rows), classifier.predict_proba(rows))
        assert describe(copy.model_).text() == describe(classifier.model_).text()
        for theirs, ours in zip(
            copy.model_.score_tables(), classifier.model_.score_tables(), strict=True
        ):
            np.testing.assert_allclose(theirs.draws, ours.draws, atol=1e-9)


@pytest.mark.parametrize(
    "damage",
    [
        lambda model: model["terms"][1]["scores"].pop(),
        lambda model: model["terms"][1].update(features=[99]),
        lambda model: model["terms"][1].update(departures="?"),
        lambda model: model["terms"][-1].update(features=[0, 5]),
        lambda model: model["parents"].reverse(),
        lambda model: model["parents"].pop(),
        lambda model: model["bands"][0].__setitem__(0, -1),
        lambda model: model["singles"][0].__setitem__(0, None),
        lambda model: model["links"][0].__setitem__(0, 5),
    ],
)
def test_a_damaged_file_is_refused(fitted, tmp_path, damage):
    path = tmp_path / "model.json"
    fitted[0].save(path)
    record = json.loads(path.read_text())
    damage(record["model"])
    path.write_text(json.dumps(record))
    with pytest.raises(InputError, match="is damaged"):
        load_model(path)
