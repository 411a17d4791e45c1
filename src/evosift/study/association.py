"""How much of something each column explains alone: give-aways of the outcome, and stand-ins for a column."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import bdtrc
from scipy.stats import rankdata

from evosift.data.binning import Binned
from evosift.data.linkage import STAND_IN_R2
from evosift.outcomes.base import Outcome
from evosift.stats.folds import Folds

# The best honest measurements reach about 0.7 for a class and 0.8 for a number.
GIVES_AWAY_CLASS, GIVES_AWAY_NUMBER = 0.8, 0.9
MOST_STAND_INS = 5

_RESOLUTIONS = (6, 32, 255)
_MOST_ANSWERS = 30
_BLOCK_CELLS = 1 << 20


@dataclass(frozen=True)
class Giveaway:
    column: Hashable
    by: Literal["values", "gaps"]
    detail: str


def find_giveaways(binned: Binned, outcome: Outcome, folds: Folds) -> list[Giveaway]:
    """Columns that settle the outcome almost alone, or whose being filled in settles it for many rows."""
    table, is_class = binned.table, outcome.is_categorical
    shares = explained(binned, outcome.values, is_class, folds.of_row)
    found = []
    for position, column in enumerate(table.columns):
        detail = (
            _telling_gaps(np.isnan(table.values[position]), outcome, folds) if binned.gaps[position] else ""
        )
        if detail:
            found.append(Giveaway(column.name, "gaps", detail))
        elif shares[position] >= (GIVES_AWAY_CLASS if is_class else GIVES_AWAY_NUMBER):
            detail = f"alone it explains {shares[position]:.0%} of the variation in held-out rows"
            found.append(Giveaway(column.name, "values", detail))
    return found


def _telling_gaps(is_gap: np.ndarray, outcome: Outcome, folds: Folds) -> str:
    """Describe the filled-in or the empty rows if nearly all have one class that is far rarer elsewhere.

    They must also carry a twentieth of the outcome's information, and be too many for chance.
    """
    if outcome.classes is None or is_gap.all():
        return ""
    surprise = -np.log(np.bincount(outcome.values) / len(is_gap))[outcome.values]
    for side, state in ((~is_gap, "filled in"), (is_gap, "empty")):
        counts = np.bincount(outcome.values[side])
        code, purity = counts.argmax(), counts.max() / counts.sum()
        elsewhere = np.mean(outcome.values[~side] == code)
        if purity < 0.97 or elsewhere > 0.75 or surprise[side].sum() < 0.05 * surprise.sum():
            continue
        units = len(np.unique(folds.units[side]))
        if bdtrc(int(purity * units) - 1, units, elsewhere) < 1e-9:
            return (
                f"of the {counts.sum():,} rows where it is {state}, {counts.max():,} have "
                f"{outcome.name} = {outcome.classes[code]}, against {elsewhere:.0%} of the others"
            )
    return ""


def find_stand_ins(
    binned: Binned, features: Sequence[Hashable], folds: Folds
) -> dict[Hashable, dict[Hashable, float]]:
    """For each feature, the unchosen columns that explain at least 80% of its variation, closest first."""
    table, found = binned.table, {}
    for name in features:
        position = table.positions[name]
        is_class = bool(binned.is_nominal[position])
        shares = explained(binned, binned.codes[position], is_class, folds.of_row, _RESOLUTIONS[:2])
        shares[[table.positions[feature] for feature in features]] = 0
        best = np.argsort(-shares, kind="stable")[:MOST_STAND_INS]
        found[name] = {table.columns[at].name: float(shares[at]) for at in best if shares[at] >= STAND_IN_R2}
    return found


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
