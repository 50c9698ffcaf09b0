"""Running a study, and making its tables."""

from collections.abc import Sequence

import pandas as pd

from mcges.datasets.networks import KnownNetwork
from mcges.posterior.studies import priors, recovery
from mcges.posterior.studies.config import StudyConfig
from mcges.progress import Progress, no_progress
from mcges.tables.files.writing import csv_text


def study_files(
    config: StudyConfig,
    networks: Sequence[KnownNetwork],
    jobs: int = 1,
    progress: Progress = no_progress,
) -> dict[str, str]:
    """The texts of runs.csv and tables.md."""
    study = priors if config.study == "priors" else recovery
    records = []
    for case, network in zip(config.cases, networks, strict=True):
        report = priors.labelled(progress, case.network)
        about = {"network": case.network, "rows": case.rows, "steps": case.steps}
        records += [about | found for found in study.measure(config, case, network, jobs, report)]
    table = pd.DataFrame(records)
    settings = (
        f"{config.runs} runs, seed {config.seed}, BDeu with an equivalent sample size of "
        f"{config.equivalent_sample_size:g}. The first quarter of each run is dropped."
    )
    text = f"# {config.name}\n\n{settings}\n\n{study.tables(config, table)}\n"
    return {"runs.csv": csv_text(table.round(6)), "tables.md": text}
