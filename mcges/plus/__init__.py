"""MG+: one network of counted tables, searched and smoothed for its predictions.

`estimator` cuts the numbers, and runs the `search` over `smoothed_tables`.
"""
