"""Reading the published figures, the earlier run and the claims that a config names."""

import re
import warnings
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from mcges.assessment.measures import MEASURES, Measure
from mcges.errors import InputError, McgesWarning, suggest
from mcges.experiment.config.claims import Better, Claim
from mcges.experiment.config.file import ConfigFile, worded_as_keys
from mcges.experiment.config.schema import Config, PublishedSpec, refuse_repeated
from mcges.experiment.results.record import Protocol, Published, Reference, read_record
from mcges.tables.files.opening import open_sheet
from mcges.tables.files.sheet import FileOptions, folded
from mcges.tables.files.writing import safe_text
from mcges.wording import listed
from mcges.yaml_files import read_yaml

STATISTICS_FOLDER = "statistics"

_NUMBER = r"(?:[0-9]*[.,])?[0-9]+"
_FIGURE = re.compile(rf"(?P<value>{_NUMBER})\s*%?(?:\s*(?:±|\+/?-)\s*{_NUMBER}\s*%?)?")
_SUMMARY_ROW = re.compile(r"(?i)\b(mean|average|avg|median|total|rank|wins?)\b")
_NO_FIGURE = ("", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "?", "na", "n/a", "#n/a", "nan")


class Comparisons(NamedTuple):
    """What a run is to be compared with: published figures, an earlier run, and claims."""

    published: Published | None
    reference: Reference | None
    claims: list[Claim]


def read_comparisons(file: ConfigFile) -> Comparisons:
    """Read the files that the config names for comparison, and check its claims' names."""
    config = file.config
    published = reference = None
    if config.published:
        with file.yaml.blaming("published"):
            path = file.find(config.published.file)
            cells = _read_cells(path, [method.name for method in config.methods])
            published = published_from(cells, config.published, path, config)
    if isinstance(config.claims, str):
        with file.yaml.blaming("claims"):
            claims = _borrow_claims(file.find(config.claims))
    else:
        claims = [claim.by(config.evaluation.measure) for claim in config.claims]
        _check_names(file, claims, published.quoted if published else [])
    if config.reference:
        with file.yaml.blaming("reference"):
            reference = _read_reference(file.find(config.reference), config, claims)
    return Comparisons(published, reference, claims)


def _read_cells(path: Path, expected: Iterable[str]) -> pd.DataFrame:
    """A table's cells as text. Its header is known by the `expected` names."""
    with worded_as_keys(()), open_sheet(path, FileOptions(), expected) as sheet:
        rows = [
            [cell or "" for cell in row]
            for batch in sheet.batches
            for row in zip(*(column.to_pylist() for column in batch.columns), strict=True)
        ]
    return pd.DataFrame(rows, columns=sheet.names, dtype=object)


def _read_statistics(path: Path) -> pd.DataFrame:
    """A file that a report wrote. Tidying it as a user's table would respell the names in it."""
    return pd.read_csv(path, dtype=str, na_filter=False)


def _read_reference(folder: Path, config: Config, claims: list[Claim]) -> Reference:
    record, statistics = read_record(folder, Protocol), folder / STATISTICS_FOLDER
    # Names were made safe for spreadsheets on their way into the CSV files.
    datasets = {safe_text(dataset.name): dataset.name for dataset in config.datasets}
    methods = {safe_text(method.name): method.name for method in config.methods}
    if not (statistics / "repeats.csv").is_file():
        raise InputError(f"{folder} has no statistics. Write them with `mcges report {folder}`.")
    repeats: dict[str, dict[str, list[float]]] = {}
    measure = config.evaluation.measure
    try:
        cells = _read_statistics(statistics / "repeats.csv")
        for dataset, method, score in cells[["dataset", "method", measure]].to_numpy():
            if dataset in datasets and method in methods and score:
                row = repeats.setdefault(datasets[dataset], {})
                row.setdefault(methods[method], []).append(float(score))
        # A set with its own folds has its own number of repeats.
        given = {e["name"] for e in record.config["datasets"] if {"fold", "openml_task"} & set(e)}
        dealt = (row for name, row in repeats.items() if name not in given)
        counts = {len(draws) for row in dealt for draws in row.values()}
        if counts - {record.evaluation.repeats}:
            raise ValueError("some repeats are missing")
        judged = _read_verdicts(statistics / "claims.csv", record.claims, claims)
        reference = Reference(
            name=record.name,
            evaluation=record.evaluation,
            repeats=repeats,
            verdicts={says: rows[0]["verdict"] for says, rows in judged.items()},
            evidence=judged,
        )
    except (KeyError, OSError, ValueError) as error:
        fault = "are damaged" if measure == "accuracy" else f"lack the {MEASURES[measure].title}"
        remedy = f"`mcges report {folder}`" + f" and the measure {measure}" * (
            measure != "accuracy"
        )
        raise InputError(
            f"The files in {statistics} {fault}. Rewrite them with {remedy}."
        ) from error
    if not repeats:
        message = f"The reference {folder.name} has none of these methods on these data sets."
        warnings.warn(f"{message} It is not used.", McgesWarning, stacklevel=2)
    return reference


def _read_verdicts(path: Path, earlier: list[Claim], claims: list[Claim]) -> dict[str, Any]:
    """The rows of each claim. One whose checks have been edited since is another claim."""
    checks = {claim.says: claim.by("accuracy").checks for claim in claims}
    judged = _read_statistics(path).groupby("number", sort=False) if earlier else ()
    return {
        claim.says: rows.to_dict("records")
        for claim, (_, rows) in zip(earlier, judged, strict=True)
        if claim.by("accuracy").checks == checks.get(claim.says)
    }


def _borrow_claims(path: Path) -> list[Claim]:
    """Another config's claims. One that speaks of what this run lacks will get no verdict."""
    config = read_yaml(path).validate(Config)
    if isinstance(config.claims, str) or not config.claims:
        raise InputError(f"{path} lists no claims of its own.")
    return [claim.by(config.evaluation.measure) for claim in config.claims]


def _check_names(file: ConfigFile, claims: list[Claim], quoted: list[str]) -> None:
    datasets = [dataset.name for dataset in file.config.datasets]
    methods = [method.name for method in file.config.methods]
    for number, claim in enumerate(claims):
        for position, check in enumerate(claim.checks):
            # A quoted figure has no folds, so only a plain comparison can use it.
            known = methods + quoted if isinstance(check, Better) else methods
            unknown = [
                ("data set", name, datasets) for name in check.datasets if name not in datasets
            ]
            unknown += [("method", name, known) for name in check.names if name not in known]
            for kind, name, options in unknown:
                problem = f"The config has no {kind} {name!r}. {suggest(name, options)}"
                raise file.yaml.error(("claims", number, "checks", position), problem)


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
