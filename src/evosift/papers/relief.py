"""ReliefF as the score of a whole subset."""

import numpy as np
from numpy.random import Generator

from evosift.kernels.manhattan import mean_distances
from evosift.papers.filtering import Filter, draw_rows, unit_range


class ReliefF(Filter):
    """How consistently a row's nearest hits are nearer than its nearest misses, from -1 to 1.

    Summed over a subset, ReliefF's column weights are the mean margin: miss distance - hit distance.
    That sum grows with every redundant column, so here each margin is taken relative to the two
    distances, and the score is their mean over their root mean square. Where a distance is zero, as
    with discrete columns, the hits and misses in the row's cell are counted instead. Classes count equally.
    """

    def __init__(self, X: np.ndarray, y: np.ndarray, rng: Generator, *, neighbours: int = 10) -> None:
        rows, classes, _ = draw_rows(y, rng)
        order = np.argsort(classes, kind="stable")
        sizes = np.bincount(classes)
        self._columns = np.ascontiguousarray(unit_range(X[rows[order]]).T)
        self._starts = np.concatenate([[0], sizes.cumsum()])
        self._neighbours = neighbours
        self._own = classes[order, None] == np.arange(len(sizes))
        self._candidates = np.maximum(sizes - self._own, 1)
        own_sizes = sizes[classes[order], None]
        # As in ReliefF, a row weighs the other classes by their size. A class of one row has no hits.
        weights = ~self._own * (own_sizes > 1) * sizes / np.maximum(len(rows) - own_sizes, 1) / own_sizes
        self._counted = weights > 0
        self._weights = weights[self._counted] / weights.sum()

    def score(self, columns: np.ndarray) -> float:
        distances, copies = np.empty(self._own.shape), np.empty(self._own.shape)
        mean_distances(self._columns[columns], self._starts, self._neighbours, distances, copies)
        hits, misses = self._pair(distances)
        hit_density, miss_density = self._pair(copies / self._candidates)
        in_cell = (hits == 0) | (misses == 0)
        near, far = np.where(in_cell, miss_density, hits), np.where(in_cell, hit_density, misses)
        margins = (far - near) / (far + near)
        spread = np.sqrt(margins**2 @ self._weights)
        return float(margins @ self._weights / spread) if spread else 0.0

    def _pair(self, by_class: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row and other class: the value for the row's own class, and for that other."""
        own = np.broadcast_to(by_class[self._own][:, None], by_class.shape)
        return own[self._counted], by_class[self._counted]
