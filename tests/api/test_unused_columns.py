"""New rows need only the columns that a model uses."""

import numpy as np
import pandas as pd
import pytest

import mcges
from mcges.api import evaluate_file, explain_file, monitor_file, predict_file

pytestmark = pytest.mark.filterwarnings("ignore::mcges.errors.McgesWarning")
USED = ["job", "debt"]


def rows(seed):
    rng = np.random.default_rng(seed)
    job, debt = rng.choice([*"abc"], 600), rng.normal(size=600).round(2)
    table = pd.DataFrame({"shop": np.where(job == "a", "x", rng.choice([*"xy"], 600)), "job": job})
    table = table.assign(noise=rng.normal(size=600).round(2), debt=debt)
    is_bad = 3 * (job == "a") + 2 * debt + rng.logistic(size=600) > 1
    return table.assign(y=np.where(is_bad, "yes", "no"))


@pytest.fixture(scope="module")
def fitted():
    table = rows(0)
    found = mcges.MCDiscriminativeClassifier(max_features=2).fit(table.iloc[:, :-1], table["y"])
    assert found.features_used_ == USED
    return found


@pytest.fixture
def files(fitted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fitted.save("m.json")
    rows(1).to_csv("all.csv", index=False)
    rows(1)[["y", *USED[::-1]]].to_csv("few.csv", index=False)


def test_predictions_and_reasons_are_those_of_the_whole_file(files):
    for name in ("all", "few"):
        predict_file("m.json", f"{name}.csv", f"{name}_p.csv", proba=True, reasons=2, id="job")
    pd.testing.assert_frame_equal(pd.read_csv("all_p.csv"), pd.read_csv("few_p.csv"))
    whole, part = (explain_file("m.json", f"{name}.csv", 1) for name in ("all", "few"))
    assert whole.splitlines()[:2] == part.splitlines()[:2]
    assert "is missing" not in part


@pytest.mark.parametrize("judge", [evaluate_file, monitor_file])
def test_an_absent_column_is_no_drift_and_no_unseen_value(files, judge):
    whole, part = judge("m.json", "all.csv"), judge("m.json", "few.csv", out="out")
    pd.testing.assert_frame_equal(whole.measures, part.measures)
    assert part.drift["feature"].tolist() == ["(score)", *USED]
    assert part.unseen.empty
    assert "lack 2 features that the model does not use" in str(part)


def test_a_column_that_is_used_or_asked_for_is_still_needed(files):
    with pytest.raises(mcges.InputError, match=r"lacks 1 .* 'noise'"):
        evaluate_file("m.json", "few.csv", by="noise")
    rows(1)[["job"]].to_csv("one.csv", index=False)
    with pytest.raises(mcges.InputError, match=r"lacks 1 .* 'debt'"):
        predict_file("m.json", "one.csv", "p.csv")


def test_a_dataframe_may_lack_them_too(fitted):
    table = rows(1)
    few, whole = table[USED], table.iloc[:, :-1]
    said = (mcges.predictions(fitted, X, proba=True) for X in (few, whole))
    pd.testing.assert_frame_equal(*said)
    assert mcges.explain(fitted, few).log_odds == pytest.approx(
        mcges.explain(fitted, whole).log_odds
    )
    for judge in (mcges.evaluate, mcges.monitor):
        assert judge(fitted, table[["y", *USED]], table["y"]).drift["feature"].tolist()[1:] == USED
    assert list(few) == USED
    said = (mcges.predictions(fitted, X, unobserved=["job"]) for X in (few[["debt"]], few))
    pd.testing.assert_frame_equal(*said)
