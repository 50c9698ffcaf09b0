"""The tree-augmented naive Bayes of greatest likelihood (Friedman et al. 1997)."""

import numpy as np

from mcges.graph.class_focused import naive_bayes_dag

INFORMATION_TOLERANCE = 1e-12


def chow_liu_dag(information: np.ndarray) -> np.ndarray:
    """Prim's maximum spanning tree from the first column. Ties go to the earlier column."""
    n = len(information)
    dag = naive_bayes_dag(n)
    outside = np.arange(n) > 0
    nearest = np.zeros(n, int)
    best = np.where(outside, information[0], -np.inf)
    for _ in range(n - 1):
        y = np.argmax(best >= best.max() - INFORMATION_TOLERANCE)
        dag[nearest[y], y] = True
        outside[y], best[y] = False, -np.inf
        closer = outside & (information[y] > best + INFORMATION_TOLERANCE)
        nearest[closer], best[closer] = y, information[y, closer]
    return dag
