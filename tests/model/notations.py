"""Numeric columns as people write them, and a classifier of each."""

import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from mcges import NaiveBayes, load_table
from tests.model.random_models import quietly

JUNK = ["soon", "1.2.3", "1 2", "1,2,3", "1,234,5", "-", "inf", "1e999", "9" * 400, "12 lb"]
JUNK += ["2024-13-01", "2023-02-30", "2023-02-29", "2024-01-31 25:00", "0000-00-00"]


class Written(NamedTuple):
    spell: Callable[[int], str]
    """The cell for each of 0 to 99."""
    others: dict[str, float]
    """Other ways to write a cell of the column, and the numbers that they mean."""
    options: dict = {}  # noqa: RUF012


def at(moment):
    return pd.Timestamp(moment).timestamp()


def day(n):
    return pd.Timestamp(2024, 1, 1) + pd.Timedelta(days=n)


NOTATIONS = {
    "plain": Written(
        lambda n: f"{n * 30 - 500.5}",
        {"\t12": 12, "+4E2": 400, "$0": 0, "1,234": 1234, "(300)": -300, "700,5\r": 700.5},
    ),
    "marked": Written(
        lambda n: "-999" if n % 9 == 0 else "gone" if n % 7 == 0 else f"{n}",
        {"35.": 35, "\xa075": 75},
        {"na": ["-999", "gone"]},
    ),
    "comma": Written(
        lambda n: f"{n * 25.25:,.2f}".translate(str.maketrans(",.", ".,")),
        {"1.500": 1500, "1,500": 1.5, "1500.5": 1500.5, "1,500.25": 1500.25, "1.800,-": 1800},
    ),
    "euros": Written(
        lambda n: f"{n * 35.25:,.1f} €".translate(str.maketrans(",.", "\xa0,")),
        {"2.500": 2500, "€2\u202f500,5": 2500.5, "700 EUR": 700, "1'200": 1200, "- €": 0},
    ),
    "dollars": Written(
        lambda n: f"{'-' * (n < 19)}${n * 25000:,}",
        {"$1.2M": 1.2e6, "US$900k": 9e5, "($300,000)": -3e5, "$ -": 0, "12,00,000": 1.2e6}
        | {"$-400,000": -4e5, "\u2212$400,000": -4e5, "400,000-": -4e5},
    ),
    "percent": Written(lambda n: f"{n / 10}%", {"4 %": 0.04, "7,5%": 0.075, "0.03": 0.03}),
    "kilos": Written(lambda n: f"{n} kg", {"35KG": 35, "72.5": 72.5}),
    "iso": Written(
        lambda n: f"{pd.Timestamp(2024, 2, 28) + pd.Timedelta(hours=n)}",
        {
            "2024-02-29": at("2024-02-29"),
            "\t2024/3/1 9:30 PM": at("2024-03-01 21:30"),
            "2024-03-01 12:10 am": at("2024-03-01 00:10"),
            "2024-02-29T15:00:00.5Z": at("2024-02-29 15:00:00.5"),
            "2024-02-29T15:00:00+09:30": at("2024-02-29 05:30"),
            "2024-02-29 15:00:00-11": at("2024-03-01 02:00"),
            "2100-03-01": at("2100-03-01"),
        },
    ),
    "day first": Written(
        lambda n: "01/01/1900" if n % 9 == 0 else f"{day(n):%d/%m/%Y}",
        {"2/3/24": at("2024-03-02"), "03/25/2024": at("2024-03-25"), "1.2.2024": at("2024-02-01")}
        | {"02/03/2024 10:00": at("2024-03-02 10:00"), "2024-02-03": at("2024-02-03")},
        {"na": ["01/01/1900"]},
    ),
    "month named": Written(
        lambda n: f"{day(n):%d-%b-%y}",
        {"March 3rd, 2024": at("2024-03-03"), "Thu, 1 Feb 2024 10:00": at("2024-02-01 10:00")}
        | {"15FEB2024": at("2024-02-15"), "2024-Jan-21": at("2024-01-21")},
    ),
    "durations": Written(
        lambda n: str(pd.Timedelta(hours=n - 20)),
        {"1:30": 5400, "-15:30:00": -55800, "2 days": 172800, "1 day, 11:00:00": 126000},
    ),
}


@cache
def fitted_on_text(notation):
    """A classifier with an interval for each of ten classes, its cells, and their numbers."""
    spell, _, options = NOTATIONS[notation]
    cells = pd.DataFrame({"x": [spell(n) for n in range(100) for _ in range(3)]})
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        cells.assign(y=np.arange(300) // 30).to_csv(path, sep=";", index=False)
        table = quietly(load_table, path, "y", numeric=["x"], **options)
    classifier = NaiveBayes().fit(table.features, table.labels)
    assert len(classifier.cut_points_["x"]) > 8
    return classifier, cells[::3], table.features[::3]
