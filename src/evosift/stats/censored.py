"""Kaplan-Meier curves, and held-out figures for times that are censored."""

from dataclasses import dataclass

import numpy as np

from evosift.caching import cached_property
from evosift.stats.folds import Folds
from evosift.stats.scores import Estimate, row_shares, wilson


@dataclass(frozen=True)
class Censored:
    times: np.ndarray
    events: np.ndarray
    weights: np.ndarray

    def take(self, rows: np.ndarray) -> "Censored":
        return Censored(self.times[rows], self.events[rows], self.weights[rows])

    @cached_property
    def _tallies(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The distinct times, and at each the weight that is at risk, has the event, and is censored."""
        distinct, slots = np.unique(self.times, return_inverse=True)
        ended, lost = (np.bincount(slots, self.weights * side) for side in (self.events, ~self.events))
        return distinct, (ended + lost)[::-1].cumsum()[::-1] + 1e-300, ended, lost

    def survival(self, at: np.ndarray) -> np.ndarray:
        """Kaplan and Meier's chance of no event up to and including each time."""
        distinct, at_risk, ended, _ = self._tallies
        return np.r_[1, np.cumprod(1 - ended / at_risk)][np.searchsorted(distinct, at, "right")]

    def _followed(self, at: np.ndarray, is_inclusive: bool) -> np.ndarray:
        """The chance of not being censored yet. At a tie, events come first."""
        distinct, at_risk, ended, lost = self._tallies
        chances = np.r_[1, np.cumprod(1 - lost / np.maximum(at_risk - ended, 1e-300))]
        return np.maximum(chances[np.searchsorted(distinct, at, "right" if is_inclusive else "left")], 1e-12)

    def event_shares(self, by: float) -> np.ndarray:
        """For a row with the event by then, how many rows it stands for given the censoring; else 0."""
        return (self.events & (self.times <= by)) / self._followed(self.times, False)

    def brier_losses(self, chances: np.ndarray, at: np.ndarray) -> np.ndarray:
        """Graf's weighted squared errors of the chances of no event, as rows by times."""
        is_free = self.times[:, None] > at
        ended = ~is_free * self.event_shares(np.inf)[:, None]
        return ended * chances**2 + is_free / self._followed(at, True) * (1 - chances) ** 2

    def concordance(self, risks: np.ndarray, folds: Folds, until: float | None = None) -> Estimate | None:
        """Harrell's C; or Uno's, for events `until` some time. Like the AUC, it compares within folds."""
        parts = row_shares(self.weights, len(risks))
        leading = parts * (self.events if until is None else self.event_shares(until) ** 2)
        lead, pairs = np.zeros(len(risks)), np.zeros(len(risks))
        for _, rows in folds:
            # A row that is censored at the time of an event outlived it.
            ends = 2 * np.unique(self.times[rows], return_inverse=True)[1] + ~self.events[rows]
            ranks = np.unique(risks[rows].round(10), return_inverse=True)[1]
            for own, others, keys, order in (
                (leading[rows], parts[rows], ends, ranks),
                (parts[rows], leading[rows], ends.max() - ends, ranks.max() - ranks),
            ):
                pairs[rows] += own * _weight_after(keys, others, keys, np.full(len(keys), keys.max()))
                lead[rows] += own * _balance(keys, order, others)
        if pairs.sum() < 1e-14:
            return None
        won = (pairs + lead) / 2
        value = round(won.sum() / pairs.sum(), 12)
        influence = (won - value * pairs) / (pairs.sum() / 2)
        return wilson(value, influence, folds, len(np.unique(folds.units[self.events])))


def _weight_after(keys: np.ndarray, weights: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> np.ndarray:
    """The weight of the keys above each low, up to its high."""
    order = np.argsort(keys, kind="stable")
    totals, ordered = np.r_[0, weights[order].cumsum()], keys[order]
    return totals[np.searchsorted(ordered, highs, "right")] - totals[np.searchsorted(ordered, lows, "right")]


def _balance(keys: np.ndarray, ranks: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Among rows with a greater key, the weight of lower ranks less that of higher ones.

    Each pair is counted at the highest bit in which its ranks differ, so the work is not quadratic.
    """
    balance, span = np.zeros(len(keys)), keys.max() + 1
    for bit in range(int(ranks.max()).bit_length()):
        block = ranks >> bit
        other = (block ^ 1) * span
        found = _weight_after(block * span + keys, weights, other + keys, other + span - 1)
        balance += np.where(block & 1, found, -found)
    return balance
