"""Scoring a step's candidates."""
