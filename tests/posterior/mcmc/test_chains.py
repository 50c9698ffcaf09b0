import signal
from itertools import pairwise

import numpy as np
import pytest

from mcges.posterior.mcmc import running
from mcges.posterior.mcmc.chains import Chain, Draw, Schedule, Walk
from mcges.posterior.mcmc.running import run_chains


class Counting(Chain):
    """Its model is the number of steps taken."""

    def __init__(self, rng):
        self.rng, self.steps, self.burned = rng, 0, None

    def advance(self, steps):
        self.steps += steps

    def draw(self):
        return Draw(self.steps, self.rng.random(), 0.0, 0)

    def summary(self):
        return self.burned

    def end_burn_in(self):
        self.burned = self.steps

    def save(self):
        return {"steps": self.steps, "burned": self.burned, "rng": self.rng.bit_generator.state}

    def restore(self, saved):
        self.steps, self.burned, self.rng.bit_generator.state = saved.values()


@pytest.mark.parametrize("steps", [400, 1000, 1_000_000])
def test_samples_are_evenly_spaced_after_the_burn_in(steps):
    run = run_chains(Counting, Schedule(steps, chains=2, samples=75), compiled=True)
    assert run.models == list(range(steps * 26 // 100, steps + 1, steps // 100)) * 2
    assert run.summaries == [steps // 4] * 2
    assert not run.partial


@pytest.mark.parametrize("burn_in", [0, 0.25, 0.9])
def test_a_single_step_gives_a_sample(burn_in):
    assert run_chains(Counting, Schedule(1, 1, burn_in), compiled=True).models == [1]


def test_the_states_held_do_not_grow_with_the_steps():
    walk = Walk(Counting, np.random.SeedSequence(0))
    walk.follow(Schedule(10**7, samples=30))
    held = []
    while walk.work():
        held.append(len(walk.kept))
    assert max(held) == 40


@pytest.mark.parametrize("compiled", [True, False], ids=["threads", "processes"])
def test_the_jobs_do_not_change_the_result(compiled):
    alone = run_chains(Counting, Schedule(100, chains=3, seed=5), compiled=compiled)
    shared = run_chains(Counting, Schedule(100, chains=3, seed=5, jobs=2), compiled=compiled)
    other = run_chains(Counting, Schedule(100, chains=3, seed=6), compiled=compiled)
    assert alone.history == shared.history != other.history
    assert alone.history[0] != alone.history[1]


@pytest.mark.parametrize("jobs", [1, 2])
def test_ctrl_c_keeps_evenly_spaced_samples_of_a_run_that_had_barely_begun(jobs, monkeypatch):
    def press(task, done, total):
        if done > 10**6:
            signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(running, "MOMENT", 0.01)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        schedule = Schedule(10**15, chains=2, samples=75, jobs=jobs)
        run = run_chains(Counting, schedule, press, compiled=True)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, previous)
    gaps = [later - earlier for earlier, later in pairwise(run.steps)]
    assert run.partial
    assert len(run.models) > 4
    assert max(gaps) - min(gaps) <= 1
    assert [draw.model for draw in run.history[1]] == run.steps
