"""Grows a sum of terms one condition at a time: on all rows, or in inner folds to judge its size."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import numpy as np

from evosift.discovery.terms.proposals import Proposal
from evosift.discovery.terms.regions import Regions
from evosift.search.baseline import Baseline
from evosift.search.budget import Budget
from evosift.search.conditions import Conditions
from evosift.search.points import Fitted, fit_points, log_loss, variances
from evosift.search.response import Response

_RIDGE = 4.0
"""Strong shrinkage while growing spreads the model over more of the causes."""
_RIDGE_CHOICES = (0.05, 0.3, 1.5, 5.0, 15.0)
_SMALLEST_GAIN = 0.5
_NATS_A_TERM = 2.5
"""Held-out loss overstates the harm of one more term, because the final model is shrunk and has more rows."""


@dataclass(frozen=True)
class Sizing:
    """What the inner folds say of a sum."""

    grown: int
    ridge: float
    loss: float
    """In nats, across the held-out rows."""
    gain: float
    """How much lower that is than with the fewest terms allowed."""


@dataclass(frozen=True)
class Grower:
    conditions: Conditions
    outcome: Response
    baseline: Baseline
    budget: Budget

    def grow(self, given: list[Proposal], steps: int) -> list[Proposal]:
        """The terms `given` and up to `steps` more."""
        terms, last = list(given), np.inf
        weights = self.outcome.weights[None]
        for step, (fitted, _, (regions,)) in enumerate(self._steps(given, steps, weights)):
            loss = float(log_loss(fitted.objective[0], weights.sum(), self.outcome))
            if last - loss < _SMALLEST_GAIN:
                break
            terms += [regions.last_term()] if step else []
            last = loss
        return terms

    def size(self, given: list[Proposal], fewest: int, most: int, folds: np.ndarray) -> Sizing:
        """Repeat the growth without each fold, to see how many terms and how much shrinkage serve best."""
        training, held_out = self.outcome.weights * ~folds, self.outcome.weights * folds

        def loss(fitted: Fitted) -> float:
            nats = log_loss((fitted.losses * held_out).sum(), held_out.sum(), self.outcome)
            return float(nats * self.outcome.weights.sum() / held_out.sum())

        steps = [
            (loss(fitted), fitted.points, design) for fitted, design, _ in self._steps(given, most, training)
        ]

        @cache
        def shrunk(size: int, ridge: float) -> float:
            _, points, design = steps[size]
            penalties = np.tile(self._penalties(given, size, ridge), (len(folds), 1))
            return loss(fit_points(design, self.outcome, training, penalties, points))

        sizes = range(min(fewest, len(steps) - 1), len(steps))
        grown = min(sizes, key=lambda size: steps[size][0] - _NATS_A_TERM * size)
        best = min(sizes, key=lambda size: steps[size][0])
        ridge = min(_RIDGE_CHOICES, key=lambda ridge: shrunk(grown, ridge))
        lowest = min(shrunk(grown, ridge), shrunk(best, ridge))
        return Sizing(
            max(grown, fewest),
            ridge,
            lowest,
            min(shrunk(sizes[0], ridge), shrunk(sizes[0], _RIDGE_CHOICES[1])) - lowest,
        )

    def _steps(
        self, given: list[Proposal], steps: int, weights: np.ndarray
    ) -> Iterator[tuple[Fitted, np.ndarray, list[Regions]]]:
        """The fits, one for each row of `weights`, with no term grown, then one, and so on."""
        fixed = self.baseline.design_with(given)
        design = np.zeros((len(weights), len(fixed) + steps, weights.shape[1]))
        design[:, : len(fixed)] = fixed
        penalties = np.tile(self._penalties(given, steps, _RIDGE), (len(weights), 1))
        paths = [Regions(self.conditions, row > 0) for row in weights]
        points = np.zeros((len(weights), len(self.outcome.targets), design.shape[1]))
        for width in range(len(fixed), design.shape[1] + 1):
            fitted = fit_points(
                design[:, :width], self.outcome, weights, penalties[:, :width], points[..., :width]
            )
            points[..., :width] = fitted.points
            yield fitted, design[:, :width], paths
            if width == design.shape[1] or self.budget.is_spent:
                return
            for path, derivatives, row in zip(
                paths, self._derivatives(weights, fitted), design[:, width], strict=True
            ):
                row[:] = path.split(derivatives)
            if not design[:, width].any():
                return

    def _penalties(self, given: list[Proposal], grown: int, ridge: float) -> np.ndarray:
        return np.append(self.baseline.penalties_with(given, ridge), np.full(grown, ridge))

    def _derivatives(self, weights: np.ndarray, fitted: Fitted) -> np.ndarray:
        """For each fit: rows by (slope, curvature) of the log-likelihood in each channel."""
        slopes = (self.outcome.targets - fitted.expected) * weights[:, None]
        if not self.outcome.classes:
            slopes /= np.sqrt(2 * fitted.objective / weights.sum(axis=1) + 1e-12)[:, None, None]
        both = np.empty((*weights.shape, slopes.shape[1], 2))
        both[..., 0], both[..., 1] = slopes.mT, (variances(self.outcome, fitted) * weights[:, None]).mT
        return both.reshape(*weights.shape, -1)
