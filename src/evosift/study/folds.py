"""Outer folds: balanced by outcome, and never parting rows that belong together."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from evosift.data.repeats import merge_groups, repeat_groups
from evosift.data.table import Table
from evosift.errors import InputError

FOLDS = 5
_NUMBER_STRATA = 10


@dataclass(frozen=True)
class Folds:
    """Iterating gives (training rows, held-out rows) for each fold."""

    of_row: np.ndarray
    """The fold in which each row is held out."""
    units: np.ndarray
    """Each row's independent unit, numbered from 0: its group, or the row itself."""

    def __len__(self) -> int:
        return int(self.of_row.max()) + 1

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for fold in range(len(self)):
            yield np.flatnonzero(self.of_row != fold), np.flatnonzero(self.of_row == fold)

    @property
    def unit_count(self) -> int:
        return int(self.units.max()) + 1


def row_units(table: Table, groups: Any = None) -> np.ndarray | None:
    """What must stay together: the given groups, joined wherever a row was pasted in more than once."""
    repeats = repeat_groups(table)
    if groups is None:
        return repeats
    numbers = group_numbers(groups, table.rows)
    return numbers if repeats is None else merge_groups(numbers, repeats)


def group_numbers(groups: Any, rows: int) -> np.ndarray:
    """Group labels of any type as numbers from 0, in order of first appearance."""
    labels = np.asarray(groups)
    if labels.shape != (rows,):
        raise InputError(f"groups must hold one label for each of the {rows} rows, not shape {labels.shape}")
    numbers = pd.factorize(labels)[0]
    if (numbers < 0).any():
        raise InputError(f"{(numbers < 0).sum()} rows have no group; fill them in or leave those rows out")
    return numbers


def outer_folds(
    y: Any, units: Any = None, *, numeric: bool = False, count: int = FOLDS, seed: int = 0
) -> Folds:
    """Deal whole units into folds like cards, after sorting them by outcome and size.

    There are fewer than `count` folds only if there are fewer units.
    """
    strata = _strata(np.asarray(y), numeric)
    units = np.arange(len(strata)) if units is None else group_numbers(units, len(strata))
    sizes = np.bincount(units)
    if len(sizes) < 2:
        raise InputError("all rows belong to one group, so none can be held out; at least 2 are needed")
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    order = np.lexsort((shuffled, sizes, np.bincount(units, strata) / sizes))
    return Folds((np.argsort(order) % count)[units], units)


def even_sample(rows: np.ndarray, y: np.ndarray, most: int, seed: int | list[int]) -> np.ndarray:
    """At most `most` of the rows, evenly spaced in order of outcome, which keeps the classes' shares."""
    if len(rows) <= most:
        return rows
    shuffled = np.random.default_rng(seed).permutation(rows)
    ordered = shuffled[np.argsort(y[shuffled], kind="stable")]
    return np.sort(ordered[np.linspace(0, len(rows) - 1, most).astype(int)])


def _strata(y: np.ndarray, numeric: bool) -> np.ndarray:
    if numeric:
        return np.searchsorted(np.sort(y), y) * _NUMBER_STRATA // len(y)
    # Numbered by first appearance, so that the folds do not depend on how the classes are spelt.
    return pd.factorize(y)[0]
