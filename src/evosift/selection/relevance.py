"""A first look at a table: which columns are copies, and which are likely to matter."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse
from scipy.special import chdtri

from evosift.data.encoding import as_numbers, gapless
from evosift.data.table import as_frame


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


def relevance(X: Any, codes: np.ndarray) -> np.ndarray:
    """For each column, the share of its variance that lies between the outcome's classes."""
    if issparse(X):
        numbers, owners = csr_array(X, dtype=float, copy=True), np.arange(X.shape[1])
        numbers.data[~np.isfinite(numbers.data)] = 0
    else:
        numbers, owners = gapless(X)
        numbers -= numbers[0].copy()
    codes = np.unique(codes, return_inverse=True)[1]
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


def related(shares: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The places whose `relevance` is beyond chance, strongest first."""
    needed = chdtri(max(len(np.unique(codes)) - 1, 1), min(0.02, 0.5 / len(shares))) / len(codes)
    return np.argsort(-shares, kind="stable")[: np.count_nonzero(shares > needed)]
