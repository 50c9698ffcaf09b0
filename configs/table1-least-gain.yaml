# Table 1's searches from naive Bayes, under bnclassify's rule that a move must gain 0.01.
# It tests whether that rule explains the rows of voting and mushroom. It is one setting for all sets.
version: 3
name: table1-least-gain
title: Table 1's searches from naive Bayes, with a least gain of 0.01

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

evaluation: {folds: 10, repeats: 3, seed: 0, discretize: upfront}

methods:
  - {name: MG_NB^1, params: {min_gain: 0.01}}
  - {name: MG_NB^2, params: {min_gain: 0.01}}
  - {name: MG_NB, params: {min_gain: 0.01}}
  - {name: DB_HC^1, params: {min_gain: 0.01}}
  - {name: DB_HC^2, params: {min_gain: 0.01}}

published:
  file: published/table1.csv
  source: Mihaljević et al. (2018)
