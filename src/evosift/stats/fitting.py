"""Penalised maximum likelihood for a generalised linear model, perhaps with random intercepts."""

from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np

from evosift.stats.groups import RandomIntercepts

_MOST_STEPS, _MOST_HALVINGS = 60, 20


class Likelihood(Protocol):
    """Arrays are shaped (channels, rows)."""

    @property
    def has_dispersion(self) -> bool: ...

    def weighted(self, weights: np.ndarray) -> Self: ...

    def coupling(self, design: np.ndarray, totals: np.ndarray) -> np.ndarray | float: ...

    def evaluate(self, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...

    def derivatives(self, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...


@dataclass(frozen=True)
class Fitted:
    coefficients: np.ndarray
    """Channels by features."""
    offsets: np.ndarray
    """The random intercepts, as channels by groups."""
    expected: np.ndarray
    losses: np.ndarray
    """For each row, unweighted."""
    objective: float
    """The weighted losses plus the penalties."""


def fit_model(
    design: np.ndarray,
    likelihood: Likelihood,
    weights: np.ndarray,
    ridge: np.ndarray,
    start: np.ndarray,
    intercepts: RandomIntercepts | None = None,
    tolerance: float = 0.05,
) -> Fitted:
    """Newton's method from `start`, until a step promises under `tolerance`. `design` is features by rows.

    Each channel steps by its own block of the Hessian. Random intercepts are eliminated from it.
    """
    likelihood = likelihood.weighted(weights)

    def evaluate(coefficients: np.ndarray, offsets: np.ndarray) -> Fitted:
        totals, penalty = coefficients @ design, (coefficients**2).sum(axis=0) @ ridge
        if intercepts:
            totals += intercepts.groups.spread(offsets)
            penalty += (offsets**2).sum() / intercepts.variance
        expected, losses = likelihood.evaluate(totals)
        return Fitted(coefficients, offsets, expected, losses, float(losses @ weights + penalty / 2))

    channels, penalties = len(start), np.diag(ridge)
    current = evaluate(start, np.zeros((channels, len(intercepts.groups.sizes) if intercepts else 0)))
    for _ in range(_MOST_STEPS):
        residuals, curvatures = (part * weights for part in likelihood.derivatives(current.expected))
        gradient, shift = residuals @ design.T - ridge * current.coefficients, current.offsets
        if intercepts:
            pull = intercepts.groups.sums(residuals) - current.offsets / intercepts.variance
            shift = pull * intercepts.shrinkage(curvatures)
            gradient -= (curvatures * intercepts.groups.spread(shift)) @ design.T
        hessian = weighted_features(design, curvatures, intercepts) @ design.T
        if not intercepts:
            # With random intercepts, the diagonal alone gives shorter steps to the same optimum.
            hessian -= likelihood.coupling(design, current.coefficients @ design)
        step = np.linalg.solve(hessian + penalties, gradient[..., None])[..., 0]
        promised = (step * gradient).sum() / 2
        if intercepts:
            promised += (shift * pull).sum() / 2
            shift = shift - intercepts.groups.sums(curvatures * (step @ design)) * intercepts.shrinkage(
                curvatures
            )
        if channels > 1:
            # Classes compete, so full steps for all of them at once would overshoot.
            step = 0.8 * (step - step.mean(axis=0))
        for halvings in range(_MOST_HALVINGS):
            trial = evaluate(current.coefficients + step / 2**halvings, current.offsets + shift / 2**halvings)
            if trial.objective <= current.objective + 1e-9 * abs(current.objective):
                break
        current = trial
        if likelihood.has_dispersion or promised < tolerance:
            break
    return current


def weighted_features(
    features: np.ndarray, curvatures: np.ndarray, intercepts: RandomIntercepts | None
) -> np.ndarray:
    """Channels by features by rows. Its product with any features is their block of the Hessian."""
    if intercepts is None:
        return features * curvatures[:, None]
    return np.array([intercepts.absorb(features, channel) * channel for channel in curvatures])
