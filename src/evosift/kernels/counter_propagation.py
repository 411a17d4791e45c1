"""Training and recall of a forward-only counter-propagation network.

Kohonen weights are laid out (columns, units), so that the search for the winner vectorises over units.
"""

import numpy as np

from evosift.kernels.jit import helper, kernel

STRIDE = 4
"""Columns come padded with zeros to a multiple of this: the winner search adds so many in one sweep."""


@helper
def _winner(rows: np.ndarray, row: int, kohonen: np.ndarray, distances: np.ndarray, bits: np.ndarray) -> int:
    """The first nearest unit. `bits` views `distances` as integers, whose minimum vectorises."""
    units = kohonen.shape[1]
    for unit in range(units):
        distances[unit] = 0.0
    for block in range(rows.shape[1] // STRIDE):
        at = block * STRIDE
        x0, x1, x2, x3 = rows[row, at], rows[row, at + 1], rows[row, at + 2], rows[row, at + 3]
        for unit in range(units):
            a, b = kohonen[at, unit] - x0, kohonen[at + 1, unit] - x1
            c, d = kohonen[at + 2, unit] - x2, kohonen[at + 3, unit] - x3
            distances[unit] += (a * a + b * b) + (c * c + d * d)
    least = bits[0]
    for unit in range(units):
        least = min(least, bits[unit])
    winner = np.int32(units)
    for unit in range(units):
        winner = min(winner, np.int32(unit) if bits[unit] == least else np.int32(units))
    return int(winner)


@kernel
def train(
    rows: np.ndarray, classes: np.ndarray, kohonen: np.ndarray, grossberg: np.ndarray, limit: int
) -> int:
    """Train both layers in place, a row at a time, and return the number of iterations made.

    A unit learns at the rate 1 / (its wins so far). Training ends once at most 1% of rows change winner.
    """
    distances = np.empty(kohonen.shape[1], np.float32)
    bits = distances.view(np.int32)
    wins = np.zeros(kohonen.shape[1], np.float32)
    winners = np.full(len(rows), -1)
    for iteration in range(limit):
        changed = 0
        for row in range(len(rows)):
            unit = _winner(rows, row, kohonen, distances, bits)
            changed += unit != winners[row]
            winners[row] = unit
            wins[unit] += 1
            rate = np.float32(1) / wins[unit]
            for column in range(rows.shape[1]):
                kohonen[column, unit] += rate * (rows[row, column] - kohonen[column, unit])
            for label in range(grossberg.shape[1]):
                grossberg[unit, label] += rate * ((label == classes[row]) - grossberg[unit, label])
        if changed <= len(rows) // 100:
            return iteration + 1
    return limit


@kernel
def recall(rows: np.ndarray, kohonen: np.ndarray, winners: np.ndarray) -> None:
    """Write each row's winning unit."""
    distances = np.empty(kohonen.shape[1], np.float32)
    bits = distances.view(np.int32)
    for row in range(len(rows)):
        winners[row] = _winner(rows, row, kohonen, distances, bits)
