"""What a run warns of is stored with it, and stands on its page and in its findings."""

from pathlib import Path

import pytest

from mcges import RunResults, load_model
from tests.experiment.support import loans, mcges, sklearn_method, words_of, write_config

LOANS = {"path": "loans.csv", "target": "status"}
DOUBTER = {"name": "mine", "estimator": "tests.experiment.toys.Doubter", "params": {"alpha": 101}}


@pytest.fixture(autouse=True)
def in_a_folder_with_leaky_loans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = loans().drop(columns="issued")
    rows.assign(recovered=rows.status.map({"bad": "some", "good": "all"})).to_csv(
        "loans.csv", index=False
    )


def assert_told(*words):
    page = words_of(Path("out/report.html").read_text("utf-8"))
    findings = Path("out/findings.md").read_text("utf-8").replace("\\", "")
    for text in (page, findings):
        assert all(each in text for each in words), text
        assert "The run gave" in text
        assert str(Path.cwd()) not in text.partition("Repeating this run")[0]


@pytest.mark.slow
@pytest.mark.parametrize("others", [[], ["iris", "wine", "car"]], ids=["one table", "benchmark"])
def test_warnings_survive_resuming_and_rebuilding(tmp_path, fitted, others):
    config = write_config(tmp_path, [LOANS, *others], ["NB", DOUBTER], folds=2)
    warning = "The chains <b>disagree</b>."
    for _ in range(2):
        assert warning in mcges("run", config, "--out", "out", "--jobs", 1).stderr
        assert_told("'recovered'", f"mine on loans, in 2 of 2 folds: {warning}")
    assert len(fitted) == 4 * (1 + len(others))
    assert len(RunResults.load("out").record.datasets["loans"].doubts) == 1
    for name in ("loans.csv", "out/report.html", "out/findings.md"):
        Path(name).unlink()
    assert mcges("report", "out", "--measure", "auc").exit_code == 0
    assert_told("'recovered'", warning)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("jobs", [1, 2])
def test_another_librarys_warning_is_kept_for_each_fold(tmp_path, two_cores, jobs):
    logistic = sklearn_method("linear_model.LogisticRegression", max_iter=1)
    mcges("run", write_config(tmp_path, ["iris"], [logistic]), "--out", "out", "--jobs", jobs)
    assert_told("LogisticRegression on iris, in 5 of 5 folds: ConvergenceWarning: lbfgs failed")


def test_only_the_candidate_that_tuning_chose_has_its_warning_kept(tmp_path):
    tuned = DOUBTER | {"params": {}, "tune": {"alpha": [1, 1e6]}}
    config = write_config(tmp_path, ["iris"], [tuned], folds=2, measure="log_loss")
    assert "disagree" in mcges("run", config, "--out", "out", "--no-report", "--jobs", 1).stderr
    assert RunResults.load("out").doubts == []


def test_a_flag_that_a_method_ignored_or_that_does_nothing_is_kept():
    table = ("loans.csv", "--target", "status", "--drop", "recovered", "--folds", 2, "--jobs", 1)
    mcges("compare", *table, "--methods", "NB,MG_NB", "--max-parents", 1, "--out", "out")
    assert_told("The setting max_parents does not apply to NB, which ran without it.")
    mcges("fit", *table, "--special", "income=-999", "-o", "model.json")
    (doubt,) = load_model("model.json").model_.doubts
    assert "-999, which is in no row" in doubt
