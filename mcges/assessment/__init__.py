"""How good predictions are: measures, calibration and thresholds, for one model or for many."""
