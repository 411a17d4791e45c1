"""Folds: balanced by outcome, and never parting rows that belong together."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from evosift.errors import InputError

FOLDS = 5

Split = tuple[np.ndarray, np.ndarray]
"""The positions of the training rows, and of the held-out rows."""
Draw = Callable[[int], np.ndarray]
"""Gives so many random numbers."""


@dataclass(frozen=True)
class Folds:
    """Iterating gives (training rows, held-out rows) for each fold."""

    of_row: np.ndarray
    """The fold in which each row is held out."""
    units: np.ndarray
    """Each row's independent unit, numbered from 0: its group, or the row itself."""

    def __len__(self) -> int:
        return int(self.of_row.max()) + 1

    def __iter__(self) -> Iterator[Split]:
        for fold in range(len(self)):
            yield np.flatnonzero(self.of_row != fold), np.flatnonzero(self.of_row == fold)

    @property
    def unit_count(self) -> int:
        return int(self.units.max()) + 1


def make_folds(strata: np.ndarray, units: np.ndarray | None, draw: Draw, count: int = FOLDS) -> Folds:
    """Deal whole units into folds in turn, after sorting them by stratum and size. `draw` breaks the ties.

    There are fewer than `count` folds only if there are fewer units.
    """
    units = np.arange(len(strata)) if units is None else pd.factorize(units)[0]
    sizes = np.bincount(units)
    if len(sizes) < 2:
        raise InputError("all rows belong to one group, so none can be held out; at least 2 are needed")
    order = np.lexsort((draw(len(sizes)), sizes, np.bincount(units, strata) / sizes))
    return Folds((np.argsort(order) % count)[units], units)


def even_sample(rows: np.ndarray, y: np.ndarray, most: int, seed: int | list[int]) -> np.ndarray:
    """At most `most` of the rows, evenly spaced in order of outcome, which keeps the classes' shares."""
    if len(rows) <= most:
        return rows
    shuffled = np.random.default_rng(seed).permutation(rows)
    ordered = shuffled[np.argsort(y[shuffled], kind="stable")]
    return np.sort(ordered[np.linspace(0, len(rows) - 1, most).astype(int)])
