"""Unshrunk maximum likelihood, with the standard errors and intervals that a paper reports."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from scipy.special import ndtri, stdtr, stdtrit

from evosift.caching import cached_property
from evosift.stats.groups import Groups

_ALIASED = 1e-9
_MOST_STEPS, _MOST_HALVINGS = 25, 30
_SETTLED, _DIVERGING, _LONGEST_STEP = 1e-7, 1e-3, 10.0
_CLEAR_EXCESS = 1.15
_SEPARATION_PRIOR = 0.16
"""The precision for a coefficient that has no finite estimate: a deviation of 2.5, as Gelman advises."""
_JITTER, _PINNED = 1e-14, 1e9
_MOST_LEVERAGE = 0.75
_MOST_PROFILE_WORK = 400


class FullLikelihood(Protocol):
    """Totals are shaped (channels, rows), and a design (features, rows)."""

    @property
    def has_dispersion(self) -> bool: ...

    @property
    def is_overdispersed(self) -> bool: ...

    @property
    def channels(self) -> int: ...

    def weighted(self, weights: np.ndarray) -> Self: ...

    def evaluate(self, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...

    def derivatives(self, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...

    def null_totals(self, weights: np.ndarray) -> np.ndarray: ...

    def information(self, design: np.ndarray, totals: np.ndarray, weights: np.ndarray) -> np.ndarray: ...

    def row_scores(self, design: np.ndarray, totals: np.ndarray, weights: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class Wald:
    """An estimate, with Student's `degrees` of freedom for its standard `error`."""

    value: float
    error: float
    degrees: float = np.inf

    @property
    def interval(self) -> tuple[float, float]:
        reach = self.error * float(stdtrit(self.degrees, 0.975))
        return self.value - reach, self.value + reach

    @property
    def p_value(self) -> float:
        return float(2 * stdtr(self.degrees, -abs(self.value) / self.error))


