"""The most probable coefficients of a list of terms, and a Gaussian posterior about them."""

from collections.abc import Sequence
from operator import methodcaller

import numpy as np
from scipy.linalg import lapack
from scipy.sparse import csr_array

from mcges.beyond.discriminative.likelihood import ChosenShapes, Likelihood, prior_scores
from mcges.beyond.discriminative.terms import Term

LARGEST_CORE = 400
CORE_SIGNAL = 0.15  # the ratio of data to prior from which a shape's correlations matter


class Covariance:
    """The posterior covariance of the coefficients, with the classes taken as independent.

    It is exact among the core, the shapes on which the data say most. The others follow their
    priors more than each other, and are taken as independent. So its cost is bounded.
    """

    def __init__(self, fit: "Fit") -> None:
        likelihood = fit.likelihood
        self.cell_curvatures = likelihood.total(lambda block: block.transposed @ block.curvatures)
        self.curvatures = fit.squared_shapes.T @ self.cell_curvatures
        signal = (fit.variances * self.curvatures).mean(axis=1)
        signal[0] = np.inf  # the intercept
        core = np.argsort(-signal, kind="stable")[: int(LARGEST_CORE / likelihood.n_scores**0.33)]
        self.core = np.sort(core[signal[core] > CORE_SIGNAL])
        self.core_shapes = fit.chosen_shapes(self.core)
        self._hessians = likelihood.total(lambda block: block.hessians(self.core_shapes))
        self.set_prior(fit.variances)

    def set_prior(self, variances: np.ndarray) -> None:
        scales = np.sqrt(variances[self.core])
        precisions = self._hessians * (scales * scales.T)
        diagonal = np.einsum("kii->ki", precisions)
        diagonal += 1 + 1e-5 * diagonal  # covers the rounding of single precision
        inverses = [lapack.dtrtri(np.linalg.cholesky(each), lower=1)[0] for each in precisions]
        self.roots = np.array(inverses) * scales.T
        """For each class, R such that R'R is the core's covariance."""
        self.diagonal = 1 / (self.curvatures + 1 / variances)
        self.diagonal[self.core] = np.einsum("kij,kij->jk", self.roots, self.roots)

    def times(self, vectors: np.ndarray) -> np.ndarray:
        """`vectors` has a column for each class or, with two classes, any number of them."""
        product = vectors * self.diagonal
        whitened = self.roots @ vectors[self.core].T[:, :, None]
        product[self.core] = (self.roots.mT @ whitened)[:, :, 0].T
        return product

    def draw(self, generator: np.random.Generator) -> np.ndarray:
        """A departure from the most probable coefficients."""
        noise = generator.standard_normal(self.diagonal.shape)
        departure = noise * np.sqrt(self.diagonal)
        departure[self.core] = (self.roots.mT @ noise[self.core].T[:, :, None])[:, :, 0].T
        return departure


