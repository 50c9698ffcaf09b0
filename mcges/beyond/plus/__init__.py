"""MG+: one network of counted tables, searched and smoothed for its predictions."""
