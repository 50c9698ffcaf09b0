import errno
import signal
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

import pandas as pd
import psutil
import pytest

import mcges
from mcges import InputError
from mcges.api import run_experiment
from mcges.experiment.execution import plan
from mcges.experiment.results.run_results import RunResults
from tests.datasets.server import fake_uci, text_frame
from tests.experiment import support
from tests.experiment.support import invoke, moody, outputs_in, untimed, write_config


@pytest.fixture
def run(tmp_path, fitted):
    """Runs a config in one folder; afterwards `fitted` holds that run's fits alone."""

    def run_config(*entries, fresh=False, jobs=1, source="bundled", **evaluation):
        fitted.clear()
        config = write_config(tmp_path, *entries, **evaluation)
        options = {"fresh": fresh, "jobs": jobs, "source": source, "report": False}
        return run_experiment(config, out=tmp_path / "out", **options)

    return run_config


def entries_in(folder):
    return dict(in_store(folder, "SELECT * FROM folds ORDER BY key"))


def in_store(folder, statement, *values):
    with closing(sqlite3.connect(folder / "store/folds.sqlite")) as database, database:
        return database.execute(statement, values).fetchall()


def test_reordering_or_renaming_computes_nothing(run, fitted):
    first = run(["iris", "wine"], ["NB", "TAN"])
    second = run(["wine", "iris"], ["TAN", {"name": "mine", "learner": "naive_bayes"}])
    assert fitted == []
    assert second.accuracy.loc["wine", "mine"] == first.accuracy.loc["wine", "NB"]


def test_the_size_of_the_cache_is_no_part_of_the_key(run, fitted):
    run(["iris"], ["MG_NB"])
    run(["iris"], [{"name": "MG_NB", "params": {"cache_mb": 1}}])
    assert fitted == []


def test_only_what_is_new_is_computed(run, fitted):
    run(["iris"], ["NB"])
    run(["iris"], ["NB", "TAN"])
    assert fitted == [("iris", "TAN")] * 5
    run(["iris"], ["TAN", {"name": "NB", "params": {"alpha": 2}}])
    assert fitted == [("iris", "NB")] * 5
    with_stored_repeat = run(["iris"], ["NB"], repeats=2)
    assert len(fitted) == 5
    assert untimed(with_stored_repeat) == untimed(run(["iris"], ["NB"], repeats=2, fresh=True))


@pytest.mark.parametrize(
    "change", [{"seed": 1}, {"folds": 4}, {"discretize": "upfront"}, {"fresh": True}]
)
def test_another_protocol_computes_everything(run, fitted, change):
    run()
    assert len(run(**change).folds) == len(fitted)


def test_another_version_computes_everything(run, fitted, monkeypatch):
    run()
    monkeypatch.setattr(mcges, "__version__", "99")
    assert len(run().folds) == len(fitted)


def test_editing_one_cell_recomputes_that_data_set(tmp_path, run, fitted):
    datasets = ["iris", {"path": "mine.csv", "target": "y"}]
    text = "x,y\n" + "a,yes\nb,no\n" * 10
    for content, fits in [(text, 10), (text.replace(",", ";"), 0), (text.replace("a", "b", 1), 5)]:
        (tmp_path / "mine.csv").write_text(content)
        run(datasets, ["NB"])
        assert len(fitted) == fits
    assert set(fitted) == {("mine", "NB")}


def test_damaged_entries_are_recomputed(tmp_path, run, fitted):
    expected = untimed(run())
    entries = entries_in(tmp_path / "out")
    _, cut, flipped, _, other, *_ = entries.values()
    damaged = b"", cut[:-8], flipped[:-3] + bytes([flipped[-3] ^ 1]) + flipped[-2:], other
    for key, entry in zip(entries, damaged, strict=False):
        in_store(tmp_path / "out", "UPDATE folds SET entry = ? WHERE key = ?", entry, key)
    assert (untimed(run()), len(fitted)) == (expected, 4)


@pytest.mark.parametrize("kept", [0, 50, 5000])
def test_a_damaged_store_is_computed_again(tmp_path, run, fitted, kept):
    expected, store = untimed(run()), tmp_path / "out/store/folds.sqlite"
    store.write_bytes(store.read_bytes()[:kept] + b"?" * 9000)
    assert (untimed(run()), len(fitted)) == (expected, 10)
    assert (untimed(run()), len(fitted)) == (expected, 0)


