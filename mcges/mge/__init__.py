"""MGE: many small networks, pooled log-linearly. Read the files in this order:

1. `estimator`: `MCEnsembleClassifier`.
2. `search`: bags of boosted sequences, which grow one member at a time.
3. `member`: one small network, and its counts.
4. `model`: the members with the training rows, and their description.
5. `count_tree`: a member's terms for new rows, counted as far as those rows need.
6. `packed_tree` and `packed_terms`: the same terms, from trees that are counted once and packed.
"""
