"""Experiments. Each folder builds on those before it: config, results, claims, execution."""
