"""What the paper compares with, each in a file with its search and its estimator.

`naive_bayes` is the paper's DB^0, `tan` its DB_CL^1 and `hill_climbing` its DB_HC^k.
`class_focused` searches in the manner of Acid et al., and `aode` averages many networks.
The field's other baselines are `forest`, `kdb`, `selective_kdb`, `pazzani`, `wanbia`, `manb`, `hnb`
and `a2de`.
"""
