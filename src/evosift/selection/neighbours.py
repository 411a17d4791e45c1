"""k-nearest-neighbour predictions for a population of masks or column weights."""

from typing import Any

import numpy as np

from evosift.kernels.euclidean import nearest_rows
from evosift.selection.folds import by_column


class Neighbours:
    """Finds each test row's `k` nearest training rows by Euclidean distance. Ties go to the earlier row."""

    def __init__(self, train: np.ndarray, test: np.ndarray, k: int) -> None:
        # Distances come from dot products, which lose digits far from the origin.
        sample = train[:: len(train) // 32 + 1]
        centre = np.sort(sample, axis=0)[len(sample) // 2]
        self._train, self._test, self._k = by_column(train - centre), by_column(test - centre), k

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        """Training rows, shaped (individual, rank, test row)."""
        found = np.empty((len(weights), self._k, self._test.shape[1]), np.int64)
        nearest_rows(self._train, self._test, np.array(weights, np.float64, order="C"), found)
        return found

    def closeness(self, weights: np.ndarray, found: np.ndarray) -> np.ndarray:
        """Inverse distances to the rows found. Where some are at no distance, only those count."""
        squares = np.zeros(found.shape)
        for individual, column in zip(*np.nonzero(weights), strict=True):
            gaps = self._train[column][found[individual]] - self._test[column]
            squares[individual] += (gaps * weights[individual, column]) ** 2
        touching = squares == 0
        return np.where(touching.any(axis=1, keepdims=True), touching, 1 / np.sqrt(squares + touching))


class NeighbourVote:
    """The mean of the neighbours' `targets`: class shares, or the outcome itself."""

    def __init__(self, estimator: Any, train: np.ndarray, targets: np.ndarray, test: np.ndarray) -> None:
        self._neighbours = Neighbours(train, test, estimator.n_neighbors)
        self._targets = by_column(targets)
        self._by_distance = estimator.weights == "distance"

    def __call__(self, population: np.ndarray) -> np.ndarray:
        found = self._neighbours(population)
        if not self._by_distance:
            return np.stack([target[found].mean(axis=1) for target in self._targets])
        say = self._neighbours.closeness(population, found)
        return np.stack([(target[found] * say).sum(axis=1) for target in self._targets]) / say.sum(axis=1)
