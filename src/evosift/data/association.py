"""How much of something each column explains alone, and so which columns can stand in for another."""

from collections.abc import Hashable, Sequence

import numpy as np
from scipy.stats import rankdata

from evosift.data import linkage
from evosift.data.binning import Binned
from evosift.data.dataset import Dataset
from evosift.data.table import Table

MOST_STAND_INS = 5
_RESOLUTIONS = (6, 32, 255)
_MOST_ANSWERS, _MOST_CODES = 30, 12
_BLOCK_CELLS = 1 << 20
_ROWS, _COMPARED = 2000, 50
_LEAST_LIKENESS = 0.3
"""Two measurements with a lower rank correlation are not worth the full comparison."""


def find_stand_ins(dataset: Dataset, features: Sequence[Hashable]) -> list[tuple[Hashable, Hashable, float]]:
    """Each feature with the unchosen columns that explain at least 80% of its variation, closest first."""
    found, sample = [], None
    for name in features:
        if (variants := dataset.source.variants) is not None:
            shares = linkage.stand_ins(variants, name).drop(features, errors="ignore").to_dict()
        else:
            sample = sample or _Sample(dataset)
            shares = sample.shares_explained(name, features)
        best = sorted(shares, key=lambda other: -shares[other])[:MOST_STAND_INS]
        found += [
            (name, other, round(shares[other], 4)) for other in best if shares[other] >= linkage.STAND_IN_R2
        ]
    return found


class _Sample:
    """Some of the rows, binned once for all features."""

    def __init__(self, dataset: Dataset) -> None:
        table, rows = dataset.table, slice(None, None, len(dataset) // _ROWS + 1)
        self._binned = binned = Binned.from_table(Table(table.columns, table.values[:, rows].copy()))
        self._units = (np.arange(len(dataset)) if dataset.groups is None else dataset.groups)[rows]
        self._may_be_codes = binned.is_nominal | ((binned.bins > 2) & (binned.bins < _MOST_CODES))

    def shares_explained(self, name: Hashable, features: Sequence[Hashable]) -> dict[Hashable, float]:
        """On the rows that have the feature, or two columns would match merely by sharing their gaps."""
        binned, table = self._binned, self._binned.table
        own = table.positions[name]
        rows = np.flatnonzero(binned.codes[own] < binned.bins[own])
        if len(rows) < 10:
            return {}
        ranks = (binned.codes if len(rows) == table.rows else binned.codes[:, rows]).astype(np.float32)
        ranks -= ranks.mean(axis=1, keepdims=True)
        sizes = np.sqrt(np.vecdot(ranks, ranks))
        likeness = np.abs(ranks @ ranks[own]) / (sizes * sizes[own] + 1e-30)
        # Codes have no order, so their correlation says little.
        likeness += _LEAST_LIKENESS * (binned.is_nominal | (self._may_be_codes & self._may_be_codes[own]))
        likeness[[table.positions[feature] for feature in features if feature in table.positions]] = 0
        others = np.flatnonzero(likeness > (0 if binned.is_nominal[own] else _LEAST_LIKENESS))
        others = others[np.argsort(-likeness[others], kind="stable")[:_COMPARED]]
        if not len(others):
            return {}
        part = binned.part(others, rows)
        folds = np.unique(self._units[rows], return_inverse=True)[1] % 5
        shares = explained(
            part,
            binned.codes[own, rows],
            bool(binned.is_nominal[own]),
            folds,
            linkage.STAND_IN_R2,
            _RESOLUTIONS[:2],
        )
        return dict(zip(part.table.positions, shares.tolist(), strict=True))


def explained(
    binned: Binned,
    target: np.ndarray,
    is_class: bool,
    fold_of_row: np.ndarray,
    least: float,
    resolutions: Sequence[int] = _RESOLUTIONS,
) -> np.ndarray:
    """For each column, the held-out R-squared of predicting the target by its mean in the column's bins.

    A class is a row of indicators and a number is its rank. Each column gets the best of several bin widths.
    One that cannot reach `least`, even on its own rows, gets 0.
    """
    if is_class:
        by_frequency = np.argsort(np.argsort(-np.bincount(target), kind="stable"))
        slots, amounts = np.minimum(by_frequency[target], _MOST_ANSWERS - 1), np.ones(len(target))
    else:
        slots, amounts = np.zeros(len(target), np.intp), rankdata(target) - (len(target) + 1) / 2
    overall = np.bincount(slots, amounts) / len(target)
    variation = amounts @ amounts - len(target) * overall @ overall
    shares = np.zeros(len(binned.bins))
    step = max(1, _BLOCK_CELLS // max(len(target), 256 * len(overall)))
    ceilings = np.zeros(len(shares))
    for start in range(0, len(shares), step):
        block = slice(start, start + step)
        cells = binned.starts[:-1][block, None] - binned.starts[start] + binned.codes[block]
        ceilings[block] = _own_gain(cells, slots, amounts, len(overall))
    hopeful = np.flatnonzero(ceilings >= amounts @ amounts - (1 - least) * variation)
    for resolution in resolutions if variation > 0 and len(hopeful) else ():
        cell_of_bin = _merge_bins(binned, resolution)
        for column in hopeful:
            cells = cell_of_bin[binned.starts[column] + binned.codes[column]]
            errors = amounts @ amounts - _held_out_gain(cells, slots, amounts, overall, fold_of_row)
            shares[column] = max(shares[column], 1 - errors / variation)
    return shares


def _merge_bins(binned: Binned, resolution: int) -> np.ndarray:
    """Number the cells of all columns, after merging ordered bins into about `resolution` of equal size."""
    is_merged = np.repeat((binned.bins > resolution) & ~binned.is_nominal, binned.bins + 1)
    quantile = (binned.below + binned.counts // 2) * resolution // binned.table.rows
    opens_cell = ~is_merged | (np.diff(quantile, prepend=-1) != 0)
    opens_cell[binned.starts[:-1]] = opens_cell[binned.starts[1:] - 1] = True
    return np.cumsum(opens_cell)


def _own_gain(cells: np.ndarray, slots: np.ndarray, amounts: np.ndarray, width: int) -> np.ndarray:
    """By how much each column's cell means lower the sum of squares of the very rows that gave them."""
    counts = np.bincount(cells.ravel())
    sums = np.bincount((cells * width + slots).ravel(), np.tile(amounts, len(cells)), len(counts) * width)
    sums = sums.reshape(-1, width)
    return np.add.reduceat(np.einsum("ij,ij->i", sums, sums) / np.maximum(counts, 1), cells.min(axis=1))


def _held_out_gain(
    cells: np.ndarray, slots: np.ndarray, amounts: np.ndarray, overall: np.ndarray, fold_of_row: np.ndarray
) -> float:
    """By how much a column's cell means, taken from the other folds, lower the sum of squares."""
    cells = cells - cells.min()
    shape = (cells.max() + 1, fold_of_row.max() + 1, len(overall))
    index = cells * shape[1] + fold_of_row
    counts = np.bincount(index, minlength=shape[0] * shape[1]).reshape(*shape[:2], 1)
    sums = np.bincount(index * shape[2] + slots, amounts, np.prod(shape)).reshape(shape)
    seen = counts.sum(axis=1, keepdims=True) - counts
    means = np.where(seen > 0, (sums.sum(axis=1, keepdims=True) - sums) / np.maximum(seen, 1), overall)
    return float((means * (2 * sums - counts * means)).sum())
