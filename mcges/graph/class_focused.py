"""C-DAGs and MC-DAGs (Mihaljević et al. 2018, section 3). The class is the last node."""

import numpy as np


def naive_bayes_dag(n_features: int) -> np.ndarray:
    """The Boolean matrix, [parent, child], with an arc from the class to each feature."""
    dag = np.zeros((n_features + 1, n_features + 1), bool)
    dag[-1, :-1] = True
    return dag


def is_mc_dag(dag: np.ndarray) -> bool:
    """Definition 3: every arc points to a child of the class."""
    return bool(dag[-1, dag.any(axis=0)].all())


def c_dag_of(dag: np.ndarray) -> np.ndarray:
    """Definition 2: the arcs into the class and into its children, which decide P(c | x)."""
    may_have_parents = dag[-1].copy()
    may_have_parents[-1] = True
    return dag & may_have_parents


def reduce_to_mc_dag(c_dag: np.ndarray) -> np.ndarray:
    """An MC-DAG that is classification-equivalent to the C-DAG (Proposition 5)."""
    dag = c_dag.copy()
    for x in np.flatnonzero(c_dag[:, -1]):
        # Proposition 4: turn x -> C round, and give x the other parents of C.
        dag[x, -1] = False
        dag[:, x] = dag[:, -1]
        dag[-1, x] = True
    return dag
