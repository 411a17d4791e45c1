"""Gaussian and linear models for a population of masks, from each fold's means and cross-products.

Each takes the scikit-learn estimator that it reproduces, the training rows, their `targets` (a column
of 0 and 1 for each class, or the outcome) and the test rows. A call gives (target, individual, test row).
"""

from functools import cache
from typing import Any

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis

from evosift.kernels.subset_models import full_log_densities, linear_outputs, naive_log_densities
from evosift.selection.folds import by_column

_KEPT_WHOLE = 600
"""Up to this many columns, all cross-products are kept. In wider tables each subset computes its own."""


def _products(centred: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The kernels' `products` and `centred`, one of which is empty."""
    if centred.shape[1] <= _KEPT_WHOLE:
        return np.ascontiguousarray(centred.T @ centred), np.empty((0, 0))
    return np.empty((0, 0)), by_column(centred)


def _filled(values: np.ndarray, individuals: int, rows: int) -> np.ndarray:
    return np.full((len(values), individuals, rows), values[:, None, None])


class LeastSquares:
    """`LinearRegression`, `Ridge`, and `RidgeClassifier`, which regresses on each class's indicator."""

    def __init__(self, estimator: Any, train: np.ndarray, targets: np.ndarray, test: np.ndarray) -> None:
        alpha = float(getattr(estimator, "alpha", 0.0))
        centre, self._intercepts = train.mean(axis=0), targets.mean(axis=0)
        centred = train - centre
        # `LinearRegression` ignores directions whose singular values are relatively under `tol`.
        cutoff = 0.0 if alpha else 100 * getattr(estimator, "tol", 1e-6) ** 2
        sides = by_column(centred.T @ (targets - self._intercepts))
        self._system = *_products(centred), alpha, cutoff, sides, by_column(test - centre)
        self._varies, self._rows = np.ptp(train, axis=0) > 0, len(test)

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        predictions = _filled(self._intercepts, len(masks), self._rows)
        linear_outputs(*self._system, masks & self._varies, predictions)
        return predictions


class PooledGaussian:
    """`LinearDiscriminantAnalysis`: log-posteriors, up to a constant for each row."""

    def __init__(self, _estimator: Any, train: np.ndarray, targets: np.ndarray, test: np.ndarray) -> None:
        centre, counts = train.mean(axis=0), targets.sum(axis=0)
        centred = train - centre
        means = targets.T @ centred / counts[:, None]
        within = (centred - targets @ means) / np.sqrt(len(train) - _pooled_ddof() * len(counts))
        # The estimator ignores a column that varies only between classes, if its sums are exact. Otherwise it
        # fits the rounding error, and such subsets are left to it.
        flat = np.abs(within).max(axis=0) <= 1e-9 * np.abs(centred).max(axis=0)
        within[:, flat] = 0
        self._varies = np.ptp(train, axis=0) > 0
        self._varies[flat] &= (train[:, flat] % 1 != 0).any(axis=0)
        # The means join the test rows: a class's intercept is minus half the output at its own mean.
        rows = by_column(np.concatenate([test - centre, means]))
        self._system = *_products(within), 0.0, 0.0, by_column(means.T), rows
        self._log_priors, self._rows = np.log(counts / len(train)), len(test)

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        labels = np.arange(len(self._log_priors))
        outputs = np.zeros((len(labels), len(masks), self._rows + len(labels)))
        linear_outputs(*self._system, masks & self._varies, outputs)
        intercepts = self._log_priors[:, None] - outputs[labels, :, self._rows + labels] / 2
        return outputs[:, :, : self._rows] + intercepts[:, :, None]


class FullGaussian:
    """`QuadraticDiscriminantAnalysis`: log-posteriors, or NaN where its own fit would refuse the subset."""

    def __init__(self, estimator: Any, train: np.ndarray, targets: np.ndarray, test: np.ndarray) -> None:
        members = [train[target > 0] for target in targets.T]
        ridge, floor, columns = float(estimator.reg_param), float(estimator.tol), by_column(test)
        self._systems = []
        for rows in members:
            mean, scale = rows.mean(axis=0), np.sqrt((1 - ridge) / (len(rows) - _class_ddof()))
            self._systems.append((*_products((rows - mean) * scale), ridge, floor, mean, columns))
        self._log_priors, self._rows = np.log(targets.mean(axis=0)), len(test)
        self._smallest_class = min(map(len, members))

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        posteriors, refused = (
            _filled(self._log_priors, len(masks), self._rows),
            masks.sum(axis=1) > self._smallest_class,
        )
        for system, posterior in zip(self._systems, posteriors, strict=True):
            full_log_densities(*system, masks & ~refused[:, None], posterior)
        posteriors[:, refused] = np.nan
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
        posteriors = _filled(self._log_priors, len(masks), self._test.shape[1])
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
