import json

import pytest

from mcges.api import preview_experiment, run_experiment
from mcges.datasets import catalogue
from mcges.experiment.config.file import read_config
from mcges.experiment.config.methods import resolve_method
from mcges.presets import build_preset
from tests.experiment.support import ROOT, invoke, outputs_in, write_config

FOREST = "sklearn.ensemble.RandomForestClassifier"


def with_method(entry):
    return f"datasets: [iris]\nmethods:\n  - NB\n  - {entry}"


def with_dataset(entry):
    return f"methods: [NB]\ndatasets:\n  - iris\n  - {entry}"


def with_line(line):
    return f"datasets: [iris]\nmethods: [NB]\n{line}"


BAD_CONFIGS = {
    "broken YAML": ("datasets: [iris\nmethods: [NB]", "line 2: Cannot read this YAML"),
    "unknown key": (with_line("evalutaion: {}"), "line 3: Unknown key 'evalutaion'. Did you mean"),
    "misplaced key": (with_line("folds: 5"), "line 3: 'folds' belongs under 'evaluation'"),
    "loose parameter": (with_method("{name: MG, alpha: 2}"), "Parameters go under 'params'"),
    "method as key": (with_method("MG: {alpha: 2}"), "{name: MG, params: {alpha: 2}}"),
    "misspelt params": (with_method("{name: MG, parms: {}}"), "Did you mean 'params'"),
    "repeated key": (with_line("methods: [TAN]"), "'methods' is repeated"),
    "no methods": ("datasets: [iris]", "'methods' is missing"),
    "empty list": ("datasets: []\nmethods: [NB]", "'datasets' is empty"),
    "newer": (with_line("version: 4\nnovelty: 1"), "Upgrade mcges"),
    "name as path": (with_line("name: ../up"), "cannot be a folder"),
    "one fold": (with_line("evaluation: {folds: 1}"), "'folds' should be greater than or equal"),
    "half a fold": (with_line("evaluation: {folds: 2.5}"), "'folds' should be a valid integer"),
    "Boolean seed": (with_line("evaluation: {seed: true}"), "whole number"),
    "negative seed": (with_line("evaluation: {seed: -1}"), "'seed' should be greater"),
    "too many folds": (with_line("evaluation: {folds: 151}"), "150 rows, too few for 151 folds"),
    "discretize": (with_line("evaluation: {discretize: never}"), "'per_fold' or 'upfront'"),
    "unknown method": (with_method("MG_BN"), "line 4: Unknown method 'MG_BN'. Did you mean 'MG_"),
    "method twice": (with_method("NB"), "'NB' is listed 2 times"),
    "unknown learner": (with_method("{name: a, learner: mcgse}"), "Did you mean 'mcges'"),
    "two kinds": (with_method(f"{{name: a, learner: aode, estimator: {FOREST}}}"), "Keep one"),
    "unknown parameter": (with_method("{name: TAN, params: {alhpa: 1}}"), "Did you mean 'alpha'"),
    "our range": (
        with_method("{name: TAN, params: {alpha: 0}}"),
        "line 4: Method 'TAN': The 'alpha",
    ),
    "parent limit": (with_method("{name: MG, params: {max_parents: -1}}"), "'max_parents'"),
    "their range": (
        with_method(f"{{name: a, estimator: {FOREST}, params: {{n_estimators: 0}}}}"),
        "'n_estimators' parameter",
    ),
    "no module": (with_method("{name: a, estimator: SVC}"), "with its module"),
    "absent module": (with_method("{name: a, estimator: absent.Thing}"), "Cannot import absent"),
    "absent class": (with_method("{name: a, estimator: sklearn.svm.SVCC}"), "Did you mean 'SVC'"),
    "regressor": (with_method("{name: a, estimator: sklearn.svm.SVR}"), "not a scikit-learn class"),
    "function": (with_method("{name: a, estimator: os.getcwd}"), "not a scikit-learn class"),
    "needs argument": (
        with_method("{name: a, estimator: sklearn.ensemble.VotingClassifier}"),
        "'estimators'",
    ),
    "unknown set": (with_dataset("votng"), "line 4: The catalogue has no data set 'votng'. Did"),
    "bare file": (with_dataset("loans.csv"), "{path: FILE, target: COLUMN}"),
    "no target": (with_dataset("{name: a, path: a.csv}"), "needs 'target'"),
    "absent file": (with_dataset("{path: a.csv, target: y}"), "--path a=FILE"),
    "no such home": (with_dataset("{name: a, path: ~draft.csv, target: y}"), "~draft.csv, which"),
    "long path": (with_dataset(f"{{name: a, path: {'x' * 300}, target: y}}"), "cannot be found"),
    "two sources": (with_dataset("{path: a.csv, uci: 2, target: y}"), "both 'path' and 'uci'"),
    "unknown measure": (with_line("evaluation: {measure: logloss}"), "Did you mean 'log_loss'"),
    "no costs": (with_line("evaluation: {measure: cost}"), "'iris' has no costs to measure"),
    "costs of no class": (with_dataset("{name: car, costs: {acc: {god: 2}}}"), "'good'"),
    "no such positive": (with_dataset("{name: car, positive: god}"), "Did you mean 'good'"),
    "no probabilities": (
        with_method("{name: a, estimator: sklearn.svm.LinearSVC}\nevaluation: {measure: auc}"),
        "line 4: Method 'a' gives no probabilities, so it has no AUC",
    ),
    "unknown in grid": (with_method("{name: TAN, tune: {alhpa: [1]}}"), "Did you mean 'alpha'"),
    "bad value in grid": (with_method("{name: TAN, tune: {alpha: [1, -1]}}"), "The 'alpha"),
    "empty grid": (with_method("{name: TAN, tune: {alpha: []}}"), "'alpha' is empty"),
    "set and tuned": (with_method("{name: TAN, params: {alpha: 1}, tune: {alpha: [2]}}"), "both"),
    "vast grid": (with_method(f"{{name: TAN, tune: {{alpha: {[*range(1, 1002)]}}}}}"), "limit"),
    "input of ours": (with_method("{name: TAN, input: native}"), "'input' needs an 'estimator'"),
    "scaled codes": (
        with_method(f"{{name: a, estimator: {FOREST}, input: discretized, standardize: true}}"),
        "'standardize' does not apply",
    ),
    "categories for numbers": (
        f"datasets: [iris, car]\nmethods: [{{name: a, estimator: {FOREST}, input: native}}]",
        "'car' has categories, as in 'buying', and 'a' takes only numbers",
    ),
    "time and test": (with_dataset("{path: a.csv, target: y, time: t, test: b.csv}"), "Keep one"),
    "time and groups": (with_dataset("{path: a.csv, target: y, time: t, groups: g}"), "Keep one"),
    "two sites": (with_dataset("{name: a, uci: 2, openml: 2}"), "both 'uci' and 'openml'"),
    "needless option": (with_dataset("{name: car, drop: [doors]}"), "'drop' does not apply"),
}


