"""Scores the contingency tables of many column subsets."""

import numpy as np

from evosift.kernels.jit import kernel


@kernel
def table_log_marginals(
    subsets: np.ndarray,
    levels: np.ndarray,
    radices: np.ndarray,
    labels: np.ndarray,
    lookup: np.ndarray,
    max_cells: int,
    marginals: np.ndarray,
) -> None:
    """For each subset and each of two priors, sum `lookup[class or total, count, prior]` over the cells.

    A subset is a row of column indices padded with -1. `levels` is columns by rows, each below its column's
    radix. A table with more than `max_cells`, a power of two, is folded into that many by hashing.
    """
    rows, classes = len(labels), len(lookup) - 1
    cells = np.empty(rows, np.uint32)
    counts = np.empty((max_cells, classes), np.uint32)
    for cell in range(max_cells):
        for label in range(classes):
            counts[cell, label] = 0
    for subset in range(len(subsets)):
        size = 1
        for column in subsets[subset]:
            if column >= 0:
                size = min(size * radices[column], max_cells + 1)
        for row in range(rows):
            cells[row] = 0
        for column in subsets[subset]:
            if column >= 0:
                radix, level = np.uint32(radices[column] if size <= max_cells else 40503), levels[column]
                for row in range(rows):
                    cells[row] = (cells[row] * radix + level[row]) & np.uint32(max_cells - 1)
        for row in range(rows):
            counts[cells[row], labels[row]] += 1
        strong = weak = 0.0
        for cell in range(min(size, max_cells)):
            total = 0
            for label in range(classes):
                count = counts[cell, label]
                counts[cell, label] = 0
                total += count
                strong += lookup[label, count, 0]
                weak += lookup[label, count, 1]
            strong += lookup[classes, total, 0]
            weak += lookup[classes, total, 1]
        marginals[subset, 0], marginals[subset, 1] = strong, weak
