"""Running several Markov chains, compiled or not, and keeping a bounded number of their states."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np

from mcges.errors import InputError
from mcges.parameters import JOBS
from mcges.posterior.mcmc.workers import Pool, catching_ctrl_c
from mcges.progress import Progress, no_progress

PIECE = 256  # most steps in one call of `advance`, so that Ctrl-C and progress are prompt
MAX_CHAINS = 1000
MAX_KEPT = 5_000_000  # states held at once, over all chains and with the burn-in


class Draw(NamedTuple):
    """One state of a chain. `size` counts arcs, leaves or random choices."""

    model: Any
    log_likelihood: float
    log_prior: float
    size: int

    @property
    def log_posterior(self) -> float:
        """Up to a constant."""
        return self.log_likelihood + self.log_prior


@dataclass(frozen=True)
class Visited:
    """What a chain saw over all its steps."""

    highest_likelihood: Draw
    highest_posterior: Draw  # for a Python prior, by the trace, which one model may have many of
    acceptance: float  # the share of steps that changed the state


class Chain(ABC):
    """A Markov chain that takes all its randomness from the generator it was started with."""

    @abstractmethod
    def advance(self, steps: int) -> None: ...

    @abstractmethod
    def draw(self) -> Draw:
        """The current state, as a value that later steps leave unchanged."""

    @abstractmethod
    def summary(self) -> Any:
        """What the chain gathered over every step, such as its best model."""

    def end_burn_in(self) -> None:  # noqa: B027
        """Called once, when the burn-in is over; never in a run interrupted before then."""


@dataclass(frozen=True)
class Schedule:
    """`steps` and `samples` are per chain; `burn_in` is the share of the steps that is dropped."""

    steps: int
    chains: int = 4
    burn_in: float = 0.25
    samples: int = 1000
    seed: int = 0
    jobs: int = 1

    def __post_init__(self) -> None:
        for name, least in (("steps", 1), ("chains", 1), ("samples", 1), ("seed", 0)):
            check_count(name, getattr(self, name), least)
        JOBS.check("jobs", self.jobs)
        if not isinstance(self.burn_in, Real) or not 0 <= self.burn_in <= 0.9:
            raise InputError(f"burn_in is a share of the steps, from 0 to 0.9, not {self.burn_in}.")
        if self.chains > MAX_CHAINS or self.chains * self.n_points > MAX_KEPT:
            raise InputError(
                f"At most {MAX_CHAINS:,} chains and {MAX_KEPT:,} states in all, burn-in included, "
                "can be kept. Ask for fewer chains or samples; the steps have no limit."
            )

    @property
    def n_points(self) -> int:
        """States kept from a chain, burn-in included: the trace plots show those too."""
        return min(self.steps, round(self.samples / (1 - self.burn_in)))

    def n_burned(self, n_points: int) -> int:
        return min(round(n_points * self.burn_in), n_points - 1)


def check_count(name: str, value: object, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number, at least {least}, not {value!r}.")


@dataclass(frozen=True, eq=False)
class Run:
    """Evenly spaced states of each chain. A `partial` run was stopped early by Ctrl-C."""

    schedule: Schedule
    steps: list[int] = field(repr=False)  # the step at which each state was taken
    history: list[list[Draw]] = field(repr=False)  # by chain, burn-in included
    summaries: list[Any] = field(repr=False)
    partial: bool

    @property
    def n_burned(self) -> int:
        return self.schedule.n_burned(len(self.steps))

    @property
    def draws(self) -> list[list[Draw]]:
        """Each chain's states after the burn-in."""
        return [chain[self.n_burned :] for chain in self.history]

    @property
    def models(self) -> list[Any]:
        """The sampled models of all chains, repeats included."""
        return [draw.model for chain in self.draws for draw in chain]

    @property
    def highest_likelihood(self) -> Draw:
        """The likeliest state of any step."""
        best = (summary.highest_likelihood for summary in self.summaries)
        return max(best, key=lambda draw: draw.log_likelihood)

    @property
    def highest_posterior(self) -> Draw:
        best = (summary.highest_posterior for summary in self.summaries)
        return max(best, key=lambda draw: draw.log_posterior)

    def series(self, name: str) -> np.ndarray:
        """A numeric field of `Draw` as [chain, state], burn-in included."""
        return np.array([[getattr(draw, name) for draw in chain] for chain in self.history], float)


def run_chains(
    start: Callable[[np.random.Generator], Chain],
    schedule: Schedule,
    progress: Progress = no_progress,
    *,
    compiled: bool,
) -> Run:
    """Run `schedule.chains` chains made by `start`. The result does not depend on the jobs.

    Compiled chains release the GIL and share threads; the others need processes. After Ctrl-C the
    run is returned as partial, so a caller that cannot use one must raise KeyboardInterrupt.
    """
    seeds = np.random.SeedSequence(schedule.seed).spawn(schedule.chains)
    walks = [_Walk(start, seed, schedule) for seed in seeds]
    total, done = schedule.steps * schedule.chains, 0
    with catching_ctrl_c() as pressed, Pool(walks, schedule.jobs, compiled) as pool:
        while done < total and not pressed.is_set():
            done = sum(pool.work())
            progress("Sampling", done, total)
        kept, summaries = zip(*pool.results(), strict=True)
    # Interrupted chains stop at different steps; comparing them needs the steps that they share.
    steps = sorted(set.intersection(*(set(states) for states in kept)))
    if not steps:
        raise KeyboardInterrupt
    history = [[states[step] for step in steps] for states in kept]
    return Run(schedule, steps, history, list(summaries), partial=done < total)


class _Walk:
    """One chain and the states kept from it, advanced a piece at a time."""

    def __init__(
        self,
        start: Callable[[np.random.Generator], Chain],
        seed: np.random.SeedSequence,
        schedule: Schedule,
    ) -> None:
        self.start, self.seed, self.schedule = start, seed, schedule
        self.done = 0
        self.kept: dict[int, Draw] = {}
        self.pieces: Iterator[bool] | None = None

    def work(self) -> bool:
        """Take the next few steps, and say whether there were any left."""
        if self.pieces is None:
            self.chain = self.start(np.random.default_rng(self.seed))
            self.pieces = self._pieces()
        return next(self.pieces, False)

    def result(self) -> tuple[dict[int, Draw], Any]:
        return self.kept, self.chain.summary() if self.pieces else None

    def _pieces(self) -> Iterator[bool]:
        schedule = self.schedule
        burned = schedule.steps * schedule.n_burned(schedule.n_points) // schedule.n_points
        burning = True
        for stop in self._stops():
            while self.done < stop:
                if burning and self.done >= burned:
                    burning = False
                    self.chain.end_burn_in()
                steps = min(PIECE, stop - self.done)
                self.chain.advance(steps)
                self.done += steps
                if self.done == stop:
                    self.kept[stop] = self.chain.draw()
                yield True

    def _stops(self) -> Iterator[int]:
        """The steps at which a state is kept.

        They start close together and spread out, every other state being dropped whenever the
        store is full. So a run of any length has evenly spaced states whenever it is interrupted.
        """
        steps, n_points = self.schedule.steps, self.schedule.n_points
        halvings = max(0, math.ceil(math.log2(steps / (n_points * PIECE))))
        for level in range(halvings, -1, -1):
            for point in range(len(self.kept) + 1, n_points + 1):
                yield point * steps // (n_points << level)
            if level:
                self.kept = dict(list(self.kept.items())[1::2])
