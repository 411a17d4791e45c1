"""Nearest neighbours under many column weightings. The inner loops run across test rows, with no branches."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from evosift.kernels.jit import helper, kernel

LANES = 128
"""Test rows handled together: enough to fill the vector units, few enough to stay in the first cache."""


@intrinsic
def _multiply_add(_context: Any, _a: Any, _b: Any, _c: Any) -> Any:
    def generate(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        product = builder.fmul(arguments[0], arguments[1], flags=("contract",))
        return builder.fadd(product, arguments[2], flags=("contract",))

    return types.float64(types.float64, types.float64, types.float64), generate


fused: Any = _multiply_add


@helper
def _lanes(count: int) -> np.ndarray:
    """Rows of zeros that start on a cache line. Vector loads that straddle two lines are a third slower."""
    room = np.zeros(count * LANES + 8)
    first = -np.int64(room.ctypes.data) // 8 % 8
    return room[first : first + count * LANES].reshape(count, LANES)


@kernel
def nearest_rows(train: np.ndarray, test: np.ndarray, weights: np.ndarray, found: np.ndarray) -> None:
    """Fill `found[individual, rank, test row]` with training rows, nearest first.

    `train` and `test` hold one column of the table in each row, centred.
    """
    rows, queries, k = train.shape[1], test.shape[1], found.shape[1]
    for individual in range(len(weights)):
        used = np.flatnonzero(weights[individual])
        width = (len(used) + 3) // 4 * 4
        points, point_norms = np.zeros((rows, width)), np.zeros(rows)
        for place, column in enumerate(used):
            for row in range(rows):
                value = train[column, row] * weights[individual, column]
                points[row, place] = -2.0 * value
                point_norms[row] += value * value
        for start in range(0, queries, LANES):
            count, block = min(LANES, queries - start), _lanes(width + 1)
            for place, column in enumerate(used):
                for lane in range(LANES):
                    value = test[column, start + min(lane, count - 1)] * weights[individual, column]
                    block[place, lane] = value
                    block[width, lane] += value * value
            best = _nearest_to_block(points, point_norms, block, k)
            for rank in range(k):
                for lane in range(count):
                    found[individual, rank, start + lane] = best[rank, lane]


@helper
def _nearest_to_block(points: np.ndarray, point_norms: np.ndarray, block: np.ndarray, k: int) -> np.ndarray:
    """The `k` nearest points to each lane. `points` are times -2; the block's last row holds its norms.

    A point's number replaces the last bits of its squared distance, so one integer sorts both, and ties go
    to the earlier point.
    """
    rows, width = points.shape
    row_bits = 1023
    while row_bits < rows:
        row_bits = 2 * row_bits + 1
    distances, best = _lanes(1)[0], _lanes(k).view(np.int64)
    keys = distances.view(np.int64)
    for rank in range(k):
        for lane in range(LANES):
            best[rank, lane] = 2**63 - 1
    for row in range(rows):
        norm = point_norms[row]
        for lane in range(LANES):
            distances[lane] = block[width, lane] + norm
        for place in range(0, width, 4):
            a, b = points[row, place], points[row, place + 1]
            c, d = points[row, place + 2], points[row, place + 3]
            for lane in range(LANES):
                total = fused(a, block[place, lane], distances[lane])
                total = fused(b, block[place + 1, lane], total)
                total = fused(c, block[place + 2, lane], total)
                distances[lane] = fused(d, block[place + 3, lane], total)
        closer = 0
        for lane in range(LANES):
            key = (max(keys[lane], 0) & ~row_bits) | row
            keys[lane] = key
            closer |= key - best[k - 1, lane]
        if closer < 0:
            for rank in range(k):
                for lane in range(LANES):
                    held, key = best[rank, lane], keys[lane]
                    best[rank, lane], keys[lane] = min(held, key), max(held, key)
    for rank in range(k):
        for lane in range(LANES):
            best[rank, lane] &= row_bits
    return best
