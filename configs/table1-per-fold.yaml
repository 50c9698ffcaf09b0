# Table 1 without its leak: the cuts of numeric columns are fitted inside each training fold.
# The folds are those of claims.yaml, so the difference from that run is what the leak is worth.
version: 2
name: table1-per-fold
title: Table 1 with cuts fitted inside each training fold

# The other twelve sets have no numeric column, and would give the same figures as before.
datasets: [iris, glass, wine, crx, iono, dermatology]
methods: [MG_NB^1, MG_NB^2, MG_NB, MG^1, MG^2, MG, DB_HC^1, DB_HC^2, DB_CL^1, DB^0]
evaluation: {folds: 10, repeats: 10, seed: 0, discretize: per_fold}

reference: published/claims
