"""From a config to finished folds."""
