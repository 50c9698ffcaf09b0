"""MG+: one network of counted tables, searched and smoothed for its predictions.

`estimator` cuts the numbers (`binning`), runs the `search` over `smoothed_tables`, and keeps the
result as a `model`.
"""
