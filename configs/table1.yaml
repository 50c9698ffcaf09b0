# Table 1 of Mihaljević, Bielza and Larrañaga (2018): ten Bayesian network classifiers on 18 sets.
# The paper gives only some of these settings. The rest are those that fit its figures best, and
# agree with the first author's bnclassify package.
version: 2
name: table1
title: Reproducing Table 1 of Mihaljević, Bielza and Larrañaga (2018)

# Rows with a missing value are dropped, except in voting, where it is a value of its own.
datasets:
  - iris
  - car
  - nursery
  - {name: breast, missing: drop}
  - tictac
  - glass
  - mofn-3-7-10
  - wine
  - {name: crx, missing: drop}
  - {name: voting, missing: category}
  - {name: tumor, missing: drop}
  - lymphography
  - {name: mushroom, missing: drop}
  - iono
  - {name: dermatology, missing: drop}
  - {name: soybean, missing: drop}
  - kr-vs-kp
  - molecular

# Stratified 10-fold cross-validation, with the same folds for every method. Numeric columns get
# Fayyad-Irani cuts fitted once on all rows. That lets test labels leak into the cuts, and is here
# only to follow the paper: the default, per_fold, fits them inside each training fold.
evaluation: {folds: 10, repeats: 1, seed: 0, discretize: upfront}

# Every method adds 1 to each cell of each table, the class prior included (alpha).
# Every search scores a graph by its accuracy on 10 stratified inner folds, drawn once (scoring,
# cv). It takes the best move unless that is worse, for at most 10 ties in a row (patience).
# max_parents bounds a feature's parents among the other features; null is no bound.
methods:
  # MC-DAG GES from naive Bayes: inserts, then deletes, between equivalence classes.
  - name: MG_NB^1
    learner: mcges
    params: {start: naive_bayes, max_parents: 1, scoring: accuracy, cv: 10, patience: 10, alpha: 1.0}
  - name: MG_NB^2
    learner: mcges
    params: {start: naive_bayes, max_parents: 2, scoring: accuracy, cv: 10, patience: 10, alpha: 1.0}
  - name: MG_NB
    learner: mcges
    params: {start: naive_bayes, max_parents: null, scoring: accuracy, cv: 10, patience: 10, alpha: 1.0}

  # The same search from the empty graph, so that it selects features too.
  - name: MG^1
    learner: mcges
    params: {start: empty, max_parents: 1, scoring: accuracy, cv: 10, patience: 10, alpha: 1.0}
  - name: MG^2
    learner: mcges
    params: {start: empty, max_parents: 2, scoring: accuracy, cv: 10, patience: 10, alpha: 1.0}
  - name: MG
    learner: mcges
    params: {start: empty, max_parents: null, scoring: accuracy, cv: 10, patience: 10, alpha: 1.0}

  # Hill climbing among DAGs from naive Bayes: add the best arc that makes no cycle.
  - name: DB_HC^1
    learner: hill_climb
    params: {max_parents: 1, scoring: accuracy, cv: 10, patience: 10, alpha: 1.0}
  - name: DB_HC^2
    learner: hill_climb
    params: {max_parents: 2, scoring: accuracy, cv: 10, patience: 10, alpha: 1.0}

  # TAN: the maximum spanning tree on conditional mutual information, rooted at the first column.
  - name: DB_CL^1
    learner: chow_liu
    params: {alpha: 1.0}

  # Naive Bayes.
  - name: DB^0
    learner: naive_bayes
    params: {alpha: 1.0}

# The report sets each cell beside the paper's, and gives a verdict on each of its claims.
published:
  file: published/table1.csv
  source: Mihaljević et al. (2018)
  note: >-
    This run is the method as the paper describes it. The config table1-as-printed is our inference
    of how the printed figures for MG^1, MG^2 and MG were made.
  columns:
    A: The search among restricted partially directed graphs of Acid et al. (2005).
claims: claims.yaml
count_states: true

# One seed has no spread, so that and the verdicts come from ten repeats,
# whose output `make claims` copies here.
reference: published/claims
