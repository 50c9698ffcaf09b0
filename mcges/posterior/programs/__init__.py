"""Priors as programs, and the generic sampler."""
