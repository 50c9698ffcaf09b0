"""What is particular to SQL. test_same_answers.py compares its answers with mcges's."""

import numpy as np
import pandas as pd
import pytest

from mcges import InputError, NaiveBayes, export
from mcges.counts.smoothing import Smoothing
from mcges.model.counting import fit_network
from mcges.model.export.decision import Decision
from mcges.model.export.sql import dialects
from mcges.model.export.sql.query import to_sql
from mcges.tables.encoding.training import prepare
from tests.model.export.engines import engine_named
from tests.model.random_models import quietly, random_model, with_unseen


def query_of(classifier, dialect, table="data", ids=()):
    return to_sql(classifier.model_, Decision(), dialect, table, ids)[0]


def assert_same(found, expected):
    np.testing.assert_allclose(found.iloc[:, 1:].astype(float), expected, 0, 1e-9)


@pytest.mark.parametrize(
    ("given", "table"),
    [
        ("scores", "scores"),
        ("my loans; --", '"my loans; --"'),
        ('"a.""b"', '"a.""b"'),
        ("{}.cells", "cells"),
    ],
)
def test_the_table_may_have_any_name(database, given, table):
    classifier, rows = random_model(5)
    database.load(rows[:9], table)
    schema = "public" if database.dialect == "postgres" else "main"
    found = database.run(query_of(classifier, database.dialect, given.format(schema)))
    assert list(found.columns) == ["prediction", *(f"p_{label}" for label in classifier.classes_)]
    assert_same(found, classifier.predict_proba(rows[:9]))


def test_a_feature_can_be_copied_and_the_query_kept_as_a_view(database):
    classifier, rows = random_model(5)
    database.load(rows[:9], "viewed")
    copied = rows.columns[1]
    database.run(
        f"CREATE VIEW scored AS {query_of(classifier, database.dialect, 'viewed', [copied])}"
    )
    assert database.run("SELECT * FROM scored")[copied].equals(rows[copied][:9])


def test_an_absent_column_is_an_error_and_not_a_string(database):
    classifier, rows = random_model(5)
    database.load(rows.iloc[:3, 1:])
    with pytest.raises(Exception, match="column"):
        database.run(query_of(classifier, database.dialect))


def test_line_breaks_and_comment_signs_stay_text(database):
    X = pd.DataFrame({"a\n*/ b": ["x\n-- y", "/* z", "x\n-- y", "$$"], "id_1": list("aabb")})
    classifier = NaiveBayes().fit(X, pd.Series(["a\nb", "*/", "a\nb", "*/"], name="y\n; SELECT '"))
    database.load(X)
    found = database.run(query_of(classifier, database.dialect, ids=["id_1"]))
    assert list(found["prediction"]) == list(classifier.predict(X))
    assert_same(found.iloc[:, 1:], classifier.predict_proba(X))


@pytest.mark.parametrize(("n_features", "n_classes"), [(1100, 2), (2, 130)])
def test_more_features_or_classes_than_sqlite_takes_in_one_sum(n_features, n_classes):
    y = np.arange(20 * n_classes) % n_classes
    X = pd.DataFrame(y[:, None].repeat(n_features, axis=1)).add_prefix("x")
    classifier = NaiveBayes().fit(X, y)
    with engine_named("sqlite") as database:
        database.load(X[:3])
        assert_same(database.run(query_of(classifier, "sqlite")), classifier.predict_proba(X[:3]))


def test_the_deepest_table_that_sqlite_can_parse():
    def network(n_features):
        X = pd.DataFrame(np.random.default_rng(0).choice(["a", "b"], (40, n_features)))
        dag = np.zeros((n_features + 1,) * 2, bool)
        dag[1:, 0] = dag[-1, :-1] = True
        return X.add_prefix("x"), fit_network(
            prepare(X.add_prefix("x"), pd.Series([0, 1] * 20)), dag, Smoothing()
        )

    X, deepest = network(dialects.SQLITE.most_nesting)
    with engine_named("sqlite") as database:
        database.load(X)
        found = database.run(to_sql(deepest, Decision(), "sqlite", "data")[0])
    assert_same(found, np.exp(deepest.log_posterior(X)))
    with pytest.raises(InputError, match=r"features in one table.*max_parents"):
        to_sql(network(dialects.SQLITE.most_nesting + 1)[1], Decision(), "sqlite", "data")


def test_columns_that_differ_only_by_case_are_refused_where_they_would_be_confused():
    X = pd.DataFrame({"age": list("aabb"), "Age": list("abab")})
    classifier = NaiveBayes().fit(X, [0, 0, 1, 1])
    with pytest.raises(InputError, match="'age' and 'Age' apart"):
        query_of(classifier, "duckdb")
    assert '"Age"' in query_of(classifier, "postgres")


@pytest.mark.parametrize("dialect", ["mysql", "BigQuery", "snowflake", "spark"])
def test_another_dialect_is_translated_and_marked_as_not_run(dialect):
    sqlglot = pytest.importorskip("sqlglot")
    query, notes = to_sql(random_model(5)[0].model_, Decision(), dialect, "data")
    assert "-- NOT RUN" in query and notes[0].startswith("NOT RUN")
    (statement,) = sqlglot.parse(query, dialect.lower())
    assert isinstance(statement, sqlglot.exp.Select)


def test_what_is_given_to_sqlglot_is_right(monkeypatch):
    pytest.importorskip("sqlglot")
    classifier, rows = random_model(3)
    rows = with_unseen(rows, np.eye(*rows.shape, dtype=bool))
    monkeypatch.delitem(dialects.TESTED, "duckdb")
    with engine_named("duckdb") as database:
        database.load(rows)
        query = query_of(classifier, "duckdb")
        assert "NOT RUN" in query
        assert_same(database.run(query), quietly(classifier.predict_proba, rows))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dialect": "postgers"}, "Did you mean 'postgres'"),
        ({"table": "a..b"}, "takes a name"),
        ({"id": "prediction"}, "itself gives"),
    ],
)
def test_bad_options_write_nothing(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        export(random_model(5)[0], tmp_path / "model.sql", **options)
    assert not list(tmp_path.iterdir())
