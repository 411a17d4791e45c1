"""How large an effect the data could have shown, for when nothing was found."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import entr, ndtri

from evosift.fitness.evidence import THRESHOLD, subset_bits
from evosift.study.outcome import Outcome

POWER = 0.8
# Roughly what a cut and an operator add to a rule's code length.
_BITS_PER_CONDITION = 3.0


@dataclass(frozen=True)
class Detectable:
    """A rule that splits the rows in half would usually be found if it parted the outcome this far."""

    columns: int
    low: float | None
    high: float | None
    """The two halves' rates, or means. None if no effect would have been enough."""


def detectable_effects(outcome: Outcome, units: float, columns: int) -> list[Detectable]:
    """For rules of one to three columns. Rates are those of the second class, or of the commonest of many."""
    values = outcome.values
    if outcome.classes is not None:
        values = values == (1 if len(outcome.classes) == 2 else np.bincount(values).argmax())
    mean, effects = float(values.mean()), []
    for size in range(1, min(3, columns) + 1):
        bits = THRESHOLD + subset_bits(columns, size) + _BITS_PER_CONDITION * size + np.log2(units) / 2
        # The root of twice the log-likelihood ratio is near normal, with variance 1.
        nats_per_row = (np.sqrt(2 * np.log(2) * bits) + ndtri(POWER)) ** 2 / (2 * units)
        if outcome.classes is None:
            shift = float(values.std() * np.sqrt(1 - np.exp(-2 * nats_per_row)))
        else:
            shift = _rate_shift(mean, nats_per_row)
        effects.append(
            Detectable(size, mean - shift, mean + shift) if shift else Detectable(size, None, None)
        )
    return effects


def _rate_shift(rate: float, nats: float) -> float:
    def shortfall(shift: float) -> float:
        return nats - _entropy(rate) + (_entropy(rate - shift) + _entropy(rate + shift)) / 2

    widest = min(rate, 1 - rate)
    return float(brentq(shortfall, 0, widest)) if shortfall(widest) < 0 else 0.0


def _entropy(rate: float) -> float:
    return float(entr(np.clip([rate, 1 - rate], 0, 1)).sum())