class Regression:
    """A fit with an intercept. Of several classes, each is a *contrast* against the first.

    With weights or `units` of dependent rows, or if it `is_robust`, variances are sandwich estimates.
    """

    def __init__(
        self,
        features: np.ndarray,
        likelihood: FullLikelihood,
        weights: np.ndarray | None = None,
        units: np.ndarray | None = None,
        is_robust: bool = False,
    ) -> None:
        """`features` are centred, and scaled so that a step of 1 is a typical one."""
        rows = features.shape[1]
        self._weights = np.ones(rows) if weights is None else weights / weights.mean()
        self._likelihood = likelihood.weighted(self._weights)
        self._groups = None if units is None or units.max() in (0, rows - 1) else Groups(units)
        self._is_robust = bool(is_robust or self._groups or np.ptp(self._weights))
        self.is_estimable = are_independent(features)
        """False for a feature that only repeats earlier ones, and is left out."""
        self._design = np.vstack([np.ones(rows), features[self.is_estimable]])
        self._fixed = int(likelihood.channels > 1)
        self.contrasts = likelihood.channels - self._fixed
        start, null = np.zeros((self.contrasts, len(self._design))), likelihood.null_totals(self._weights)
        start[:, 0] = null[self._fixed :] - null[0] * self._fixed
        self._prior = np.zeros(start.size)
        while True:
            self._coefficients, step = self._maximise(start.ravel(), self._prior, np.zeros(start.size))
            is_slope = np.arange(start.size) % len(self._design) > 0
            if not (diverging := (np.abs(step) > _DIVERGING) & is_slope & (self._prior == 0)).any():
                break
            self._prior[diverging] = _SEPARATION_PRIOR
        self.totals = self._totals(self._coefficients)

    def estimate(self, combination: np.ndarray, contrast: int = 0) -> Wald:
        """A weighted sum of the features' coefficients."""
        vector = self._vector(combination, contrast)
        direction, value = self._inverse @ vector, float(vector @ self._coefficients)
        variance, degrees = float(vector @ direction) * self._dispersion, self._degrees
        if self._is_robust and variance > 0:
            robust, degrees = self._sandwich(direction)
            # Separated rows leave no residuals to take a variance from.
            variance = max(robust, variance * self._design_effect) if vector @ self._prior else robust
        elif self._likelihood.is_overdispersed and variance > 0:
            # A tail that is heavier than the model's would make its interval too narrow.
            robust, robust_degrees = self._sandwich(direction)
            if robust > _CLEAR_EXCESS * variance:
                variance, degrees = robust, robust_degrees
        return Wald(value, float(np.sqrt(max(variance, 1e-300))), degrees)

    def coefficient(self, feature: int, contrast: int = 0) -> Wald:
        return self.estimate(np.arange(len(self.is_estimable)) == feature, contrast)

    def is_separated(self, feature: int, contrast: int = 0) -> bool:
        return bool(self._vector(np.arange(len(self.is_estimable)) == feature, contrast) @ self._prior)

    @property
    def can_profile(self) -> bool:
        """Each profile refits all coefficients many times, and among many classes most are separated."""
        return bool(np.count_nonzero(self._prior) * len(self._prior) <= _MOST_PROFILE_WORK)

    def profile(self, feature: int, contrast: int = 0) -> tuple[float, float, float]:
        """The profile-likelihood interval and p-value, for where Wald's fail."""
        from scipy.optimize import brentq

        vector = self._vector(np.arange(len(self.is_estimable)) == feature, contrast)
        value, origin = float(vector @ self._coefficients), np.zeros(len(vector))
        best = self._objective(self._coefficients, self._prior, origin)

        def z_at(trial: float) -> float:
            start = self._coefficients + vector * (trial - value)
            found = self._maximise(start, self._prior + _PINNED * vector, trial * vector)[0]
            return float(np.sqrt(2 * max(self._objective(found, self._prior, origin) - best, 0) / scale))

        scale, critical = self._design_effect, float(ndtri(0.975))
        # The prior alone rules out anything farther.
        reach = 1.01 * critical * np.sqrt(scale / _SEPARATION_PRIOR)
        low, high = (
            brentq(lambda trial: z_at(trial) - critical, value, value + side * reach, xtol=1e-3)
            if z_at(value + side * reach) > critical
            else value + side * reach
            for side in (-1, 1)
        )
        return low, high, Wald(z_at(0.0), 1.0).p_value

    def derivatives(self, totals: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each row's weighted score residual and curvature, as contrasts by rows."""
        expected = self._likelihood.evaluate(self.totals if totals is None else totals)[0]
        residuals, curvatures = self._likelihood.derivatives(expected)
        return residuals[self._fixed :] * self._weights, curvatures[self._fixed :] * self._weights

    def _vector(self, combination: np.ndarray, contrast: int) -> np.ndarray:
        vector = np.zeros((self.contrasts, len(self._design)))
        vector[contrast, 1:] = combination[self.is_estimable]
        return vector.ravel()

    def _totals(self, coefficients: np.ndarray) -> np.ndarray:
        totals = coefficients.reshape(self.contrasts, -1) @ self._design
        return np.vstack([np.zeros((self._fixed, totals.shape[1])), totals])

    def _objective(self, coefficients: np.ndarray, prior: np.ndarray, centre: np.ndarray) -> float:
        losses = self._likelihood.evaluate(self._totals(coefficients))[1]
        return float(losses @ self._weights + prior @ (coefficients - centre) ** 2 / 2)

    def _hessian(self, totals: np.ndarray, prior: np.ndarray) -> np.ndarray:
        skipped = self._fixed * len(self._design)
        hessian = self._likelihood.information(self._design, totals, self._weights)[skipped:, skipped:]
        return hessian + np.diag(prior + _JITTER * len(self._weights))

    def _maximise(
        self, coefficients: np.ndarray, prior: np.ndarray, centre: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Newton's method, and its last step, which stays long where the likelihood has no maximum."""
        objective = self._objective(coefficients, prior, centre)
        for _ in range(_MOST_STEPS):
            totals = self._totals(coefficients)
            residuals = self.derivatives(totals)[0]
            gradient = (residuals @ self._design.T).ravel() - prior * (coefficients - centre)
            # Far from its maximum a likelihood need not be concave, so the step is turned uphill.
            curvatures, axes = np.linalg.eigh(self._hessian(totals, prior))
            step = axes @ (gradient @ axes / np.maximum(np.abs(curvatures), _JITTER * len(self._weights)))
            step /= max(np.abs(step).max() / _LONGEST_STEP, 1)
            for halvings in range(_MOST_HALVINGS):
                trial = coefficients + step / 2**halvings
                if (reached := self._objective(trial, prior, centre)) <= objective + 1e-12 * abs(objective):
                    coefficients, objective = trial, reached
                    break
            if np.abs(step).max() < _SETTLED:
                break
        return coefficients, step

    @cached_property
    def _inverse(self) -> np.ndarray:
        return np.linalg.inv(self._hessian(self.totals, self._prior))

    @property
    def _degrees(self) -> float:
        return max(len(self._weights) - len(self._design), 1) if self._likelihood.has_dispersion else np.inf

    @cached_property
    def _dispersion(self) -> float:
        """Pearson's estimate."""
        if not self._likelihood.has_dispersion:
            return 1.0
        residuals, curvatures = self.derivatives()
        return float((residuals**2 / curvatures).sum() / self._degrees)

    @cached_property
    def _scores(self) -> np.ndarray:
        scores = self._likelihood.row_scores(self._design, self.totals, self._weights)
        return self._by_unit(scores[self._fixed * len(self._design) :])

    @cached_property
    def _curvatures(self) -> np.ndarray:
        return self.derivatives()[1]

    @cached_property
    def _design_effect(self) -> float:
        """At worst, a unit's rows are copies of one another."""
        totals = self._by_unit(self._weights)
        return float(totals @ totals / totals.sum())

    def _by_unit(self, values: np.ndarray) -> np.ndarray:
        return self._groups.sums(values) if self._groups else values

    def _sandwich(self, direction: np.ndarray) -> tuple[float, float]:
        """The variance with Fay and Graubard's correction for leverage, and Satterthwaite's degrees."""
        moves = direction.reshape(self.contrasts, -1) @ self._design
        moves -= np.average(moves, axis=1, weights=self._curvatures)[:, None]
        shares = self._by_unit((moves**2 * self._curvatures).sum(axis=0))
        spreads = self._by_unit((moves**2 * self._curvatures * self._weights).sum(axis=0))
        sizes = self._by_unit(self._curvatures.sum(axis=0))
        leverages = np.minimum(shares / shares.sum() + sizes / sizes.sum(), _MOST_LEVERAGE)
        variance = ((direction @ self._scores) ** 2 / (1 - leverages)).sum()
        return float(variance), max(float(spreads.sum() ** 2 / (spreads @ spreads)) - 1, 1)


def are_independent(features: np.ndarray) -> np.ndarray:
    """Which features add to those before them, by Gaussian elimination."""
    products, is_new = features @ features.T, np.zeros(len(features), bool)
    for place, floor in enumerate(_ALIASED * (products.diagonal() + 1)):
        if products[place, place] > floor:
            is_new[place] = True
            products = products - np.outer(products[place], products[place]) / products[place, place]
    return is_new
