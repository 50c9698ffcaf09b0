"""A table of published scores, as people copy it out of a paper."""

import re
import warnings
from decimal import Decimal
from pathlib import Path

import pandas as pd

from mcges.assessment.measures import MEASURES, Measure
from mcges.errors import InputError, McgesWarning
from mcges.experiment.config.schema import Config, PublishedSpec, refuse_repeated
from mcges.experiment.results.comparisons import Published
from mcges.tables.files.names import folded
from mcges.wording import listed

_NUMBER = r"(?:[0-9]*[.,])?[0-9]+"
_FIGURE = re.compile(rf"(?P<value>{_NUMBER})\s*%?(?:\s*(?:±|\+/?-)\s*{_NUMBER}\s*%?)?")
_SUMMARY_ROW = re.compile(r"(?i)\b(mean|average|avg|median|total|rank|wins?)\b")
_NO_FIGURE = ("", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "?", "na", "n/a", "#n/a", "nan")


def published_from(
    cells: pd.DataFrame, spec: PublishedSpec, path: Path, config: Config
) -> Published:
    """`cells` is the text of the file at `path`, under its header."""
    datasets = [dataset.name for dataset in config.datasets]
    methods = [method.name for method in config.methods]
    table, measure = _named(cells, path, datasets, methods), MEASURES[config.evaluation.measure]
    figures = {
        name: {
            column: _score(text, measure, f"{path}, row {name!r}, column {column!r}")
            for column, text in zip(table.columns, row, strict=True)
            if text.lower() not in _NO_FIGURE
        }
        for name, *row in table.itertuples()
        if name in datasets
    }
    unused = [name for name in table.index if name and name not in datasets]
    if unused and (lacking := [name for name in datasets if name not in figures]):
        warnings.warn(
            f"{path.name} has no row for {listed(lacking, 6)}, and its rows {listed(unused, 6)} "
            "name no data set of the config. If some are the same sets, spell them as the "
            "config does.",
            McgesWarning,
            stacklevel=2,
        )
    digits = [-int(f.as_tuple().exponent) for row in figures.values() for f in row.values()]
    return Published(
        source=spec.source,
        note=spec.note,
        decimals=max(digits, default=0),
        quoted=[column for column in table.columns if column not in methods],
        descriptions=spec.columns,
        other_rows=sum(not _SUMMARY_ROW.search(name) for name in unused),
        figures={name: {k: float(f) for k, f in row.items()} for name, row in figures.items()},
    )


def _named(
    cells: pd.DataFrame, path: Path, datasets: list[str], methods: list[str]
) -> pd.DataFrame:
    """The cells by data set and column, under the config's spelling of each name."""
    names = _respelt(cells.iloc[:, 0].tolist(), datasets)
    table = cells.iloc[:, 1:].set_axis(names)
    table = table.set_axis(_respelt(table.columns.tolist(), methods), axis="columns")
    # A spreadsheet saves the empty columns that were ever touched.
    table = table.loc[:, (table.columns != "") | (table != "").any().to_numpy()]
    if table.empty or not set(names) & set(datasets):
        raise InputError(
            f"{path} must name the config's data sets, such as {datasets[0]!r}, in its first "
            "column, with figures beside them."
        )
    if "" in table.columns or _respelt(cells.columns[:1].tolist(), datasets)[0] in datasets:
        raise InputError(
            f"The first row of {path} must name each column of figures, as in: "
            f"dataset,{methods[0]}."
        )
    try:
        refuse_repeated([name for name in names if name in datasets])
        refuse_repeated(table.columns.tolist())
    except InputError as error:
        raise InputError(f"In {path}, ", error) from None
    return table


def _respelt(labels: list[str], known: list[str]) -> list[str]:
    """Letter case and spacing may differ, where that leaves no doubt."""
    free = [name for name in known if name not in labels]
    respelt = []
    for label in labels:
        alike = [name for name in free if folded(name) == folded(label)]
        respelt.append(alike[0] if len(alike) == 1 and label not in known else label)
    return respelt


def _score(text: str, measure: Measure, place: str) -> Decimal:
    """A Decimal keeps the digits printed, which say how the figure was rounded."""
    if parts := _FIGURE.fullmatch(text):
        figure = Decimal(parts["value"].replace(",", ".")).scaleb(-2 if "%" in text else 0)
        if figure <= 1 or not measure.higher_is_better:
            return figure
    span = " from 0 to 1" if measure.higher_is_better else ""
    raise InputError(
        f"{place}: {text!r:.40} is not {measure.with_article}{span}, such as 0.93, or a percentage "
        "with its sign, such as 93%. Leave the cell empty where there is no figure."
    )
