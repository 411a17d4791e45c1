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
_MOST_ANSWERS = 30
_BLOCK_CELLS = 1 << 20
_ROWS, _COMPARED = 2000, 100


def find_stand_ins(dataset: Dataset, features: Sequence[Hashable]) -> list[tuple[Hashable, Hashable, float]]:
    """Each feature with the unchosen columns that explain at least 80% of its variation, closest first."""
    found = []
    for name in features:
        if (variants := dataset.source.variants) is not None:
            shares = linkage.stand_ins(variants, name).drop(features, errors="ignore").to_dict()
        else:
            shares = _shares_explained(dataset, name, features)
        best = sorted(shares, key=lambda other: -shares[other])[:MOST_STAND_INS]
        found += [
            (name, other, round(shares[other], 4)) for other in best if shares[other] >= linkage.STAND_IN_R2
        ]
    return found


def _shares_explained(
    dataset: Dataset, name: Hashable, features: Sequence[Hashable]
) -> dict[Hashable, float]:
    """On the rows that have the feature, or two columns would match merely by sharing their gaps."""
    table = dataset.table
    rows = np.flatnonzero(~np.isnan(table[name]))
    rows = rows[:: len(rows) // _ROWS + 1]
    others = [place for place, column in enumerate(table.columns) if column.name not in features]
    if len(rows) < 10 or not others:
        return {}
    values = table.values[np.array([table.positions[name], *others])[:, None], rows]
    columns = [table.column(name), *(table.columns[place] for place in others)]
    if len(columns) > _COMPARED:
        # Of many columns, only the most correlated are worth the full comparison.
        plain = np.nan_to_num(values.clip(-1e100, 1e100))
        plain -= plain.mean(axis=1, keepdims=True)
        likeness = np.abs(plain @ plain[0]) / (np.linalg.norm(plain, axis=1) + 1e-300)
        kept = np.union1d(0, np.argsort(-likeness, kind="stable")[: _COMPARED // 4])
        values, columns = values[kept], [columns[place] for place in kept]
    binned = Binned.from_table(Table(tuple(columns), values))
    folds = (np.arange(len(dataset)) if dataset.groups is None else dataset.groups)[rows]
    shares = explained(
        binned,
        binned.codes[0],
        bool(binned.is_nominal[0]),
        np.unique(folds, return_inverse=True)[1] % 5,
        _RESOLUTIONS[:2],
    )
    return {column.name: float(share) for column, share in zip(columns[1:], shares[1:], strict=True)}


def explained(
    binned: Binned,
    target: np.ndarray,
    is_class: bool,
    fold_of_row: np.ndarray,
    resolutions: Sequence[int] = _RESOLUTIONS,
) -> np.ndarray:
    """For each column, the held-out R-squared of predicting the target by its mean in the column's bins.

    A class is a row of indicators and a number is its rank. Each column gets the best of several bin widths.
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
    for resolution in resolutions if variation > 0 else ():
        cell_of_bin = _merge_bins(binned, resolution)
        for start in range(0, len(shares), step):
            block = slice(start, start + step)
            cells = cell_of_bin[binned.starts[:-1][block, None] + binned.codes[block]]
            errors = amounts @ amounts - _held_out_gain(cells, slots, amounts, overall, fold_of_row)
            shares[block] = np.maximum(shares[block], 1 - errors / variation)
    return shares


def _merge_bins(binned: Binned, resolution: int) -> np.ndarray:
    """Number the cells of all columns, after merging ordered bins into about `resolution` of equal size."""
    is_merged = np.repeat((binned.bins > resolution) & ~binned.is_nominal, binned.bins + 1)
    quantile = (binned.below + binned.counts // 2) * resolution // binned.table.rows
    opens_cell = ~is_merged | (np.diff(quantile, prepend=-1) != 0)
    opens_cell[binned.starts[:-1]] = opens_cell[binned.starts[1:] - 1] = True
    return np.cumsum(opens_cell)


def _held_out_gain(
    cells: np.ndarray, slots: np.ndarray, amounts: np.ndarray, overall: np.ndarray, fold_of_row: np.ndarray
) -> np.ndarray:
    """By how much each column's cell means, taken from the other folds, lower the sum of squares."""
    cells = cells - cells.min()
    shape = (cells.max() + 1, fold_of_row.max() + 1, len(overall))
    index = cells * shape[1] + fold_of_row
    counts = np.bincount(index.ravel(), minlength=shape[0] * shape[1]).reshape(*shape[:2], 1)
    sums = np.bincount((index * shape[2] + slots).ravel(), np.tile(amounts, len(cells)), np.prod(shape))
    sums = sums.reshape(shape)
    seen = counts.sum(axis=1, keepdims=True) - counts
    means = np.where(seen > 0, (sums.sum(axis=1, keepdims=True) - sums) / np.maximum(seen, 1), overall)
    return np.add.reduceat((means * (2 * sums - counts * means)).sum(axis=(1, 2)), cells.min(axis=1))
