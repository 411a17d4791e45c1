"""`LogisticRegression` for a population of masks: its own loss and optimiser, without its checks."""

from typing import Any

import numpy as np
from scipy.optimize import fmin_l_bfgs_b
from scipy.special import expit

from evosift.selection.folds import by_column


class Logistic:
    """Log-posteriors, up to a constant for each row. L-BFGS stops where the estimator's would."""

    def __init__(self, estimator: Any, train: np.ndarray, targets: np.ndarray, test: np.ndarray) -> None:
        self._train, self._test = (by_column(np.c_[rows, np.ones(len(rows))]) for rows in (train, test))
        self._classes = targets.shape[1]
        self._targets = by_column(targets[:, 1:] if self._classes == 2 else targets)
        self._penalty = 1 / estimator.C
        self._options = {"maxiter": estimator.max_iter, "pgtol": estimator.tol, "factr": 64, "maxls": 50}

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        outputs = np.zeros((self._classes, len(masks), self._test.shape[1]))
        channels = len(self._targets)
        for place, mask in enumerate(np.c_[masks, np.ones(len(masks), bool)]):
            design = self._train[mask]
            start = np.zeros(channels * len(design))
            coefficients = fmin_l_bfgs_b(self._loss, start, args=(design,), **self._options)[0]
            outputs[-channels:, place] = coefficients.reshape(channels, -1) @ self._test[mask]
        return outputs

    def _loss(self, flat: np.ndarray, design: np.ndarray) -> tuple[float, np.ndarray]:
        """The mean penalised loss and its gradient. The intercept comes last, and has no penalty."""
        coefficients, rows = flat.reshape(len(self._targets), -1), design.shape[1]
        totals, slopes = coefficients @ design, coefficients[:, :-1]
        if self._classes == 2:
            chances = expit(totals)
            normalisers = np.maximum(totals, 0) + np.log1p(np.exp(-np.abs(totals)))
        else:
            totals -= totals.max(axis=0)
            odds = np.exp(totals)
            chances, normalisers = odds / odds.sum(axis=0), np.log(odds.sum(axis=0))
        gradient = (chances - self._targets) @ design.T
        gradient[:, :-1] += self._penalty * slopes
        loss = (
            normalisers.sum() - np.vdot(totals, self._targets) + self._penalty * np.vdot(slopes, slopes) / 2
        )
        return loss / rows, gradient.ravel() / rows
