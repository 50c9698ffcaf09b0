import io
import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from mcges import NaiveBayes, predictions
from mcges.cli.main import main
from mcges.presets import build_preset
from mcges.tables.files import layout
from tests.tables.loans import loans, saved


def mcges(*arguments):
    return CliRunner().invoke(main, [str(argument) for argument in arguments])


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(layout, "batch_rows", lambda width: 30)


@pytest.fixture
def predict(tmp_path):
    """Runs the command with a model saved from Python, on a frame or on the text of a file."""

    def run(classifier, content, *flags):
        classifier.save(tmp_path / "model.json")
        text = content if isinstance(content, str) else content.to_csv(index=False)
        return mcges("predict", tmp_path / "model.json", saved(tmp_path, text), *flags)

    return run


@pytest.fixture(scope="module")
def lender():
    return NaiveBayes().fit(loans().drop(columns="status"), loans()["status"])


def assert_predicts(result, classifier, frame):
    assert result.exit_code == 0, result.stderr
    written = pd.read_csv(io.StringIO(result.stdout), dtype={"prediction": str})
    assert list(written) == ["prediction", *(f"p_{label}" for label in classifier.classes_)]
    assert list(written["prediction"]) == [str(label) for label in classifier.predict(frame)]
    np.testing.assert_allclose(written.iloc[:, 1:], classifier.predict_proba(frame), rtol=1e-12)


def test_columns_are_matched_by_name_and_others_ignored(predict, lender):
    later = loans().iloc[:, ::-1].rename(columns=str.upper).assign(note="1.5 or so")
    result = predict(lender, later.to_csv(sep=";", decimal=","), "--proba")
    assert_predicts(result, lender, loans().drop(columns="status"))
    assert result.stderr == ""


@pytest.mark.parametrize(
    ("trained", "typed", "meant"),
    [
        ([1, 2, 7], ["1.0", "2", "007", "NA"], [1, 2, 7, None]),
        (["1", "2", "3"], ["1.0", "2e0", "3,0"], ["1", "2", "3"]),
        ([0.5, 1.0, 2.0], ["0,50", "1", "2.00"], [0.5, 1.0, 2.0]),
        ([True, False, True], ["TRUE", "false", "1", "0"], [True, False, True, False]),
        (["007", "7", "42"], ["007", "7", "42.0"], ["007", "7", "42"]),
        ([" a", "?", "NA"], ["a", "?", "NA"], [" a", "?", "NA"]),
    ],
)
def test_a_value_is_known_in_any_spelling(predict, trained, typed, meant):
    frame = pd.DataFrame({"x": pd.Categorical(trained * 2)})
    classifier = NaiveBayes().fit(frame, [0, 1, 2] * 2)
    result = predict(classifier, "\n".join(["x", *typed]), "--proba")
    assert_predicts(result, classifier, pd.DataFrame({"x": pd.Series(meant, dtype=object)}))
    assert result.stderr == ""


def test_new_values_and_spellings_get_a_warning(predict, lender):
    later = loans().drop(columns="status").assign(branch="7", city="NEW YORK")
    result = predict(lender, later, "--proba")
    assert_predicts(result, lender, later.assign(city="New York"))
    assert "line 2, column 'branch': '7' was not seen in training. Such cells (80" in result.stderr
    assert "'NEW YORK' is read as 'New York'" in result.stderr


def test_a_row_of_missing_cells_gets_its_line(predict, lender):
    later = loans().drop(columns="status").astype(object)
    later.iloc[[1, 2, 40]] = None
    result = predict(lender, later.to_csv(index=False) + ",,,,,\n\n", "--proba")
    assert_predicts(result, lender, later)


def test_labels_come_back_unchanged_unless_they_are_formulas(predict):
    frame = pd.DataFrame({"x": list("abcde")})
    classifier = NaiveBayes().fit(frame, ["+", "-1", "<=50K", "=A1", "a,b"])
    assert predict(classifier, frame).stdout == 'prediction\n+\n-1\n<=50K\n\'=A1\n"a,b"\n'


def test_a_bad_last_row_leaves_nothing_half_written(predict, lender, tmp_path):
    text = loans().to_csv(index=False) + "lots,30,New York,007,full,True,late\n"
    output = saved(tmp_path, "earlier", "out.csv")
    for flags in ([], ["-o", output]):
        result = predict(lender, text, *flags)
        assert (result.exit_code, result.stdout) == (2, "")
        assert "table.csv, line 82, column 'amount': 'lots' is not a number" in result.stderr
    assert output.read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 3


