"""Scores many sets of terms under one quadratic approximation of a likelihood."""

from typing import Any

import numpy as np

from evosift.kernels.cholesky import factorise, solve
from evosift.kernels.jit import kernel


@kernel
def quadratic_gains(
    masks: np.ndarray, hessian: np.ndarray, pull: np.ndarray, ridge: float, gains: np.ndarray
) -> None:
    """For each channel and row of `masks`, the most that those features gain; NaN if it has no bound."""
    count = masks.shape[1]
    used, step, factor = np.empty(count, np.int64), np.empty(count), np.empty((count, count))
    for model in range(len(masks)):
        size: Any = np.int64(0)  # a plain 0 would compile the helpers twice
        for feature in range(count):
            if masks[model, feature]:
                used[size] = feature
                size += 1
        for channel in range(len(pull)):
            for row in range(size):
                for column in range(row + 1):
                    factor[row, column] = hessian[channel, used[row], used[column]]
                factor[row, row] += ridge
                step[row] = pull[channel, used[row]]
            gain = 0 * factorise(factor, size)
            solve(factor, step, size)
            for row in range(size):
                gain += step[row] * pull[channel, used[row]] / 2
            gains[channel, model] = gain
