"""A number: least squares. The one channel is the prediction itself."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.random import Generator

from evosift.outcomes.base import Label, Outcome
from evosift.stats.folds import Folds
from evosift.stats.saddlepoint import ResidualLaw
from evosift.stats.scores import Scores, score_numbers

_CODES, _STRATA = 4, 10
_LEAST_VARIANCE = 1e-10
"""Below this share of the outcome's variance, what a model leaves is rounding error."""
_WILD_VALUE, _WILD_RESIDUAL = 6.0, 2.0
"""In units of the 90th percentile of the distance from the median: about 10 and 3.3 standard deviations."""


class NumericOutcome(Outcome):
    task = "number"
    is_categorical = False
    has_dispersion = True
    model_name = "linear regression"
    error_name = "root mean squared error"
    guess_name = "the mean"
    measure = "difference"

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

    def evaluate(self, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return totals, (totals[0] - self.values) ** 2 / 2

    def derivatives(self, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.values - expected, np.ones_like(expected)

    def null_totals(self, weights: np.ndarray) -> np.ndarray:
        return self.guess(weights)[None]

    def dispersion(self, loss: Any, weight: float) -> Any:
        return 2 * np.maximum(loss, 0) / weight + _LEAST_VARIANCE

    def nats(self, loss: Any, weight: float) -> Any:
        return weight / 2 * np.log(self.dispersion(loss, weight))

    def standardised(self) -> tuple[Self, float, float]:
        centre, scale = float(self.values.mean()), float(self.values.std()) or 1.0
        return replace(self, values=(self.values - centre) / scale), centre, scale

    def robust(self) -> Self:
        return replace(self, values=_winsorised(self.values, _WILD_VALUE)).standardised()[0]

    def null_residuals(self, expected: np.ndarray) -> tuple[np.ndarray, list[ResidualLaw]]:
        residuals = _winsorised(self.values - expected[0], _WILD_RESIDUAL)
        return residuals[None], [ResidualLaw.empirical(residuals)]

    def unexplained(self, expected: np.ndarray | None, rng: Generator) -> np.ndarray:
        """The residuals' quartiles."""
        residuals = self.values if expected is None else (self.values - expected[0]).round(6)
        cuts = np.quantile(residuals, np.arange(1, _CODES) / _CODES, method="lower")
        codes = np.searchsorted(cuts, residuals) + (residuals >= cuts[-1]) * (cuts[-1] == residuals.max())
        return np.unique(codes, return_inverse=True)[1]

    def predictions(self, totals: np.ndarray) -> np.ndarray:
        return totals[:, 0]

    decisions = predictions

    def output_columns(self, totals: np.ndarray) -> dict[str, np.ndarray]:
        return {"prediction": totals[:, 0]}

    def guess(self, weights: np.ndarray) -> np.ndarray:
        return np.array(weights @ self.values / weights.sum())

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


def _winsorised(values: np.ndarray, limit: float) -> np.ndarray:
    middle = np.partition(values, len(values) // 2)[len(values) // 2]
    place = len(values) * 9 // 10
    reach = limit * np.partition(np.abs(values - middle), place)[place]
    # Where nine rows in ten agree, the others are not wild: they are all there is to explain.
    return values.clip(middle - reach, middle + reach) if reach > 1e-9 * max(abs(middle), 1e-300) else values
