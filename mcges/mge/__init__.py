"""MGE: many small networks of three kinds, pooled log-linearly. Read the files in this order:

1. `estimator`: `MCEnsembleClassifier`. `learning` is one fit, `folds` deals its rows, and
   `weighing` gives each kind its weight.
2. `effects`: MGD's score tables.
3. `boosting`: bags of boosted trees. `orders` ranks the states that they cut, `growing` finds
   their splits, and `trees` predicts from them.
4. `search`: bags of boosted chains, which grow one member at a time. `member` is one chain.
5. `model`: the pool, and its description. `fitted` holds its effects and trees, and `records`
   checks their arrays in a file.
6. `count_tree`: a chain's terms for new rows, counted as far as those rows need.
7. `packed_tree` and `packed_terms`: the same terms, from counts that are made once and packed.
"""
