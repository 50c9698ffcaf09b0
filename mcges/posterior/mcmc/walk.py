"""One chain on its way through a schedule, and the evenly spaced states kept from it."""

import math
from bisect import bisect
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from mcges.posterior.mcmc.chains import Chain, Draw, Schedule


class Walk:
    """The chain is made on first use, in the thread or process that will run it."""

    def __init__(
        self,
        start: Callable[[np.random.Generator], Chain],
        seed: np.random.SeedSequence,
        saved: dict[str, Any] | None = None,
    ) -> None:
        self.start, self.seed, self.saved = start, seed, saved
        self.done: int = saved["done"] if saved else 0
        self.burned: int = saved["burned"] if saved else -1
        self.kept = {step: Draw.of(draw) for step, draw in saved["kept"]} if saved else {}
        self.chain: Chain | None = None

    def follow(self, schedule: Schedule) -> None:
        """Go on to the end of this schedule, which is no shorter than the last."""
        if self.chain is None:
            self.chain = self.start(np.random.default_rng(self.seed))
            if self.saved:
                self.chain.restore(self.saved["chain"])
        self.pieces = self._pieces(self.chain, schedule)
        self.work()

    def work(self) -> bool:
        """Take the next few steps, and say whether there were any left."""
        return next(self.pieces, False)

    def result(self) -> tuple[dict[int, Draw], Any]:
        return self.kept, self.chain and self.chain.summary()

    def save(self) -> dict[str, Any]:
        kept, chain = list(self.kept.items()), self.chain and self.chain.save()
        return {"done": self.done, "burned": self.burned, "kept": kept, "chain": chain}

    def _pieces(self, chain: Chain, schedule: Schedule) -> Iterator[bool]:
        for stop in self._stops(schedule, chain.piece):
            while self.done < stop:
                if self.burned < schedule.burn_in_steps <= self.done:
                    self.burned = self.done
                    chain.end_burn_in()
                steps = min(chain.piece, stop - self.done)
                chain.advance(steps)
                self.done += steps
                if self.done == stop:
                    self.kept[stop] = chain.draw()
                yield True

    def _stops(self, schedule: Schedule, piece: int) -> Iterator[int]:
        """The steps at which a state is kept.

        They start close together and spread out, every other state being dropped whenever the
        store is full. So a run of any length has evenly spaced states whenever it is interrupted.
        """
        steps, n_points = schedule.steps, schedule.n_points
        halvings = max(0, math.ceil(math.log2(steps / (n_points * piece))))
        for level in range(halvings, -1, -1):
            stops = [point * steps // (n_points << level) for point in range(1, n_points + 1)]
            if stops[-1] > self.done:
                n_passed = bisect(stops, self.done)
                self._thin(stops[:n_passed])
                yield from stops[n_passed:]

    def _thin(self, stops: list[int]) -> None:
        """In a run that was made longer, the last state kept before a stop stands for it."""
        held = list(self.kept)
        if held:
            self.kept = {stop: self.kept[held[max(bisect(held, stop), 1) - 1]] for stop in stops}
