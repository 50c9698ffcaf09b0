"""Dialects that mcges is not tested on, and the check that is written beside their queries."""

import re

import pandas as pd
import pytest

from mcges import InputError, NaiveBayes, export
from mcges.exports.sql import dialects, translation
from tests.exports.test_cells import graded, texts
from tests.exports.test_same_answers import answered
from tests.model.notations import fitted_on_text
from tests.model.random_models import SEEDS, on_the_edge, random_model

sqlglot = pytest.importorskip("sqlglot")


@pytest.fixture(params=["duckdb", "postgres"])
def untested(request, started, monkeypatch):
    """A database that we have, treated as one that we have not."""
    monkeypatch.delitem(dialects.TESTED, request.param)
    monkeypatch.setattr(translation, "_HAVE_EPOCH", {request.param})
    return started(request.param)


def written(classifier, dialect, folder, **options):
    """The query and its check."""
    export(classifier, folder / "model.sql", dialect=dialect, **options)
    return [(folder / name).read_text("utf-8") for name in ("model.sql", "model.check.sql")]


@pytest.mark.variants
@pytest.mark.parametrize("seed", SEEDS[:7])
def test_a_query_that_is_right_passes_its_check(untested, seed, tmp_path):
    classifier, rows = random_model(seed)
    options = {"threshold": 0.3, "positive": classifier.classes_[0]} if seed % 4 == 0 else {}
    assert answered(untested, classifier, rows, tmp_path, **options).all()
    assert "NOT RUN" in (tmp_path / "model.sql").read_text("utf-8")
    untested.run("DROP TABLE data")
    assert untested.run((tmp_path / "model.check.sql").read_text("utf-8")).empty


def test_so_does_one_with_dates(untested, tmp_path):
    classifier, _, numbers = fitted_on_text("day first")
    dates = numbers.apply(pd.to_datetime, unit="s")
    assert answered(untested, classifier, dates, tmp_path, numbers).all()
    assert untested.run((tmp_path / "model.check.sql").read_text("utf-8")).empty


FAULTS = {
    "it ignores case": (r"CAST\((given\.)?x_cell AS TEXT\)", r"LOWER(\g<0>)"),
    "it loses a letter": (r"CAST\(x_cell AS TEXT\)", r"REPLACE(\g<0>, 'Ł', 'L')"),
    "it trims only spaces": (r"CHR\( *9\)(?= \|\| CHR)", "' '"),
    "it has another exponential": (r"EXP\(", "POWER(2, "),
    "it decides the other way": (r"(p_\d) >= GREATEST", r"\1 < GREATEST"),
    "it gives no answer": (r"answered \*", "NULL *"),
}


@pytest.mark.variants
@pytest.mark.parametrize("fault", FAULTS)
def test_a_database_that_reads_it_otherwise_fails_the_check(untested, fault, tmp_path):
    values = [*(f"v{n}" for n in range(40)), "m", "M", "Łódź"]
    _, check = written(graded(values), untested.dialect, tmp_path)
    assert untested.run(check).empty
    faulty, n_changes = re.subn(*FAULTS[fault], check)
    assert n_changes and len(untested.run(faulty))


def test_so_does_one_that_puts_a_cut_on_the_wrong_side(untested, tmp_path):
    _, check = written(on_the_edge()[0], untested.dialect, tmp_path)
    assert untested.run(check).empty
    assert len(untested.run(check.replace("<= 0.3", "< 0.3")))


def test_the_check_depends_on_no_training_row(tmp_path):
    """Two tables with other rows, and the same counts, give the same file."""
    first = pd.DataFrame({"a": list("ppqqpq"), "b": list("rrssrs")})
    second = first.assign(b=list("ssrrrs"))
    checks = [
        written(NaiveBayes().fit(X, [0, 0, 0, 0, 1, 1]), "spark", tmp_path)[1]
        for X in (first, second)
    ]
    assert checks[0] == checks[1]


@pytest.mark.parametrize("dialect", ["BigQuery", "snowflake", "spark", "tsql", "trino", "oracle"])
def test_each_file_is_one_statement_of_its_dialect(dialect, tmp_path):
    for text in written(graded(["m", "M", "1", "Łódź", "O'Neil", None]), dialect, tmp_path):
        (statement,) = sqlglot.parse(text, dialect.lower())
        assert isinstance(statement, sqlglot.exp.Select)


def test_sql_server_gets_unicode_texts_and_no_regular_expression(tmp_path):
    for text in written(graded(["Łódź", "1", "m", "M"]), "tsql", tmp_path):
        tree = sqlglot.parse_one(text, "tsql")
        assert not [each for each in tree.find_all(sqlglot.exp.Literal) if each.is_string]
        assert "N'łódź'" in text and "NVARCHAR" in text and "BIN2" in text
        assert "REGEXP" not in text.upper()


@pytest.mark.parametrize("dialect", ["tsql", "bigquery", "spark"])
def test_a_date_is_refused_where_it_would_not_translate(dialect, tmp_path):
    with pytest.raises(InputError, match=r"dates in 'x' cannot be written.*drop=\['x'\]"):
        written(fitted_on_text("iso")[0], dialect, tmp_path)
    assert not list(tmp_path.iterdir())


def test_so_is_a_name_that_bigquery_does_not_allow(tmp_path):
    classifier = NaiveBayes().fit(texts("a", "b").add_suffix(".1"), [0, 1])
    with pytest.raises(InputError, match=r"allows no '\.'.*'x\.1'"):
        written(classifier, "bigquery", tmp_path)


def test_a_check_replaces_only_an_earlier_check(tmp_path):
    classifier = graded(["a", "b"])
    assert written(classifier, "spark", tmp_path) != written(classifier, "trino", tmp_path)
    (tmp_path / "model.check.sql").write_text("SELECT 'mine'")
    with pytest.raises(InputError, match="is no check of mcges's"):
        written(classifier, "spark", tmp_path)
    assert (tmp_path / "model.check.sql").read_text() == "SELECT 'mine'"
    assert "for trino" in (tmp_path / "model.sql").read_text("utf-8")
