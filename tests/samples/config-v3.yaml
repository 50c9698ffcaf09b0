version: 3
name: sample
title: Keys that version 3 adds
datasets:
  - iris
  - {name: credit-g, openml_task: 363626}
  - {path: t.csv, target: y, fold: fold}
methods: [NB, TAN]
evaluation: {holdout: 30%, repeats: 2, measure: rmse, train_sizes: [0.5, 1], against: TAN}
