# Table 1 of Mihaljević, Bielza and Larrañaga (2018), as we infer that its figures were made.
# table1.yaml is the method as the paper describes it. Here the graph without arcs is scored, and
# predicts, as naive Bayes, which accounts for the three columns that otherwise do not reproduce.
version: 3
name: table1-as-printed
title: Table 1 of Mihaljević, Bielza and Larrañaga (2018), as printed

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
evaluation: {folds: 10, repeats: 3, seed: 0, discretize: upfront}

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

  # The same search from the empty graph. This is the one departure from table1.yaml.
  - name: MG^1
    learner: mcges
    params: {start: empty, empty_graph: naive_bayes, max_parents: 1, scoring: accuracy, cv: 10, patience: 10, alpha: 1.0}
  - name: MG^2
    learner: mcges
    params: {start: empty, empty_graph: naive_bayes, max_parents: 2, scoring: accuracy, cv: 10, patience: 10, alpha: 1.0}
  - name: MG
    learner: mcges
    params: {start: empty, empty_graph: naive_bayes, max_parents: null, scoring: accuracy, cv: 10, patience: 10, alpha: 1.0}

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

published:
  file: published/table1.csv
  source: Mihaljević et al. (2018)
  note: >-
    This run is our inference from the printed figures, and not the method as the paper describes it:
    MG^1, MG^2 and MG score the empty graph as naive Bayes. The config table1 follows the paper's text.
  columns:
    A: The search among restricted partially directed graphs of Acid et al. (2005).
