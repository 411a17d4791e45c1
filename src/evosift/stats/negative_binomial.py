"""The negative binomial model of counts (NB2): variance = mean + mean^2 / shape."""

from dataclasses import dataclass

import numpy as np
import scipy

from evosift.caching import cached_property

POISSON_SHAPE = 1e7
"""The largest shape, at which the model is Poisson's."""
_LEAST_SHAPE, _MOST_STEPS = 1e-4, 40


@dataclass(frozen=True)
class NegativeBinomial:
    """The model at given means, with the shape that fits them best."""

    distinct: np.ndarray
    """The counts that occur. Gamma functions are slow, and are taken of these alone."""
    places: np.ndarray
    """Each row's position in `distinct`."""
    means: np.ndarray
    weights: np.ndarray

    @cached_property
    def _counts(self) -> np.ndarray:
        return self.distinct[self.places]

    @cached_property
    def shape(self) -> float:
        """Newton's method on its logarithm, from the moment estimate, and kept within a bracket."""
        excess = self.weights @ ((self._counts - self.means) ** 2 - self._counts)
        if excess <= 0:
            return POISSON_SHAPE
        low, high = np.log(_LEAST_SHAPE), np.log(POISSON_SHAPE)
        log = float(np.clip(np.log(self.weights @ self.means**2 / excess), low + 1, high - 1))
        for _ in range(_MOST_STEPS):
            shape = np.exp(log)
            slope = shape * self.weights @ self._shape_scores(shape)
            curvature = shape**2 * self._shape_information(shape) - slope
            low, high = (log, high) if slope > 0 else (low, log)
            step = np.clip(slope / curvature, -2, 2) if curvature > 0 else np.sign(slope)
            log = log + step if low <= log + step <= high else (low + high) / 2
            if abs(step * slope) < 1e-5 or high - low < 1e-3:
                break
        return float(np.exp(log))

    def losses(self) -> np.ndarray:
        shape, counts = self.shape, self._counts
        ways = (
            scipy.special.gammaln(self.distinct + shape)
            - scipy.special.gammaln(shape)
            - scipy.special.gammaln(self.distinct + 1)
        )
        odds = self.means / shape
        return (counts + shape) * np.log1p(odds) - counts * np.log(odds) - ways[self.places]

    def information(self, design: np.ndarray) -> np.ndarray:
        """The observed information on the features, less what fitting the shape takes."""
        shape, means = self.shape, self.means
        curvatures = self.weights * means * shape * (shape + self._counts) / (shape + means) ** 2
        shared = self._shared(design)
        return (design * curvatures) @ design.T - np.outer(shared, self._loadings(shared))

    def score_residuals(self, design: np.ndarray) -> np.ndarray:
        """Each row's weighted part of the score, less what it does through the shape, as features by rows."""
        parts = design * ((self._counts - self.means) / (1 + self.means / self.shape))
        parts += np.outer(self._loadings(self._shared(design)), self._shape_scores(self.shape))
        return parts * self.weights

    def _shared(self, design: np.ndarray) -> np.ndarray:
        means = self.means
        return design @ (self.weights * means * (self._counts - means) / (self.shape + means) ** 2)

    def _loadings(self, shared: np.ndarray) -> np.ndarray:
        """How the best shape moves with each coefficient. At its limit, it stays."""
        information = self._shape_information(self.shape)
        return shared / information if self.shape < POISSON_SHAPE / 100 and information > 0 else 0 * shared

    def _shape_scores(self, shape: float) -> np.ndarray:
        gammas = (scipy.special.digamma(self.distinct + shape) - scipy.special.digamma(shape))[self.places]
        return gammas - np.log1p(self.means / shape) + (self.means - self._counts) / (shape + self.means)

    def _shape_information(self, shape: float) -> float:
        gammas, total = (
            (scipy.special.zeta(2, shape) - scipy.special.zeta(2, self.distinct + shape))[self.places],
            shape + self.means,
        )
        return float(
            self.weights
            @ (gammas - (self.means + shape * (self._counts - self.means) / total) / (shape * total))
        )
