"""`mcges sample tree`: which features a tree for the target would use, and how surely."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mcges.errors import InputError, McgesWarning

from .progress import showing_progress
from .sample_options import chain_options, finish, make_folder
from .table_options import data_source, table_options

if TYPE_CHECKING:
    from mcges.tables.loading import LoadedTable

STEPS = 300_000  # feature probabilities need more than the estimators' predictions do
SETTINGS = ("alpha", "beta", "min_leaf", "max_depth")
PARAMS = ("prior", "prior_only", "steps", "chains", "burn_in", "samples", "temperatures", "moves")


@click.command()
@click.argument("data")
@click.option("--target", required=True, metavar="COL", help="The column to predict.")
@click.option("--regression", is_flag=True, help="The target is a number, not a class.")
@click.option(
    "--prior",
    metavar="FILE",
    help="FILE.yaml with the depth prior's settings, or FILE.py:FUNCTION, which is run as code.",
)
@click.option("--alpha", type=float, help="The chance that the root splits.  [default: 0.95]")
@click.option("--beta", type=float, help="How fast that falls with depth.  [default: 1]")
@click.option("--min-leaf", type=int, metavar="N", help="Fewest rows in a leaf.  [default: 6]")
@click.option("--max-depth", type=int, metavar="N", help="Most splits on a path.  [default: 50]")
@chain_options(steps=f"{STEPS:,}, or 20,000 for a Python prior")
@table_options
def tree(
    data: str, target: str, regression: bool, out: Path, seed: int, jobs: int, **options: Any
) -> None:
    """Sample classification or regression trees.

    Writes each feature's probability, the most probable and the highest-likelihood tree as text and
    pictures, and trace plots. For classes, model.json serves `mcges predict`.
    """
    from mcges.model.file import save_model
    from mcges.posterior.programs.diagnostics import warn_if_unmixed
    from mcges.posterior.programs.loading import is_python_prior
    from mcges.posterior.trees import estimator as bayesian_tree
    from mcges.posterior.trees.outputs import TABLES, write_tree_files
    from mcges.posterior.trees.views import forest_text

    params = {name: options.pop(name) for name in PARAMS}
    if params["steps"] is None and not is_python_prior(params["prior"]):
        params["steps"] = STEPS
    settings = {name: value for name in SETTINGS if (value := options.pop(name)) is not None}
    kind = (
        bayesian_tree.BayesianTreeRegressor if regression else bayesian_tree.BayesianTreeClassifier
    )
    estimator = kind(**params, settings=settings, random_state=seed, n_jobs=jobs)
    estimator.check_params()
    table = _read(data, target, regression, options)
    make_folder(out, data, TABLES)
    with showing_progress() as progress, warnings.catch_warnings():
        warnings.filterwarnings("ignore", bayesian_tree.UNMIXED)  # a more exact one follows
        try:
            estimator.fit(table.features, table.labels, progress=progress)
        except KeyboardInterrupt:
            if not getattr(estimator, "partial_", False):
                raise
    posterior = estimator.posterior_
    about = {"data": table.name, "target": table.labels.name, "regression": regression}
    about |= {name: params[name] for name in ("prior", "prior_only", "temperatures", "moves")}
    about["settings"] = estimator.settings_.model_dump()
    write_tree_files(out, posterior, table.labels.name, about)
    if isinstance(estimator, bayesian_tree.BayesianTreeClassifier):
        estimator.set_params(n_jobs=None)  # so that the file is the same for any number of jobs
        save_model(estimator, out / "model.json", reading={"na": options["na"]})
    elif (out / "model.json").exists():
        message = f"{out / 'model.json'} is from an earlier run, as regression writes no model."
        warnings.warn(message, McgesWarning, stacklevel=1)
    click.echo(forest_text(posterior.forest))
    warn_if_unmixed(posterior.diagnoses)
    finish(posterior.run, out)


def _read(data: str, target: str, regression: bool, options: dict[str, Any]) -> "LoadedTable":
    """Load the table, and say how each column was read."""
    from mcges.tables.loading import load_table
    from mcges.tables.summary import describe_columns, describe_table

    source = data_source(data)
    try:
        with showing_progress() as progress:
            table = load_table(source, target, regression=regression, progress=progress, **options)
    except InputError as error:
        if "A classifier needs classes" not in str(error):
            raise
        raise InputError(f"{error} To predict the number itself, pass --regression.") from None
    if regression:
        click.echo(f"{describe_columns(table.features, table.readings)}\n")
    else:
        click.echo(f"{describe_table(table)}\n")
    return table
