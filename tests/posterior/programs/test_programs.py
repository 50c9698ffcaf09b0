"""What a user can get wrong in a prior, and the files that priors come from."""

import random
import runpy
from collections import Counter
from math import inf, nan
from pathlib import Path

import numpy as np
import pytest

from mcges.errors import InputError
from mcges.posterior import sample_posterior, sample_prior
from mcges.posterior.programs.loading import Program, is_python_prior, load_prior
from mcges.posterior.programs.trace import Trace
from tests.posterior.enumeration import outcomes

EXAMPLES = Path(__file__).parents[3] / "examples"
pytestmark = pytest.mark.filterwarnings("ignore::mcges.errors.McgesWarning")


def exact(prior, *args):
    def run(source):
        trace = Trace(source)
        return repr(trace.model) if Program(prior, args=args).run(trace) else None

    return outcomes(run)


def test_the_uniform_member_is_uniform():
    found = exact(load_prior(f"{EXAMPLES}/uniform_member.py:member"), "abcde")
    assert list(found.values()) == pytest.approx([0.2] * 5, abs=1e-15)


def test_the_network_prior_draws_a_uniform_size_and_then_a_uniform_set():
    found = exact(load_prior(f"{EXAMPLES}/network_prior.py:prior"), "abcd", 2, "bc")
    assert sorted(found.values()) == pytest.approx([1 / 9] * 6 + [1 / 3])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "expected"),
    [("uniform_member", "c: 0.33"), ("network_prior", "'cough': ["), ("change_points", "(8, 16)")],
)
def test_the_examples_run(name, expected, capsys):
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    assert expected in capsys.readouterr().out


def test_failing_conditions_the_prior_even_inside_a_broad_except():
    def prior(t):
        first, second = t.flip("first"), t.flip("second")
        try:
            return t.fail() if first and second else (first, second)
        except Exception:
            return "caught"

    counts = Counter(sample_prior(prior, 3000))
    assert [count / 3000 for count in counts.values()] == pytest.approx([1 / 3] * 3, abs=0.03)


def endless(t):
    at = 0
    while t.flip(at, 1):
        at += 1


def bottomless(t, at=0):
    t.flip(at)
    return bottomless(t, at + 1)


def block_twice(t):
    for _ in range(2):
        with t.block("same"):
            pass


@pytest.mark.parametrize(
    ("prior", "message"),
    [
        (lambda t: t.fail(), "failed in each of 100,000 runs"),
        (endless, "had not returned a model after 100,000 choices"),
        (bottomless, "recursion limit"),
        (lambda t: [t.flip("a"), t.flip("a")], "'a' is used twice"),
        (block_twice, "'same' is used twice"),
        (lambda t: t.flip("a", 1.5), "'a' is 1.5, outside 0 to 1"),
        (lambda t: t.flip("a", -0.1), "outside 0 to 1"),
        (lambda t: t.flip("a", nan), "outside 0 to 1"),
        (lambda t: t.flip(0.3), "address comes first"),
        (lambda t: t.flip(np.exp(-2)), "address comes first"),
        (lambda t: t.choice("a", []), "no options"),
        (lambda t: t.choice("a", {"x", "y"}), "sorted"),
        (lambda t: t.choice("a", {"x": 0.9, "y": 0.1}), "dictionary"),
        (lambda t: t.choice("a", "xy", [1]), "2 options but 1 weights"),
        (lambda t: t.choice("a", "xy", [2, -1]), "none below 0"),
        (lambda t: t.choice("a", "xy", [0, 0]), "not all 0"),
        (lambda t: t.choice("a", "xy", [1, nan]), "finite"),
        (lambda t: t.flip("a", random.random()), "two different results"),
        (lambda t: t.flip("a") + random.random(), "two different results"),
        (lambda: 1, "takes 0 positional arguments"),
        (42, "A prior is a function"),
    ],
)
def test_a_bad_prior_gets_a_clear_error(prior, message):
    with pytest.raises(InputError, match=message):
        sample_posterior(prior, float, steps=50)


