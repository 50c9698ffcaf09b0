# A quick check that an installation works: one method of each kind, on iris.
version: 2
name: smoke
title: A quick check on iris
datasets: [iris]
methods: [MG_NB, MG, DB_HC^1, TAN, NB]
evaluation: {folds: 5}
