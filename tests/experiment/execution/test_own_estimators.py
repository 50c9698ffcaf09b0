"""Estimators that users write, and go on editing between runs."""

import importlib
import shutil
import sys

import pytest

import mcges
from mcges.api import preview_experiment, run_experiment
from mcges.experiment.execution import versions
from tests.experiment.support import ROOT, invoke, sklearn_method, write_config

BAYES = "from sklearn.naive_bayes import GaussianNB\n"
PLAIN = "class Mine(GaussianNB): pass\n"


@pytest.fixture
def config_of(tmp_path, monkeypatch):
    """Writes modules, and a config whose one method is the class `Mine` of the first."""
    monkeypatch.syspath_prepend(tmp_path)

    def write(modules, **params):
        for name, text in modules.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        module = next(iter(modules)).removesuffix(".py").replace("/", ".")
        method = {"name": "mine", "estimator": f"{module}.Mine", "params": params}
        return write_config(tmp_path, methods=[method])

    yield write
    for name in [name for name in sys.modules if name.startswith("own_")]:
        del sys.modules[name]


def folds_left(config):
    return preview_experiment(config, out=config.parent)["left"].sum()


def run(config):
    run_experiment(config, out=config.parent, jobs=1, report=False).raise_failures()


PROJECTS = {
    "its file": {"own_a.py": BAYES + PLAIN},
    "a subclass of ours": {"own_a.py": "import mcges\nclass Mine(mcges.NaiveBayes): pass\n"},
    "an import of an import": {
        "own_a.py": "from own_b import GaussianNB\n" + PLAIN,
        "own_b.py": BAYES + "def later():\n    import own_a, own_c\n",
        "own_c.py": "",
    },
    "a folder without __init__.py": {
        "own_n/a.py": BAYES + "import own_n.b\n" + PLAIN,
        "own_n/b.py": "",
    },
    "a relative import": {
        "own_p/a.py": BAYES + "from . import b\n" + PLAIN,
        "own_p/__init__.py": "",
        "own_p/b.py": "",
    },
}


@pytest.mark.parametrize("project", PROJECTS)
def test_an_edit_to_its_code_is_not_hidden_by_the_store(tmp_path, config_of, project):
    config = config_of(PROJECTS[project])
    run(config)
    (tmp_path / "own_unrelated.py").write_text("edited = True\n")
    assert folds_left(config) == 0
    with (tmp_path / list(PROJECTS[project])[-1]).open("a") as file:
        file.write("edited = True\n")
    assert folds_left(config) == 5


def test_code_that_was_edited_after_its_import_is_refused_until_it_is_reloaded(tmp_path, config_of):
    config = config_of(PROJECTS["an import of an import"])
    run(config)
    with (tmp_path / "own_b.py").open("a") as file:
        file.write("edited = True\n")
    with pytest.raises(mcges.InputError, match=r"own_b\.py has changed since Python imported it"):
        run(config)
    assert folds_left(config) == 5
    importlib.reload(sys.modules["own_b"])
    run(config)
    assert folds_left(config) == 0


@pytest.mark.parametrize(
    ("edited", "left"),
    [("ges/estimator.py", [5, 0]), ("experiment/execution/outside.py", [5, 5])],
)
def test_its_folds_outlive_edits_to_our_other_code(tmp_path, monkeypatch, edited, left):
    config = write_config(tmp_path, methods=["NB", sklearn_method("naive_bayes.GaussianNB")])
    run(config)
    ignored = shutil.ignore_patterns("__pycache__")
    copy = shutil.copytree(ROOT / "mcges", tmp_path / "mcges", ignore=ignored)
    (copy / edited).write_text("edited = True\n")
    monkeypatch.setattr(mcges, "__file__", str(copy / "__init__.py"))
    monkeypatch.setattr(versions, "_source_digest", versions._source_digest.__wrapped__)
    assert preview_experiment(config, out=tmp_path)["left"].tolist() == left


def test_a_wheel_has_the_version_of_its_checkout(tmp_path, monkeypatch):
    expected, ignored = versions.code_version(), shutil.ignore_patterns("__pycache__", "*.gz")
    wheel = shutil.copytree(ROOT / "mcges", tmp_path / "mcges", ignore=ignored)
    for folder in ("cli", "configs", "data"):
        shutil.copytree(ROOT / folder, wheel / folder, ignore=ignored)
    monkeypatch.setattr(mcges, "__file__", str(wheel / "__init__.py"))
    monkeypatch.setattr(versions, "_source_digest", versions._source_digest.__wrapped__)
    assert versions.code_version() == expected


def test_a_parameter_taken_through_kwargs_is_part_of_the_key(config_of):
    text = "class Mine(GaussianNB):\n    def __init__(self, **kw): super().__init__(**kw)\n"
    run(config_of({"own_a.py": BAYES + text}, var_smoothing=1.0))
    assert folds_left(config_of({"own_a.py": BAYES + text}, var_smoothing=2.0)) == 5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("raise SystemExit(0)", "ended the program"),
        ("class Mine(GaussianNB):\n    def __init__(self, depth=1): pass", "attribute 'depth'"),
        ("class Mine(GaussianNB):\n    def __init__(self): import own_z", "named 'own_z'"),
    ],
)
def test_one_that_cannot_be_built_is_bad_input(tmp_path, config_of, text, message):
    result = invoke(config_of({"own_a.py": BAYES + text}), "--out", tmp_path)
    assert (result.exit_code, message in result.stderr) == (2, True)


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [1, 2])
def test_what_it_prints_stays_out_of_the_table(tmp_path, capfd, two_cores, jobs):
    chatty = sklearn_method("ensemble.GradientBoostingClassifier", n_estimators=1, verbose=1)
    result = invoke(write_config(tmp_path, methods=[chatty]), "--out", tmp_path, "--jobs", jobs)
    from_processes = capfd.readouterr()
    assert result.stdout.startswith("dataset")
    assert "Train Loss" in result.stderr + from_processes.err