class Fit:
    """The terms' shapes and coefficients, laid end to end. `store` hands them back."""

    def __init__(self, likelihood: Likelihood, terms: Sequence[Term]) -> None:
        self.likelihood, self.terms = likelihood, list(terms)
        self.cell_starts = np.cumsum([0, *(term.shapes.shape[0] for term in terms)])
        self.shape_starts = np.cumsum([0, *(term.shapes.shape[1] for term in terms)])
        self.shapes = self._block_diagonal()
        self.squared_shapes = self.shapes.power(2)
        self._transposed = self.shapes.T
        self.coefficients = np.concatenate([term.coefficients for term in terms])
        self.widths = np.concatenate([term.widths for term in terms])
        # The odds of two classes take the coefficients of both.
        self.ceilings = np.concatenate([term.ceilings for term in terms]) / min(
            2, likelihood.n_scores
        )
        self.log_scales = np.concatenate([term.log_scales for term in terms])
        tables = self.shapes @ self.coefficients
        list(likelihood.each(lambda block: block.lay_out(terms, self.cell_starts, tables)))
        self.measure_curvature()

    @property
    def variances(self) -> np.ndarray:
        """The prior's, as a column."""
        return np.minimum(np.exp(2 * self.log_scales).repeat(self.widths), self.ceilings)[:, None]

    def measure_curvature(self) -> None:
        self.covariance = Covariance(self)

    def log_marginal_likelihood(self) -> float:
        """Less that of the intercept alone, by Laplace's approximation."""
        prior, covariance = prior_scores(self.likelihood.rows), self.covariance
        gain = self.likelihood.total(lambda block: block.gain_over(prior))
        narrowing = covariance.diagonal / self.variances
        roots = np.einsum("kii->ik", covariance.roots)
        narrowing[covariance.core] = roots**2 / self.variances[covariance.core]
        prices = self.coefficients**2 / self.variances - np.log(narrowing)
        return float(gain - prices[1:].sum() / 2)

    def gradient(self) -> np.ndarray:
        by_cell = self.likelihood.total(lambda block: block.transposed @ block.residuals)
        return self._transposed @ by_cell - self.coefficients / self.variances

    def maximise(self, most_steps: int, tolerance: float) -> None:
        """Conjugate gradients (Polak-Ribière), with the covariance as the preconditioner."""
        direction = last_gradient = np.zeros_like(self.coefficients)
        last_promise = np.inf
        for _ in range(most_steps):
            gradient = self.gradient()
            newton = self.covariance.times(gradient)
            promise = np.vdot(gradient, newton)
            if promise < tolerance:
                return
            kept = max(0, np.vdot(gradient - last_gradient, newton) / last_promise)
            conjugate = newton + kept * direction
            direction = conjugate if np.vdot(gradient, conjugate) > 0 else newton
            last_gradient, last_promise = gradient, promise
            self.search_line(direction)

    def search_line(self, direction: np.ndarray, longest: float = np.inf) -> None:
        """Newton's method along a direction, kept inside the bracket found so far."""
        tables, scaled = self.shapes @ direction, direction / self.variances
        pull, stiffness = np.vdot(self.coefficients, scaled), np.vdot(direction, scaled)
        slope, bend = self.likelihood.total(lambda block: block.aim(tables))
        slope, bend = slope - pull, bend + stiffness
        step, low, high, first_slope = 0.0, 0.0, np.inf, slope
        for _ in range(12):
            step += slope / bend
            step = min(step if low < step < high else (low + high) / 2, longest)
            slope, bend = self.likelihood.total(methodcaller("move", step))
            slope, bend = slope - pull - step * stiffness, bend + stiffness
            if abs(slope) < 0.2 * first_slope or (slope > 0 and step == longest):
                break
            low, high = (step, high) if slope > 0 else (low, step)
        self.coefficients = self.coefficients + step * direction

    def move_to(self, coefficients: np.ndarray) -> None:
        tables = self.shapes @ (coefficients - self.coefficients)
        list(self.likelihood.each(lambda block: (block.aim(tables), block.move(1.0))))
        self.coefficients = coefficients

    def store(self) -> None:
        coefficients = np.split(self.coefficients, self.shape_starts[1:-1])
        start = 0
        for term, own in zip(self.terms, coefficients, strict=True):
            term.coefficients = own
            term.log_scales = self.log_scales[start : start + len(term.widths)]
            start += len(term.widths)

    def by_term(self, cells: np.ndarray) -> list[np.ndarray]:
        return np.split(cells, self.cell_starts[1:-1])

    def chosen_shapes(self, ascending: np.ndarray) -> ChosenShapes:
        columns = self.shapes[:, ascending].tocsc()
        ends = np.searchsorted(ascending, self.shape_starts)
        shape_of = np.arange(len(ascending)).repeat(np.diff(columns.indptr))
        chosen = []
        for term in np.flatnonzero(np.diff(ends)).tolist():
            first, last = ends[term : term + 2]
            low, high = self.cell_starts[term : term + 2]
            span = slice(columns.indptr[first], columns.indptr[last])
            dense = np.zeros((last - first, high - low), np.float32)
            dense[shape_of[span] - first, columns.indices[span] - low] = columns.data[span]
            chosen.append((term, dense))
        return chosen

    def _block_diagonal(self) -> csr_array:
        """SciPy's `block_diag` converts every block twice, and takes longer than a small fit."""
        blocks = [term.shapes for term in self.terms]
        columns = [b.indices + start for b, start in zip(blocks, self.shape_starts, strict=False)]
        ends = np.cumsum(np.concatenate([[0], *(np.diff(block.indptr) for block in blocks)]))
        entries = np.concatenate([block.data for block in blocks]), np.concatenate(columns), ends
        return csr_array(entries, shape=(self.cell_starts[-1], self.shape_starts[-1]))
