"""A table cut into folds once, so that no subset pays for the cutting."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy.sparse import issparse

from evosift.data.encoding import as_numbers
from evosift.data.sources import take_rows
from evosift.stats.folds import Split


class FoldScorer(Protocol):
    """Scores individuals, which are masks of columns or weights for them, on one fold at a time."""

    @property
    def folds(self) -> int: ...

    @property
    def batch(self) -> int:
        """How many individuals can be scored in a moment; 1 if each needs a model of its own."""

    def __call__(self, population: np.ndarray, fold: int, /) -> np.ndarray: ...


@dataclass(frozen=True)
class Rows:
    """One side of a fold. `X` is a DataFrame, an array or a sparse matrix."""

    X: Any
    y: np.ndarray
    weight: np.ndarray | None = None

    @property
    def is_plain(self) -> bool:
        """Whether X holds only finite numbers."""
        numbers = self.X.data if issparse(self.X) else as_numbers(self.X)
        return numbers is not None and bool(np.isfinite(numbers).all())

    def take(self, rows: np.ndarray) -> "Rows":
        return Rows(take_rows(self.X, rows), self.y[rows], None if self.weight is None else self.weight[rows])

    def seen_by(self, individual: np.ndarray) -> Any:
        """The columns that a mask keeps, or all of them scaled by weights."""
        if individual.dtype != bool:
            return self.X.multiply(individual).tocsr() if issparse(self.X) else self.X * individual
        columns = np.flatnonzero(individual)
        return self.X.take(columns, axis=1) if hasattr(self.X, "iloc") else self.X[:, columns]


def cut(table: Rows, splits: Iterable[Split]) -> list[tuple[Rows, Rows]]:
    return [(table.take(train), table.take(test)) for train, test in splits]


def by_column(X: np.ndarray) -> np.ndarray:
    """A fresh copy with one column of the table in each row: the one layout that kernels compile for."""
    return np.array(X.T, dtype=np.float64, order="C")
