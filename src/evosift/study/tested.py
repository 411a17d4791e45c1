"""Predictions beside the outcomes of rows that the model did not see: in outer folds, or a second cohort."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from evosift.caching import cached_property
from evosift.outcomes.base import Outcome
from evosift.stats.decisions import Decision, Risks
from evosift.stats.folds import Folds

_FIFTHS = 5


@dataclass(frozen=True, eq=False)
class Tested:
    outcome: Outcome
    predictions: np.ndarray
    folds: Folds
    weights: np.ndarray | None

    @cached_property
    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        predicted, observed = self.outcome.weighted(self.weights).calibration_pairs(self.predictions)
        return predicted, observed.astype(float)

    @property
    def measure(self) -> str:
        return self.outcome.summary()[0]

    @property
    def paired(self) -> str:
        """What the mean of `pairs` is."""
        if self.outcome.channels > 1:
            return "share of rows whose predicted class is right"
        return self.measure if self.outcome.is_rate else f"mean {self.outcome.name}"

    def means(self) -> list[float]:
        """Predicted, and observed."""
        return [float(np.average(side, weights=self.weights)) for side in self.pairs]

    @property
    def risks(self) -> Risks | None:
        """None unless each row has one risk."""
        has_risk = self.outcome.is_rate and self.outcome.channels == 1
        return Risks(*self.pairs, self.folds, self.weights) if has_risk else None

    @cached_property
    def decisions(self) -> tuple[Decision, ...]:
        return tuple(map(risks.at, risks.thresholds())) if (risks := self.risks) else ()

    def decision_records(self) -> list[dict[str, Any]]:
        return [asdict(decision) for decision in self.decisions]

    def extremes(self) -> tuple[float, float] | None:
        """The outcome's mean in the fifths of each fold with the lowest and the highest predictions."""
        if self.outcome.channels > 1:
            return None
        predicted, cells = (
            self.outcome.predicted_summary(self.predictions),
            np.ones(len(self.predictions), int),
        )
        for _, rows in self.folds:
            own = predicted[rows]
            low, high = np.quantile(own, [1 / _FIFTHS, 1 - 1 / _FIFTHS])
            if low == high:
                return None
            cells[rows] += 1 * (own >= high) - (own <= low)
        weights = np.ones(len(cells)) if self.weights is None else self.weights
        values = self.outcome.summary(cells, weights)[1]
        low, high = (np.average(values[cells == cell], weights=weights[cells == cell]) for cell in (0, 2))
        return float(low), float(high)
