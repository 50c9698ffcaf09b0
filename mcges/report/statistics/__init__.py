"""What is computed from a run's folds: summaries, tests, ranks and comparisons."""
