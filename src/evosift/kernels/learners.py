"""The inner loops of the comparison models: one tree of a boosted ensemble, and an elastic net's step."""

import numpy as np

from evosift.kernels.jit import kernel


@kernel
def grow_tree(
    codes: np.ndarray,
    bins: int,
    rows: np.ndarray,
    columns: np.ndarray,
    gradient: np.ndarray,
    hessian: np.ndarray,
    ridge: float,
    leaves: np.ndarray,
) -> None:
    """Split `rows` level by level, on the best of each level's `columns`, and write every row's leaf.

    `codes` is columns by all rows. `gradient` and `hessian` have an entry for each of `rows`.
    """
    for row in range(len(leaves)):
        leaves[row] = 0
    # Unsigned indices spare the inner loop a test for negative ones.
    places, starts = np.empty(len(rows), np.uint32), np.empty(len(rows), np.uint32)
    most = 1 << len(columns)
    sums, gains = np.empty((most * bins, 2)), np.empty(most)
    features, cuts = np.empty(most, np.int64), np.empty(most, np.int64)
    for level in range(len(columns)):
        nodes = 1 << level
        for node in range(nodes):
            gains[node], features[node], cuts[node] = 0.0, 0, bins
        for place in range(len(rows)):
            places[place], starts[place] = rows[place], leaves[rows[place]] * bins
        for tried in range(columns.shape[1]):
            column = columns[level, tried]
            for slot in range(nodes * bins):
                sums[slot, 0] = sums[slot, 1] = 0.0
            for place in range(len(rows)):
                cell = starts[place] + codes[column, places[place]]
                sums[cell, 0] += gradient[place]
                sums[cell, 1] += hessian[place]
            for node in range(nodes):
                total, weight, left, left_weight = 0.0, 0.0, 0.0, 0.0
                for slot in range(node * bins, (node + 1) * bins):
                    total += sums[slot, 0]
                    weight += sums[slot, 1]
                unsplit = total**2 / (weight + ridge)
                for cut in range(bins - 1):
                    if sums[node * bins + cut, 1] == 0:
                        continue
                    left += sums[node * bins + cut, 0]
                    left_weight += sums[node * bins + cut, 1]
                    right = (total - left) ** 2 / (weight - left_weight + ridge)
                    gain = left**2 / (left_weight + ridge) + right - unsplit
                    if gain > gains[node]:
                        gains[node], features[node], cuts[node] = gain, column, cut
        for row in range(len(leaves)):
            leaf = np.uint64(leaves[row])
            leaves[row] += leaves[row] + (codes[np.uint64(features[leaf]), row] > cuts[leaf])


@kernel
def descend(gram: np.ndarray, gradient: np.ndarray, coefficients: np.ndarray, penalty: float) -> None:
    """Coordinate descent, in place, on a quadratic loss plus `penalty` times (|b| + b^2 / 2)."""
    for _ in range(50):
        largest = 0.0
        for own in range(len(coefficients)):
            pull = gradient[own] + gram[own, own] * coefficients[own]
            shrunk = max(pull - penalty, 0.0) + min(pull + penalty, 0.0)
            step = shrunk / (gram[own, own] + penalty) - coefficients[own]
            if step != 0:
                coefficients[own] += step
                largest = max(largest, step**2 * gram[own, own])
                for other in range(len(coefficients)):
                    gradient[other] -= step * gram[own, other]
        if largest < 1e-3:
            break
