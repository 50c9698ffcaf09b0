"""Sampling networks: on the compiled path for a stated prior, on the generic one for a function."""

import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mcges.errors import InputError, McgesWarning, Option
from mcges.graph.cycles import is_acyclic
from mcges.posterior.mcmc.chains import Schedule, check_count, run_chains
from mcges.posterior.mcmc.tempering import MAX_TEMPERATURES
from mcges.posterior.networks.exact import exact_probabilities
from mcges.posterior.networks.families import score_families
from mcges.posterior.networks.knowledge import network_prior
from mcges.posterior.networks.likelihood import FamilyScorer
from mcges.posterior.networks.network_chain import NetworkChain
from mcges.posterior.networks.posterior import NetworkPosterior, arc_table
from mcges.posterior.networks.prior import NetworkPrior
from mcges.posterior.networks.prior_file import PriorSource
from mcges.posterior.networks.python_prior import run_python_prior
from mcges.posterior.networks.score_table import build_table
from mcges.posterior.networks.variables import Variables, discrete_variables
from mcges.posterior.programs.backtracking import DEFAULT_MOVES
from mcges.posterior.programs.loading import is_python_prior
from mcges.posterior.programs.sampling import as_function
from mcges.progress import Progress, no_progress

COMPILED_STEPS = 10_000
PYTHON_STEPS = 50_000
LEFT_OUT = 1e-4  # the most of the posterior that unlikely parent sets may take with them
HOTTEST = 0.1  # the power of the posterior in the last tempered copy
MAX_TEMPERED_WEIGHTS = 100_000_000  # parent sets times temperatures, at 8 bytes each

AnyPrior = PriorSource | Callable[..., Any]


def sample_networks(
    data: pd.DataFrame,
    prior: AnyPrior = None,
    *,
    equivalent_sample_size: float = 1.0,
    bins: int = 3,
    prior_only: bool = False,
    steps: int | None = None,
    chains: int = 4,
    burn_in: float = 0.25,
    samples: int = 1000,
    temperatures: int | None = None,
    moves: str | Iterable[str] | None = None,
    seed: int = 0,
    jobs: int = 1,
    progress: Progress = no_progress,
) -> NetworkPosterior:
    """Sample Bayesian networks over the columns of a table, and warn if the chains disagree.

    Parameters
    ----------
    data : DataFrame
        A column for each variable.
    prior : str, Path, dict or callable, optional
        What is known beforehand: a YAML file, a dictionary with the same keys, a function
        `prior(t, variables)` or "FILE.py:FUNCTION". By default every network in which a variable
        has at most 3 parents is as likely as any other.
    equivalent_sample_size : float
        The weight, in rows, of BDeu's uniform prior over each network's probabilities.
    bins : int
        A numeric column with over 10 values is cut into this many intervals.
    prior_only : bool
        Ignore the rows, to see what the prior says.
    steps : int, optional
        In each chain: 10,000 by default, or 50,000 for a prior written in Python.
    temperatures : int, optional
        Copies of each chain that see a flatter posterior; by default more for more variables.
    moves : str or list of str, optional
        Only for a prior written in Python.
    chains, burn_in, samples, seed, jobs
        As for `sample_posterior`.

    Returns
    -------
    NetworkPosterior
        Its `arcs` gives the probability of every arc.
    """
    if steps is None:
        steps = PYTHON_STEPS if is_python_prior(prior) else COMPILED_STEPS
    schedule = Schedule(steps, chains, burn_in, samples, seed, jobs)
    variables = discrete_variables(data, bins)
    scorer = _scorer(variables, equivalent_sample_size, prior_only)
    found = posterior_of(variables.names, scorer, prior, schedule, temperatures, moves, progress)
    posterior = replace(found, columns=variables.columns)
    if posterior.warning:
        warnings.warn(posterior.warning, McgesWarning, stacklevel=2)
    return posterior


def exact_arc_probabilities(
    data: pd.DataFrame,
    prior: AnyPrior = None,
    *,
    equivalent_sample_size: float = 1.0,
    bins: int = 3,
    prior_only: bool = False,
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """Each arc's probability, summed over all networks: for ordered variables, or up to 20.

    Parameters
    ----------
    data, prior, equivalent_sample_size, bins, prior_only
        As for `sample_networks`, but the prior cannot be a function.

    Returns
    -------
    DataFrame
        `parent`, `child` and `probability`, the likeliest arc first.
    """
    if callable(prior) or is_python_prior(prior):
        raise InputError("Exact probabilities need a YAML prior, not one written in Python.")
    variables = discrete_variables(data, bins)
    scorer = _scorer(variables, equivalent_sample_size, prior_only)
    matrix = exact_probabilities(network_prior(prior, variables.names), scorer, progress)
    return arc_table(variables.names, matrix)


def posterior_of(
    nodes: Sequence[str],
    scorer: FamilyScorer | None,
    prior: Any,
    schedule: Schedule,
    temperatures: int | None = None,
    moves: str | Iterable[str] | None = None,
    progress: Progress = no_progress,
) -> NetworkPosterior:
    """Without a scorer the likelihood is flat."""
    n_levels = 1 if temperatures is None else temperatures
    check_count("temperatures", n_levels, 1)
    if is_python_prior(prior):
        moves = DEFAULT_MOVES if moves is None else moves
        function = as_function(prior)
        run = run_python_prior(function, nodes, scorer, schedule, moves, n_levels, progress)
        return NetworkPosterior(tuple(nodes), run, n_levels)
    if moves is not None:
        raise InputError(Option("moves"), " is only for a prior written in Python. Leave it out.")
    stated = network_prior(prior, nodes)
    families = score_families(stated, scorer, LEFT_OUT if scorer else 0.0, progress)
    n_sets = sum(len(node.log_weights) for node in families)
    affordable = min(MAX_TEMPERED_WEIGHTS // n_sets, MAX_TEMPERATURES)
    if temperatures is None and scorer:
        n_levels = min(_default_temperatures(stated), affordable)
    if n_levels > affordable:
        raise InputError(f"With this prior and data, use at most {affordable} temperatures.")
    table = build_table(families, np.geomspace(1, HOTTEST, n_levels))
    start = partial(NetworkChain, table, stated.packed_statements)
    run = run_chains(start, schedule, progress, compiled=True)
    return NetworkPosterior(stated.nodes, run, n_levels, sum(node.lost for node in families))


def _default_temperatures(prior: NetworkPrior) -> int:
    """Scores vary as the root of the number of nodes, and so must the rungs, for swaps to pass."""
    if not len(prior.statements) and is_acyclic(prior.allowed):
        return 1  # each step is an independent draw from the posterior
    n_nodes = len(prior.nodes)
    return min((n_nodes + 1) // 2, round(2.6 * math.sqrt(n_nodes)))


def _scorer(variables: Variables, sample_size: float, prior_only: bool) -> FamilyScorer | None:
    return None if prior_only else FamilyScorer(variables.codes, variables.sizes, sample_size)
