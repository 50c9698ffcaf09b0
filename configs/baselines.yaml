# The field's Bayesian network classifiers beside ours, on Table 1's 18 sets.
# Every method has its defaults, and numbers are cut inside each training fold.
version: 3
name: baselines
title: The field's baselines beside the paper's search and MGD

datasets:
  - iris
  - car
  - nursery
  - breast
  - tictac
  - glass
  - mofn-3-7-10
  - wine
  - crx
  - voting
  - tumor
  - lymphography
  - mushroom
  - iono
  - dermatology
  - soybean
  - kr-vs-kp
  - molecular

evaluation: {folds: 10, repeats: 1, seed: 0, discretize: per_fold, against: MG_NB}

methods: [MG_NB, MGD, NB, WANBIA, MANB, TAN, TAN_BIC, TAN_AIC, KDB, SKDB, FSSJ, BSEJ, HNB, AODE, A2DE]
