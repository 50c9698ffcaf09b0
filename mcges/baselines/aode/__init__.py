"""Averaged one-dependence estimators (Webb, Boughton and Wang 2005): `estimator` and `model`."""
