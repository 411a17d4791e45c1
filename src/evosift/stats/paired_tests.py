"""Whether one method beats another across the same folds."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit


class Gain(NamedTuple):
    gain: float
    low: float
    high: float
    p_value: float


def paired_test(differences: np.ndarray, overlap: float) -> Gain:
    """The mean difference, its 95% interval and a two-sided p-value, by Nadeau and Bengio's t-test.

    `overlap` is the ratio of held-out to training rows. With 0 this is Student's test, for independent folds.
    """
    count, gain = len(differences), float(differences.mean())
    error = float(np.sqrt(differences.var(ddof=1) * (1 / count + overlap)))
    if error < 1e-12:
        # Folds that agree exactly give no spread to judge by, so only their signs count.
        return Gain(gain, gain, gain, 2.0 ** (1 - count) if abs(gain) > 1e-12 else 1.0)
    reach = error * float(stdtrit(count - 1, 0.975))
    return Gain(gain, gain - reach, gain + reach, float(2 * stdtr(count - 1, -abs(gain) / error)))


def holm(p_values: np.ndarray) -> np.ndarray:
    """P-values raised so that the chance of any false finding among them stays at the stated level."""
    order = np.argsort(p_values)
    raised = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(raised, 1.0)[np.argsort(order)]
