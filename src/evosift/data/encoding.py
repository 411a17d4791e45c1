"""Any table as plain numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse

from evosift.data.table import Table, as_frame

_CATEGORIES_KEPT = 20


def as_numbers(X: Any) -> np.ndarray | None:
    """A dense table of numeric types as floats, or None for any other."""
    kinds = {dtype.kind for dtype in X.dtypes} if hasattr(X, "iloc") else {X.dtype.kind}
    if issparse(X) or not kinds <= set("biuf"):
        return None
    return X.to_numpy(np.float64, na_value=np.nan) if hasattr(X, "iloc") else np.asarray(X, np.float64)


@dataclass(frozen=True)
class OneHot:
    """Unordered categories as 0/1 columns, a gap being one more. Other columns pass through."""

    owners: np.ndarray
    """For each new column, the position of the one that it came from."""
    is_indicator: np.ndarray
    categories: np.ndarray
    """The category that each 0/1 column marks; NaN for the gap."""

    @classmethod
    def fit(cls, table: Table, rows: np.ndarray | slice = slice(None)) -> "OneHot":
        """Keep the commonest categories in `rows`."""
        marked = []
        for column, values in zip(table.columns, table.values, strict=True):
            if column.kind != "category":
                marked.append(np.zeros(1))
                continue
            counts = np.bincount(np.nan_to_num(values[rows], nan=len(column.levels)).astype(int))
            # The last category follows from the others, and would make a linear model singular.
            kept = np.argsort(-counts, kind="stable")[
                : np.clip(np.count_nonzero(counts) - 1, 1, _CATEGORIES_KEPT)
            ]
            marked.append(np.where(kept == len(column.levels), np.nan, kept))
        owners = np.repeat(np.arange(len(marked)), list(map(len, marked)))
        is_category = np.array([column.kind == "category" for column in table.columns])
        return cls(owners, is_category[owners], np.concatenate(marked))

    def transform(self, table: Table) -> np.ndarray:
        """Rows of numbers. Gaps in the columns that pass through, and infinities, are NaN."""
        values = table.values[self.owners].T
        is_marked = (values == self.categories) | (np.isnan(values) & np.isnan(self.categories))
        return np.where(self.is_indicator, is_marked, np.where(np.isfinite(values), values, np.nan))


def indicators(table: Table, rows: np.ndarray | slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
    """The table encoded by `OneHot`, and its owners."""
    encoder = OneHot.fit(table, rows)
    return encoder.transform(table), encoder.owners


def gapless(X: Any) -> tuple[np.ndarray, np.ndarray]:
    """As `indicators`, for anything table-like, with each gap filled by its column's median."""
    if isinstance(X, np.ndarray) and X.dtype.kind in "biuf":
        numbers, owners = X.astype(float), np.arange(X.shape[1])
    else:
        numbers, owners = indicators(Table.from_frame(as_frame(X).set_axis(range(X.shape[1]), axis=1)))
    known = np.isfinite(numbers)
    for column in np.flatnonzero(~known.all(axis=0)):
        present = numbers[known[:, column], column]
        numbers[~known[:, column], column] = np.median(present) if len(present) else 0.0
    return numbers, owners
