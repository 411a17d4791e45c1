"""Rows that are not independent: pasted in more than once, or from one person."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import scipy

from evosift.data.table import Table
from evosift.stats.variance import MeanSquares

_CHANCE = 1e-3
"""A repeat is a copy if fewer rows than this would equal it were the columns independent."""
_SPARSE, _EXCESS = 0.5, 3
_FEWEST_GROUPS = 20
_MEASUREMENTS_TRIED = 6
_MOST_PAIRS = _MOST_COLUMNS = 2000


def repeat_groups(table: Table, y: np.ndarray) -> np.ndarray | None:
    """A group number for each row, shared by copies; None if there are none.

    Copies are equal in every column, or in so many that they must be one person: visits that share their
    baseline measurements, say. With few columns and few answers, different people give the same row, and
    that is left alone, unless the outcome `y` gives the copying away.
    """
    if not table.columns:
        return None
    half = len(table.values) // 2
    halves = _fingerprints(table.values[:half], 0), _fingerprints(table.values[half:], half)
    for suspected in _suspected_groupings(table, halves):
        if (shared := _shared_columns(table, suspected)) is not None:
            return pd.factorize(_fingerprints(table.values[shared], 0))[0]
    return _copies(table.values, halves[0] + halves[1], y)


def copy_groups(table: Table, y: np.ndarray) -> np.ndarray | None:
    """The same for copies that are equal in every column."""
    return _copies(table.values, _fingerprints(table.values, 0), y)


def merge_groups(first: np.ndarray | None, second: np.ndarray | None) -> np.ndarray | None:
    """Number the groups that keep together all rows which either grouping does. A gap is a group of one."""
    given = [_numbered(groups) for groups in (first, second) if groups is not None]
    if len(given) < 2:
        return given[0] if given else None
    rows = len(given[0])
    links = scipy.sparse.coo_array((np.ones(rows), (given[0], given[1] + rows)), shape=(2 * rows, 2 * rows))
    return _numbered(scipy.sparse.csgraph.connected_components(links, directed=False)[1][given[0]])


def _copies(values: np.ndarray, fingerprints: np.ndarray, y: np.ndarray) -> np.ndarray | None:
    _, first, group, sizes = np.unique(
        fingerprints, return_index=True, return_inverse=True, return_counts=True
    )
    repeated = sizes > 1
    if not repeated.any():
        return None
    log_expected = np.full(repeated.sum(), np.log(len(first)))
    for column in values:
        codes = pd.factorize(column[first], use_na_sentinel=False)[0]
        log_expected += np.log(np.bincount(codes)[codes[repeated]] / len(first))
    is_copy = np.zeros(len(first), bool)
    is_copy[repeated] = log_expected < np.log(_CHANCE)
    # A whole table pasted again makes every count a multiple of the copies, however narrow it is.
    if repeated.all() and len(first) >= 30 and np.gcd.reduce(sizes) > 1 and sizes.min() <= 3:
        is_copy[:] = True
    # Where most possible rows never occur, rows that repeat far beyond chance and agree in their outcome were
    # drawn again.
    density, surplus = np.exp(np.median(log_expected)), len(group) / len(first) - 1
    if len(first) >= _FEWEST_GROUPS and density < _SPARSE and surplus > _EXCESS * density / 2:
        squares = MeanSquares.of((y - y.mean()) / (y.std() + 1e-300), group)
        is_copy |= squares.p_value < _CHANCE**2 and squares.correlation > 0.5
    if not is_copy.any():
        return None
    return pd.factorize(np.where(is_copy[group], first[group], np.arange(len(group))))[0]


def _suspected_groupings(table: Table, halves: tuple[np.ndarray, np.ndarray]) -> Iterator[np.ndarray]:
    """Keys that copies would share: either half of the columns, or one measurement that repeats."""
    yield from halves
    values = table.values[:_MOST_COLUMNS]
    distinct = _distinct(values)
    distinct[distinct > 0.75 * (~np.isnan(values)).sum(axis=1)] = 0
    for position in np.argsort(-distinct, kind="stable")[:_MEASUREMENTS_TRIED]:
        if distinct[position] >= _FEWEST_GROUPS:
            yield values[position]


def _shared_columns(table: Table, keys: np.ndarray) -> np.ndarray | None:
    """The columns in which rows with the same key agree, if they are enough to tell people apart."""
    order = np.argsort(keys, kind="stable")
    twins = np.flatnonzero(keys[order[1:]] == keys[order[:-1]])
    if len(twins) < max(_FEWEST_GROUPS, len(keys) / 4):
        return None
    twins = twins[:: -(-len(twins) // _MOST_PAIRS)]
    one, other = table.values[:, order[twins]], table.values[:, order[twins + 1]]
    is_shared = ((one == other) | (np.isnan(one) & np.isnan(other))).mean(axis=1) >= 0.85
    # A column that hardly varies agrees anyway, and so does one that merely restates another.
    varied = one[is_shared & ((one != np.roll(one, len(twins) // 2, axis=1)).mean(axis=1) > 0.3)]
    measurements = np.argsort(np.argsort(varied[_distinct(varied) >= _FEWEST_GROUPS], axis=1, kind="stable"))
    is_nearly_all = len(varied) >= _FEWEST_GROUPS and is_shared.mean() >= 0.9
    return is_shared if is_nearly_all or _unrelated(measurements) >= 3 else None


def _unrelated(ranks: np.ndarray) -> int:
    """How many of the columns do not rise or fall in step with an earlier one."""
    if len(ranks) < 2:
        return len(ranks)
    return int((np.tril(np.abs(np.corrcoef(ranks[:50])), -1).max(axis=1) < 0.99).sum())


def _distinct(values: np.ndarray) -> np.ndarray:
    ordered = np.sort(values, axis=1)
    return 1 + (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1)


def _numbered(groups: np.ndarray) -> np.ndarray:
    codes = pd.factorize(np.asarray(groups))[0]
    gaps = codes < 0
    codes[gaps] = codes.max() + 1 + np.arange(gaps.sum())
    return codes


def _fingerprints(values: np.ndarray, first_column: int) -> np.ndarray:
    """A 64-bit hash of each row. Those of different columns add up to the hash of them all."""
    total = np.zeros(values.shape[1], np.uint64)
    step = max(1, 2**20 // len(total))
    for start in range(0, len(values), step):
        block = values[start : start + step]
        words = np.where(np.isnan(block), np.nan, block + 0.0).view(np.uint64)
        salts = (first_column + start + np.arange(len(block), dtype=np.uint64)) * np.uint64(
            0x9E3779B97F4A7C15
        )
        total += pd.util.hash_array((words + salts[:, None]).ravel()).reshape(block.shape).sum(axis=0)
    return total
