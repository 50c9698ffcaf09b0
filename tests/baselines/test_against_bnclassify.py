import json
from pathlib import Path

import numpy as np
import pytest

from mcges import AODE, ChowLiuTAN, HillClimbKDB, NaiveBayes, load_dataset
from mcges.counts.family_scores import conditional_information
from mcges.tables.encoding.training import prepare

REFERENCE = json.loads((Path(__file__).parents[1] / "reference/bnclassify.json").read_text())
LEARNERS = {"nb": NaiveBayes, "tan_cl": ChowLiuTAN, "aode": AODE}


@pytest.mark.parametrize("case", REFERENCE)
def test_posteriors_equal_bnclassifys(case):
    (name, learner), expected = case.split("/"), REFERENCE[case]
    table, classifier = load_dataset(name), LEARNERS[learner]()
    if case == "tictac/tan_cl":  # several trees are optimal there, so take bnclassify's
        classifier = HillClimbKDB(required_arcs=expected["arcs"])
    classifier.fit(table.features, table.labels)
    log_p = classifier.predict_log_proba(table.features)
    assert classifier.classes_.tolist() == expected["classes"]
    np.testing.assert_allclose(np.exp(log_p[:20]), expected["posteriors"], rtol=0, atol=1e-9)
    truth = np.searchsorted(classifier.classes_, table.labels.to_numpy())
    assert log_p[np.arange(len(truth)), truth].sum() == pytest.approx(
        expected["conditional_loglik"]
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["car", "voting", "tictac", "lymphography"])
def test_the_tree_has_bnclassifys_information_and_its_tree_the_same_bic(name):
    table, expected = load_dataset(name), REFERENCE[f"{name}/tan_cl"]
    data = prepare(table.features, table.labels)
    information = conditional_information(data.node_codes, data.sizes, data.weights)
    dag = ChowLiuTAN()._fit_encoded(data).model_.dag
    assert information[dag[:-1, :-1]].sum() == pytest.approx(expected["total_cmi"], abs=1e-12)
    theirs = HillClimbKDB(scoring="bic", required_arcs=expected["arcs"])._fit_encoded(data)
    assert theirs.start_score_ == pytest.approx(expected["bic"])
