"""Fits the points of a sum of terms by penalised likelihood, for a batch of models at once.

Arrays lead with the batch: designs are (models, terms, rows), points (models, channels, terms).
"""

from dataclasses import dataclass

import numpy as np

from evosift.search.response import Response

EXCLUDED = 1e12
"""A ridge that holds a term's points at zero, so that models with fewer terms can share a design."""
_BLOCK_CELLS = 2**18


@dataclass(frozen=True)
class Fitted:
    points: np.ndarray
    expected: np.ndarray
    """Each row's probabilities or predicted number: (models, channels, rows)."""
    losses: np.ndarray
    """Each row's negative log-likelihood, or half its squared error: (models, rows)."""
    objective: np.ndarray
    """The weighted losses plus the penalty, for each model."""


def fit_points(
    design: np.ndarray,
    outcome: Response,
    weights: np.ndarray,
    ridge: np.ndarray,
    start: np.ndarray | None = None,
    tolerance: float = 0.2,
) -> Fitted:
    """Newton's method, on each channel's own Hessian.

    `weights` is (models, rows) and `ridge` (models, terms).
    `design` and `weights` may have one model's worth, shared by all.
    """
    channels = len(outcome.targets)
    points = np.zeros((len(ridge), channels, design.shape[1])) if start is None else start
    current = _evaluate(points, design, outcome, weights, ridge)
    # Classes compete, so full steps for all of them at once would overshoot.
    rate = np.full((len(ridge), 1, 1), 0.8 if channels > 1 else 1.0)
    for iteration in range(200):
        gradient = ((outcome.targets - current.expected) * weights[:, None]) @ design.mT
        gradient -= ridge[:, None] * current.points
        # With many channels the Hessian is dear and approximate anyway, so it serves several steps.
        if channels == 1 or iteration % 3 == 0:
            inverse = np.linalg.inv(hessian_of(design, outcome, weights, ridge, current))
        step = (inverse @ gradient[..., None])[..., 0]
        promised = (step * gradient).sum(axis=(1, 2)) / 2
        if channels > 1:
            step -= step.mean(axis=1, keepdims=True)
        trial = _evaluate(current.points + rate * step, design, outcome, weights, ridge)
        for _ in range(20):
            is_worse = trial.objective > current.objective + 1e-9 * np.abs(current.objective)
            if not is_worse.any():
                break
            step[is_worse] /= 2
            trial = _evaluate(current.points + rate * step, design, outcome, weights, ridge)
        current = trial
        if not outcome.classes or promised.max() < tolerance:
            break
    return current


def condense(design: np.ndarray, outcome: Response) -> tuple[np.ndarray, Response]:
    """Merge the rows of one design that agree in every term and in their class, adding up their weights."""
    if not outcome.classes:
        return design, outcome
    # Rows differ exactly where their sums of large random numbers do.
    salts = np.random.default_rng(0).integers(2**44, size=len(design) + 1).astype(float)
    _, first, merged = np.unique(
        salts[1:] @ design + salts[0] * outcome.values, return_index=True, return_inverse=True
    )
    weights = np.bincount(merged, outcome.weights)
    return design.take(first, axis=1), Response(outcome.values[first], outcome.classes, weights, weights)


def variances(outcome: Response, fitted: Fitted) -> np.ndarray:
    """Each row's second derivative of the loss."""
    if not outcome.classes:
        return np.ones_like(fitted.expected)
    return fitted.expected * (1 - fitted.expected) + 1e-12


def hessian_of(
    design: np.ndarray, outcome: Response, weights: np.ndarray, ridge: np.ndarray, fitted: Fitted
) -> np.ndarray:
    """The objective's second derivatives within each channel: (models, channels, terms, terms)."""
    scales = variances(outcome, fitted) * weights[:, None]
    terms = design.shape[1]
    # Where many fits share a design, the products of its terms are worth forming once for all of them.
    multiply = _by_products if scales[..., 0].size / len(design) > terms / 2 else _by_scaling
    block = max(256, _BLOCK_CELLS // (terms * min(scales[..., 0].size, terms * len(design))))
    parts = (slice(first, first + block) for first in range(0, design.shape[2], block))
    return sum(
        (multiply(design[..., part], scales[..., part]) for part in parts),
        ridge[:, None, None] * np.eye(terms),
    )


def _by_scaling(design: np.ndarray, scales: np.ndarray) -> np.ndarray:
    return (scales[:, :, None] * design[:, None]) @ design[:, None].mT


def _by_products(design: np.ndarray, scales: np.ndarray) -> np.ndarray:
    first, second = np.triu_indices(design.shape[1])
    sums = scales.reshape(len(design), -1, scales.shape[2]) @ (design[:, first] * design[:, second]).mT
    full = np.empty((*scales.shape[:2], design.shape[1], design.shape[1]))
    full[..., first, second] = full[..., second, first] = sums.reshape(*scales.shape[:2], -1)
    return full


def log_loss(total: np.ndarray, weight: float | np.ndarray, outcome: Response) -> np.ndarray:
    """A summed loss as negative log-likelihood, up to a constant. For numbers, the variance is fitted too."""
    return total if outcome.classes else weight / 2 * np.log(total / weight + 1e-12)


def _evaluate(
    points: np.ndarray, design: np.ndarray, outcome: Response, weights: np.ndarray, ridge: np.ndarray
) -> Fitted:
    scores = points @ design
    if not outcome.classes:
        expected, losses = scores, (scores[:, 0] - outcome.values) ** 2 / 2
    elif outcome.classes == 2:
        scores = scores.clip(-40, 40)
        odds = np.exp(scores)
        total = 1 + odds
        expected, losses = odds / total, (np.log(total) - scores * outcome.targets)[:, 0]
    else:
        scores -= scores.max(axis=1, keepdims=True)
        odds = np.exp(scores)
        total = odds.sum(axis=1, keepdims=True)
        expected, losses = (
            odds / total,
            np.log(total[:, 0]) - scores[:, outcome.values, np.arange(scores.shape[2])],
        )
    penalty = (ridge[:, None] * points**2).sum(axis=(1, 2)) / 2
    return Fitted(points, expected, losses, (losses * weights).sum(axis=1) + penalty)
