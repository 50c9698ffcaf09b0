"""Whether chains agree: rank-normalised split R-hat and bulk effective sample size.

Both follow Vehtari, Gelman, Simpson, Carpenter and Buerkner (2021).
"""

import warnings
from collections.abc import Mapping, Sequence
from math import inf, isnan, nan
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from mcges.errors import McgesWarning
from mcges.posterior.mcmc.chains import Run

MAX_R_HAT = 1.05
MIN_EFFECTIVE_SAMPLES = 100
MIN_SAMPLES = 8  # per chain; with fewer, neither figure can be estimated


class Diagnosis(NamedTuple):
    """Whether the chains agree on one quantity. An R-hat near 1 says that they do."""

    quantity: str
    r_hat: float
    effective_samples: float


def traced(run: Run, size: str) -> dict[str, np.ndarray]:
    """What every sampler records, as [chain, state], burn-in included. `size` is a label."""
    fields = {"log likelihood": "log_likelihood", "log prior": "log_prior", size: "size"}
    return {name: run.series(field) for name, field in fields.items()}


def diagnose(run: Run, size: str, more: Mapping[str, np.ndarray] | None = None) -> list[Diagnosis]:
    """Diagnose what is traced, and `more` quantities given as [chain, sample] after the burn-in."""
    kept = {name: values[:, run.n_burned :] for name, values in traced(run, size).items()}
    return [diagnosis(name, values) for name, values in [*kept.items(), *(more or {}).items()]]


def diagnosis(quantity: str, values: np.ndarray) -> Diagnosis:
    """R-hat and effective sample size of values as [chain, sample]. A constant's R-hat is 1."""
    half = values.shape[1] // 2
    if values.shape[1] < MIN_SAMPLES:
        return Diagnosis(quantity, nan, nan)
    # Rounded, or the last bits of sums taken in different orders would be ranked as differences.
    halves = np.concatenate([values[:, :half], values[:, -half:]]).astype(float).round(7)
    if halves.min() == halves.max():
        return Diagnosis(quantity, 1.0, float(values.size))
    scores = _normal_scores(halves)
    if not np.ptp(scores, axis=1).any():  # each chain is stuck, and not all in one place
        return Diagnosis(quantity, inf, float(len(values)))
    within = scores.var(axis=1, ddof=1).mean()
    pooled = within * (half - 1) / half + scores.mean(axis=1).var(ddof=1)
    effective = scores.size / _autocorrelation_time(scores, within, pooled)
    return Diagnosis(quantity, float(np.sqrt(pooled / within)), float(effective))


def mixing_warning(diagnoses: Sequence[Diagnosis]) -> str | None:
    """One plain sentence or two, if the samples should not be trusted."""
    if any(isnan(found.r_hat) for found in diagnoses):
        return "There are too few samples to tell whether the chains agree. Run more steps."
    worst = max(diagnoses, key=lambda found: found.r_hat)
    if worst.r_hat > MAX_R_HAT:
        return (
            f"The chains disagree (R-hat {worst.r_hat:.2f} for {worst.quantity}; it should be "
            f"under {MAX_R_HAT}), so the probabilities are not reliable. Run more steps."
        )
    fewest = min(diagnoses, key=lambda found: found.effective_samples)
    if fewest.effective_samples < MIN_EFFECTIVE_SAMPLES:
        return (
            f"The samples are worth only {fewest.effective_samples:.0f} independent ones (for "
            f"{fewest.quantity}), so the probabilities are rough. Run more steps."
        )
    return None


def warn_if_unmixed(diagnoses: Sequence[Diagnosis]) -> None:
    """Give `mixing_warning` as a `McgesWarning`, if there is one."""
    if message := mixing_warning(diagnoses):
        warnings.warn(message, McgesWarning, stacklevel=3)


def _normal_scores(values: np.ndarray) -> np.ndarray:
    _, positions, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks = np.cumsum(counts) - (counts - 1) / 2
    return ndtri((ranks - 3 / 8) / (values.size + 1 / 4))[positions].reshape(values.shape)


def _autocorrelation_time(scores: np.ndarray, within: float, pooled: float) -> float:
    """By Geyer's initial monotone sequence; never under 1, so a sample counts at most once."""
    length = scores.shape[1]
    spectrum = np.fft.rfft(scores - scores.mean(axis=1, keepdims=True), 2 * length)
    covariance = np.fft.irfft(np.abs(spectrum) ** 2)[:, :length].mean(axis=0) / (length - 1)
    correlation = 1 - (within - covariance) / pooled
    pairs = correlation[: length // 2 * 2].reshape(-1, 2).sum(axis=1)
    return max(1.0, 2 * np.minimum.accumulate(pairs).clip(min=0).sum() - 1)
