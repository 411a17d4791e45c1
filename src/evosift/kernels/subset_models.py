"""Gaussian and linear models of many column subsets, from moments that were computed once.

`masks` has one subset a row. `test` has one column of the table in each row.
"""

import numpy as np

from evosift.kernels.cholesky import factorise, solve
from evosift.kernels.jit import helper, kernel


@helper
def _factorise_block(matrix: np.ndarray, used: np.ndarray, shift: float, factor: np.ndarray) -> float:
    for row in range(len(used)):
        for column in range(row + 1):
            factor[row, column] = matrix[used[row], used[column]]
        factor[row, row] -= shift
    return factorise(factor, len(used))


@kernel
def solve_subsets(
    gram: np.ndarray, targets: np.ndarray, masks: np.ndarray, cutoff: float, solutions: np.ndarray
) -> None:
    """Solve `gram @ solution = target` within each subset, into zeroed `solutions[subset, target, column]`.

    A subset gets NaN if a column is nearly a blend of the others, or if what it adds to them is under
    `cutoff` times the trace. Solvers differ on such subsets.
    """
    for subset in range(len(masks)):
        used = np.flatnonzero(masks[subset])
        size = len(used)
        factor, vector = np.empty((size, size)), np.empty(size)
        sound = not np.isnan(_factorise_block(gram, used, 0.0, factor))
        trace = 0.0
        for column in used:
            trace += gram[column, column]
        for place, column in enumerate(used):
            sound = sound and factor[place, place] ** 2 > max(1e-6 * gram[column, column], cutoff * trace)
        for target in range(len(targets)):
            for place, column in enumerate(used):
                vector[place] = targets[target, column]
            solve(factor, vector, size)
            for place, column in enumerate(used):
                solutions[subset, target, column] = vector[place] if sound else np.nan


@kernel
def full_log_densities(
    covariance: np.ndarray, test: np.ndarray, masks: np.ndarray, floor: float, densities: np.ndarray
) -> None:
    """Add to `densities[subset, row]` the log-density, less its constant, of rows centred on the mean.

    A subset gets NaN unless every eigenvalue of its covariance is above `floor`.
    """
    rows = test.shape[1]
    for subset in range(len(masks)):
        used = np.flatnonzero(masks[subset])
        size = len(used)
        factor, white = np.empty((size, size)), np.empty((size, rows))
        log_determinant = _factorise_block(covariance, used, floor, factor)
        if not np.isnan(log_determinant):
            log_determinant = _factorise_block(covariance, used, 0.0, factor)
        for row in range(rows):
            densities[subset, row] -= 0.5 * log_determinant
        for place in range(0 if np.isnan(log_determinant) else size):
            column, rest = used[place], white[place]
            for row in range(rows):
                rest[row] = test[column, row]
            for earlier in range(place):
                share = factor[place, earlier]
                for row in range(rows):
                    rest[row] -= share * white[earlier, row]
            scale = 1.0 / factor[place, place]
            for row in range(rows):
                rest[row] *= scale
                densities[subset, row] -= 0.5 * rest[row] * rest[row]


@kernel
def naive_log_densities(
    means: np.ndarray,
    variances: np.ndarray,
    smoothing: np.ndarray,
    test: np.ndarray,
    masks: np.ndarray,
    densities: np.ndarray,
) -> None:
    """Add to `densities[class, subset, row]` the log-density of independent Gaussian columns.

    Each variance is widened by the largest `smoothing` among the subset's columns.
    """
    for subset in range(len(masks)):
        used = np.flatnonzero(masks[subset])
        widening = 0.0
        for column in used:
            widening = max(widening, smoothing[column])
        for label in range(len(means)):
            for column in used:
                mean, variance = means[label, column], variances[label, column] + widening
                constant, scale = 0.5 * np.log(2.0 * np.pi * variance), 0.5 / variance
                for row in range(test.shape[1]):
                    densities[label, subset, row] -= constant + scale * (test[column, row] - mean) ** 2
