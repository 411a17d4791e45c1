"""Two learners for any likelihood. Each yields ever richer fits, for the caller to choose among.

Features are shaped (features, rows), with the training rows first. A fit is every row's totals, by channel.
"""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from evosift.kernels.learners import descend, grow_tree
from evosift.stats.fitting import Likelihood

DEPTH, LEARNING_RATE, MOST_TREES = 4, 0.1, 500
_TREES_A_STAGE, _ROWS_A_TREE, _ROW_SHARE, _LEAF_RIDGE = 8, 4_000, 0.7, 5.0
_PENALTIES, _PENALTY_RATIO, _NEW_FEATURES, _MOST_FEATURES = 16, 0.6, 40, 600


def boosted_trees(
    codes: np.ndarray, likelihood: Likelihood, weights: np.ndarray, start: np.ndarray, rng: Generator
) -> Iterator[np.ndarray]:
    """Stochastic gradient boosting with Newton leaves, on features that are binned as `codes`.

    One tree serves all channels: it is grown on a random projection of their residuals, as in SketchBoost.
    """
    (features, everyone), trained, bins = codes.shape, len(weights), int(codes.max()) + 1
    totals, leaves = np.repeat(start[:, None], everyone, axis=1), np.empty(everyone, np.int64)
    tried = min(features, int(3 * features**0.5))
    share, ridge = min(_ROW_SHARE, _ROWS_A_TREE / trained), None
    offsets = np.arange(len(start))[:, None] << DEPTH
    for tree in range(MOST_TREES):
        if tree % _TREES_A_STAGE == 0:
            yield totals.copy()
        expected = likelihood.evaluate(totals[:, :trained])[0]
        residuals, curvatures = (part * weights for part in likelihood.derivatives(expected))
        # So many average rows, which suits a rare outcome and a number alike.
        ridge = ridge or _LEAF_RIDGE * float(curvatures.mean())
        rows, mix = np.flatnonzero(rng.random(trained) < share), rng.standard_normal(len(start))
        mix /= np.sqrt(mix @ mix)
        columns = (rng.random((DEPTH, tried)) * features).astype(np.int64)
        gradient, hessian = (mix @ residuals)[rows], (mix**2 @ curvatures)[rows]
        grow_tree(codes, bins, rows, columns, gradient, hessian, ridge, leaves)
        slots = (leaves[:trained] + offsets).ravel()
        pull, weight = (
            np.bincount(slots, part.ravel(), len(start) << DEPTH) for part in (residuals, curvatures)
        )
        totals += (LEARNING_RATE * (pull / (weight + ridge)).clip(-5, 5))[leaves + offsets]


def elastic_net(
    design: np.ndarray, likelihood: Likelihood, weights: np.ndarray, start: np.ndarray, rng: Generator
) -> Iterator[np.ndarray]:
    """The path of falling penalties, half lasso and half ridge, by proximal Newton steps as in glmnet."""
    training = design[:, : len(weights)]
    coefficients, penalty = np.zeros((len(start), len(design))), None
    totals = np.repeat(start[:, None], design.shape[1], axis=1)
    expected, losses = likelihood.evaluate(totals[:, : len(weights)])
    for _ in range(_PENALTIES):
        yield totals
        residuals, curvatures = (part * weights for part in likelihood.derivatives(expected))
        gradients = residuals @ training.T
        penalty = _PENALTY_RATIO * (penalty or float(np.abs(gradients).max()) + 1e-12)
        step, shift = np.zeros_like(coefficients), np.zeros_like(totals)
        for channel, (own, curvature) in enumerate(zip(coefficients, curvatures, strict=True)):
            strength = np.where(own != 0, np.inf, np.abs(gradients[channel]))
            count = min(np.count_nonzero(strength > penalty), np.count_nonzero(own) + _NEW_FEATURES)
            active = np.argsort(-strength, kind="stable")[: min(count, _MOST_FEATURES)]
            # Centring eliminates the intercept, which is not penalised.
            centred = design[active] - (training[active] @ curvature / curvature.sum())[:, None]
            known, moved = centred[:, : len(weights)], own[active]
            scaled = known * np.sqrt(curvature)
            descend(scaled @ scaled.T, known @ residuals[channel], moved, penalty)
            step[channel, active] = moved - own[active]
            shift[channel] = step[channel, active] @ centred + residuals[channel].sum() / curvature.sum()
        before = losses @ weights + penalty * _size(coefficients)
        for length in 0.5 ** np.arange(8):
            expected, losses = likelihood.evaluate((totals + length * shift)[:, : len(weights)])
            if losses @ weights + penalty * _size(coefficients + length * step) <= before:
                break
        coefficients, totals = coefficients + length * step, totals + length * shift


def _size(coefficients: np.ndarray) -> float:
    return float((np.abs(coefficients) + coefficients**2 / 2).sum())
