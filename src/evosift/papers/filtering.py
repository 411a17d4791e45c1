"""What the fitnesses that judge a subset by the distances between rows have in common."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.random import Generator

MAX_ROWS = 2000
"""Their cost is quadratic in the rows, so a longer table is sampled down to about this many."""


class Filter(ABC):
    """Scores a Boolean population, one subset at a time. An empty subset scores NaN."""

    def __call__(self, population: np.ndarray) -> np.ndarray:
        subsets = map(np.flatnonzero, population)
        return np.array([self.score(columns) if len(columns) else np.nan for columns in subsets])

    @abstractmethod
    def score(self, columns: np.ndarray) -> float:
        """The score of the columns at these positions; higher is better."""


def draw_rows(y: np.ndarray, rng: Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Shuffle the rows and, if they are too many, sample each class, the rare ones more fully.

    Returns the rows' positions, their classes numbered from 0, and for each class the number of
    the table's rows that one drawn row stands for.
    """
    _, classes, sizes = np.unique(y, return_inverse=True, return_counts=True)
    floor = max(MAX_ROWS // (4 * len(sizes)), 2)
    quotas = np.minimum(sizes, np.maximum(sizes * MAX_ROWS // len(y), floor))
    members = np.split(np.argsort(classes, kind="stable"), sizes.cumsum()[:-1])
    drawn = [rng.choice(rows, quota, replace=False) for rows, quota in zip(members, quotas, strict=True)]
    rows = rng.permutation(np.concatenate(drawn))
    return rows, classes[rows].astype(np.int64), sizes / quotas


def unit_range(X: np.ndarray) -> np.ndarray:
    """Each column moved onto 0 to 1, as `float32`. A constant column becomes 0."""
    spread = np.ptp(X, axis=0)
    return ((X - X.min(axis=0)) / np.where(spread > 0, spread, 1)).astype(np.float32)
