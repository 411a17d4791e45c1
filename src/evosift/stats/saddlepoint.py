"""The tail of a weighted sum of residuals, where the normal one is wrong: rare outcomes and heavy tails."""

from dataclasses import dataclass

import numpy as np
import scipy

_NEAR_NORMAL = 2.0
"""Below this z, the normal tail serves, and the saddlepoint formula is unstable."""
_BINS_A_UNIT = 6
_MOST_EVENTS = 14
_ROWS_A_STRATUM, _MOST_STRATA = 200, 8


@dataclass(frozen=True)
class ResidualLaw:
    """The values that a residual can take under the null model, and their chances.

    Both are shaped (values, rows), or (values, 1) if all rows share one law. Its mean is 0.
    """

    values: np.ndarray
    chances: np.ndarray

    @classmethod
    def bernoulli(cls, expected: np.ndarray) -> "ResidualLaw":
        expected = expected.clip(1e-12, 1 - 1e-12)
        return cls(np.array([-expected, 1 - expected]), np.array([1 - expected, expected]))

    @classmethod
    def poisson(cls, expected: np.ndarray) -> "ResidualLaw":
        """For means of up to about 5."""
        counts = np.arange(_MOST_EVENTS + 1.0)[:, None]
        chances = np.cumprod(np.where(counts > 0, np.maximum(expected, 1e-12) / np.maximum(counts, 1), 1), 0)
        chances = chances / chances.sum(axis=0)
        return cls(counts - (counts * chances).sum(axis=0), chances)

    @classmethod
    def empirical(cls, residuals: np.ndarray) -> "ResidualLaw":
        """Each row draws one of the observed residuals, as in SPACox."""
        values, counts = _condensed(residuals - residuals.mean())
        return cls(values[:, None], counts[:, None] / len(residuals))

    @classmethod
    def stratified(cls, residuals: np.ndarray, deviations: np.ndarray) -> "ResidualLaw":
        """Each row draws a standardised residual from the rows with a standard deviation like its own."""
        rows, standard = len(residuals), residuals / deviations
        count = int(np.clip(rows // _ROWS_A_STRATUM, 1, _MOST_STRATA))
        strata = np.searchsorted(np.sort(deviations), deviations) * count // rows
        bins = np.unique(_bins(standard), return_inverse=True)[1]
        sizes, sums = (
            np.bincount(bins * count + strata, by, (bins.max() + 1) * count).reshape(-1, count)
            for by in (None, standard)
        )
        chances, values = sizes / np.maximum(sizes.sum(axis=0), 1), sums / np.maximum(sizes, 1)
        values = (values - (values * chances).sum(axis=0)) * (sizes > 0)
        return cls(values[:, strata] * deviations, chances[:, strata])


def saddlepoint_z(multipliers: np.ndarray, z: float, law: ResidualLaw) -> float:
    """The normal deviate with the tail that `multipliers @ residuals` has at `z` standard deviations.

    It is Barndorff-Nielsen's r*, or Chernoff's bound where that is tighter, as at the edge of the support.
    """
    if abs(z) < _NEAR_NORMAL:
        return abs(z)
    is_shared = law.values.shape[1] == 1
    multipliers, counts = _condensed(multipliers) if is_shared else (multipliers, np.ones(len(multipliers)))
    terms = np.sign(z) * multipliers * law.values
    terms /= np.sqrt((law.chances * terms**2).sum(axis=0) @ counts) + 1e-300
    highest, target = terms.max(axis=0), abs(z)
    below = terms - highest
    low, high, tilt = 0.0, np.inf, min(target, 3 / (highest.max() + 1e-300))
    for _ in range(40):
        tilted = law.chances * np.exp(tilt * below)
        total = tilted.sum(axis=0)
        tilted *= below
        means = tilted.sum(axis=0) / total
        miss = (means + highest) @ counts - target
        variance = max(((tilted * below).sum(axis=0) / total - means**2) @ counts, 1e-300)
        rate, reached = tilt * target - (np.log(total) + tilt * highest) @ counts, tilt
        if miss**2 < 1e-4 * variance or variance < 1e-12:
            break
        low, high = (low, tilt) if miss > 0 else (tilt, high)
        step = min(tilt - miss / variance, 3 * tilt)
        tilt = step if low < step < high else (low + high) / 2
    root = np.sqrt(2 * max(rate, 1e-12))
    adjusted = root + np.log(reached * np.sqrt(variance) / root) / root
    return max(-float(scipy.special.ndtri_exp(min(scipy.special.log_ndtr(-adjusted), -rate))), 0.0)


def _bins(values: np.ndarray) -> np.ndarray:
    """They widen with the distance from 0."""
    bins = np.rint(_BINS_A_UNIT * np.arcsinh(values / (values.std() + 1e-300))).astype(np.intp)
    return bins - bins.min()


def _condensed(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A few dozen values with their counts."""
    bins = _bins(values)
    counts = np.bincount(bins)
    return np.bincount(bins, values)[counts > 0] / counts[counts > 0], counts[counts > 0].astype(float)
