"""Sampling trees: compiled under the depth prior, or generic under a prior written in Python."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from mcges.posterior.mcmc.chains import Draw, Run, Schedule, run_chains
from mcges.posterior.mcmc.diagnostics import Diagnosis, diagnose
from mcges.posterior.mcmc.tempering import Temperatures, likelihood_powers
from mcges.posterior.programs.backtracking import DEFAULT_MOVES
from mcges.posterior.programs.loading import Program
from mcges.posterior.programs.sampling import most_visited, run_program
from mcges.posterior.trees.data import TreeData
from mcges.posterior.trees.forest import Forest, grow_forest
from mcges.posterior.trees.nodes import PythonTrees
from mcges.posterior.trees.preorder import LEAF
from mcges.posterior.trees.tree_chain import TreeChain
from mcges.progress import Progress, no_progress

TEMPERATURES = 3
COOLING = 0.8  # large trees differ so much in fit that wider gaps are seldom crossed
WATCHED_FEATURES = 10  # the least certain ones, whose agreement between chains is checked


@dataclass(frozen=True, eq=False)
class TreePosterior:
    """The chains, the trees that they sampled, and whether they agree."""

    run: Run
    forest: Forest
    diagnoses: list[Diagnosis]


def sample_compiled(
    data: TreeData,
    schedule: Schedule,
    temperatures: Temperatures | None = None,
    prior_only: bool = False,
    progress: Progress = no_progress,
) -> TreePosterior:
    """Here each tree's prior is known, so the MAP tree is the best of every step."""
    powers = likelihood_powers(TEMPERATURES if temperatures is None else temperatures, COOLING)
    start = partial(TreeChain, data, [0.0] if prior_only else powers)
    run = run_chains(start, schedule, progress, compiled=True)
    best = run.highest_posterior
    if prior_only:
        best = max((found.highest_posterior for found in run.summaries), key=lambda d: d.log_prior)
    return _posterior(data, run, best, run.highest_likelihood)


def sample_generic(
    data: TreeData,
    prior: Callable[..., Any],
    schedule: Schedule,
    moves: str | Iterable[str] | None = None,
    temperatures: Temperatures | None = None,
    prior_only: bool = False,
    progress: Progress = no_progress,
) -> TreePosterior:
    """`prior(t, root)` returns "leaf" or (split, yes tree, no tree)."""
    trees = PythonTrees(data)
    likelihood = None if prior_only else trees.log_likelihood
    program = Program(prior, likelihood, (trees.root,), trees.numbered)
    powers = likelihood_powers(1 if temperatures is None else temperatures, COOLING)
    run = run_program(program, schedule, moves or DEFAULT_MOVES, powers, progress)

    def described(draw: Draw) -> Draw:
        fit = trees.log_likelihood(draw.model)
        return draw._replace(log_likelihood=fit, size=draw.model.count(LEAF))

    run = replace(run, history=[list(map(described, chain)) for chain in run.history])
    seen = [described(run.highest_likelihood), *(draw for chain in run.draws for draw in chain)]
    return _posterior(data, run, most_visited(run), max(seen, key=lambda d: d.log_likelihood))


def _posterior(data: TreeData, run: Run, best: Draw, likeliest: Draw) -> TreePosterior:
    forest = grow_forest(data, run.models, (best.model, likeliest.model))
    used = [
        [{data.splits[split].feature for split in draw.model if split != LEAF} for draw in chain]
        for chain in run.draws
    ]
    chances = forest.feature_probabilities.set_index("feature")["probability"]
    doubtful = (chances[chances.between(0.05, 0.95)] - 0.5).abs().nsmallest(WATCHED_FEATURES)
    watched = {
        f"use of {name}": np.array([[name in features for features in chain] for chain in used])
        for name in doubtful.index
    }
    return TreePosterior(run, forest, diagnose(run, "leaves", watched))
