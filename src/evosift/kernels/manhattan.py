"""Each row's nearest rows by Manhattan distance, class by class.

`columns` is laid out (columns, rows), with the rows of class `c` at `starts[c]` up to `starts[c + 1]`.
"""

import numpy as np

from evosift.kernels.jit import helper, kernel


@helper
def _measure(columns: np.ndarray, row: int, distances: np.ndarray) -> None:
    """Distances from one row to all. A row is no neighbour of itself."""
    width, rows = columns.shape
    for other in range(rows):
        distances[other] = 0.0
    for block in range(width // 4):
        at = block * 4
        x0, x1, x2, x3 = columns[at, row], columns[at + 1, row], columns[at + 2, row], columns[at + 3, row]
        for other in range(rows):
            first = abs(columns[at, other] - x0) + abs(columns[at + 1, other] - x1)
            distances[other] += first + (abs(columns[at + 2, other] - x2) + abs(columns[at + 3, other] - x3))
    for at in range(width - width % 4, width):
        x0 = columns[at, row]
        for other in range(rows):
            distances[other] += abs(columns[at, other] - x0)
    distances[row] = np.inf


@helper
def _keep_nearest(distances: np.ndarray, nearest: np.ndarray, places: np.ndarray, count: int) -> None:
    """The `count` least distances in rising order, and where they are. Of equal ones, the first."""
    for rank in range(count):
        nearest[rank] = np.inf
    worst = nearest[0]
    for other in range(len(distances)):
        distance = distances[other]
        if distance < worst:
            rank = count - 1
            while rank > 0 and nearest[rank - 1] > distance:
                nearest[rank], places[rank] = nearest[rank - 1], places[rank - 1]
                rank -= 1
            nearest[rank], places[rank] = distance, other
            worst = nearest[count - 1]


@helper
def _count_within(distances: np.ndarray, turns: np.ndarray, radius: float, last_turn: int) -> int:
    """Rows nearer than `radius`, and those at it whose turn comes no later than `last_turn`."""
    found = np.int32(0)
    for other in range(len(distances)):
        inside = (distances[other] < radius) | ((distances[other] == radius) & (turns[other] <= last_turn))
        found = np.int32(found + inside)
    return int(found)


@kernel
def count_neighbours(
    columns: np.ndarray, starts: np.ndarray, turns: np.ndarray, neighbours: int, counts: np.ndarray
) -> None:
    """Write `counts[row, class]`: the rows met up to the row's `neighbours`-th nearest of its own class.

    Equally near rows are met in the order of `turns`, which rises within a class. If that neighbour
    is a copy of the row, all the copies count, the row included. A class of one row gets no counts.
    """
    distances = np.empty(columns.shape[1], np.float32)
    nearest, places = np.empty(neighbours, np.float32), np.empty(neighbours, np.int64)
    for own in range(len(starts) - 1):
        count = min(neighbours, starts[own + 1] - starts[own] - 1)
        for row in range(starts[own], starts[own + 1] if count else 0):
            _measure(columns, row, distances)
            _keep_nearest(distances[starts[own] : starts[own + 1]], nearest, places, count)
            radius, last_turn = nearest[count - 1], turns[starts[own] + places[count - 1]]
            if radius == 0:
                distances[row], last_turn = 0.0, np.int32(len(turns))
            for label in range(len(starts) - 1):
                start, stop = starts[label], starts[label + 1]
                counts[row, label] = _count_within(
                    distances[start:stop], turns[start:stop], radius, last_turn
                )


@kernel
def mean_distances(
    columns: np.ndarray, starts: np.ndarray, neighbours: int, means: np.ndarray, copies: np.ndarray
) -> None:
    """Write, for each row and class, the mean distance to the nearest rows and the number at distance 0."""
    distances = np.empty(columns.shape[1], np.float32)
    nearest, places = np.empty(neighbours, np.float32), np.empty(neighbours, np.int64)
    for row in range(columns.shape[1]):
        _measure(columns, row, distances)
        for label in range(len(starts) - 1):
            members = distances[starts[label] : starts[label + 1]]
            count = min(neighbours, len(members) - (starts[label] <= row < starts[label + 1]))
            total, equal = 0.0, 0
            if count:
                _keep_nearest(members, nearest, places, count)
            for rank in range(count):
                total += nearest[rank]
            for other in range(len(members)):
                equal += members[other] == 0
            means[row, label], copies[row, label] = total / count, equal