@pytest.fixture(scope="module")
def earlier_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("earlier")
    run_experiment(write_config(folder), out=folder, report=False)
    return folder


def assert_refused(result, message):
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.count("Error:") == 1
    assert message in result.stderr


@pytest.mark.parametrize("fault", BAD_CONFIGS)
def test_a_bad_config_stops_before_any_work(tmp_path, earlier_run, fitted, fault):
    text, message = BAD_CONFIGS[fault]
    (tmp_path / "bad.yaml").write_text(text)
    before = outputs_in(earlier_run)
    result = invoke(tmp_path / "bad.yaml", "--out", earlier_run, "--fresh")
    assert_refused(result, message)
    assert "bad.yaml, line" in result.stderr
    assert (fitted, outputs_in(earlier_run)) == ([], before)


@pytest.mark.parametrize(
    ("option", "value", "message"),
    [
        ("--methods", "NB,TNA", "no method 'TNA'. Did you mean 'TAN'"),
        ("--datasets", "irs", "Did you mean 'iris'"),
        ("--datasets", ",", "No data set is chosen"),
        ("--seed", "-1", "'seed' should be greater"),
        ("--jobs", "0", "--jobs"),
        ("--path", "iris", "'=' and a file"),
        ("--path", "iris=iris.csv", "reads no data set 'iris' from a file"),
    ],
)
def test_a_bad_option_makes_no_folder(tmp_path, option, value, message):
    assert_refused(
        invoke(write_config(tmp_path), "--out", tmp_path / "out", option, value), message
    )
    assert not (tmp_path / "out").exists()


def test_an_unknown_config_is_offered_the_nearest():
    assert_refused(invoke("tabel1"), "Did you mean 'table1'")


@pytest.mark.posix
@pytest.mark.parametrize("out", ["file", "file/below", "taken", "no figures", "loop", "x" * 300])
def test_a_folder_that_cannot_be_written_is_refused_first(tmp_path, fitted, out):
    (tmp_path / "file").touch()
    (tmp_path / "taken" / "table.md").mkdir(parents=True)
    (tmp_path / "no figures").mkdir()
    (tmp_path / "no figures" / "figures").touch()
    (tmp_path / "loop").symlink_to("loop")
    assert_refused(invoke(write_config(tmp_path), "--out", tmp_path / out), "Cannot write results")
    assert fitted == []


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    write_config(tmp_path, methods=["NB"])
    assert run_experiment("~/tiny.yaml", out="~/out", report=False).folder == tmp_path / "out"


