# MGD, MG+ and MGE beside the paper's best variant and the usual alternatives, on Table 1's 18 sets.
# Every method has its defaults, and every fitted step lies inside the training fold.
version: 2
name: beyond
title: MGD, MG+ and MGE beside the usual alternatives, on Table 1's data sets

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

evaluation: {folds: 10, repeats: 3, seed: 0, discretize: per_fold}

methods:
  - MGD
  - MG+
  - MGE
  - MG_NB
  - AODE
  # These get the raw numbers, and nominal columns one-hot.
  - {name: forest, estimator: sklearn.ensemble.RandomForestClassifier}
  # Early stopping is on by default above 10,000 rows, and fails on nursery's class of two rows.
  - name: boosting
    estimator: sklearn.ensemble.HistGradientBoostingClassifier
    params: {early_stopping: false}
  - name: logistic
    estimator: sklearn.linear_model.LogisticRegression
    params: {max_iter: 1000}
    standardize: true
