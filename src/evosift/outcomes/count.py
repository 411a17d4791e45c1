"""A count: negative binomial regression. The one channel is the log of the rate for a unit of exposure."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import scipy
from numpy.random import Generator

from evosift.caching import cached_property
from evosift.outcomes.base import Label, Link, Outcome
from evosift.outcomes.classes import ranked_codes
from evosift.outcomes.numeric import NumericOutcome
from evosift.stats.folds import Folds
from evosift.stats.negative_binomial import NegativeBinomial
from evosift.stats.saddlepoint import ResidualLaw
from evosift.stats.scores import Scores, explained_share, score_numbers

LARGEST_TOTAL = 100.0
_WILD_MULTIPLE = 5.0
_WILD_DEVIATIONS, _WILD_COUNT = 8.0, 3.0
"""Tests clip a count this many standard deviations, and so many events, above its mean."""


class Exposed(NamedTuple):
    events: float
    exposure: float
    column: str


@dataclass(frozen=True, eq=False, kw_only=True)
class CountOutcome(Outcome):
    """What is `expected` has two lines: each row's mean, and its variance over its mean."""

    exposures: np.ndarray
    exposure_name: str = ""
    weights: np.ndarray | None = None

    task = "count"
    has_link = True
    is_categorical = False
    is_overdispersed = True
    model_name = "negative binomial regression"
    error_name = "mean Poisson deviance"
    guess_name = "the mean rate"
    measure = "rate ratio"

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[rows], exposures=self.exposures[rows], weights=None)

    def weighted(self, weights: np.ndarray | None) -> Self:
        return self if weights is self.weights else replace(self, weights=weights)

    @property
    def _per(self) -> str:
        return f" for each 1 of {self.exposure_name}" if self.exposure_name else ""

    @property
    def _rates(self) -> NumericOutcome:
        return NumericOutcome(self.name, self.values / self.exposures)

    def codes(self) -> np.ndarray:
        return self._rates.codes()

    def strata(self) -> np.ndarray:
        return self._rates.strata()

    def summary(
        self, cells: np.ndarray | None = None, weights: np.ndarray | None = None
    ) -> tuple[str, np.ndarray]:
        """Each count over its cell's mean exposure, so that the cell's mean is its rate."""
        cells = np.zeros(len(self.values), int) if cells is None else cells
        weights = np.ones(len(cells)) if weights is None else weights
        rows, exposure = (np.bincount(cells, by)[cells] for by in (weights, weights * self.exposures))
        return f"mean {self.name}{self._per}", self.values * rows / exposure

    @cached_property
    def _distinct(self) -> tuple[np.ndarray, np.ndarray]:
        return np.unique(self.values, return_inverse=True)

    def _model(self, totals: np.ndarray) -> NegativeBinomial:
        weights = np.ones(len(self.values)) if self.weights is None else self.weights
        return NegativeBinomial(*self._distinct, self.exposures * _rate(totals.ravel()), weights)

    def evaluate(self, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        model = self._model(totals)
        return np.array([model.means, 1 + model.means / model.shape]), model.losses()

    def derivatives(self, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        means, excess = expected[:, None]
        return (self.values - means) / excess, means / excess + 1e-12

    def information(self, design: np.ndarray, totals: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self.weighted(weights)._model(totals).information(design)

    def row_scores(self, design: np.ndarray, totals: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self.weighted(weights)._model(totals).score_residuals(design)

    def moved_losses(self, totals: np.ndarray, moved: np.ndarray) -> np.ndarray:
        shape, means = self._model(totals).shape, self.exposures * _rate(moved[0])
        return (self.values + shape) * np.log1p(means / shape) - self.values * np.log(means)

    def null_totals(self, weights: np.ndarray) -> np.ndarray:
        return np.log(self.guess(weights))[None]

    def robust(self) -> Self:
        """A count is wild if both it and its rate are several times those of all but a few rows."""
        place = max(len(self.values) * 99 // 100 - 1, 0)
        count, rate = (np.partition(values, place)[place] for values in (self.values, self._rates.values))
        highest = np.ceil(_WILD_MULTIPLE * np.maximum(count + 1, rate * self.exposures))
        return replace(self, values=np.minimum(self.values, highest))

    def null_residuals(self, expected: np.ndarray) -> tuple[np.ndarray, list[ResidualLaw]]:
        """Their law is taken from the rows themselves, as counts are seldom truly negative binomial."""
        means, excess = expected
        highest = _WILD_DEVIATIONS * np.sqrt(means * excess) + _WILD_COUNT
        residuals = np.minimum(self.values - means, highest) / excess
        return residuals[None], [ResidualLaw.stratified(residuals, np.sqrt(means / excess + 1e-12))]

    def unexplained(self, expected: np.ndarray | None, rng: Generator) -> np.ndarray:
        codes = self._rates.unexplained(None, rng)
        if expected is None and not np.ptp(self.exposures):
            return codes
        ones = np.ones(len(codes))
        means, excess = self.evaluate(self.null_totals(ones) * ones)[0] if expected is None else expected
        excess = np.maximum(excess, 1 + 1e-9)
        shape = means / (excess - 1)
        below, up_to = (scipy.special.betainc(shape, self.values + step, 1 / excess) for step in (1e-300, 1))
        return ranked_codes(codes, up_to, up_to - below, rng)

    def fitted_link(self, totals: np.ndarray, weights: np.ndarray) -> Link:
        return Link(self.task, column=self.exposure_name)

    def checks(
        self, terms: Mapping[str, np.ndarray], totals: np.ndarray, units: np.ndarray | None
    ) -> list[str]:
        model = self._model(totals)
        if (excess := 1 + np.average(model.means, weights=self.weights) / model.shape) < 1.05:
            return []
        return [
            f"The counts are overdispersed: at the mean, their variance is {excess:.3g} times Poisson's "
            f"(alpha = {1 / model.shape:.3g}). Evidence and intervals allow for that."
        ]

    def predictions(self, totals: np.ndarray) -> np.ndarray:
        """Rates: the mean count for a unit of exposure."""
        return _rate(totals[:, 0])

    decisions = predictions

    def output_columns(self, totals: np.ndarray) -> dict[str, np.ndarray]:
        return {"prediction": self.predictions(totals)}

    def guess(self, weights: np.ndarray) -> np.ndarray:
        """Rows with no event at all count as having half of one."""
        return np.array((weights @ self.values or weights.mean() / 2) / (weights @ self.exposures))

    def _deviances(self, rates: np.ndarray) -> np.ndarray:
        return 2 * scipy.special.kl_div(self.values, rates * self.exposures)

    def score(self, predictions: np.ndarray, folds: Folds, weights: np.ndarray | None) -> Scores:
        unaided = self._deviances(self.guess(np.ones(len(predictions)) if weights is None else weights))
        return {
            "deviance_explained": explained_share(self._deviances(predictions), unaided, folds, weights),
            "rmse": score_numbers(self.values, predictions * self.exposures, folds, weights)["rmse"],
        }

    def error(self, predictions: np.ndarray, weights: np.ndarray | None) -> float:
        return float(np.average(self._deviances(predictions), weights=weights))

    def calibration_pairs(self, predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return predictions * self.exposures, self.values

    def predicted_summary(self, predictions: np.ndarray) -> np.ndarray:
        return predictions

    def detectable_shift(self, values: np.ndarray, nats: float) -> float:
        ones = np.ones(len(values))
        information = self.derivatives(self.evaluate(self.null_totals(ones) * ones)[0])[1].mean()
        return float(values.mean() * np.tanh(np.sqrt(2 * nats / information)))

    def reading(self, target: str, label: Callable[[Label], str]) -> str:
        return f"mean {target}{self._per} = exp(total)"

    def describe(self, total: np.ndarray, label: Callable[[Label], str]) -> str:
        return f"{_rate(total[0]):.4g}{self._per}"


def looks_counted(numbers: np.ndarray) -> bool:
    """Whether a few whole numbers thin out upward, as counts and grades do and codes for classes do not."""
    distinct, rows = np.unique(numbers, return_counts=True)
    tail = rows[rows.argmax() :]
    if len(distinct) < 5 or len(tail) < 4 or distinct[0] < 0:
        return False
    # A rise of two standard errors is more than chance.
    rises = np.diff(np.sqrt(tail)) > np.sqrt(2)
    return bool(rises.sum() <= 1 and np.mean(numbers > distinct[0] + np.ptp(distinct) * 2 / 3) < 0.12)


def _rate(totals: np.ndarray) -> np.ndarray:
    return np.exp(np.clip(totals, -LARGEST_TOTAL, LARGEST_TOTAL))
