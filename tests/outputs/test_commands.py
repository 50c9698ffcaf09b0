"""The rule for a folder, through each command that writes one."""

import errno
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

from mcges import InputError, cross_validate, load_table
from mcges.outputs.kinds import EXPERIMENT, STUDY
from mcges.outputs.manifest import files_of
from tests.experiment.support import ROOT
from tests.outputs.support import CHAINS, JOBS, assert_refused, contents, do, succeed


@pytest.mark.parametrize("job", JOBS)
def test_a_users_file_in_the_way_is_refused_before_any_work(job):
    command, _, name = JOBS[job]
    Path(name).write_text("my,own\n1,2\n")
    assert_refused(f"{command} --out .", f"would replace {name}, which mcges did not write")


@pytest.mark.variants
@pytest.mark.parametrize("job", JOBS)
def test_a_result_is_replaced_whole_or_not_at_all_even_without_its_manifest(job, monkeypatch):
    command, other, name = JOBS[job]
    succeed(f"{command} --out out")
    old, write_bytes = contents("out"), Path.write_bytes

    def write_until_full(path, content):
        if path.name == name or (path.suffix == ".part" and b"mcges-manifest" in content):
            raise OSError(errno.ENOSPC, "No space left on device")
        write_bytes(path, content)

    with monkeypatch.context() as full:
        full.setattr(Path, "write_bytes", write_until_full)
        result = do(f"{command} {other} --out out")
    assert (result.exit_code, "Cannot write out: No space" in result.stderr) == (1, True)
    assert contents("out") == old

    next(Path("out").glob(".mcges-*.json")).unlink()  # as an earlier release left it
    succeed(f"{command} {other} --out out")
    assert (contents("out") != old) == bool(other)
    assert len(list(Path("out").glob(".*"))) == 1


@pytest.mark.parametrize("has_manifest", [True, False])
def test_a_table_named_like_a_measure_stays_and_an_earlier_measure_goes(has_manifest):
    shutil.copy("t.csv", "cost.csv")
    Path("figures").mkdir()
    Path("figures/mine.svg").write_text("<svg xmlns='mine'/>")
    mine = contents(".")
    command = "compare cost.csv --target class --methods NB --folds 2 --out ."
    succeed(f"{command} --measure auc")
    if not has_manifest:
        Path(".mcges-experiment.json").unlink()
    assert_refused("report . --measure cost", "no costs")
    assert_refused(f"{command} --cost Iris-setosa Iris-virginica 5", "cost.csv")
    succeed("report . --measure brier")
    assert (Path("auc.csv").exists(), Path("brier.csv").exists()) == (False, True)
    assert mine.items() <= contents(".").items()


def test_notes_added_to_a_result_are_the_users_own():
    succeed("run tiny.yaml --out out")
    with Path("out/findings.md").open("a") as file:
        file.write("My own remarks.\n")
    for command in ("run tiny.yaml --out out", "run tiny.yaml --out out --dry-run", "report out"):
        assert_refused(command, "findings.md")
    succeed("run tiny.yaml --out out --no-report")
    assert {path.name for path in Path("out").glob("[!.]*")} == {
        *("accuracy.csv", "folds.csv", "run.json", "table.md", "table.tex", "store", "findings.md")
    }


def test_a_damaged_record_is_mended_by_running_again_as_its_error_says():
    succeed("run tiny.yaml --out out --no-report")
    Path("out/run.json").write_text("{")
    assert_refused("report out", "Run the experiment again")
    succeed("run tiny.yaml --out out --no-report")
    succeed("report out")


@pytest.mark.parametrize(
    ("first", "second", "held"),
    [
        ("run", "evaluate", "an experiment"),
        ("run", "compare", "the run of a config"),
        ("evaluate", "compare", "an evaluation"),
        ("evaluate", "network", "an evaluation"),
        ("network", "tree", "a sample of networks"),
    ],
)
def test_one_kind_of_command_never_replaces_anothers_result(first, second, held):
    succeed(f"{JOBS[first][0]} --out out")
    assert_refused(f"{JOBS[second][0]} {JOBS[second][1]} --out out", f"it holds {held}")


def test_two_kinds_whose_names_differ_share_a_folder():
    succeed(f"{JOBS['tree'][0]} --out out")
    trees = contents("out")
    for _ in range(2):
        succeed("evaluate out/model.json t.csv --out out")
    assert trees.items() < contents("out").items()


@pytest.mark.posix
def test_an_input_is_spared_even_if_mcges_wrote_it_and_even_through_a_link():
    succeed("run tiny.yaml --out out --no-report")
    Path("link.csv").symlink_to("out/folds.csv")
    entry = "{path: link.csv, target: method}"
    Path("again.yaml").write_text(f"datasets: [iris, {entry}]\nmethods: [NB]\n")
    assert_refused("run again.yaml --datasets iris --out out", "would replace the data")
    succeed(f"sample network t.csv {CHAINS} --out net")
    assert_refused(f"sample network net/arcs.csv {CHAINS} --fresh --out net", "replace the data")


def test_results_are_not_put_among_the_parts_of_a_table():
    Path("parts").mkdir()
    pd.read_csv("t.csv").to_parquet("parts/0.parquet")
    assert_refused("evaluate m.json parts --out parts/review", "lie among the data")
    assert_refused("compare parts --target class --methods NB --out parts", "lie among the data")
    with pytest.raises(InputError, match="lie among the data"):
        cross_validate(load_table("parts", "class"), ["NB"], out="parts", reads=["parts"])
    assert [path.name for path in Path("parts").iterdir()] == ["0.parquet"]


@pytest.mark.slow
def test_a_folder_may_be_named_after_a_bundled_set():
    for _ in range(2):
        succeed(f"sample tree iris --target class {CHAINS} --out iris")


def test_a_users_own_store_is_not_hidden_from_git():
    Path("store").mkdir()
    Path("store/.gitignore").write_text("*.log\n")
    succeed("run tiny.yaml --out . --no-report")
    assert Path("store/.gitignore").read_text() == "*.log\n"


@pytest.mark.parametrize("sample", ["run-v1", "run-v2"])
def test_a_stored_folder_is_reported_again_and_keeps_its_record(sample):
    record = Path(shutil.copytree(ROOT / "tests/samples" / sample, "out"), "run.json")
    before = record.read_bytes()
    succeed("report out")
    assert (record.read_bytes(), Path("out/report.html").exists()) == (before, True)


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a clone")
def test_a_run_may_replace_the_results_that_git_keeps():
    command = ["git", "ls-files", "results/*/[!.]*"]
    tracked = subprocess.check_output(command, cwd=ROOT, text=True).split()
    assert "results/table1/table.md" in tracked
    for path in (ROOT / name for name in tracked):
        assert path.name in files_of(path.parent, EXPERIMENT) | files_of(path.parent, STUDY)

    Path("out").mkdir()
    for name in (".mcges-tracked.json", "accuracy.csv", "findings.md", "table.md"):
        shutil.copy(ROOT / "results/table1" / name, "out")
    succeed("run tiny.yaml --out out --no-report")
    shutil.copy(ROOT / "results/table1/table.md", "out")  # as a pull would
    succeed("run tiny.yaml --out out --no-report")
    assert "car" not in Path("out/table.md").read_text()
