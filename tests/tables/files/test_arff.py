"""ARFF as Weka reads it."""

import pandas as pd
import pytest

from mcges.errors import InputError
from mcges.tables.loading import load_table
from tests.tables.loans import saved

pytestmark = pytest.mark.filterwarnings("error")

X, A, ROW = "@attribute x real", "@attribute a {p,q}", "2,q,b"


def load(folder, *attributes, rows, **options):
    lines = ["@relation 'r % s'", *attributes, "@attribute y {a,b}", "@DATA % rows", *rows]
    return load_table(saved(folder, "\n".join(lines), "t.arff"), "y", **options)


@pytest.mark.parametrize(
    ("x", "a", "row"),
    [
        *[
            (f"@attribute x {kind}", A, ROW)
            for kind in ("integer [1,10]", "REAL [0, 5]", "real[0,5]", "numeric % m")
        ],
        *[
            (X, f"@attribute {a}", ROW)
            for a in ("a{p,q}", "a { p q }", "'a'{p,q,}", "a {p,q} % it's {r}", "a {'p',\"q\"}")
        ],
        (X, "@attribute a {p,q," + ",".join(f"v{n}" for n in range(3000)) + "} % comment", ROW),
        *[
            (X, A, row)
            for row in (
                "2,q,b,",
                "2,q,b\n\x1a",
                "2\tq\tb",
                "2 q  b",
                " 2 , 'q', b",
                "2,q,b % it's",
                "2,q,b%c d",
                "2,q,b,{1}",
            )
        ],
        *[
            (X, A, row)
            for row in ("{0 2, 1 q, 2 b}", "{0 2,1 'q',2 b} % c", "{0 2, 1 q, 2 b}, {1}")
        ],
    ],
    ids=lambda text: text[:30],
)
def test_spellings_of_one_table(tmp_path, x, a, row):
    table = load(tmp_path, x, a, rows=["{}", "% a comment", "", row])
    assert table.features.to_dict("list") == {"x": [0, 2], "a": ["p", "q"]}
    assert (list(table.labels), table.weights) == (["a", "b"], None)


def test_a_row_has_its_weight(tmp_path):
    table = load(tmp_path, X, rows=["1,a,{2}", "2,b", "{0 3, 1 b}, {0.5}", "4,a {3}"])
    assert table.weights.tolist() == [2, 1, 0.5, 3]


def test_escapes_are_decoded_in_names_declarations_and_cells(tmp_path):
    typed = [r"'it\'s'", r'"a\tb\\"', r"'5\% {a,b}'", r"'caf\u00e9\101'", "50%"]
    attributes = rf"@attribute 'o\'k' {{{','.join(typed)}}}", "@attribute s string"
    rows = [f"{cell},{cell},{'ab'[at % 2]}" for at, cell in enumerate(typed)]
    meant = ["it's", "a\tb\\", "5% {a,b}", "caféA", "50%"]
    assert load(tmp_path, *attributes, rows=rows).features.to_dict("list") == {
        "o'k": meant,
        "s": meant,
    }


@pytest.mark.parametrize(
    ("pattern", "cell"),
    [
        ("yyyyMMdd", "20240201"),
        ("", "2024-02-01T00:00:00"),
        ("'dd/MM/yyyy HH:mm'", "'01/02/2024 00:00'"),
        ("\"yyyy-MM-dd'T'HH\"", "2024-02-01T00"),
        ("yyyy-MM", "2024-02"),
        ("'d MMM yy'", "'1 Feb 24'"),
    ],
)
def test_a_date_is_read_by_its_pattern(tmp_path, pattern, cell):
    attributes, rows = (f"@attribute d date {pattern}", X), [f"{cell},1,a", "?,,b"]
    assert load(tmp_path, *attributes, rows=rows).readings[0].note == "dates"
    kept = load(tmp_path, *attributes, rows=rows, keep=["d"])
    assert kept.features["d"][0] == pd.Timestamp("2024-02-01").timestamp()


@pytest.mark.parametrize(
    ("attribute", "row", "message"),
    [
        (X, "'1,a", "line 5: a quote opens"),
        (X, "{5 1}", "line 5: no attribute has the position 5"),
        (X, "{0 1", "line 5: a sparse row needs"),
        (X, "1,a,{-1}", "line 5: a row's weight"),
        ("@attribute x relational", "1,a", "line 2: the attribute is not numeric"),
        ("@attribute y real", "1,a", "line 3: the attribute's name is repeated"),
    ],
)
def test_a_fault_is_placed(tmp_path, attribute, row, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, attribute, rows=[row])
