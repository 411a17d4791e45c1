"""The passes over a slice's pixels: moments, the Wiener filter, and counts of neighbours and runs."""

import numpy as np

from evosift.kernels.jit import kernel


@kernel
def local_moments(image: np.ndarray, mask: np.ndarray, reach: int, padding: float) -> np.ndarray:
    """Mean (row 0) and variance (row 1) of the square around each masked pixel, leaving out padding."""
    height, width = image.shape
    moments = np.empty((2, height * width))
    found = 0
    for row in range(height):
        for column in range(width):
            if mask[row, column]:
                count = total = squares = 0.0
                for near_row in range(max(row - reach, 0), min(row + reach + 1, height)):
                    for near_column in range(max(column - reach, 0), min(column + reach + 1, width)):
                        value = image[near_row, near_column]
                        if value > padding:
                            count += 1
                            total += value
                            squares += value * value
                moments[0, found] = total / count
                moments[1, found] = max(count * squares - total * total, 0.0) / (count * count)
                found += 1
    return moments[:, :found]


@kernel
def count_texture(mask: np.ndarray, levels: np.ndarray, pairs: np.ndarray, runs: np.ndarray) -> None:
    """Count neighbours and runs in four directions: across, down right, down and down left.

    `levels` holds the grey level, from 1, of each masked pixel in reading order. `pairs[d, a, b]` gains
    the pixels of level b that follow one of level a, where 0 is outside the mask. `runs[d, n]` gains
    the runs of at least n pixels: each pixel is the nth of exactly one run, so no run needs an end.
    """
    height, width = mask.shape
    # Two rows, with a blank column on each side, are all the history that a pixel needs.
    grey = np.zeros((2, width + 2), np.uint16)
    length = np.zeros((2, width + 2, 4), np.uint16)
    found = 0
    for row in range(height):
        here = row & 1
        for column in range(width + 2):
            grey[here, column] = 0
        for column in range(width):
            if mask[row, column]:
                level = levels[found]
                found += 1
                grey[here, column + 1] = level
                for direction in range(4):
                    # Unsigned indices spare Numba's test for negative ones.
                    line = np.uint64(here if direction == 0 else 1 - here)
                    place = np.uint64(column + max(direction - 1, 0))
                    before = grey[line, place]
                    run = np.uint16(length[line, place, direction] * (before == level) + 1)
                    length[here, column + 1, direction] = run
                    pairs[direction, before, level] += 1
                    runs[direction, run] += 1
