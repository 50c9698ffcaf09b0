"""Every engine reads a cell as mcges does, however it is written and whatever its type."""

import re
import sys
import unicodedata
from functools import cache

import numpy as np
import pandas as pd
import pytest

from mcges import NaiveBayes, load_table
from mcges.api.inspection import deploy
from mcges.exports.cells.expression import SETTLED
from tests.exports.test_same_answers import answered
from tests.model.notations import JUNK, NOTATIONS, fitted_on_text
from tests.model.random_models import on_the_edge, quietly

WORDS = ["yes", "No", "t", "F", "m", "M", "NA", "none", "Straße", "İzmir", "\u0131", "ΟΔΟΣ", "été"]
WORDS += ["a b", "etc.", "1", "0", "10", "1.5", "1,5", "007", "-2", "1.000", "5%", "1e3", "m²", "ﬁ"]
SIGNS = [*" \t\n\r\xa0\ufeff\u2009.,0-+e%\u0301'\\"]


def graded(values):
    """A classifier for which each of the values has a probability of its own."""
    size = 2 * len(values) + 2
    cells = [value for value in values for _ in range(size)]
    y = [row <= 2 * at for at in range(len(values)) for row in range(size)]
    return NaiveBayes(nominal=["x"]).fit(pd.DataFrame({"x": pd.Series(cells, dtype=object)}), y)


def mangled(text, random):
    for _ in range(random.integers(3)):
        sign, at = random.choice(SIGNS).item(), random.choice([0, 1, len(text)])
        changes = [text.upper(), text.lower(), text.swapcase(), unicodedata.normalize("NFD", text)]
        changes += 3 * [text[:at] + sign + text[at:]]
        text = changes[random.integers(len(changes))]
    return text


def texts(*cells):
    return pd.DataFrame({"x": pd.Series(cells, dtype=object)})


@pytest.mark.variants
@pytest.mark.parametrize(
    ("values", "sure", "doubtful"),
    [
        (
            ["Yes", "no", None],
            [" yEs ", "\tyes", "No.\r", "\xa0no", "\ufeffYes", "?", "", "NA", "t", "0", "1.00"],
            ["\uff2eo", "\u3000no"],
        ),
        (
            ["fixed", "none", "x y"],
            ["new", "né", "Łódź", "東京", "x9", "a\nb", "FİXED", "x\ty"],
            [],
        ),
        (
            ["a", "A", "Straße", "été", "Łódź", "Москва", "m²"],
            ["b", "\tA", "sTrasse", "éTé", "E\u0301te\u0301", "ŁÓDŹ", "мОСКВА", "Lodz", "M2"],
            ["\u2003a"],
        ),
        (["Peña", "Pena", "a\\b", "a%", "a_"], ["PEÑA", "pena ", "peńa", "ab", "a\\\\b"], []),
        (
            [1, 2, 2.5, None],
            ["2.0", "2.50", "02", "2,5", "7", "7.5", "n/a", "TRUE", "1,000", "250%"],
            ["1e0", "+2", "250.0%", "2.50000001", "2,5."],
        ),
        (["5%", "7.5%"], ["15%", "2.5%", "0.05", "0,075"], ["7,5%", "5.0%"]),
        (["1.1", "1.10", "1,2", "10"], ["1.100", "1.2", "10.0", "100"], []),
        ([True, False], ["true", "FALSE", "t", "No", "1", "0", "1.00", "maybe"], []),
        (["007", "12", "x"], ["7", "12.0", "13", "07", "012"], []),
        (["(0, 5]", "(5, 9]"], ["many", "3", "5", "5.5", "5,5", "0", "12"], ["(0.0, 5.0]"]),
        ([" a", "a", "b ", "?"], ["b", "B", "a ", " b", ""], []),
        (["2024-01-31", "2024-02-01"], ["2024-01-31 00:00:00", "2024-02-02"], []),
        ([*(f"v|{n}" for n in range(120)), "é", "É", None], ["V|7.", " v|119", "v|120", "|"], []),
    ],
)
def test_other_spellings_of_a_value(engine, values, sure, doubtful, tmp_path):
    sure = [*(str(value) for value in values if value is not None), *sure, None]
    assert answered(engine, graded(values), texts(*sure, *doubtful), tmp_path)[: len(sure)].all()


