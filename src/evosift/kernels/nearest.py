"""Nearest neighbours under many column weightings. The inner loops run across test rows, with no branches."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from evosift.kernels.jit import kernel

LANES = 128
"""Test rows handled together: enough to fill the vector units, few enough to stay in the first cache."""


@intrinsic
def _multiply_add(_context: Any, _a: Any, _b: Any, _c: Any) -> Any:
    def generate(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        product = builder.fmul(arguments[0], arguments[1], flags=("contract",))
        return builder.fadd(product, arguments[2], flags=("contract",))

    return types.float64(types.float64, types.float64, types.float64), generate


fused: Any = _multiply_add


@kernel
def nearest_rows(train: np.ndarray, test: np.ndarray, weights: np.ndarray, found: np.ndarray) -> None:
    """Fill `found[individual, rank, test row]` with training rows, nearest first.

    `train` and `test` hold one column of the table in each row, centred. A training row's number replaces
    the last bits of its squared distance, so one integer sorts both, and ties go to the earlier row.
    """
    rows, queries, k = train.shape[1], test.shape[1], found.shape[1]
    row_bits = 1023
    while row_bits < rows:
        row_bits = 2 * row_bits + 1
    for individual in range(len(weights)):
        used = np.flatnonzero(weights[individual])
        width = (len(used) + 3) // 4 * 4
        points, point_norms = np.zeros((rows, width)), np.zeros(rows)
        for place, column in enumerate(used):
            for row in range(rows):
                value = train[column, row] * weights[individual, column]
                points[row, place] = -2.0 * value
                point_norms[row] += value * value
        block, block_norms = np.zeros((width, LANES)), np.zeros(LANES)
        distances, best = np.empty(LANES), np.empty((k, LANES), np.int64)
        keys = distances.view(np.int64)
        for start in range(0, queries, LANES):
            count = min(LANES, queries - start)
            for lane in range(LANES):
                block_norms[lane] = 0.0
                for place, column in enumerate(used):
                    value = test[column, start + min(lane, count - 1)] * weights[individual, column]
                    block[place, lane] = value
                    block_norms[lane] += value * value
                for rank in range(k):
                    best[rank, lane] = 2**63 - 1
            for row in range(rows):
                norm = point_norms[row]
                for lane in range(LANES):
                    distances[lane] = block_norms[lane] + norm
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
                for lane in range(count):
                    found[individual, rank, start + lane] = best[rank, lane] & row_bits
