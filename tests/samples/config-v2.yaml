version: 2
name: sample
title: Every key that version 2 adds
datasets:
  - iris
  - {name: credit-g, openml: 31, positive: bad, costs: {bad: {good: 5}}}
  - {name: adult, uci: 2, merge: [income]}
  - {name: loans, path: loans.csv, target: status, time: issued, skip_rows: [2]}
  - {name: monks, path: train.csv, test: test.csv, target: class}
methods:
  - {name: TAN, tune: {alpha: [0.5, 2]}, description: A tree of features.}
  - {name: cnb, estimator: sklearn.naive_bayes.CategoricalNB, input: discretized}
evaluation: {folds: 2, inner_folds: 2, measure: auc}
claims:
  - says: TAN states better probabilities on iris.
    where: Section 1
    checks: [{test: better, method: TAN, against: cnb, datasets: iris, measure: log_loss}]
