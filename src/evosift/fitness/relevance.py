"""Any table as plain numbers, and a first guess at which of its columns matter."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from evosift.data.table import Table, as_frame
from evosift.fitness.folds import as_numbers

_ANSWERS_KEPT = 20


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


def copied_columns(X: Any, preferred: list[int]) -> list[int]:
    """The columns that repeat another. The original is a preferred column, or else the first."""
    if issparse(X):
        columns = csr_array(X.T).sorted_indices()
        ends = columns.indptr[1:-1]
        cells = zip(np.split(columns.indices, ends), np.split(columns.data, ends), strict=True)
        keys = [hash((rows.tobytes(), values.tobytes())) for rows, values in cells]
    elif (numbers := as_numbers(X)) is not None:
        keys = [hash(column.tobytes()) for column in numbers.T]
    else:
        keys = [hash(tuple(map(str, cells))) for _, cells in as_frame(X).items()]
    originals = {keys[column]: column for column in [*reversed(range(len(keys))), *preferred]}
    return [column for column, key in enumerate(keys) if originals[key] != column]


def relevance(X: Any, y: np.ndarray) -> np.ndarray:
    """For each column, the share of its variance that lies between the outcome's classes."""
    if issparse(X):
        numbers, owners = csr_array(X, dtype=float, copy=True), np.arange(X.shape[1])
        numbers.data[~np.isfinite(numbers.data)] = 0
    else:
        numbers, owners = gapless(X)
        numbers -= numbers[0].copy()
    codes = class_codes(y)
    members = csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
    sums = members @ numbers
    with np.errstate(all="ignore"):
        overall = sums.sum(axis=0) ** 2 / len(codes)
        between = (sums * sums).T @ (1 / np.bincount(codes)) - overall
        shares = np.nan_to_num(between / ((numbers * numbers).sum(axis=0) - overall), posinf=0, neginf=0)
    best = np.zeros(X.shape[1])
    np.maximum.at(best, owners, shares)
    # Rounding makes copies of a column tie, whatever order their sums were taken in.
    return best.round(10)
