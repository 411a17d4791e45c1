"""What follows from acting on every row whose predicted risk is above a threshold."""

from dataclasses import dataclass

import numpy as np

from evosift.stats.folds import Folds
from evosift.stats.scores import Estimate, row_shares, wilson

_THRESHOLDS = np.array(
    [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85]
)
_THRESHOLDS = np.r_[_THRESHOLDS, 0.9, 0.95, 0.98, 0.99]
_MOST_ROWS, _LEAST_SHARE = 6, 0.005


@dataclass(frozen=True)
class Decision:
    """A figure is None where it would be a share of no rows."""

    threshold: float
    flagged: float
    """The share of the rows that are above the threshold."""
    sensitivity: Estimate | None
    specificity: Estimate | None
    ppv: Estimate | None
    npv: Estimate | None
    net_benefit: float
    net_benefit_all: float
    """Of acting on every row. Acting on none has 0."""


@dataclass(frozen=True)
class Risks:
    predicted: np.ndarray
    observed: np.ndarray
    """1 or 0; under censoring, numbers whose mean is the share with the event."""
    folds: Folds
    weights: np.ndarray | None

    @property
    def prevalence(self) -> float:
        return float(np.average(self.observed, weights=self.weights))

    def thresholds(self) -> list[float]:
        """The round ones that part the rows, nearest to the prevalence in log-odds."""
        low, high = np.quantile(self.predicted, [_LEAST_SHARE, 1 - _LEAST_SHARE])
        useful = _THRESHOLDS[(low <= _THRESHOLDS) & (high > _THRESHOLDS)]
        rate = float(np.clip(self.prevalence, 1e-6, 1 - 1e-6))
        # One half is always given, since `predict` uses it by default.
        distance = np.abs(np.log(useful / (1 - useful) * (1 - rate) / rate))
        return np.union1d(useful[np.argsort(distance, kind="stable")[:_MOST_ROWS]], 0.5).tolist()

    def at(self, threshold: float) -> Decision:
        flagged, case = 1.0 * (self.predicted > threshold), self.observed
        own, everyone = self.net_benefits(np.array([threshold]))
        return Decision(
            threshold,
            float(np.average(flagged, weights=self.weights)),
            self._share(flagged, case),
            self._share(1 - flagged, 1 - case),
            self._share(case, flagged),
            self._share(1 - case, 1 - flagged),
            own.item(),
            everyone.item(),
        )

    def net_benefits(self, thresholds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Vickers and Elkin's true positives less weighted false ones, a row: for the model, and for all."""
        order, odds = np.argsort(self.predicted), thresholds / (1 - thresholds)
        parts, first = (
            row_shares(self.weights, len(order))[order],
            np.searchsorted(self.predicted[order], thresholds, "right"),
        )
        true, false = (
            np.r_[(parts * side[order])[::-1].cumsum()[::-1], 0]
            for side in (self.observed, 1 - self.observed)
        )
        return true[first] - odds * false[first], true[0] - odds * false[0]

    def _share(self, hits: np.ndarray, among: np.ndarray) -> Estimate | None:
        parts = row_shares(self.weights, len(hits)) * among
        if parts.sum() <= 1e-12:
            return None
        value = round(float(np.clip(parts @ hits / parts.sum(), 0, 1)), 12)
        units = len(np.unique(self.folds.units[among > 0]))
        return wilson(value, parts * (hits - value) / parts.sum(), self.folds, units)
