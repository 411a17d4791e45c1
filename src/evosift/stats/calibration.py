"""Calibration's slope and intercept: whether predictions are too extreme, and too high or low."""

from collections.abc import Callable

import numpy as np

from evosift.stats.folds import Folds
from evosift.stats.regression import FullLikelihood, Regression
from evosift.stats.scores import Estimate, row_shares, symmetric

_STEP, _WIDEST = 1e-4, 2.0**12


def calibration_slope(
    totals: np.ndarray, likelihood: FullLikelihood, weights: np.ndarray | None, units: np.ndarray | None
) -> Estimate | None:
    """The outcome's coefficient on the model's totals; None if they are constant, or separate it."""
    if not np.ptp(totals):
        return None
    fit = Regression(((totals - totals.mean()) / totals.std())[None], likelihood, weights, units)
    if fit.is_separated(0):
        return None
    wald = fit.coefficient(0)
    return Estimate(*(float(value / totals.std()) for value in (wald.value, *wald.interval)))


def calibration_intercept(
    predicted: Callable[[float], np.ndarray], observed: np.ndarray, folds: Folds, weights: np.ndarray | None
) -> Estimate | None:
    """The shift of all totals at which the `predicted` mean is the observed one; None if there is none."""
    from scipy.optimize import brentq

    parts = row_shares(weights, len(observed))

    def excess(shift: float) -> float:
        return float(parts @ (predicted(shift) - observed))

    reach = 1.0
    while not excess(-reach) < 0 < excess(reach):
        if (reach := 2 * reach) > _WIDEST:
            return None
    shift = float(brentq(excess, -reach, reach))
    steepness = (excess(shift + _STEP) - excess(shift - _STEP)) / (2 * _STEP)
    return symmetric(shift, parts * (observed - predicted(shift)) / steepness, folds)
