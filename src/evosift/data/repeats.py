"""Rows that are not independent: pasted in more than once, or from one person."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from evosift.data.table import Table

_CHANCE = 1e-3
"""A repeat is a copy if fewer rows than this would equal it were the columns independent."""


def repeat_groups(table: Table) -> np.ndarray | None:
    """A group number for each row, shared by copies; None if there are none.

    With few columns and few answers, different people give the same row, and that is left alone.
    """
    _, first, group, sizes = np.unique(_fingerprints(table), True, True, True)
    repeated = sizes > 1
    if not repeated.any():
        return None
    log_expected = np.full(repeated.sum(), np.log(len(first)))
    for values in table.values:
        codes = pd.factorize(values[first], use_na_sentinel=False)[0]
        log_expected += np.log(np.bincount(codes)[codes[repeated]] / len(first))
    is_copy = np.zeros(len(first), bool)
    is_copy[repeated] = log_expected < np.log(_CHANCE)
    # A whole table pasted again makes every count a multiple of the copies, however narrow it is.
    if repeated.all() and len(first) >= 30 and np.gcd.reduce(sizes) > 1 and sizes.min() <= 3:
        is_copy[:] = True
    if not is_copy.any():
        return None
    return pd.factorize(np.where(is_copy[group], first[group], np.arange(table.rows)))[0]


def merge_groups(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
    """Number the groups that keep together all rows which either grouping does. A gap is a group of one."""
    given = [_numbered(groups) for groups in (first, second) if groups is not None]
    if len(given) < 2:
        return given[0] if given else None
    rows = len(given[0])
    links = coo_array((np.ones(rows), (given[0], given[1] + rows)), shape=(2 * rows, 2 * rows))
    return _numbered(connected_components(links, directed=False)[1][given[0]])


def _numbered(groups: np.ndarray) -> np.ndarray:
    codes = pd.factorize(np.asarray(groups))[0]
    gaps = codes < 0
    codes[gaps] = codes.max() + 1 + np.arange(gaps.sum())
    return codes


def _fingerprints(table: Table) -> np.ndarray:
    """A 64-bit hash of each row."""
    total = np.zeros(table.rows, np.uint64)
    step = max(1, 2**20 // table.rows)
    for start in range(0, len(table.values), step):
        block = table.values[start : start + step]
        words = np.where(np.isnan(block), np.nan, block + 0.0).view(np.uint64)
        salts = np.arange(start, start + len(block), dtype=np.uint64)[:, None] * np.uint64(0x9E3779B97F4A7C15)
        total += pd.util.hash_array((words + salts).ravel()).reshape(block.shape).sum(axis=0)
    return total
