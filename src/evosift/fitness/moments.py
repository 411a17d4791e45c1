"""Gaussian and linear models for a population of masks, from each fold's means and cross-products.

Each takes the scikit-learn estimator that it stands in for, the training rows, their `targets` (a column
of 0 and 1 for each class, or the outcome) and the test rows. A call gives (target, individual, test row).
"""

from functools import cache
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

from evosift.fitness.folds import by_column
from evosift.kernels.subset_models import full_log_densities, naive_log_densities, solve_subsets

_KEPT_WHOLE = 600
"""Up to this many columns, all cross-products are kept. Wider tables compute those that a call needs."""


class _Products:
    """Cross-products of centred columns, times `scale`, plus `ridge` on the diagonal."""

    def __init__(self, centred: np.ndarray, scale: float, ridge: float | np.ndarray) -> None:
        self._scale, self._ridge = scale, np.broadcast_to(ridge, centred.shape[1])
        self._whole = self._of(centred, self._ridge) if centred.shape[1] <= _KEPT_WHOLE else None
        self._centred = centred if self._whole is None else centred[:0]

    def _of(self, centred: np.ndarray, ridge: np.ndarray) -> np.ndarray:
        return self._scale * (centred.T @ centred) + np.diag(ridge)

    def within(self, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The columns that any mask uses, the masks narrowed to those, and their cross-products."""
        used = np.flatnonzero(masks.any(axis=0))
        if self._whole is None:
            products = self._of(self._centred[:, used], self._ridge[used])
        else:
            products = self._whole.take(used, axis=0).take(used, axis=1)
        return used, masks.take(used, axis=1), products


class _Linear:
    """Solves the normal equations of each subset. A constant column gets no weight."""

    def __init__(self, products: _Products, sides: np.ndarray, varies: np.ndarray, cutoff: float) -> None:
        self._products, self._sides, self._varies, self._cutoff = products, sides, varies, cutoff

    def __call__(self, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The columns in use, and coefficients for them shaped (target, individual, column)."""
        used, masks, gram = self._products.within(masks & self._varies)
        solutions = np.zeros((len(masks), len(self._sides), len(used)))
        solve_subsets(gram, self._sides.take(used, axis=1), masks, self._cutoff, solutions)
        return used, np.ascontiguousarray(solutions.transpose(1, 0, 2))


class LeastSquares:
    """`LinearRegression`, `Ridge`, and `RidgeClassifier`, which regresses on each class's indicator."""

    def __init__(self, estimator: Any, train: np.ndarray, targets: np.ndarray, test: np.ndarray) -> None:
        alpha = float(getattr(estimator, "alpha", 0.0))
        centre, self._intercepts = train.mean(axis=0), targets.mean(axis=0)
        centred = train - centre
        # `LinearRegression` ignores directions whose singular values are relatively under `tol`.
        cutoff = 0.0 if alpha else 100 * getattr(estimator, "tol", 1e-6) ** 2
        sides = (targets - self._intercepts).T @ centred
        self._solve = _Linear(_Products(centred, 1.0, alpha), sides, np.ptp(train, axis=0) > 0, cutoff)
        self._test = by_column(test - centre)

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        used, coefficients = self._solve(masks)
        predictions = coefficients @ self._test[used]
        predictions += self._intercepts[:, None, None]
        return predictions


class PooledGaussian:
    """`LinearDiscriminantAnalysis`: log-posteriors, up to a constant for each row."""

    def __init__(self, _estimator: Any, train: np.ndarray, targets: np.ndarray, test: np.ndarray) -> None:
        centre, counts = train.mean(axis=0), targets.sum(axis=0)
        centred = train - centre
        self._means = targets.T @ centred / counts[:, None]
        within = centred - targets @ self._means
        scale = 1 / (len(train) - _pooled_ddof() * len(counts))
        # A column that varies only between classes is left to the estimator: its variance here is rounding.
        within[:, np.abs(within).max(axis=0) < 1e-9 * np.abs(centred).max(axis=0)] = 0
        self._solve = _Linear(_Products(within, scale, 0.0), self._means, np.ptp(train, axis=0) > 0, 0.0)
        self._log_priors, self._test = np.log(counts / len(train)), by_column(test - centre)

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        used, coefficients = self._solve(masks)
        posteriors = coefficients @ self._test[used]
        posteriors += self._log_priors[:, None, None] - 0.5 * coefficients @ self._means[:, used, None]
        return posteriors


class FullGaussian:
    """`QuadraticDiscriminantAnalysis`: log-posteriors, or NaN where its own fit would refuse the subset."""

    def __init__(self, estimator: Any, train: np.ndarray, targets: np.ndarray, test: np.ndarray) -> None:
        members = [train[target > 0] for target in targets.T]
        ridge = float(estimator.reg_param)
        self._means = [rows.mean(axis=0) for rows in members]
        self._covariances = [
            _Products(rows - mean, (1 - ridge) / (len(rows) - _class_ddof()), ridge)
            for rows, mean in zip(members, self._means, strict=True)
        ]
        self._log_priors, self._smallest_class = np.log(targets.mean(axis=0)), min(map(len, members))
        self._test, self._floor = by_column(test), float(estimator.tol)

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        posteriors = np.zeros((len(self._means), len(masks), self._test.shape[1]))
        for mean, products, posterior in zip(self._means, self._covariances, posteriors, strict=True):
            used, narrowed, covariance = products.within(masks)
            centred = self._test[used] - mean[used, None]
            full_log_densities(covariance, centred, narrowed, self._floor, posterior)
        posteriors[:, masks.sum(axis=1) > self._smallest_class] = np.nan
        posteriors += self._log_priors[:, None, None]
        return posteriors


class NaiveGaussian:
    """`GaussianNB`: log-posteriors, up to a constant for each row."""

    def __init__(self, estimator: Any, train: np.ndarray, targets: np.ndarray, test: np.ndarray) -> None:
        members = [train[target > 0] for target in targets.T]
        self._means = np.array([rows.mean(axis=0) for rows in members])
        self._variances = np.array([rows.var(axis=0) for rows in members])
        self._smoothing = estimator.var_smoothing * train.var(axis=0)
        self._log_priors, self._test = np.log(targets.mean(axis=0)), by_column(test)

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        posteriors = np.empty((len(self._means), len(masks), self._test.shape[1]))
        posteriors[:] = self._log_priors[:, None, None]
        naive_log_densities(self._means, self._variances, self._smoothing, self._test, masks, posteriors)
        return posteriors


# Releases of scikit-learn differ on whether a covariance divides by n or by its degrees of freedom.
# In this table each class has a sum of squares of 2, so the variance is 1 or 2, and the means are 2 apart.
_PROBE = [[0.0], [2.0], [2.0], [4.0]], [0, 0, 1, 1]


@cache
def _pooled_ddof() -> int:
    return round(2 / LinearDiscriminantAnalysis().fit(*_PROBE).coef_[0, 0]) - 1


@cache
def _class_ddof() -> int:
    return round(QuadraticDiscriminantAnalysis().fit(*_PROBE).scalings_[0][0]) - 1
