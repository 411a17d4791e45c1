"""Intervals for an estimate that is reported only because it was large: the winner's curse."""

import numpy as np
from scipy.special import chdtri, ndtr, ndtri

_USUAL = float(ndtri(0.975))
_STEP = 0.005


def nearest_mean(z: float, bar: float) -> float:
    """The end nearer to 0 of a 95% interval for the mean of a normal `z`, given that |z| passed `bar`.

    A mean is accepted if 5% of the selected values would lie as far from it (Weinstein, Fithian and
    Benjamini's shortest acceptance regions). From `bar` + 1.96 on, that is the usual interval. The other end
    is always within the usual one.
    """
    if z - _USUAL >= bar or bar <= 0:
        return z - _USUAL
    bar = min(bar, z)
    means = np.arange(z - _USUAL, -_USUAL, -_STEP)
    selected = ndtr(means - bar) + ndtr(-bar - means)
    mirror = 2 * means - z
    farther = (
        ndtr(means - z)
        + ndtr(np.minimum(mirror, -bar) - means)
        + np.maximum(ndtr(mirror - means) - ndtr(bar - means), 0)
    )
    return float(means[farther >= 0.05 * selected].min(initial=z - _USUAL))


def chi_squared(bits: float, degrees: int) -> float:
    """The statistic whose tail is 2^-bits."""
    within_floats = float(np.clip(bits, 0, 900))
    return float(chdtri(degrees, 2.0**-within_floats) + 2 * np.log(2) * max(bits - within_floats, 0))
