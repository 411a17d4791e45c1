"""Any table, and any outcome, as plain numbers."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from evosift.data.table import Table, as_frame

_ANSWERS_KEPT = 20


def as_numbers(X: Any) -> np.ndarray | None:
    """A dense table of numeric types as floats, or None for any other."""
    kinds = {dtype.kind for dtype in X.dtypes} if hasattr(X, "iloc") else {X.dtype.kind}
    if issparse(X) or not kinds <= set("biuf"):
        return None
    return X.to_numpy(np.float64, na_value=np.nan) if hasattr(X, "iloc") else np.asarray(X, np.float64)


def indicators(table: Table, rows: np.ndarray | slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
    """The table as rows of numbers, and for each new column the position of the one that it came from.

    Unordered answers become 0/1 columns, one for each of the commonest in `rows`, a gap being an answer too.
    Gaps elsewhere, and infinities, are NaN.
    """
    parts = []
    for column, values in zip(table.columns, table.values, strict=True):
        if column.kind != "category":
            parts.append(np.where(np.isfinite(values), values, np.nan)[None])
            continue
        codes = np.nan_to_num(values, nan=len(column.levels)).astype(int)
        counts = np.bincount(codes[rows])
        # The last answer follows from the others, and would make a linear model singular.
        kept = np.clip(np.count_nonzero(counts) - 1, 1, _ANSWERS_KEPT)
        parts.append(codes == np.argsort(-counts, kind="stable")[:kept, None])
    owners = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    return np.concatenate(parts, dtype=float).T, owners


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


def is_measurement(y: np.ndarray) -> bool:
    """Whether an outcome is a quantity rather than a class."""
    return y.dtype.kind in "iuf" and bool((y % 1).any() or len(np.unique(y)) > 30)


def class_codes(y: np.ndarray, bins: int = 4) -> np.ndarray:
    """The outcome as integers from 0. A measurement is cut at its quantiles."""
    y = y if y.ndim == 1 else y[:, 0]
    levels, codes = np.unique(y, return_inverse=True)
    if len(levels) <= bins or not is_measurement(y):
        return codes
    cuts = np.quantile(codes, np.arange(1, bins) / bins)
    return np.unique(np.searchsorted(cuts, codes), return_inverse=True)[1]
