"""How large an effect the data could have shown, for when nothing was found."""

from dataclasses import dataclass

from scipy.special import ndtri

from evosift.outcomes.base import Outcome
from evosift.stats.evidence import THRESHOLD, subset_bits

POWER = 0.8
_FORM_BITS = {1: 2.0, 2: 4.0, 3: 13.0}
"""Roughly what a rule's family, cuts and operators add to its code length, by its number of columns."""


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
        bits = THRESHOLD + subset_bits(columns, size) + _FORM_BITS[size]
        # The root of twice the log-likelihood ratio is near normal, with variance 1.
        nats_per_row = (ndtri(POWER) - ndtri(2.0**-bits / 2)) ** 2 / (2 * units)
        shift = outcome.detectable_shift(values, nats_per_row)
        effects.append(
            Detectable(size, mean - shift, mean + shift) if shift else Detectable(size, None, None)
        )
    return effects
