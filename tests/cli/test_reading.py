"""The commands' advice on a table works when it is pasted in, and the model remembers it."""

import io
import re
import shlex

import numpy as np
import pandas as pd
import pytest

from mcges import load_model
from tests.cli.test_predict import mcges
from tests.tables.loans import saved

Y = ["low"] * 30 + ["high"] * 30
AGES = [str(18 + row * 7 % 50) for row in range(60)]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(below_header="", **columns):
    header, rows = pd.DataFrame({**columns, "y": Y}).to_csv(index=False).split("\n", 1)
    return f"{header}\n{below_header}{rows}"


def fit(*flags):
    quick = ["--method", "NB", "--folds", "0"]
    return mcges("fit", "table.csv", "--target", "y", "-o", "m.json", *quick, *flags)


@pytest.mark.parametrize(
    ("text", "flag", "features"),
    [
        (table(",Response\n", age=AGES), "--skip-rows", ["age"]),
        (table('Your age?,Your class?\n"{""ImportId"":1}",\n', age=AGES), "--skip-rows", ["age"]),
        (table(age=["-", "not known", *AGES[2:]]), "--na", ["age"]),
        (table(age=[f"{age} years" for age in AGES]), "--numeric", ["age"]),
        (table(age=[f"{age},000" for age in AGES]), "--decimal", ["age"]),
        (table(age=AGES, **{"it's closed": [y == "low" for y in Y]}), "--drop", ["age"]),
        (table(age=AGES, customer=np.arange(60) % 20), "--keep", ["age", "customer"]),
    ],
    ids=lambda given: given if str(given).startswith("--") else "",
)
def test_a_remedy_can_be_pasted(tmp_path, text, flag, features):
    saved(tmp_path, text)
    value = r"(?:'[^']*'|\"'\")+|[^\s']+?(?=[.,]?(?:\s|$))"
    advice = re.search(rf"( ?{flag} (?:{value}))+", " ".join(fit().stderr.split()))[0]
    result = fit(*shlex.split(advice))
    assert (result.exit_code, "Warning" in result.stderr) == (0, False)
    classifier = load_model("m.json")
    assert [column.name for column in classifier.model_.columns if column.is_numeric] == features
    assert list(classifier.classes_) == ["high", "low"]


@pytest.mark.parametrize(
    ("cells", "flags", "new"),
    [
        ([f"{n // 10}.{n % 10}00" for n in range(10, 70)], "--decimal ,", "6.500"),
        ([*AGES[:30], *["-999"] * 30], "--na -999", "-999"),
        (["01234"] * 30 + ["05678"] * 30, "", "05678"),
        (pd.date_range("2024-01-01", periods=60, freq="25h"), "--keep x", "2024-03-01 10:00"),
    ],
)
def test_new_rows_need_no_flag(tmp_path, cells, flags, new):
    saved(tmp_path, table(x=cells))
    assert fit(*flags.split()).exit_code == 0
    result = mcges("predict", "m.json", saved(tmp_path, f"x,other\n{new},0.5\n", "new.csv"))
    assert pd.read_csv(io.StringIO(result.stdout))["prediction"].tolist() == ["high"]
    assert load_model("m.json").predict(pd.DataFrame({"x": [new]})).tolist() == ["high"]
