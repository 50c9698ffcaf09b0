"""Whatever loads an untidy file, the export gives each row the answer of `mcges predict`."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from mcges import load_table
from mcges.presets import build_preset
from tests.exports.loaders import assert_agrees, predicted
from tests.model.notations import NOTATIONS
from tests.model.random_models import quietly

N_ROWS, N_NEW = 900, 150
# The values of training, and further cells that only new rows have.
CATEGORIES = {
    "owns": (["Yes", "No"], [""]),
    "active": (["t", "f", ""], []),
    "flag": (["TRUE", "FALSE", ""], ["NA"]),
    "reply": (["Y", "N", "U"], ["y", "R"]),
    "size": (["m", "M", "s", "XL", ""], ["\tm", "xl ", "S", "n/a"]),
    "name": (
        ["Peña", "Pena", "Łódź", "東京", "O'Neil", "a\\b", 'a "b", c'],
        ["PEÑA", "Kraków", ""],
    ),
    "cover": (["None", "full", "$0"], ["Full.", "part"]),
    "zip": (["02134", "10001", "00501", ""], ["99999"]),
    "level": (["1", "2", "2.5", "10", ""], ["2.0", "7"]),
    "shift": (["09:30", "14:00", "22:15"], []),
    "cohort": (["31/01/2024", "29/02/2024", "31/03/2024"], [""]),
    "ticked": (["1", "2", "1,2", "1,2,3"], ["2,3"]),
}
NUMBERS = {name: (written.spell, ["", "?", "NA"]) for name, written in NOTATIONS.items()}
NUMBERS |= {
    "count": (str, [""]),
    "weight": (lambda n: f"{2.007 * n + 50:.3f}" if n else "50.5", []),
    "share": (lambda n: f"{n / 70}", [""]),
    "thousands": (lambda n: f"{1000 + 125 * n:,}".replace(",", "."), []),
    "joined": (lambda n: f"{pd.Timestamp(2023, 12, 1) + pd.Timedelta(days=n):%Y-%m-%d}", [""]),
}
KINDS = [*CATEGORIES, *NUMBERS]
N_TABLES = 6


def column_of(kind, random):
    """Its cells in training, each one's pull on the class, and the cells of new rows."""
    if kind in CATEGORIES:
        values, others = CATEGORIES[kind]
        places = random.integers(len(values), size=N_ROWS)
        pulls = random.permutation(np.linspace(-1, 1, len(values)))[places]
        return np.array(values)[places], pulls, others
    (spell, others), numbers = NUMBERS[kind], random.integers(100, size=N_ROWS)
    return np.array([spell(n) for n in numbers.tolist()]), numbers // 34 - 1, others


def untidy_table(seed):
    """The tables share out all the kinds. A new row has at most one cell that training had not."""
    random = np.random.default_rng(seed)
    order = np.random.default_rng(seed // N_TABLES).permutation(KINDS).tolist()
    columns = {kind: column_of(kind, random) for kind in order[seed % N_TABLES :: N_TABLES]}
    train = pd.DataFrame({kind: cells for kind, (cells, _, _) in columns.items()})
    odds = 1.5 * sum(pulls for _, pulls, _ in columns.values()) + random.logistic(size=N_ROWS)
    new = train[:N_NEW].copy()
    odd = [(kind, cell) for kind, (_, _, others) in columns.items() for cell in others]
    for row, (kind, cell) in zip(random.permutation(N_NEW), 3 * odd, strict=False):
        new.loc[row, kind] = cell
    return train.assign(y=np.where(odds > 0, "yes", "no")), new


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    @cache
    def made(seed):
        folder, (train, new) = tmp_path_factory.mktemp("untidy"), untidy_table(seed)
        train.to_csv(folder / "train.csv", index=False)
        new.to_csv(folder / "new.csv", index=False, lineterminator="\n")
        table = quietly(load_table, folder / "train.csv", "y", **reading_of(new.columns))
        classifier = build_preset(["MGD", "TAN", "NB"][seed % 3]).fit(table.features, table.labels)
        assert classifier.features_used_[: new.shape[1]] == list(new.columns)  # then dates' parts
        classifier.save(model := folder / "model.json")
        return model, folder / "new.csv", predicted(model, folder / "new.csv")

    return made


def reading_of(kinds):
    return {
        "nominal": [kind for kind in kinds if kind in CATEGORIES],
        "numeric": [kind for kind in kinds if kind in NUMBERS],
        "na": ["-999", "gone", "01/01/1900"],
        "decimal": "," if "thousands" in kinds else None,
    }


@pytest.mark.variants
@pytest.mark.parametrize("seed", range(2 * N_TABLES))
def test_an_untidy_table(loader, files, seed):
    model, path, expected = files(seed)
    assert_agrees(loader(model, path), expected)


def test_three_decimals_and_thousands_beside_a_column_with_decimal_commas(loader, tmp_path):
    """The column of fractions keeps its points. That of whole numbers follows the table."""
    lines = [f'"{n},5",{2.007 * n + 100:.3f},{n * 10},{n // 20}' for n in range(1, 100)] * 3
    lines.append('"1,5",100.5,10,0')
    (tmp_path / "train.csv").write_text("\n".join(["price,weight,count,y", *lines]))
    table = quietly(load_table, tmp_path / "train.csv", "y")
    build_preset("NB").fit(table.features, table.labels).save(model := tmp_path / "model.json")
    path = tmp_path / "new.csv"
    path.write_text('price,weight,count\n"50,5",200.125,1.200\n"50,5",200.5,1200\n"1,5",101,?\n')
    expected = predicted(model, path)
    assert expected.iloc[0].equals(expected.iloc[1])
    assert_agrees(loader(model, path), expected)