def test_a_settled_letter_is_one_that_no_normal_form_changes():
    letters = set(re.findall(f"[{SETTLED}]", "".join(map(chr, range(sys.maxunicode)))))
    assert [c for c in letters if unicodedata.normalize("NFKC", c) != c] == []
    pairs = (unicodedata.decomposition(chr(code)).split() for code in range(0x20000))
    joining = {chr(int(pair[1], 16)) for pair in pairs if len(pair) == 2 and pair[0][0] != "<"}
    assert not letters & joining


@pytest.mark.parametrize(
    ("values", "stored"),
    [
        ([1, 2, 3], [3, 1, 9]),
        ([1, 2.5], [2.5, 1.0, np.nan]),
        (["007", "12"], [7, 12, 5]),
        (["True", "False"], [False, True]),
        (["Yes", "No", None], [False, True]),
        (["t", "f"], [True, False]),
        (["N", "Y"], [1, 0]),
        (["off", "on"], [True, False]),
        ([0.1, 0.7], [float(np.float32(0.1)), 0.7]),
    ],
)
def test_values_stored_as_numbers_or_booleans(database, values, stored, tmp_path):
    assert answered(database, graded(values), pd.DataFrame({"x": stored}), tmp_path).all()


@pytest.mark.parametrize(
    ("values", "stored"), [(["1.1", "1.10", "2"], [1.1, 2]), (["07", "007", "12"], [7, 12])]
)
def test_a_stored_number_that_two_values_would_give_gets_no_answer(
    database, values, stored, tmp_path
):
    found = answered(database, graded(values), pd.DataFrame({"x": stored}), tmp_path)
    assert found.tolist() == [False, True]


@pytest.mark.parametrize("dialect", ["duckdb", "postgres"])
def test_so_does_a_boolean_that_stands_for_no_value(started, dialect, tmp_path):
    rows = pd.DataFrame({"x": [True, False]})
    assert not answered(started(dialect), graded(["ja", "nein"]), rows, tmp_path).any()


@pytest.mark.parametrize("seed", range(3))
def test_a_mangled_value_gets_its_own_answer_or_none(engine, seed, tmp_path):
    random = np.random.default_rng(seed)
    values = random.choice(WORDS, 8, replace=False).tolist()
    cells = [mangled(text, random) for text in random.choice([*WORDS, *3 * values], 400).tolist()]
    assert answered(engine, graded([*values, None]), texts(*cells), tmp_path).mean() > 0.8


@pytest.mark.parametrize(
    ("dialect", "kind"),
    [
        ("sqlite", "TEXT COLLATE NOCASE"),
        ("sqlite", "TEXT COLLATE RTRIM"),
        ("duckdb", "TEXT COLLATE NOCASE"),
        ("duckdb", "TEXT COLLATE NOCASE.NOACCENT"),
        ("duckdb", "ENUM ('m', 'M', 'Peña', 'Pena', 'ss', 'new')"),
        ("postgres", "TEXT COLLATE careless"),
        ("postgres", "CHAR(9)"),
        ("mysql", "VARCHAR(9) COLLATE utf8mb4_unicode_ci"),
        ("mysql", "CHAR(9) CHARACTER SET latin1"),
        ("mysql", "VARBINARY(9)"),
    ],
)
def test_no_collation_confuses_two_values(started, dialect, kind, tmp_path):
    database, values = started(dialect), ["m", "M", "Peña", "Pena", "ss"]
    if "careless" in kind:
        rules = "provider = icu, locale = 'und@colStrength=primary', deterministic = false"
        database.run(f"CREATE COLLATION careless ({rules})")
    classifier, rows = graded(values), texts(*values, "new")
    found = database.answers(classifier, rows, tmp_path, types={"x": kind})
    expected = quietly(classifier.predict_proba, rows)
    np.testing.assert_allclose(found.iloc[:, 1:].astype(float), expected, 0, 1e-9)


