"""Cox's partial likelihood with Efron's ties, its baseline hazard, and the test of proportional hazards."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from evosift.caching import cached_property
from evosift.stats.departures import unit_totals

_LOWEST_TOTAL = -200.0


class RiskSets:
    """Who is still followed at each event. Of m tied events, the kth sees the tied rows at 1 - k/m."""

    def __init__(self, times: np.ndarray, events: np.ndarray) -> None:
        order = np.lexsort((~events, times))
        self._last_first, ranks, places = order[::-1].copy(), np.argsort(order), np.flatnonzero(events[order])
        self.rows = order[places]
        """The rows that had the event, in order of time."""
        self.times, firsts, self.ties, self.counts = np.unique(
            times[self.rows], return_index=True, return_inverse=True, return_counts=True
        )
        first, count = places[firsts][self.ties], self.counts[self.ties]
        gone = (places - first) / count
        # A risk set is a mixture of two: with all the tied rows, and with none of them.
        self._parts = [
            (share, len(times) - start, np.searchsorted(start, ranks, "right"))
            for share, start in ((1 - gone, first), (gone, first + count))
            if share.any() or start is first
        ]

    def sums(self, values: np.ndarray) -> np.ndarray:
        """For each event, the total of the rows at risk. Rows and events run along the last axis."""
        tails = _running(values.take(self._last_first, axis=-1))
        return reduce(add, (share * tails.take(sizes, axis=-1) for share, sizes, _ in self._parts))

    def accumulated(self, values: np.ndarray) -> np.ndarray:
        """For each row, the total over the events at which it was at risk."""
        return reduce(add, (_running(share * values).take(met, axis=-1) for share, _, met in self._parts))

    def tied_mean(self, values: np.ndarray) -> np.ndarray:
        return (np.bincount(self.ties, values, len(self.counts)) / self.counts)[self.ties]


@dataclass(frozen=True)
class Cox:
    """The model at given log hazard ratios, with the baseline hazard that fits them best."""

    sets: RiskSets
    totals: np.ndarray
    weights: np.ndarray

    @cached_property
    def _logs(self) -> np.ndarray:
        return np.maximum(self.totals - self.totals.max(), _LOWEST_TOTAL)

    @cached_property
    def _risks(self) -> np.ndarray:
        return np.exp(self._logs)

    @cached_property
    def _at_risk(self) -> np.ndarray:
        return self.sets.sums(self._risks * self.weights)

    @cached_property
    def _event_weights(self) -> np.ndarray:
        return self.sets.tied_mean(self.weights[self.sets.rows])

    @cached_property
    def _hazards(self) -> np.ndarray:
        return self._event_weights / self._at_risk

    def expected(self, by_event: np.ndarray | float = 1.0) -> np.ndarray:
        """Each row's cumulative hazard when its follow-up ended."""
        return self._risks * self.sets.accumulated(self._hazards * by_event)

    def losses(self) -> np.ndarray:
        losses = np.zeros(len(self.totals))
        losses[self.sets.rows] = self.sets.tied_mean(np.log(self._at_risk)) - self._logs[self.sets.rows]
        return losses

    def baseline(self) -> np.ndarray:
        """The cumulative hazard at `sets.times` of a row whose total is 0."""
        return np.bincount(self.sets.ties, self._hazards).cumsum() * np.exp(-self.totals.max())

    def coupling(self, design: np.ndarray, by_event: np.ndarray | float = 1.0) -> np.ndarray:
        """What the baseline hazard takes from the information that `expected` alone would give."""
        means = self._means(design)
        return (means * (self._event_weights * by_event)) @ means.T

    def information(self, design: np.ndarray, by_event: np.ndarray | float = 1.0) -> np.ndarray:
        return (design * (self.weights * self.expected(by_event))) @ design.T - self.coupling(
            design, by_event
        )

    def score_residuals(self, design: np.ndarray, by_event: np.ndarray | float = 1.0) -> np.ndarray:
        """Each row's weighted part of the score, as features by rows (Lin and Wei)."""
        sets, means = self.sets, self._means(design)
        parts = self._risks * sets.accumulated(means * (self._hazards * by_event))
        parts -= design * self.expected(by_event)
        parts[:, sets.rows] += (design[:, sets.rows] - list(map(sets.tied_mean, means))) * by_event
        return parts * self.weights

    def drift(self, design: np.ndarray, units: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The scores for each feature's effect changing with the rank of time, and their covariance.

        This is Grambsch and Therneau's test. With `units`, the covariance comes from their totals.
        """
        ranks = self.sets.tied_mean(np.linspace(-1, 1, len(self.sets.rows)))
        plain, mixed, timed = (self.information(design, ranks**power) for power in range(3))
        loadings = np.linalg.pinv(plain, 1e-10, hermitian=True) @ mixed
        parts = self.score_residuals(design, ranks) - loadings.T @ self.score_residuals(design)
        if units is None:
            return parts.sum(axis=1), timed - mixed @ loadings
        totals = unit_totals(parts, units)
        return parts.sum(axis=1), totals @ totals.T

    def _means(self, design: np.ndarray) -> np.ndarray:
        return self.sets.sums(design * (self._risks * self.weights)) / self._at_risk


def _running(values: np.ndarray) -> np.ndarray:
    """Cumulative sums along the last axis, from 0."""
    totals = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    values.cumsum(axis=-1, out=totals[..., 1:])
    return totals