def test_a_missing_feature_is_named(predict, lender):
    result = predict(lender, loans().rename(columns={"branch": "brunch"}))
    assert result.exit_code == 2
    assert "table.csv lacks 1 of the model's 6 features: 'branch'" in result.stderr
    assert "Did you mean 'brunch'?" in result.stderr


def test_the_input_is_not_overwritten(predict, lender, tmp_path):
    result = predict(lender, loans(), "-o", tmp_path / "table.csv")
    assert result.exit_code == 2
    assert (tmp_path / "table.csv").read_bytes().startswith(b"amount,")


def test_a_damaged_or_newer_model_is_refused(lender, tmp_path):
    lender.save(tmp_path / "good.json")
    text = (tmp_path / "good.json").read_text()
    newer = json.dumps(json.loads(text) | {"version": 99})
    marks = json.dumps(json.loads(text) | {"reading": {"na": 5}})
    for content, message in ((text[:200], "damaged"), (marks, "damaged"), (newer, "newer")):
        result = mcges("predict", saved(tmp_path, content, "bad.json"), "iris")
        assert result.exit_code == 2
        assert "bad.json" in result.stderr
        assert message in result.stderr


def test_ids_reasons_and_contributions_stream_as_python_gives_them(predict, lender):
    rows = loans().drop(columns="status")
    ids = [f"{number:05}" for number in range(len(rows))]
    flags = ["--id", "Case", "--reasons", 2, "--contributions", "--positive", "late"]
    result = predict(lender, rows.assign(case=ids), *flags)
    assert "The positive class is 'late'." in result.stderr
    written = pd.read_csv(io.StringIO(result.stdout), dtype={"case": str})
    expected = predictions(lender, rows, reasons=2, contributions=True, positive="late")
    assert written.columns[0] == "case" and written.pop("case").tolist() == ids
    expected = pd.read_csv(io.StringIO(expected.to_csv(index=False)))
    pd.testing.assert_frame_equal(written, expected, check_dtype=False)


def test_a_threshold_decides_for_the_positive_class(predict, lender):
    result = predict(lender, loans(), "--proba", "--threshold", 0.2, "--positive", "late")
    written = pd.read_csv(io.StringIO(result.stdout))
    assert written["p_late"].between(0.2, 0.5).any()
    assert ((written["prediction"] == "late") == (written["p_late"] >= 0.2)).all()


def test_an_absent_column_is_summed_out_as_advised_and_a_blank_one_is_missing(predict):
    rows = pd.DataFrame({"job": [None, "a", "b", "a"] * 9, "town": ["x", "y", "y"] * 12})
    classifier = NaiveBayes().fit(rows, ["bad", "good", "good", "good"] * 9)
    assert "sum them out with --unobserved job." in predict(classifier, rows[["town"]]).stderr
    summed = predict(classifier, rows[["town"]], "--proba", "--unobserved", "job")
    without = NaiveBayes().fit(rows[["town"]], ["bad", "good", "good", "good"] * 9)
    assert_predicts(summed, without, rows[["town"]])
    blank = predict(classifier, rows.assign(job=None))
    assert set(blank.stdout.split()[1:]) == {"bad"}
    assert '"recorded as missing"' in blank.stderr and "--unobserved job" in blank.stderr
    nothing = predict(classifier, rows, "--unobserved", "job,town")
    assert nothing.stdout.split()[1:] == ["good"] * 36


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--interval", "gives no --interval. Fit with --method auto"),
        ("--threshold 30", "--threshold must be a number from 0 up to 1"),
        ("--threshold 0.3 --positive lat", "Did you mean 'late'?"),
        ("--id nothing", "no column 'nothing' to copy"),
        ("--unobserved agee", "no column 'agee' for --unobserved. Did you mean 'age'?"),
    ],
)
def test_a_bad_request_is_refused_before_any_output(predict, lender, flags, message):
    result = predict(lender, loans(), *flags.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize("method", ["TAN", "auto"])
def test_a_single_network_predicts_without_the_libraries_that_learn(method, tmp_path):
    rows = loans().drop(columns="status")
    build_preset(method).fit(rows, loans()["status"]).save(tmp_path / "model.json")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    script = (
        "import sys; from mcges.cli.main import main;"
        "main(['predict', 'model.json', 'rows.csv', '--reasons', '1'], standalone_mode=False);"
        "assert not {'numba', 'scipy', 'sklearn', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
