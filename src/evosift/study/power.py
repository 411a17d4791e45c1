"""How large an effect the data could have shown, for when nothing was found."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from evosift.outcomes.base import Outcome
from evosift.stats.evidence import THRESHOLD, subset_bits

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
    values = outcome.summary()[1]
    mean, effects = float(values.mean()), []
    for size in range(1, min(3, columns) + 1):
        bits = THRESHOLD + subset_bits(columns, size) + _BITS_PER_CONDITION * size + np.log2(units) / 2
        # The root of twice the log-likelihood ratio is near normal, with variance 1.
        nats_per_row = (np.sqrt(2 * np.log(2) * bits) + ndtri(POWER)) ** 2 / (2 * units)
        shift = outcome.detectable_shift(values, nats_per_row)
        effects.append(
            Detectable(size, mean - shift, mean + shift) if shift else Detectable(size, None, None)
        )
    return effects