@pytest.mark.variants
@pytest.mark.parametrize("notation", NOTATIONS)
def test_numbers_written_as_in_training(engine, notation, tmp_path):
    classifier, written, numbers = fitted_on_text(notation)
    assert answered(engine, classifier, written, tmp_path, numbers).all()


@pytest.mark.variants
@pytest.mark.parametrize("notation", NOTATIONS)
def test_numbers_written_otherwise_and_cells_that_are_none(engine, notation, tmp_path):
    classifier, others = fitted_on_text(notation)[0], NOTATIONS[notation].others
    cells = [*others, "", " ? ", "NA", None]
    meant = [*others.values(), *[np.nan] * (len(cells) + len(JUNK) - len(others))]
    found = answered(engine, classifier, texts(*cells, *JUNK), tmp_path, pd.DataFrame({"x": meant}))
    assert found.tolist() == [True] * len(cells) + [False] * len(JUNK)


@pytest.mark.parametrize("notation", NOTATIONS)
def test_mcges_itself_reads_those_numbers_so(notation):
    classifier, others = fitted_on_text(notation)[0], NOTATIONS[notation].others
    for text, meant in others.items():
        rows = texts(text, "0.5") if text == "1,234" else texts(text)  # alone, it would ask
        assert quietly(classifier._as_fitted_frame, rows)["x"][0] == pytest.approx(meant, 1e-12)


@cache
def stored_numbers(notation):
    classifier, _, numbers = fitted_on_text(notation)
    cuts = classifier.cut_points_["x"]
    far = [] if notation == "percent" else [-999, 1.234]  # which mcges would refuse as fractions
    return classifier, pd.DataFrame({"x": [*numbers["x"], *cuts, *far, 1e-120, np.nan]})


@pytest.mark.parametrize("notation", NOTATIONS)
def test_those_numbers_stored_as_numbers(database, notation, tmp_path):
    assert answered(database, *stored_numbers(notation), tmp_path).all()


@pytest.mark.parametrize("notation", NOTATIONS)
def test_those_numbers_given_to_onnx_as_doubles(started, notation, tmp_path):
    classifier, rows = stored_numbers(notation)
    deploy(classifier.model_, tmp_path / "model.onnx", doubles=True)
    found = started("onnx").run(tmp_path / "model.onnx", rows, classifier.classes_)
    np.testing.assert_allclose(found.iloc[:, 1:], quietly(classifier.predict_proba, rows), 0, 1e-9)


def test_dates_stored_as_dates(database, tmp_path):
    classifier, written, numbers = fitted_on_text("iso")
    assert answered(database, classifier, written.apply(pd.to_datetime), tmp_path, numbers).all()


def test_a_float32_is_its_shortest_decimal(engine, tmp_path):
    classifier, rows = on_the_edge()
    kind = {"x": "FLOAT" if engine.dialect == "mysql" else "REAL"}
    options = {} if engine.dialect == "onnx" else {"types": kind}
    found = engine.answers(classifier, rows.astype("float32"), tmp_path, **options)
    expected = classifier.predict_proba(rows)
    np.testing.assert_allclose(found.iloc[:, 1:].astype(float), expected, 0, 1e-9)


def test_thousands_that_a_loader_took_for_decimals(database, tmp_path):
    """3.000 and 3 are then one number, and the range of this column allows both."""
    lines = [f"{n:,};{n // 900}".replace(",", ".") for n in range(0, 9000, 25)]
    (tmp_path / "t.csv").write_text("\n".join(["x;y", *lines]))
    table = quietly(load_table, tmp_path / "t.csv", "y", decimal=",", keep=["x"])
    classifier = NaiveBayes().fit(table.features, table.labels)
    stored, meant = (pd.DataFrame({"x": x}) for x in ([2.5, 950, 0, 3], [2500, 950, 0, 3000]))
    assert answered(database, classifier, stored, tmp_path, meant).tolist() == [1, 1, 1, 0]
    assert answered(database, classifier, pd.DataFrame({"x": [3.0, 950]}), tmp_path).all()
