"""The ladder of a tempered chain: a power of the likelihood for each of its copies."""

from collections.abc import Sequence

import numpy as np

from mcges.errors import InputError
from mcges.posterior.mcmc.chains import check_count

MAX_TEMPERATURES = 100

Temperatures = int | Sequence[float]


def likelihood_powers(temperatures: Temperatures, cooling: float) -> list[float]:
    """As listed or, from their number, each `cooling` times the one before."""
    if isinstance(temperatures, str) or not isinstance(temperatures, Sequence | np.ndarray):
        check_count("temperatures", temperatures, 1)
        if temperatures > MAX_TEMPERATURES:
            raise InputError(f"At most {MAX_TEMPERATURES} temperatures can be used.")
        return [cooling**level for level in range(temperatures)]
    powers = [float(power) for power in temperatures]
    if powers[:1] != [1] or not all(0 <= power <= 1 for power in powers):
        raise InputError(
            "A list of temperatures gives powers of the likelihood: first 1, then others "
            f"from 0 to 1, as in [1, 0.5, 0.25]. It cannot be {powers}."
        )
    return powers
