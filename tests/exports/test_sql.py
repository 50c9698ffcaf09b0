"""What is particular to SQL. test_same_answers.py compares its answers with mcges's."""

import numpy as np
import pandas as pd
import pytest

from mcges import ChowLiuTAN, InputError, NaiveBayes, export, load_table
from mcges.counts.smoothing import Smoothing
from mcges.exports.decision import Decision
from mcges.exports.sql import dialects
from mcges.exports.sql.query import to_sql
from mcges.model.counting import fit_network
from mcges.tables.encoding.training import prepare
from tests.exports.engines import engine_named
from tests.exports.test_cells import graded, texts
from tests.exports.test_same_answers import answered
from tests.model.random_models import random_model


def query_of(classifier, dialect, table="data", ids=()):
    return to_sql(classifier.model_, Decision(), dialect, table, ids)[0]


def assert_same(found, expected):
    np.testing.assert_allclose(found.iloc[:, 1:].astype(float), expected, 0, 1e-9)


@pytest.mark.parametrize(
    ("given", "table"),
    [
        ("scores", "scores"),
        ("my loans; --", "my loans; --"),
        ('"a.""b`"', 'a."b`'),
        ("{}.cells", "cells"),
    ],
)
def test_the_table_may_have_any_name(database, given, table):
    classifier, rows = random_model(5)
    database.load(rows[:9], database.quoted(table))
    schema = {"postgres": "public", "mysql": "test"}.get(database.dialect, "main")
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


@pytest.mark.slow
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

    X, deepest = network(dialects.SQLite.most_nesting)
    with engine_named("sqlite") as database:
        database.load(X)
        found = database.run(to_sql(deepest, Decision(), "sqlite", "data")[0])
    assert_same(found, np.exp(deepest.log_posterior(X)))
    with pytest.raises(InputError, match=r"features in one table.*max_parents"):
        to_sql(network(dialects.SQLite.most_nesting + 1)[1], Decision(), "sqlite", "data")


def test_columns_that_differ_only_by_case_are_refused_where_they_would_be_confused():
    X = pd.DataFrame({"age": list("aabb"), "Age": list("abab")})
    classifier = NaiveBayes().fit(X, [0, 0, 1, 1])
    with pytest.raises(InputError, match="'age' and 'Age' apart"):
        query_of(classifier, "duckdb")
    assert '"Age"' in query_of(classifier, "postgres")


def test_a_wide_table_is_read_some_columns_at_a_time(database, monkeypatch, tmp_path):
    monkeypatch.setattr(dialects.Dialect, "most_columns", 12)
    classifier, rows = random_model(5)
    assert answered(database, classifier, rows, tmp_path).all()
    steps = (tmp_path / "model.sql").read_text("utf-8").count(" AS (\n")
    monkeypatch.undo()
    assert steps > query_of(classifier, database.dialect).count(" AS (\n")


def test_many_values_in_linked_columns(engine, tmp_path):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.integers(0, [70, 3, 60], (4000, 3))).add_prefix("x").map("v{}".format)
    classifier = ChowLiuTAN().fit(X, random.integers(0, 2, len(X)))
    rows = pd.concat([X[:200], X[:20].assign(x0="new"), X[:20].assign(x1="new")])
    assert answered(engine, classifier, rows, tmp_path)[:200].all()


@pytest.mark.parametrize("dialect", ["duckdb", "postgres", "mysql"])
def test_many_values_are_no_more_branches_to_plan(dialect):
    few, many = (graded([f"v{n}" for n in range(size)]) for size in (60, 240))
    assert query_of(few, dialect).count("WHEN") == query_of(many, dialect).count("WHEN")


@pytest.mark.parametrize(
    "settings",
    [
        "sql_mode = 'ANSI,NO_BACKSLASH_ESCAPES,TRADITIONAL,PAD_CHAR_TO_FULL_LENGTH'",
        "sql_mode = 'HIGH_NOT_PRECEDENCE'",
        "NAMES latin1",
        "NAMES utf8mb3",
        "NAMES utf8mb4 COLLATE utf8mb4_unicode_ci",
    ],
)
def test_no_setting_of_mysql_changes_an_answer(started, settings):
    database, values = started("mysql"), ["m", "M", "m ", "Peña", "Pena", "a\\b", 'a"b', "😀"]
    classifier = graded(values)
    database.load(texts(*values))
    database.run("DROP TABLE IF EXISTS kept")
    database.run(f"SET {settings}")
    try:  # in a strict mode, a mere warning would end this statement
        database.run(f"CREATE TABLE kept AS {query_of(classifier, 'mariadb')}")
    finally:
        database.run("SET sql_mode = DEFAULT, NAMES utf8mb4")
    assert_same(database.run("SELECT * FROM kept"), classifier.predict_proba(texts(*values)))


@pytest.mark.parametrize("dialect", dialects.TESTED)
def test_a_model_in_ascii_gives_a_file_in_ascii(dialect):
    X = pd.DataFrame({"job": ["in", "out"] * 20, "age": range(40)})
    assert query_of(NaiveBayes().fit(X, X["age"] > 20), dialect).isascii()


def test_a_bit_of_mysql_is_a_boolean(started, tmp_path):
    classifier, rows = graded(["No", "Yes"]), pd.DataFrame({"x": [1, 0]})
    found = started("mysql").answers(classifier, rows, tmp_path, types={"x": "BIT(1)"})
    assert_same(found, classifier.predict_proba(texts("Yes", "No")))


def test_a_word_that_pandas_lost_on_its_way_into_sqlite(started, tmp_path):
    """NULL may be either, unless the word itself is in the table."""
    (tmp_path / "t.csv").write_text("x,y\n" + "None,a\n,b\nfull,c\n" * 9)
    table = load_table(tmp_path / "t.csv", "y", keep=["x"])
    classifier, database = NaiveBayes().fit(table.features, table.labels), started("sqlite")
    found = database.answers(classifier, texts(None, "full"), tmp_path)
    assert found["prediction"].fillna("").tolist() == ["", "c"]
    found = database.answers(classifier, texts(None, "None"), tmp_path)
    assert found["prediction"].tolist() == ["b", "a"]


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
