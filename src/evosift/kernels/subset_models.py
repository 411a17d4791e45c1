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


@helper
def _pivot(block: np.ndarray, factor: np.ndarray, place: int) -> float:
    """The part of a column's sum of squares that the earlier columns do not explain."""
    rest = block[place, place]
    for earlier in range(place):
        rest -= factor[place, earlier] ** 2
    return rest


@helper
def _first_weak(block: np.ndarray, factor: np.ndarray, ridge: float, cutoff: float) -> int:
    """The first column whose pivot is tiny beside its own squares, or under `cutoff` times the trace."""
    trace = 0.0
    for place in range(len(block)):
        trace += block[place, place]
    for place in range(len(block)):
        if not _pivot(block, factor, place) + ridge > max(1e-6 * block[place, place], cutoff * trace):
            return place
    return len(block)


@helper
def _is_blend(block: np.ndarray, factor: np.ndarray, place: int, test: np.ndarray, used: np.ndarray) -> bool:
    """Whether one blend of the earlier columns gives this one, in the training rows and in the test rows."""
    if _pivot(block, factor, place) >= 1e-12 * block[place, place]:
        return False
    shares = np.empty(place)
    for earlier in range(place):
        shares[earlier] = block[place, earlier]
    solve(factor, shares, place)
    squares, misses = 0.0, 0.0
    for row in range(test.shape[1]):
        rest = test[used[place], row]
        squares += rest * rest
        for earlier in range(place):
            rest -= shares[earlier] * test[used[earlier], row]
        misses += rest * rest
    return misses <= 1e-16 * squares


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

    A column that is an exact blend of the others, in the test rows too, changes no output and is skipped. A
    subset that is otherwise near singular gets NaN, because solvers differ on those.
    """
    for subset in range(len(masks)):
        used = _used(masks[subset])
        while True:
            size = len(used)
            block, factor, vector = _block(products, centred, used), np.empty((size, size)), np.empty(size)
            _factorise_shifted(block, ridge, factor)
            weak = _first_weak(block, factor, ridge, cutoff)
            sound = weak == size
            if sound or ridge > 0 or not _is_blend(block, factor, weak, test, used):
                break
            for place in range(weak, size - 1):
                used[place] = used[place + 1]
            used = used[: size - 1]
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
