"""Reading the published figures, the earlier run and the claims that a config names."""

import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from mcges.assessment.measures import MEASURES
from mcges.errors import InputError, McgesWarning, suggest
from mcges.experiment.claims.published_table import published_from
from mcges.experiment.config.claims import Better, Claim
from mcges.experiment.config.file import ConfigFile
from mcges.experiment.config.remedies import worded_as_keys
from mcges.experiment.config.schema import Config
from mcges.experiment.results.comparisons import Published, Reference
from mcges.experiment.results.record import Protocol, read_record
from mcges.tables.files.opening import open_sheet
from mcges.tables.files.sheet import FileOptions
from mcges.tables.files.writing import safe_text
from mcges.yaml_files import read_yaml

STATISTICS_FOLDER = "statistics"


class Comparisons(NamedTuple):
    published: Published | None
    reference: Reference | None
    claims: list[Claim]


def read_comparisons(file: ConfigFile) -> Comparisons:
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
        counts = {len(draws) for row in repeats.values() for draws in row.values()}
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
