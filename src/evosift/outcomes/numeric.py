"""A number: least squares. The one channel is the prediction itself."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evosift.outcomes.base import Label, Outcome
from evosift.stats.folds import Folds
from evosift.stats.scores import Scores, score_numbers

_CODES, _STRATA = 4, 10


class NumericOutcome(Outcome):
    task = "number"
    is_categorical = False
    error_name = "root mean squared error"
    guess_name = "the mean"

    def codes(self) -> np.ndarray:
        """Quartiles."""
        levels, codes = np.unique(self.values, return_inverse=True)
        if len(levels) <= _CODES:
            return codes
        cuts = np.quantile(codes, np.arange(1, _CODES) / _CODES)
        return np.unique(np.searchsorted(cuts, codes), return_inverse=True)[1]

    def strata(self) -> np.ndarray:
        return np.searchsorted(np.sort(self.values), self.values) * _STRATA // len(self.values)

    def summary(
        self, cells: np.ndarray | None = None, weights: np.ndarray | None = None
    ) -> tuple[str, np.ndarray]:
        return f"mean {self.name}", self.values

    def predictions(self, totals: np.ndarray) -> np.ndarray:
        return totals[:, 0]

    decisions = predictions

    def output_columns(self, totals: np.ndarray) -> dict[str, np.ndarray]:
        return {"prediction": totals[:, 0]}

    def guess(self, weights: np.ndarray) -> np.ndarray:
        return np.array(weights @ self.values / weights.sum())

    def forest(
        self, X: np.ndarray, weights: np.ndarray, new: np.ndarray, trees: int, **options: Any
    ) -> np.ndarray:
        from sklearn.ensemble import RandomForestRegressor

        share = min(0.5, 3 / X.shape[1] ** 0.5)
        forest = RandomForestRegressor(trees, max_features=share, min_samples_leaf=2, **options)
        return forest.fit(X, self.values, weights if np.ptp(weights) else None).predict(new)

    def score(self, predictions: np.ndarray, folds: Folds, weights: np.ndarray | None) -> Scores:
        return score_numbers(self.values, predictions, folds, weights)

    def error(self, predictions: np.ndarray, weights: np.ndarray | None) -> float:
        return float(np.average((predictions - self.values) ** 2, weights=weights) ** 0.5)

    def calibration_pairs(self, predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return predictions, self.values

    def detectable_shift(self, values: np.ndarray, nats: float) -> float:
        return float(values.std() * np.sqrt(1 - np.exp(-2 * nats)))

    def reading(self, target: str, label: Callable[[Label], str]) -> str:
        return f"{target} = the total"

    def describe(self, total: np.ndarray, label: Callable[[Label], str]) -> str:
        return f"{total[0]:.10g}"