@pytest.mark.slow
@pytest.mark.usefixtures("two_cores")
def test_jobs_order_and_source_do_not_change_the_table(tmp_path, monkeypatch, run):
    methods = ["MG_NB", "MG", "TAN", support.sklearn_method("tree.ExtraTreeClassifier")]
    expected = untimed(run(["iris", "wine"], methods))
    with fake_uci(monkeypatch, tmp_path) as site:
        site.serve_table(53, text_frame("iris"))
        site.serve_table(109, text_frame("wine"))
        again = run(["wine", "iris"], methods[::-1], fresh=True, jobs=2, source="uci")
        assert site.requests
    assert untimed(again) == expected


@pytest.mark.slow
@pytest.mark.usefixtures("two_cores")
def test_every_protocol_resumes_and_is_the_same_for_any_jobs(tmp_path, run, fitted):
    entries, evaluation = support.every_protocol(tmp_path), {"folds": 2, "measure": "log_loss"}
    whole = run(*entries, jobs=2, **evaluation)
    assert (whole.failures, len(whole.finished)) == ([], 25)
    for key in list(entries_in(tmp_path / "out"))[::2]:
        in_store(tmp_path / "out", "DELETE FROM folds WHERE key = ?", key)
    assert untimed(run(*entries, **evaluation)) == untimed(whole)
    assert len(fitted) == 13


def test_a_uci_entry_takes_the_remedy_for_labels_with_a_full_stop(tmp_path, monkeypatch, run):
    cells = text_frame("tictac")
    cells.loc[::3, "class"] += "."
    cells.iloc[0, 0], entry = "lost", {"name": "adult", "uci": 9999, "na": ["lost"]}
    with fake_uci(monkeypatch, tmp_path) as site:
        site.serve_table(9999, cells)
        with pytest.raises(InputError, match=r"use `merge: \[class\]`"):
            run([entry], ["NB"])
        facts = run([entry | {"merge": ["class"]}], ["NB"]).record.datasets["adult"]
    assert (facts.rows, facts.classes) == (958, ["negative", "positive"])


def test_a_failure_leaves_a_hole_and_is_tried_again(tmp_path, fitted):
    config = write_config(tmp_path, ["iris"], [moody(tmp_path, "fail"), "NB"])
    result = invoke(config, "--out", tmp_path, "--jobs", 1)
    assert result.exit_code == 1
    assert "moody on iris, 2 of 5 folds: RuntimeError: out of sorts" in result.stderr
    assert "failed" in result.stdout
    accuracy = pd.read_csv(tmp_path / "accuracy.csv").iloc[0]
    assert pd.isna(accuracy["moody"]) and accuracy["NB"] > 0.9
    assert [failure.fold for failure in RunResults.load(tmp_path).failures] == [3, 4]

    (tmp_path / "moods" / "fail").unlink()
    fitted.clear()
    assert invoke(config, "--out", tmp_path, "--jobs", 1).exit_code == 0
    assert fitted == [("iris", "moody")] * 2


@pytest.mark.slow
@pytest.mark.usefixtures("two_cores")
def test_a_crash_costs_one_fold_and_warnings_come_back(tmp_path, run):
    with pytest.warns(UserWarning, match="a little unwell"):
        results = run(["iris"], [moody(tmp_path, "crash", "warn")], jobs=2, folds=10)
    assert ["process crashed" in failure.error for failure in results.failures] == [True]


@pytest.mark.parametrize("writes_that_fit", [4, 13])  # among the folds, and among the tables
def test_a_full_disk_loses_nothing(tmp_path, monkeypatch, run, fitted, writes_that_fit):
    run(seed=1)
    earlier, config = outputs_in(tmp_path / "out"), write_config(tmp_path)
    room, write_bytes = iter(range(writes_that_fit)), Path.write_bytes

    def write_until_full(path, content):
        if next(room, None) is None:
            write_bytes(path, content[:10])
            raise OSError(errno.ENOSPC, "No space left on device")
        write_bytes(path, content)

    class FillingDatabase(sqlite3.Connection):
        def execute(self, statement, *values):
            if statement.startswith("INSERT") and next(room, None) is None:
                raise sqlite3.OperationalError("database or disk is full")
            return super().execute(statement, *values)

    with monkeypatch.context() as full:
        full.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=FillingDatabase))
        full.setattr(Path, "write_bytes", write_until_full)
        result = invoke(config, "--out", tmp_path / "out", "--jobs", 1)
    assert result.exit_code == 1
    assert ("disk is full" if writes_that_fit < 10 else "No space left") in result.stderr
    assert outputs_in(tmp_path / "out") == earlier
    resumed = untimed(run())
    assert len(fitted) == max(0, 10 - writes_that_fit)
    assert resumed == untimed(run(fresh=True))