def test_names_that_look_like_numbers_stay_as_typed(tmp_path):
    (tmp_path / "days.csv").write_text("1.1,1.10,x,TRUE\n" + "a,c,NULL,no\nb,d,e,yes\n" * 10)
    (tmp_path / "typed.yaml").write_text(
        "name: 2024_001\nmethods: [{name: 0.50, learner: naive_bayes, params: {alpha: 0.50}}]\n"
        "datasets: [{name: 1e3, path: days.csv, target: TRUE, drop: 1.10, na: [NULL], sheet: null}]"
    )
    result = invoke(tmp_path / "typed.yaml", "--out", tmp_path)
    assert (result.exit_code, "left out" in result.stderr) == (0, False)
    record = json.loads((tmp_path / "run.json").read_text())
    assert (record["name"], record["config"]["methods"][0]["name"]) == ("2024_001", "0.50")
    assert record["datasets"]["1e3"]["features"] == ["1.1", "x"]
    assert record["config"]["datasets"][0]["na"] == ["NULL"]


def test_table1_spells_out_the_papers_presets():
    config = read_config("table1").config
    assert [spec.name for spec in config.datasets] == catalogue.names()
    assert all(
        spec.missing in (None, catalogue.find(spec.name).missing) for spec in config.datasets
    )
    assert len(config.methods) == 10
    for spec in config.methods:
        spelt_out, preset = resolve_method(spec, config.evaluation).build(), build_preset(spec.name)
        assert (type(spelt_out), spelt_out.get_params()) == (type(preset), preset.get_params())


def test_a_shipped_config_runs_from_any_folder_and_records_no_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert invoke("smoke").exit_code == 0
    by_name = (tmp_path / "results/smoke/run.json").read_text()
    assert invoke(ROOT / "configs/smoke.yaml").exit_code == 0
    assert (tmp_path / "results/smoke/run.json").read_text() == by_name
    assert "/" not in by_name


def test_a_preset_is_chosen_by_either_of_its_names(tmp_path):
    counts = preview_experiment("table1", out=tmp_path, datasets="iris", methods="NB, TAN")
    assert list(counts["method"]) == ["DB^0", "DB_CL^1"]


def test_a_file_is_found_beside_the_config_or_where_a_flag_says(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    for path, rows in {"a.csv": 10, "elsewhere/a.csv": 20, "elsewhere/b.csv": 30}.items():
        (tmp_path / path).write_text("x;z;y\n" + "a;1;yes\nb;2;no\n" * rows)
    config = write_config(tmp_path, [{"path": "a.csv", "target": "y", "drop": "z"}])

    def recorded(*options):
        assert invoke(config, "--out", tmp_path, *options).exit_code == 0
        record = json.loads((tmp_path / "run.json").read_text())
        assert record["datasets"]["a"]["features"] == ["x"]
        return record["config"]["datasets"][0]["path"], record["datasets"]["a"]["rows"]

    assert recorded() == ("a.csv", 20)
    assert recorded("--data-dir", tmp_path / "elsewhere") == ("a.csv", 40)
    assert recorded("--path", f"a={tmp_path}/elsewhere/b.csv") == ("b.csv", 60)


@pytest.mark.parametrize(("word", "mark"), [("tab", "\t"), ("\\t", "\t"), ("Space", " ")])
def test_a_separator_is_named_as_for_the_flag(tmp_path, word, mark):
    (tmp_path / "mine.txt").write_text(("x y\n" + "a yes\nb no\n" * 5).replace(" ", mark))
    config = write_config(tmp_path, [{"path": "mine.txt", "target": "y", "separator": word}])
    assert preview_experiment(config, out=tmp_path)["left"].sum() == 10


def test_a_catalogue_entry_can_override_missing(tmp_path):
    config = write_config(tmp_path, [{"name": "voting", "missing": "drop"}], ["NB"])
    assert run_experiment(config, out=tmp_path, report=False).record.datasets["voting"].rows == 232


def test_a_version_1_config_still_reads(tmp_path):
    counts = preview_experiment(
        ROOT / "tests/samples/config-v1.yaml", out=tmp_path, datasets="iris"
    )
    assert dict(zip(counts["method"], counts["left"], strict=True)) == dict.fromkeys(
        ["MG_NB", "MG3", "TAN", "svm"], 6
    )


def test_a_version_3_config_still_reads(tmp_path):
    run = run_experiment(
        ROOT / "tests/samples/config-v3.yaml", out=tmp_path, datasets="iris", jobs=1, report=False
    )
    assert (run.measure, run.against, list(run.curve)) == ("rmse", "TAN", [0.5, 1])
    assert [len(fold.rows) for fold in run.cell("iris", "NB")] == [45, 45]


def test_a_version_2_config_still_reads(tmp_path):
    run = run_experiment(
        ROOT / "tests/samples/config-v2.yaml", out=tmp_path, datasets="iris", jobs=1, report=False
    )
    assert (run.measure, run.failures, run.methods) == ("auc", [], ["TAN", "cnb"])
    assert run.cell("iris", "TAN")[0].chosen.keys() == {"alpha"}
