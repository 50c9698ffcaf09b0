"""Priors as programs, and samplers over networks and trees."""

from mcges.posterior.programs.sampling import Posterior, sample_posterior, sample_prior
from mcges.posterior.programs.trace import Trace

__all__ = ["Posterior", "Trace", "sample_posterior", "sample_prior"]
