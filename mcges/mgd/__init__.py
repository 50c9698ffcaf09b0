"""MGD, the default method: one network whose tables are fitted to the conditional likelihood.

Read the files in this order:

1. `estimator`: `MCDiscriminativeClassifier`. `knowledge` checks what the user declares, such as
   directions, cuts and special codes. The base class is in `mcges.model.self_binning`.
2. `learning`: one fit from end to end, which calls all that follows.
3. `bins`: each feature's states. `rows` holds the training rows in those states.
4. `terms`: the log-odds as a sum of tables, each made of a few smooth shapes.
5. `fit`: the most probable coefficients of some terms. `prior_scales` learns their priors.
6. `search`: which interactions get a term, of those that `screening` puts forward. `copies` finds
   the columns that repeat another.
7. `monotone`: the best fit that keeps to the declared directions.
8. `tables`: from fitted terms to the tables that a person reads. `size` makes them short.
9. `joint`: the Bayesian network that has those log-odds. `marginals` fits it to the features,
   on the graph that `arcs` chooses, with the margins of `propagation` and the steps of `descent`.
10. `model`: the result, its record and its description.
11. `editing/`: correcting and recalibrating a fitted model.
"""
