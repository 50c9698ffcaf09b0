"""MC-DAG GES: greedy equivalence search over minimal class-focused DAGs.

From B. Mihaljević, C. Bielza and P. Larrañaga (2018), "Learning Bayesian network classifiers with
completed partially directed acyclic graphs". Read the files in this order, beside the paper:

1. `mcges.graph.class_focused`: C-DAGs and MC-DAGs (section 3).
2. `mcges.graph.equivalence`: the CPDAG of a DAG, and a member DAG of a CPDAG (sections 2, 4.1).
3. `search`: the greedy search, which inserts and then deletes (sections 2 and 4).
4. `operators`: Insert, Delete and Post-Delete (sections 4.2 and 4.3).
5. `local_scoring`: scoring an operator by updating P(c, x) (section 5). Its terms are counted in
   `held_out_tables`.
6. `ties`: which of several best operators is taken, which the paper leaves open.
7. `estimator`: `MCGESClassifier`, which deals the inner folds and joins these to a table.

The rest can be skipped. `pruning/` reaches the same graphs sooner, `decomposable_scores` offers
BIC and BDeu, `variants` has two departures from the text, and `states` counts the equivalence
classes that a search scored (section 6).

The paper's text fails in four places. Our corrections 1 and 3 are in `operators`, 2 is in
`local_scoring` and 4 is in `search`.
"""
