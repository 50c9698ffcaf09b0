"""MGE: many small networks, pooled log-linearly.

`estimator` runs the `search`, which adds one `member` at a time (`growing`, `member_counts`). The
`model` keeps the members with the training rows, and predicts from their counts.
"""
