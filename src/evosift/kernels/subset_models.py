"""Gaussian and linear models of many column subsets, from moments that were computed once.

`masks` has one subset a row. `test` and `centred` have one column of the table in each row. `products` is
`centred @ centred.T`, or empty for a table too wide to keep that.
"""

import numpy as np

from evosift.kernels.cholesky import factorise, solve
from evosift.kernels.jit import helper, kernel


@helper
def _used(mask: np.ndarray) -> np.ndarray:
    """As `np.flatnonzero`, which is slower to run and to compile."""
    count = 0
    for column in range(len(mask)):
        count += mask[column]
    used, place = np.empty(count, np.int64), 0
    for column in range(len(mask)):
        if mask[column]:
            used[place] = column
            place += 1
    return used


@helper
def _block(products: np.ndarray, centred: np.ndarray, used: np.ndarray) -> np.ndarray:
    """The cross-products of some columns."""
    if len(products):
        block = np.empty((len(used), len(used)))
        for row in range(len(used)):
            for column in range(row + 1):
                block[row, column] = products[used[row], used[column]]
        return block
    chosen = np.empty((len(used), centred.shape[1]))
    for place, column in enumerate(used):
        for row in range(centred.shape[1]):
            chosen[place, row] = centred[column, row]
    return np.dot(chosen, chosen.T)


@helper
def _factorise_shifted(block: np.ndarray, shift: float, factor: np.ndarray) -> float:
    for row in range(len(block)):
        for column in range(row + 1):
            factor[row, column] = block[row, column]
        factor[row, row] += shift
    return factorise(factor, len(block))


@kernel
def linear_outputs(
    products: np.ndarray,
    centred: np.ndarray,
    ridge: float,
    cutoff: float,
    sides: np.ndarray,
    test: np.ndarray,
    masks: np.ndarray,
    outputs: np.ndarray,
) -> None:
    """Solve `(products + ridge) @ w = side` in each subset, and add `w @ test` to `outputs[side, subset]`.

    A subset gets NaN if a column is nearly a blend of the others, or if what it adds to them is under
    `cutoff` times the trace. Solvers differ on such subsets.
    """
    for subset in range(len(masks)):
        used = _used(masks[subset])
        size = len(used)
        block, factor, vector = _block(products, centred, used), np.empty((size, size)), np.empty(size)
        sound = not np.isnan(_factorise_shifted(block, ridge, factor))
        trace = 0.0
        for place in range(size):
            trace += block[place, place]
        for place in range(size):
            sound = sound and factor[place, place] ** 2 > max(1e-6 * block[place, place], cutoff * trace)
        for side in range(len(sides)):
            for place, column in enumerate(used):
                vector[place] = sides[side, column]
            solve(factor, vector, size)
            for place, column in enumerate(used):
                weight = vector[place] if sound else np.nan
                for row in range(test.shape[1]):
                    outputs[side, subset, row] += weight * test[column, row]


@kernel
def full_log_densities(
    products: np.ndarray,
    centred: np.ndarray,
    ridge: float,
    floor: float,
    mean: np.ndarray,
    test: np.ndarray,
    masks: np.ndarray,
    densities: np.ndarray,
) -> None:
    """Add to `densities[subset]` the log-density, less its constant, with covariance `products + ridge`.

    A subset gets NaN unless every eigenvalue of its covariance is above `floor`.
    """
    rows = test.shape[1]
    for subset in range(len(masks)):
        used = _used(masks[subset])
        size = len(used)
        block, factor, white = _block(products, centred, used), np.empty((size, size)), np.empty((size, rows))
        log_determinant = _factorise_shifted(block, ridge, factor)
        if ridge <= floor and np.isnan(_factorise_shifted(block, ridge - floor, np.empty((size, size)))):
            log_determinant = np.nan
        for row in range(rows):
            densities[subset, row] -= 0.5 * log_determinant
        for place in range(0 if np.isnan(log_determinant) else size):
            column, rest = used[place], white[place]
            centre = mean[column]
            for row in range(rows):
                rest[row] = test[column, row] - centre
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
        used = _used(masks[subset])
        widening = 0.0
        for column in used:
            widening = max(widening, smoothing[column])
        for label in range(len(means)):
            for column in used:
                mean, variance = means[label, column], variances[label, column] + widening
                constant, scale = 0.5 * np.log(2.0 * np.pi * variance), 0.5 / variance
                for row in range(test.shape[1]):
                    densities[label, subset, row] -= constant + scale * (test[column, row] - mean) ** 2