@pytest.mark.parametrize(
    ("score", "message"), [(nan, "is nan"), (inf, "is inf"), (-inf, "likelihood 0"), (None, "Type")]
)
def test_a_bad_likelihood_gets_a_clear_error(score, message):
    with pytest.raises(InputError, match=message):
        sample_posterior(lambda t: t.flip("a"), lambda model: score, steps=50)


def test_a_model_of_likelihood_zero_is_never_visited():
    posterior = sample_posterior(
        lambda t: [t.choice("a", np.arange(3))], lambda m: -inf if m[0] else 0, steps=200
    )
    assert posterior.probabilities() == {(0,): 1.0}
    assert posterior.map_model == posterior.highest_likelihood_model == [0]


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_exception_shows_the_users_own_line(tmp_path, jobs):
    path = tmp_path / "mine.py"
    path.write_text("import statistics\ndef prior(t):\n    return statistics.mean([])\n")
    with pytest.raises(InputError) as caught:
        sample_posterior(f"{path}:prior", None, jobs=jobs)
    assert f"{path}, line 3, in prior\n    return statistics.mean([])" in str(caught.value)
    assert "StatisticsError" in str(caught.value)


@pytest.mark.parametrize(
    ("text", "name", "message"),
    [
        ("def prior(t): return 1", ":priro", "Did you mean 'prior'"),
        ("def prior(t): return 1", "", "Name the function"),
        ("\ndef prior(t) return 1", ":prior", "line 2"),
        ("import not_installed", ":prior", "line 1.*\n +import not_installed"),
        ("raise SystemExit(3)", ":prior", "SystemExit"),
        (None, ":prior", "no file"),
    ],
)
def test_a_bad_file_gets_a_clear_error(tmp_path, text, name, message):
    path = tmp_path / "mine.py"
    if text:
        path.write_text(text)
    assert is_python_prior(f"{path}{name}")
    with pytest.raises(InputError, match=message):
        load_prior(f"{path}{name}")


def test_a_prior_can_import_the_file_beside_it(tmp_path):
    (tmp_path / "beside_the_prior.py").write_text("ANSWER = 42")
    (tmp_path / "mine.py").write_text("from beside_the_prior import *\nprior = lambda t: ANSWER")
    assert sample_prior(f"{tmp_path}/mine.py:prior", 1) == [42]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"moves": "subtre"}, "Did you mean 'subtree'"),
        ({"temperatures": [0.5, 1]}, "first 1"),
        ({"temperatures": 0}, "at least 1"),
        ({"steps": 1.5}, "whole number"),
        ({"burn_in": 500}, "share of the steps"),
        ({"jobs": 0}, "-1 for every core, not 0"),
        ({"steps": 10**9, "samples": 10**9}, "fewer chains or samples"),
    ],
)
def test_bad_settings_get_a_clear_error(settings, message):
    with pytest.raises(InputError, match=message):
        sample_posterior(lambda t: t.flip("a"), None, **settings)


def test_a_prior_that_refills_one_model_is_refused_but_one_that_picks_a_constant_is_not():
    shared, constants = {}, [{"a": 1}, {"a": 2}]

    def refilling(t):
        shared["a"] = t.flip("a")
        return shared

    with pytest.raises(InputError, match="changed a model that it had already returned"):
        sample_posterior(refilling, None, steps=500)
    found = sample_posterior(lambda t: t.choice("which", constants), None, steps=2000)
    assert found.probabilities(lambda model: model["a"])[1] == pytest.approx(0.5, abs=0.05)


def test_temperatures_cannot_be_a_text():
    with pytest.raises(InputError, match="temperatures must be a whole number"):
        sample_posterior(lambda t: t.flip("a"), None, temperatures="hot")


def test_the_first_example_in_the_manual_gives_the_exact_posterior():
    page = (Path(__file__).parents[3] / "docs/guides/priors.md").read_text(encoding="utf-8")
    names = {}
    exec(page.split("```python")[1].split("```")[0], names)
    prior = {0.1: 0.025, 0.3: 0.025, 0.5: 0.9, 0.7: 0.025, 0.9: 0.025}
    weights = {bias: chance * bias**17 * (1 - bias) ** 3 for bias, chance in prior.items()}
    expected = weights[0.9] / sum(weights.values())
    assert names["posterior"].probabilities()[0.9] == pytest.approx(expected, abs=0.04)
