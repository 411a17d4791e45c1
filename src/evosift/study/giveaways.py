"""Columns that nearly give the outcome away."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import bdtrc

from evosift.data.association import explained
from evosift.data.binning import Binned
from evosift.outcomes.base import Outcome
from evosift.stats.folds import Folds

# The best honest measurements reach about 0.7 for a class and 0.8 for a number.
GIVES_AWAY_CLASS, GIVES_AWAY_NUMBER = 0.8, 0.9


@dataclass(frozen=True)
class Giveaway:
    column: Hashable
    by: Literal["values", "gaps"]
    detail: str


def find_giveaways(binned: Binned, outcome: Outcome, folds: Folds) -> list[Giveaway]:
    """Columns that settle the outcome almost alone, or whose being filled in settles it for many rows."""
    outcome = outcome.revealed()
    table, is_class = binned.table, outcome.is_categorical
    least = GIVES_AWAY_CLASS if is_class else GIVES_AWAY_NUMBER
    shares = explained(binned, outcome.values, is_class, folds.of_row, least)
    found = []
    for position, column in enumerate(table.columns):
        detail = (
            _telling_gaps(np.isnan(table.values[position]), outcome, folds) if binned.gaps[position] else ""
        )
        if detail:
            found.append(Giveaway(column.name, "gaps", detail))
        elif shares[position] >= least:
            detail = f"alone it explains {shares[position]:.0%} of the variation in held-out rows"
            found.append(Giveaway(column.name, "values", detail))
    return found


def _telling_gaps(is_gap: np.ndarray, outcome: Outcome, folds: Folds) -> str:
    """Describe the filled-in or the empty rows if nearly all have one class that is far rarer elsewhere.

    They must also carry a twentieth of the outcome's information, and be too many for chance.
    """
    if outcome.classes is None or is_gap.all():
        return ""
    surprise = -np.log(np.bincount(outcome.values) / len(is_gap))[outcome.values]
    for side, state in ((~is_gap, "filled in"), (is_gap, "empty")):
        counts = np.bincount(outcome.values[side])
        code, purity = counts.argmax(), counts.max() / counts.sum()
        elsewhere = np.mean(outcome.values[~side] == code)
        if purity < 0.97 or elsewhere > 0.75 or surprise[side].sum() < 0.05 * surprise.sum():
            continue
        units = len(np.unique(folds.units[side]))
        if bdtrc(int(purity * units) - 1, units, elsewhere) < 1e-9:
            return (
                f"of the {counts.sum():,} rows where it is {state}, {counts.max():,} have "
                f"{outcome.name} = {outcome.classes[code]}, against {elsewhere:.0%} of the others"
            )
    return ""
