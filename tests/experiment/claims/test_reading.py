"""Published figures, an earlier run and claims, as a config names them."""

import shutil

import pandas as pd
import pytest
import yaml

from mcges.api import run_experiment
from mcges.errors import InputError
from mcges.experiment.claims.reading import read_comparisons
from mcges.experiment.config.file import read_config
from mcges.experiment.config.methods import resolve_method
from mcges.experiment.results.run_results import RunResults
from mcges.report.run.analysis import Analysis
from tests.experiment.support import ROOT

START = "datasets: [iris, wine]\nmethods: [NB, TAN]\nevaluation: {folds: 3}\n"


def config_with(folder, text, name="mine.yaml"):
    (folder / name).write_text(START + text)
    return folder / name


def comparisons_of(config):
    return read_comparisons(read_config(config))


def test_published_figures_as_a_spreadsheet_saves_them(tmp_path):
    text = "\ufeffset, NB ,Theirs\r\niris, 0.9 ,-\r\n,,\r\nwine,1,.955\r\nother,n/a,\r\n"
    (tmp_path / "paper.csv").write_bytes(text.encode())
    published = comparisons_of(config_with(tmp_path, "published: {file: paper.csv}")).published
    assert published.figures == {"iris": {"NB": 0.9}, "wine": {"NB": 1, "Theirs": 0.955}}
    assert (published.quoted, published.decimals) == (["Theirs"], 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dataset,NB\niris,93.1", "row 'iris', column 'NB': '93.1' is not an accuracy from 0 to 1"),
        ("dataset,NB\nsiri,0.9", "name the config's data sets, such as 'iris'"),
        ("dataset,NB\nwine,1\niris,0,9", "line 3 has 3 cells where the header has 2"),
        ("dataset,NB,NB\niris,0.9,0.8", "'NB' is listed 2 times"),
        ("dataset,NB\niris,0.9\niris,0.8", "'iris' is listed 2 times"),
        ("", "is empty"),
    ],
)
def test_faults_in_published_figures(tmp_path, text, message):
    (tmp_path / "paper.csv").write_text(text)
    with pytest.raises(InputError, match=f"mine.yaml, line 4: .*{message}"):
        comparisons_of(config_with(tmp_path, "published: {file: paper.csv}"))


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ("test: better, against: TANN", "no method 'TANN'. Did you mean 'TAN'"),
        ("test: better, against: NB", "names 'NB' twice"),
        ("test: better", "The key 'against' is missing"),
        ("test: better, agains: TAN", "Did you mean 'against'"),
        ("test: beter, against: TAN", "Did you mean 'better'"),
        ("against: TAN", "needs a 'test'"),
        ("test: typical, measure: arcs, value: 1, steps: 2", "only to the measure 'states'"),
        ("test: ratio, measure: arcs, against: TAN, between: [2, 1]", "a lower bound and then"),
    ],
)
def test_faults_in_claims(tmp_path, check, message):
    text = f"claims:\n- says: So.\n  checks:\n  - {{method: NB, datasets: iris, {check}}}"
    with pytest.raises(InputError, match=f"mine.yaml, line 7: .*{message}"):
        comparisons_of(config_with(tmp_path, text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("published: {file: none.csv}", "Cannot read .*none.csv"),
        ("reference: nowhere", "Give a folder that `mcges run` has written"),
        ("claims: mine.yaml", "lists no claims of its own"),
    ],
)
def test_files_that_cannot_be_used(tmp_path, text, message):
    with pytest.raises(InputError, match=f"line 4: .*{message}"):
        comparisons_of(config_with(tmp_path, text))


def test_any_run_can_be_the_reference_of_another(tmp_path):
    check = "{test: typical, method: TAN, datasets: iris, measure: arcs, value: 3}"
    first = config_with(tmp_path, f"claims: [{{says: =A tree, checks: [{check}]}}]", "first.yaml")
    earlier = run_experiment(first, out=tmp_path / "first", datasets="iris", jobs=1)
    second = config_with(tmp_path, "claims: first.yaml\nreference: first")
    comparisons = comparisons_of(second)
    assert comparisons.reference.repeats == Analysis(earlier).repeats
    assert comparisons.reference.verdicts == {comparisons.claims[0].says: "holds"}
    (tmp_path / "first/statistics/repeats.csv").write_text("dataset,method,accuracy\niris,NB,x")
    with pytest.raises(InputError, match="are damaged"):
        comparisons_of(second)


@pytest.mark.slow
def test_states_are_counted_only_where_a_config_asks(tmp_path):
    check = {"test": "typical", "method": "DB_HC^1", "datasets": "iris", "measure": "states"}
    content = {
        "datasets": ["iris", "wine"],
        "methods": ["DB_HC^1", "MG_NB^1"],
        "evaluation": {"folds": 2},
        "claims": [{"says": "Six pairs.", "checks": [{**check, "steps": 1, "value": 6}]}],
    }
    for count, counted, verdict in [(False, [], "not run"), (True, ["DB_HC^1"], "holds")]:
        (tmp_path / "c.yaml").write_text(yaml.safe_dump({**content, "count_states": count}))
        run_experiment(tmp_path / "c.yaml", out=tmp_path / "out", report=False, jobs=1)
        results = RunResults.load(tmp_path / "out")
        cells = {place[:2] for place, fold in results.finished.items() if fold.states is not None}
        assert cells == {("iris", method) for method in counted}
        assert Analysis(results).judgements[0].verdict == verdict


@pytest.mark.parametrize("name", ["claims", "table1-per-fold"])
def test_the_other_configs_run_the_methods_of_table_1(name):
    def settings(config):
        return [
            (spec.name, resolve_method(spec, config.evaluation).settings) for spec in config.methods
        ]

    assert settings(read_config(name).config) == settings(read_config("table1").config)


def test_a_copy_of_table_1_finds_a_spread_for_each_cell_and_a_verdict_for_each_claim(tmp_path):
    comparisons = comparisons_of(shutil.copy(ROOT / "configs/table1.yaml", tmp_path))
    spreads = [draws for row in comparisons.reference.repeats.values() for draws in row.values()]
    assert [len(draws) for draws in spreads] == [10] * 180
    assert list(comparisons.reference.verdicts) == [claim.says for claim in comparisons.claims]
    assert comparisons.published.quoted == ["A"]


def test_the_shipped_reference_is_the_output_of_make_claims():
    repeats = pd.read_csv(ROOT / "configs/published/claims/statistics/repeats.csv")
    shipped = repeats.groupby(["dataset", "method"])["accuracy"].mean().unstack()
    made = pd.read_csv(ROOT / "results/claims/accuracy.csv", index_col="dataset")
    assert (shipped - made).abs().to_numpy().max() < 1e-12
