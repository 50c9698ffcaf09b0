"""WANBIA (Zaidi, Cerquides, Carman and Webb 2013): naive Bayes with a weight for each feature.

P(c | x) is proportional to P(c) times the product of P(x_i | c)^w_i. The weights lie in [0, 1], and
maximise the conditional log-likelihood, which is concave in them.

bnclassify rescales each weighted table to add up to 1 and leaves P(c) as it was, which moves its
posteriors a little from that formula. Here P(c) takes up the rescaling, so the formula holds.
"""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

from mcges.baselines.adjusted import (
    AdjustedClassifier,
    AdjustedNaiveBayes,
    counts_by_class,
    log_table,
)
from mcges.counts.cells import first_states
from mcges.counts.left_out import Rows, rows_of
from mcges.model.base import normalised
from mcges.model.schema import Schema
from mcges.progress import Progress
from mcges.tables.encoding.training import TrainingData

STOPPING = {"ftol": 1e-11, "gtol": 1e-7, "maxiter": 1000}  # for the mean loss of a row


class WANBIA(AdjustedClassifier):
    """Naive Bayes with a weight from 0 to 1 for each feature, fitted to predict the class.

    Features that repeat each other get less weight, so their evidence is not counted twice. The
    result is one naive Bayes network, without the features whose weight is 0.

    Parameters
    ----------
    alpha : float, default=1.0
        The pseudo-count that smooths the tables, so that no value has a probability of zero.
    smoothing : {"additive", "bdeu"}, default="additive"
        "additive" adds `alpha` to every cell of a table. "bdeu" shares it among them.
    missing : {"category", "drop"}, default="category"
        Whether a missing cell is a value of its own, or its row is left out of training.
    positive, costs, nominal, keep
        The class to find, what each mistake costs, and how columns are read. See `MCGESClassifier`.
    """

    @property
    def feature_weights_(self) -> dict[str, float]:
        """For each feature, the power to which its probabilities are raised."""
        return self._fitted_model.strengths_by_name()

    def _learn(self, data: TrainingData, progress: Progress) -> AdjustedNaiveBayes:
        counts, smoothing = counts_by_class(data), self._smoothing
        log_prior = log_table(counts[0].sum(axis=0), smoothing)
        tables = [log_table(each, smoothing) for each in counts]
        weights = best_weights(rows_of(data), log_prior, tables)
        return as_network(Schema.of(data), log_prior, tables, weights)


def best_weights(rows: Rows, log_prior: np.ndarray, tables: Sequence[np.ndarray]) -> np.ndarray:
    """The weights of greatest conditional likelihood, by L-BFGS-B from those of naive Bayes."""
    (n, n_rows), logs = rows.codes.shape, np.vstack(tables)
    firsts = first_states([*rows.sizes, rows.n_classes])[:-1]
    states, starts = (rows.codes.T + firsts).ravel(), n * np.arange(n_rows + 1)
    has_state = csr_array((np.ones(len(states)), states, starts), (n_rows, len(logs)))
    shares, truth = rows.weights / rows.weights.sum(), (np.arange(n_rows), rows.y)

    def loss_and_gradient(w: np.ndarray) -> tuple[float, np.ndarray]:
        log_posterior = normalised(log_prior + has_state @ (w.repeat(rows.sizes)[:, None] * logs))
        errors = np.exp(log_posterior)
        errors[truth] -= 1
        by_state = (has_state.T @ (shares[:, None] * errors) * logs).sum(axis=1)
        return -(shares * log_posterior[truth]).sum(), np.add.reduceat(by_state, firsts)

    start = (np.array(rows.sizes) > 1).astype(float)  # a column of one state tells nothing
    bounds = [(0, most) for most in start]
    return minimize(
        loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds, options=STOPPING
    ).x


def as_network(
    schema: Schema, log_prior: np.ndarray, tables: Sequence[np.ndarray], weights: np.ndarray
) -> AdjustedNaiveBayes:
    """The naive Bayes that gives every complete row the weighted model's P(c | x).

    Its table is P(x | c)^w P(x)^(1 - w) / Z_c, and the class's own takes up each Z_c. The factor in
    P(x) cancels between classes. It keeps the table near the data, for summing a feature out.
    """
    log_class, weighted = log_prior, []
    for table, w in zip(tables, weights, strict=True):
        log_marginal = np.logaddexp.reduce(table + log_prior, axis=1, keepdims=True)
        blend = w * table + (1 - w) * log_marginal
        log_z = np.logaddexp.reduce(blend)
        weighted.append(blend - log_z)
        log_class = log_class + log_z
    return AdjustedNaiveBayes(schema, normalised(log_class[None])[0], weighted, weights)
