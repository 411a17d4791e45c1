"""The joint mutual information of a subset with the class, from nearest neighbours."""

import numpy as np
from numpy.random import Generator
from scipy.special import digamma
from scipy.stats import entropy, rankdata

from evosift.kernels.manhattan import count_neighbours
from evosift.papers.filtering import Filter, draw_rows


class MutualInformation(Filter):
    """Bits, by Ross's form of the Kozachenko-Leonenko estimate for a discrete outcome.

    Columns are replaced by their ranks, which leaves the true information as it is and makes the
    estimate blind to scale and outliers. Rows that tie are met in random order, and copies of a row
    are counted as one cell of a table, so discrete columns add no bias. By chance the estimate can
    be a little negative; it is never above the outcome's entropy.
    """

    def __init__(self, X: np.ndarray, y: np.ndarray, rng: Generator, *, neighbours: int = 3) -> None:
        rows, classes, weights = draw_rows(y, rng)
        turns = np.argsort(classes, kind="stable")
        sizes = np.bincount(classes)
        self._columns = np.ascontiguousarray(rankdata(X[rows[turns]], axis=0).T, np.float32)
        self._starts = np.concatenate([[0], sizes.cumsum()])
        self._turns = turns.astype(np.int32)
        self._neighbours = neighbours
        self._weights = weights
        self._entropy = float(entropy(sizes * weights, base=2))
        # A class of one row has no neighbour, and is taken to add no information.
        self._rows = np.flatnonzero(sizes[classes[turns]] > 1)
        self._classes = classes[turns][self._rows]
        self._row_shares = weights[self._classes] / (sizes @ weights)
        self._prior = self._log_own_share(np.broadcast_to(sizes, (len(self._rows), len(sizes))))

    def score(self, columns: np.ndarray) -> float:
        counts = np.zeros((len(self._turns), len(self._weights)))
        count_neighbours(self._columns[columns], self._starts, self._turns, self._neighbours, counts)
        nats = (self._log_own_share(counts[self._rows]) - self._prior) @ self._row_shares
        return min(float(nats / np.log(2)), self._entropy)

    def _log_own_share(self, counts: np.ndarray) -> np.ndarray:
        """For each row, an unbiased logarithm of its own class's share of the counted rows."""
        own = counts[np.arange(len(counts)), self._classes]
        return digamma(own) - digamma(counts @ self._weights / self._weights[self._classes])
