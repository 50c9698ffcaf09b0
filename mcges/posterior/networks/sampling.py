"""Sampling networks: on the compiled path for a stated prior, on the generic one for a function."""

import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from mcges.errors import InputError, McgesWarning, Option
from mcges.graph.cycles import is_acyclic
from mcges.posterior.mcmc.chains import Run, Schedule, check_count
from mcges.posterior.mcmc.running import run_chains
from mcges.posterior.mcmc.tempering import MAX_TEMPERATURES
from mcges.posterior.networks.candidates import affordable_candidates, narrowed
from mcges.posterior.networks.exact import exact_probabilities
from mcges.posterior.networks.families import can_score, score_families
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
from mcges.wording import counted

COMPILED_STEPS = 10_000
PYTHON_STEPS = 50_000
MANY_NODES = 157  # with more, a ladder of temperatures is too long to climb, and chains anneal
ANNEALED_STEPS = 4000
ANNEALED_LEVELS = 12
LEFT_OUT = 1e-4  # the most of the posterior that unlikely parent sets may take with them
HOTTEST = 0.1  # the power of the posterior in the last tempered copy
MAX_TEMPERED_WEIGHTS = 100_000_000  # parent sets times temperatures, at 8 bytes each
MORE_CANDIDATES = "To lose less, raise ", Option("candidates"), "."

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
    candidates: int | None = None,
    seed: int = 0,
    jobs: int = 1,
    until_converged: bool = False,
    time_limit: float | None = None,
    checkpoint: str | PathLike[str] | None = None,
    resume: bool = False,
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
        In each chain: 10,000 by default, 4,000 for over 157 variables, or 50,000 for a prior
        written in Python.
    temperatures : int, optional
        Copies of each chain that see a flatter posterior; by default more for more variables.
    moves : str or list of str, optional
        Only for a prior written in Python.
    candidates : int, optional
        Choose each variable's parents from only this many others, which is an approximation. By
        default that is done, with up to 20, only where there are too many parent sets to score.
    chains, burn_in, samples, seed, jobs, until_converged, time_limit
        As for `sample_posterior`.
    checkpoint : str or Path, optional
        A file in which to save the chains.
    resume : bool
        Continue the chains in `checkpoint`, which had the same data and settings: to `steps` if
        that is more than they were to take, or else to their end, or else as far again.

    Returns
    -------
    NetworkPosterior
        Its `arcs` gives the probability of every arc.
    """
    variables = discrete_variables(data, bins)
    if steps is None:
        steps = ANNEALED_STEPS if len(variables.names) > MANY_NODES else COMPILED_STEPS
        steps = PYTHON_STEPS if is_python_prior(prior) else steps
    stopping = until_converged, time_limit, checkpoint, resume
    schedule = Schedule(steps, chains, burn_in, samples, seed, jobs, *stopping)
    scorer = _scorer(variables, equivalent_sample_size, prior_only)
    found = posterior_of(
        variables.names, scorer, prior, schedule, temperatures, moves, progress, candidates
    )
    posterior = replace(found, columns=variables.columns, codes=variables.codes)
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
    candidates: int | None = None,
) -> NetworkPosterior:
    """Without a scorer the likelihood is flat."""
    for name, count in (("temperatures", temperatures), ("candidates", candidates)):
        check_count(name, 1 if count is None else count, 1)
    settings = {"prior_only": scorer is None, "data": scorer and scorer.fingerprint}

    def judge(run: Run) -> str | None:
        return NetworkPosterior(tuple(nodes), run, 1).warning

    if is_python_prior(prior):
        if candidates is not None:
            raise InputError(Option("candidates"), " is not for a prior written in Python.")
        how = DEFAULT_MOVES if moves is None else moves, temperatures or 1, progress
        run = run_python_prior(as_function(prior), nodes, scorer, schedule, *how, judge, settings)
        return NetworkPosterior(tuple(nodes), run, temperatures or 1)
    if moves is not None:
        raise InputError(Option("moves"), " is only for a prior written in Python. Leave it out.")
    stated = network_prior(prior, nodes)
    settings |= {
        "candidates": candidates,
        "prior": stated.fingerprint,
        "temperatures": temperatures,
    }
    stated, chosen = _with_candidates(stated, scorer, candidates, progress)
    families = score_families(stated, scorer, LEFT_OUT if scorer else 0.0, progress)
    n_sets = sum(len(node.log_weights) for node in families)
    n_levels = _count_levels(stated, n_sets, temperatures if scorer else temperatures or 1)
    table = build_table(families, np.geomspace(1, HOTTEST, n_levels))
    anneals = temperatures is None and len(nodes) > MANY_NODES
    cooling_steps = schedule.burn_in_steps * 3 // 4 if anneals else None
    start = partial(NetworkChain, table, stated.packed_statements, cooling_steps)
    run = run_chains(start, schedule, progress, compiled=True, judge=judge, settings=settings)
    lost = sum(node.lost for node in families)
    return NetworkPosterior(stated.nodes, run, 1 if anneals else n_levels, lost, candidates=chosen)


def _with_candidates(
    prior: NetworkPrior, scorer: FamilyScorer | None, count: int | None, progress: Progress
) -> tuple[NetworkPrior, dict[str, list[str]] | None]:
    """The prior to sample under and, if that is a narrower one, each variable's candidates."""
    if scorer is None and count is not None:
        raise InputError(Option("candidates"), " are chosen from the rows, which this run ignores.")
    if scorer is None or (count is None and can_score(prior)):
        return prior, None
    count = count or affordable_candidates(prior)
    if count >= (prior.allowed & ~prior.required).sum(axis=0).max():
        return prior, None
    message = (
        f"These probabilities are an approximation: each variable takes its parents from only "
        f"{counted(count, 'candidate')}, and every other arc gets probability 0. "
    )
    warnings.warn(McgesWarning(message, *MORE_CANDIDATES), stacklevel=4)
    prior, names = narrowed(prior, scorer, count, progress), np.array(prior.nodes, object)
    return prior, {name: names[prior.allowed[:, at]].tolist() for at, name in enumerate(names)}


def _count_levels(prior: NetworkPrior, n_sets: int, temperatures: int | None) -> int:
    affordable = min(MAX_TEMPERED_WEIGHTS // n_sets, MAX_TEMPERATURES)
    if temperatures is not None and temperatures > affordable:
        raise InputError(f"With this prior and data, use at most {affordable} temperatures.")
    return temperatures or min(_default_temperatures(prior), affordable)


def _default_temperatures(prior: NetworkPrior) -> int:
    """Scores vary as the root of the number of nodes, and so must the rungs, for swaps to pass."""
    if not len(prior.statements) and is_acyclic(prior.allowed):
        return 1  # each step is an independent draw from the posterior
    n_nodes = len(prior.nodes)
    if n_nodes > MANY_NODES:
        return ANNEALED_LEVELS
    return min((n_nodes + 1) // 2, round(2.6 * math.sqrt(n_nodes)))


def _scorer(variables: Variables, sample_size: float, prior_only: bool) -> FamilyScorer | None:
    return None if prior_only else FamilyScorer(variables.codes, variables.sizes, sample_size)