@pytest.mark.slow
@pytest.mark.posix
@pytest.mark.parametrize(("stop", "jobs", "status"), [("SIGINT", 1, 130), ("SIGKILL", 2, -9)])
def test_a_run_stopped_within_a_fit_resumes(tmp_path, run, fitted, stop, jobs, status):
    entries = (["iris"], ["NB", moody(tmp_path, "stall")])
    config = write_config(tmp_path, *entries)
    process = support.start("mcges", "run", config, "--out", tmp_path / "out", "--jobs", jobs)
    try:
        stalled = support.wait_for(lambda: support.stalled_pids(tmp_path))
        process.send_signal(signal.Signals[stop])
        _, errors = process.communicate(timeout=60)  # the fit itself would never end
        support.wait_for(lambda: not any(map(is_running, stalled)), seconds=60)
    finally:
        (tmp_path / "moods" / "stall").unlink()
        process.kill()
    assert process.returncode == status
    assert "Traceback" not in errors
    stored = len(entries_in(tmp_path / "out"))
    resumed = untimed(run(*entries))
    assert 0 < len(fitted) == 10 - stored < 7
    assert resumed == untimed(run(*entries, fresh=True))


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.slow
def test_two_runs_with_other_hash_seeds_share_a_folder(tmp_path, run, fitted):
    entries = (["iris", "lymphography"], ["MG_NB", "MG", "DB_HC^1", "TAN"])
    with pytest.warns(UserWarning, match="fewer rows"):
        expected = untimed(run(*entries))
    command = ("run", tmp_path / "tiny.yaml", "--out", tmp_path / "shared", "--no-report")
    processes = [support.start("mcges", *command, "--fresh", PYTHONHASHSEED=seed) for seed in "12"]
    for process in processes:
        _, errors = process.communicate(timeout=300)
        assert process.returncode == 0, errors
    assert untimed(RunResults.load(tmp_path / "shared")) == expected
    assert len(entries_in(tmp_path / "shared")) == 40


def test_a_dry_run_lists_what_is_left_and_writes_nothing(tmp_path, run, fitted):
    run(["iris"], ["NB"])
    fitted.clear()
    config, before = write_config(tmp_path), outputs_in(tmp_path / "out")
    listing = invoke(config, "--out", tmp_path / "out", "--dry-run").stdout
    rows = [line.split() for line in listing.splitlines()]
    assert ["iris", "NB", "5", "0"] in rows and ["iris", "TAN", "0", "5"] in rows
    assert "10 are left" in invoke(config, "--out", tmp_path / "out", "--dry-run", "--fresh").stdout
    assert "10 are left" in invoke(config, "--out", tmp_path / "new", "--dry-run").stdout
    assert not (tmp_path / "new").exists()
    assert (fitted, outputs_in(tmp_path / "out")) == ([], before)


def test_a_subset_never_replaces_a_fuller_table(tmp_path, fitted):
    config = write_config(tmp_path, ["iris", "wine"])
    assert invoke(config, "--out", tmp_path, "--datasets", "wine").exit_code == 0
    assert RunResults.load(tmp_path).datasets == ["wine"]
    invoke(config, "--out", tmp_path)
    full = outputs_in(tmp_path)
    result = invoke(config, "--out", tmp_path, "--methods", "TAN")
    assert "holds a fuller table" in result.stderr
    assert outputs_in(tmp_path) == full
    assert RunResults.load(tmp_path / "subset").methods == ["TAN"]
    assert len(fitted) == 20


def test_the_code_that_a_key_covers_exists():
    root = Path(mcges.__file__).parent
    for part in (*plan._OUTSIDE_CODE, *plan._DISCRETIZING_CODE, *plan._TUNING_CODE):
        assert (root / part).is_dir() or (root / f"{part}.py").is_file()
