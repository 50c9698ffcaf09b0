import re

import pytest
from sklearn.model_selection import StratifiedKFold, cross_val_score

from mcges import NaiveBayes, load_model
from tests.cli.test_predict import mcges
from tests.tables.loans import loans, saved


@pytest.fixture(autouse=True)
def loans_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = loans().assign(id=range(80), shop=[f"s{row // 10}" for row in range(80)])
    frame.to_csv("loans.csv", index=False)


def fit(flags, data="loans.csv"):
    return mcges("fit", data, *f"--target status -o model.json --jobs 1 {flags}".split())


def words(output):
    return [" ".join(line.split()) for line in output.splitlines()]


def test_fit_says_what_it_read_and_what_to_expect():
    result = fit("--method nb --drop shop --seed 3")
    X, y = loans().drop(columns="status"), loans()["status"]
    folds = StratifiedKFold(10, shuffle=True, random_state=3)
    accuracy = cross_val_score(NaiveBayes(), X, y, cv=folds).mean()
    lines, counts = words(result.stdout), y.value_counts()
    assert "city nominal 1 New York, São Paulo" in lines
    assert f"age numeric {X['age'].min()} to {X['age'].max()}" in lines
    assert {"id left out an identifier", "shop left out as asked"} <= set(lines)
    assert f"late {counts['late']} {counts['late'] / 80:.1%}" in lines
    assert re.search(rf"NB +{accuracy:.3f} ", result.stdout)
    assert re.search(rf"majority \({counts.idxmax()}\) +{counts.max() / 80:.3f}", result.stdout)
    assert load_model("model.json").predict_proba(X) == pytest.approx(
        NaiveBayes().fit(X, y).predict_proba(X)
    )


def test_each_format_gives_the_same_model_file(tmp_path):
    loans().to_csv("a.tsv.gz", sep="\t", decimal=",", index=False)
    loans().to_excel("a.xlsx", index=False)
    loans().to_parquet("a.parquet")
    models = set()
    for name in ("a.tsv.gz", "a.xlsx", "a.parquet"):
        assert fit("--method TAN --folds 0", name).exit_code == 0
        text = (tmp_path / "model.json").read_text()
        text, n_commas = re.subn(r',"notation":{"decimal":",","span":\[.*?\]}', "", text)
        text, n_whole = re.subn(r',"notation":{"beside_commas":true}', "", text)
        assert n_commas == n_whole == ("tsv" in name)
        models.add(text)
    assert len(models) == 1


def test_what_the_analyst_knows_reaches_the_model():
    result = fit(
        "--method MG_NB --require-arc Owner CITY --forbid-arc amount city --max-parents 1 "
        "--require-feature age,cover --score cost --cost LATE repaid 5 --groups shop "
        "--nominal age --param alpha=2 --folds 2"
    )
    assert result.exit_code == 0, result.stderr
    classifier = load_model("model.json")
    assert ("owner", "city") in classifier.arcs_
    assert {"age", "cover"} <= set(classifier.features_used_)
    assert classifier.model_.costs.tolist() == [[0, 5], [1, 0]]
    assert (classifier.scoring, classifier.max_parents, classifier.alpha) == ("cost", 1, 2)
    assert list(classifier.cut_points_) == ["amount"]
    assert "cost per row" in result.stdout


def test_marks_of_a_missing_cell_are_remembered(tmp_path):
    fit("--method NB --na -999 --folds 0 --drop age,city,branch,cover,owner,shop")
    later = saved(tmp_path, "amount\n-999\n?\n-998\n")
    _, marked, missing, low = mcges("predict", "model.json", later, "--proba").stdout.split()
    assert marked == missing != low


def test_the_default_method_on_a_catalogue_set():
    result = mcges("fit", "iris", "--target", "class", "-o", "model.json", "--folds", "0")
    assert result.exit_code == 0, result.stderr
    predicted = mcges("predict", "model.json", "iris").stdout.split()[1:]
    assert (len(predicted), predicted[0], predicted[-50]) == (150, "Iris-setosa", "Iris-virginica")


def test_a_score_that_the_default_method_lacks_chooses_one_that_has_it():
    result = fit("--score bic --folds 0")
    assert "Using MG_NB, as auto has no --score." in result.stderr
    classifier = load_model("model.json")
    assert (classifier.start, classifier.scoring) == ("naive_bayes", "bic")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--method TANN", "Did you mean 'TAN'?"),
        ("--max-parents 1", "--max-parents does not apply to NB"),
        ("--method auto --score bic", "--score does not apply to auto"),
        ("--method MG --score cost", "--cost TRUE PREDICTED COST"),
        ("--param alpha=-1", "alpha"),
        ("--cost lat repaid 2", "Did you mean 'late'?"),
        ("--method MG_NB --require-arc id age", "'id', which is left out (an identifier)"),
        ("--method MG_NB --require-arc agee city", "Did you mean 'age'?"),
        ("--groups shop --folds 9", "no more than its groups (8)"),
        ("-o loans.csv", "this command reads it"),
        ("-o absent/model.json", "its folder does not exist"),
    ],
)
def test_bad_usage_is_refused_before_any_work(tmp_path, flags, message):
    result = fit(f"--method NB {flags}")
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["loans.csv"]


def test_compare_agrees_with_fit_and_writes_only_when_asked(tmp_path):
    command = "compare loans.csv --target status --methods nb,TAN --folds 3 --jobs 1"
    compared = mcges(*command.split())
    assert [path.name for path in tmp_path.iterdir()] == ["loans.csv"]
    for method in ("NB", "TAN"):
        lines = words(fit(f"--method {method} --folds 3").stdout)
        assert [line for line in lines if line.startswith(method)][-1] in words(compared.stdout)
    assert mcges(*command.split(), "--out", "run").stdout == compared.stdout
    assert (tmp_path / "run/accuracy.csv").read_text().startswith("dataset,NB,TAN\nloans,")


def test_a_list_that_is_cut_short_says_how_to_see_the_rest():
    hint = "mcges show model.json --all"
    command = ["--target", "class", "--method", "NB", "--folds", "0", "-o", "model.json"]
    assert hint not in mcges("fit", "iris", *command).stdout + mcges("show", "model.json").stdout
    assert hint in mcges("fit", "crx", *command).stdout
    assert hint in mcges("show", "model.json").stdout
    whole = mcges("show", "model.json", "--all").stdout
    assert " more" not in whole and ", w, x" in " ".join(whole.split())


def test_it_says_when_the_file_holds_the_training_rows():
    said = "model.json holds the training rows"
    assert said in fit("--method MGE --param n_members=4 --folds 0").stdout
    assert said not in fit("--method NB --folds 0").stdout
