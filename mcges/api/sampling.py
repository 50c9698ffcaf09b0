"""What the `sample` commands do: run a sampler or a study, and fill a folder with the results."""

import os
import warnings
from collections.abc import Iterable
from copy import copy
from pathlib import Path
from typing import Any

import pandas as pd

from mcges.errors import InputError, McgesWarning, Option
from mcges.files import is_there, user_path
from mcges.model.drawing.figures import save_figure
from mcges.model.file import save_model
from mcges.posterior.mcmc.checkpoint import CHECKPOINT_FILE
from mcges.posterior.mcmc.diagnostics import warn_if_unmixed
from mcges.posterior.networks import outputs as network_files
from mcges.posterior.networks.comparison import THRESHOLD, check_threshold, count_statuses
from mcges.posterior.networks.pictures import draw_comparison
from mcges.posterior.networks.posterior import NetworkPosterior
from mcges.posterior.networks.sampling import AnyPrior, exact_arc_probabilities, sample_networks
from mcges.posterior.networks.training import check_target
from mcges.posterior.studies.config import read_study
from mcges.posterior.studies.running import write_study
from mcges.posterior.trees import outputs as tree_files
from mcges.posterior.trees.estimator import UNMIXED, BayesianTreeClassifier, BayesianTreeRegressor
from mcges.posterior.trees.sampling import TreePosterior
from mcges.progress import Progress, no_progress
from mcges.tables.files.writing import write_csv
from mcges.tables.labelled import LabelledTable


def run_network_sampler(
    data: pd.DataFrame,
    out: str | Path,
    prior: AnyPrior = None,
    *,
    name: str = "data",
    target: str | None = None,
    threshold: float = THRESHOLD,
    exact: bool = False,
    equivalent_sample_size: float = 1.0,
    bins: int = 3,
    prior_only: bool = False,
    progress: Progress = no_progress,
    **chains: Any,
) -> tuple[NetworkPosterior, pd.DataFrame]:
    """Sample networks and write their tables and pictures, as `mcges sample network` does.

    Parameters
    ----------
    out : str or Path
        The folder for the results.
    name : str
        What `sample.json` calls the data.
    target : str, optional
        The variable that `model.json` predicts: by default the last that has categories.
    threshold : float
        The probability at which an arc is drawn in `consensus.png`.
    exact : bool
        Compute `arcs.csv` with `exact_arc_probabilities`, not from the samples.
    data, prior, equivalent_sample_size, bins, prior_only, progress, **chains
        As for `sample_networks`. With `resume=True`, the run in `out` is continued.

    Returns
    -------
    posterior : NetworkPosterior
    arcs : DataFrame
        What `arcs.csv` holds.
    """
    check_threshold(threshold)
    if target is not None:
        check_target(data, target)
    folder = make_folder(out)
    chains.setdefault("checkpoint", folder / CHECKPOINT_FILE)
    model: dict[str, Any] = {"equivalent_sample_size": equivalent_sample_size, "bins": bins}
    model["prior_only"] = prior_only
    known = exact_arc_probabilities(data, prior, **model, progress=progress) if exact else None
    posterior = sample_networks(data, prior, **model, **chains, progress=progress)
    arcs = posterior.arcs if known is None else known
    about = {"data": name, "rows": len(data), "prior": prior, **model, "exact": exact}
    about["moves"] = chains.get("moves")
    network_files.write_results(folder, posterior, arcs, threshold, about)
    network_files.write_models(folder, posterior, target, equivalent_sample_size)
    return posterior, arcs


def run_tree_sampler(
    estimator: BayesianTreeClassifier | BayesianTreeRegressor,
    table: LabelledTable,
    out: str | Path,
    *,
    progress: Progress = no_progress,
) -> TreePosterior:
    """Fit an estimator of trees and write its tables and pictures, as `mcges sample tree` does.

    Parameters
    ----------
    estimator : BayesianTreeClassifier or BayesianTreeRegressor
        It holds the prior and the settings of the chains, and is left fitted. With `resume=True`,
        the run in `out` is continued.
    table : LabelledTable
        From `load_table` or `load_dataset`.
    out : str or Path
        The folder for the results.

    Returns
    -------
    TreePosterior
        After Ctrl-C it holds the samples so far, and `run.partial` is set.
    """
    estimator.check_params()
    folder = make_folder(out)
    estimator.partial_ = False
    own = estimator.checkpoint
    estimator.checkpoint = own or folder / CHECKPOINT_FILE
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", UNMIXED)  # a more exact one follows
        try:
            estimator.fit(table.features, table.labels, table.weights, progress=progress)
        except KeyboardInterrupt:
            if not estimator.partial_:
                raise
        finally:
            estimator.checkpoint = own
    target, regression = table.labels.name, isinstance(estimator, BayesianTreeRegressor)
    about = {"data": table.name, "target": target, "regression": regression}
    about |= {key: vars(estimator)[key] for key in ("prior", "prior_only", "temperatures", "moves")}
    about["settings"] = estimator.settings_.model_dump()
    tree_files.write_tree_files(folder, estimator.posterior_, str(target), about)
    if isinstance(estimator, BayesianTreeClassifier):
        # The same samples give the same file, wherever and however they were drawn.
        saved = copy(estimator).set_params(n_jobs=None, checkpoint=None, resume=False)
        save_model(saved, folder / "model.json")
    elif (folder / "model.json").exists():
        message = f"{folder / 'model.json'} is from an earlier run, as regression writes no model."
        warnings.warn(message, McgesWarning, stacklevel=1)
    warn_if_unmixed(estimator.posterior_.diagnoses)
    return estimator.posterior_


def run_study(
    config: str | Path,
    out: str | Path | None = None,
    *,
    jobs: int = 1,
    progress: Progress = no_progress,
) -> Path:
    """Measure how well known networks are learned, as `mcges sample study` does.

    Parameters
    ----------
    config : str or Path
        A study's YAML file, or "slides-priors" or "slides-recovery".
    out : str or Path, optional
        The folder for `tables.md` and `runs.csv`; by default `results/NAME`.
    jobs : int
        Chains to run at once; -1 is one for each core.

    Returns
    -------
    Path
        That folder.
    """
    settings, networks = read_study(config)
    folder = make_folder(out or Path("results") / settings.name)
    write_study(settings, networks, folder, jobs, progress)
    return folder


def save_comparison(
    table: pd.DataFrame, path: str | Path, threshold: float = THRESHOLD, *, directed: bool = True
) -> None:
    """Write what `compare_networks` returned: as a table to a CSV file, or else as a picture."""
    if Path(path).suffix.lower() == ".csv":
        write_csv(path, table)
    else:
        save_figure(draw_comparison(table, directed, count_statuses(table, threshold)), path)


def make_folder(out: str | Path, data: str = "", tables: Iterable[str] = ()) -> Path:
    """Called before sampling, so that a bad folder is not found only at the end.

    None of the `tables` that will be written there may be the file `data`.
    """
    folder, source = user_path(out), user_path(data)
    remedy = " Choose another ", Option("out"), "."
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {out}: {error.strerror}.") from error
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write in {out}: permission denied.", *remedy)
    for table in (folder / name for name in tables):
        if is_there(table) and is_there(source) and table.samefile(source):
            raise InputError(f"The results would replace the data, {data}.", *remedy)
    return folder
