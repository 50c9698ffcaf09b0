from pathlib import Path

import numpy as np
import pytest

from mcges.errors import InputError
from mcges.posterior.networks.prior import network_prior

ASIA = ("asia", "tub", "smoke", "lung", "bronc", "either", "xray", "dysp")


def prior_from(text, tmp_path, nodes=ASIA):
    (tmp_path / "prior.yaml").write_text(text, encoding="utf-8")
    return network_prior(tmp_path / "prior.yaml", nodes)


def test_the_sample_of_version_1_keeps_its_meaning():
    prior = network_prior(Path(__file__).parents[2] / "samples/network-prior-v1.yaml", ASIA)
    assert prior.allowed.sum(axis=0).tolist() == [0, 5, 1, 5, 5, 5, 6, 6]
    assert np.argwhere(prior.required).tolist() == [[2, 3]]
    assert np.argwhere(prior.statements[0]).tolist() == [[0, 0], [1, 6], [2, 5]]
    weights = dict(zip(ASIA, map(np.exp, prior.size_log_weights), strict=True))
    assert weights["tub"] == pytest.approx([1, 1 / 5, 1 / 10])
    assert weights["lung"] == pytest.approx([1, 1 / 4])
    assert weights["either"] == pytest.approx([0, 1 / 5, 3 / 10])
    assert weights["dysp"] == pytest.approx([1, 1 / 4, 1 / 16, 1 / 64])


@pytest.mark.parametrize(
    ("text", "most"),
    [
        ("version: 1\nrequired:\n", 3),
        ("orphans:\nvariables:\nindependent:\n- {between: tub, and: xray, given: }", 3),
        ("max_parents: null", 7),
        ("parent_sizes: Uniform", 3),
        ("parent_sizes: uniform", 3),
        ("parent_sizes: [1, 1, 1, 1, 1, 1]", 5),
        ("parent_sizes: [1, 1, 1, 1, 1, 1]\nmax_parents: 2", 2),
        ("max_parents: 1\nvariables: {tub: {parent_sizes: [1, 1, 1]}}", 2),
        ("max_parents: 1\nvariables: {TUB: {max_parents: 4}}", 4),
    ],
)
def test_the_nearest_limit_on_parents_holds(text, most, tmp_path):
    assert len(prior_from(text, tmp_path).size_log_weights[1]) - 1 == most


@pytest.mark.parametrize("arrow", ["->", " --> ", " → "])
def test_an_arrow_may_be_typed_in_several_ways(arrow, tmp_path):
    prior = prior_from(f"required:\n- asia{arrow}tub", tmp_path)
    assert np.argwhere(prior.required).tolist() == [[0, 1]]


def test_names_are_text_in_any_case(tmp_path):
    text = "required: [[no, 2020], Loan_Size -> no, ['true', '1.50']]"
    prior = prior_from(text, tmp_path, ["no", "2020", "loan size", "true", "1.50"])
    assert np.argwhere(prior.required).tolist() == [[0, 1], [2, 0], [3, 4]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "required:\n- tub -> lung\n- lung -> xray\n- xray -> tub",
            "line 1: .*cycle: .*lung -> xray",
        ),
        ("ordering: [xray, ...]\nrequired:\n- tub -> xray", "line 3: .*contradicts the ordering"),
        ("orphans: [tub]\nrequired: [asia -> tub]", "line 2: .*points to an orphan"),
        ("forbidden: [asia -> tub]\nrequired: [asia -> tub]", "is also forbidden"),
        ("orphans: [true]", "in quotes"),
        ("required: [tub -> tub]", "to itself"),
        ("required: [[asia, tub, lung]]", "Write an arc as"),
        ("required: [asia, tub]", "Write an arc as"),
        ("orphans:\n- asia\n- smok", "line 3: Unknown variable 'smok'. Did you mean 'smoke'"),
        ("variables:\n  lungs: {max_parents: 1}", "line 2: Unknown variable 'lungs'"),
        ("ordering: [asia, tub]", "leaves out smoke, lung"),
        ("ordering: [asia, ..., Asia]", "'asia' is in the ordering twice"),
        ("max_parents: 1\nrequired: [[[asia, smoke], tub]]", "'tub' has 2 required parents"),
        ("max_parents: 0\nrequired: [[[asia, smoke], tub]]\nparent_sizes: uniform", "2 required"),
        ("variables:\n  lung: {}\n  Lung: {}", "line 3: 'Lung' and 'lung' name the same variable"),
        ("orphans: asia, smoke", "Write several as a list"),
        ("forbidden: [asia <-> tub]", "Write an arc as"),
        ("forbidden: [asia <--> tub]", "Write an arc as"),
        ("parent_sizes: {0: 1, 1: 2}", "parent_sizes is 'uniform', or the weights"),
        ("parent_sizes: 2", "parent_sizes is 'uniform', or the weights"),
        ("parent_sizes: [0, 0]", "no number in that range"),
        ("parent_sizes: [1, -1]", "greater than or equal to 0"),
        ("parent_sizes: [1]\narc_probability: 0.1", "not both"),
        ("arc_probability: 1.5", "less than 1"),
        ("max_parent: 2", "Did you mean 'max_parents'"),
        ("version: 2\nnew_key: 1", "has version 2"),
        ("independent: [{between: tub, and: tub}]", "names 'tub' twice"),
        ("independent: [{between: tub}]", "'and' is missing"),
        (
            "required: [asia -> tub, tub -> xray]\nindependent:\n- {between: asia, and: xray}",
            "line 3: The required arcs contradict",
        ),
        ("orphans: !!python/object/apply:builtins.list [[asia]]", "tags .* are not allowed"),
    ],
)
def test_a_faulty_prior_names_its_file_line_and_fault(text, message, tmp_path):
    with pytest.raises(InputError, match=rf"prior\.yaml, .*{message}"):
        prior_from(text, tmp_path)
