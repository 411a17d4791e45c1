"""Columns as small codes, decided from X alone, so that no choice of cut can leak the outcome."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evosift.caching import cached_property
from evosift.data.table import Table
from evosift.kernels.binning import bin_column_values

MAX_BINS = 255
_FEWEST_BINS, _BINS_IN_ALL = 12, 100_000
"""Very wide tables get fewer bins a column, which keeps their time and memory in step with a forest's."""
_BLOCK_CELLS = 2**20
MAX_LEVELS = 10_000
"""A text column with more answers than this is not searched."""


@dataclass(frozen=True)
class Binned:
    table: Table
    codes: np.ndarray
    """uint16, columns by rows. A gap's code is the column's number of bins."""
    bins: np.ndarray
    floors: np.ndarray
    """The lowest value in each bin of a column that is not text."""

    @classmethod
    def from_table(cls, table: Table) -> "Binned":
        values = table.values
        codes, bins = np.empty(values.shape, np.uint16), np.empty(len(values), np.int64)
        floors = np.zeros(
            (len(values), min(MAX_BINS, table.rows, max(_FEWEST_BINS, _BINS_IN_ALL // len(values))))
        )
        bin_column_values(values, np.sort(values, axis=1), floors, codes, bins)
        for position, column in enumerate(table.columns):
            if column.is_text:
                bins[position] = len(column.levels) if len(column.levels) <= MAX_LEVELS else 0
                codes[position] = np.fmin(values[position], bins[position])
        return cls(table, codes, bins, floors)

    def part(self, columns: np.ndarray, rows: np.ndarray) -> "Binned":
        """Some columns and rows, in the same bins."""
        table = Table(tuple(self.table.columns[at] for at in columns), self.table.values[columns][:, rows])
        return Binned(table, self.codes[columns][:, rows], self.bins[columns], self.floors[columns])

    @cached_property
    def is_nominal(self) -> np.ndarray:
        """Which columns have answers with no order."""
        return np.array(
            [column.kind == "category" and len(column.levels) > 2 for column in self.table.columns]
        )

    @cached_property
    def starts(self) -> np.ndarray:
        """Where each column begins in arrays with one entry for each bin of each column, gaps included."""
        return np.concatenate([[0], np.cumsum(self.bins + 1)])

    @cached_property
    def counts(self) -> np.ndarray:
        """The rows in each bin, laid out by `starts`."""
        counts = np.zeros(self.starts[-1], np.int64)
        for places in self._places():
            counts += np.bincount(places.ravel(), minlength=len(counts))
        return counts

    @cached_property
    def gaps(self) -> np.ndarray:
        return self.counts[self.starts[1:] - 1]

    @cached_property
    def below(self) -> np.ndarray:
        """The rows in lower bins of the same column, laid out by `starts`."""
        running = np.cumsum(self.counts) - self.counts
        return running - np.repeat(running[self.starts[:-1]], self.bins + 1)

    def cuts_near(self, shares: np.ndarray) -> np.ndarray:
        """For each column and share, the bin that has nearest that share of the values below it (0: none)."""
        rows, first = self.table.rows, self.starts[:-1, None]
        base = np.arange(len(self.bins))[:, None] * rows
        running = np.cumsum(self.counts) - self.counts
        wanted = base + shares * (rows - self.gaps)[:, None]
        last = np.maximum(self.bins - 1, 0)[:, None]
        upper = np.clip(np.searchsorted(running, wanted) - first, np.minimum(last, 1), last)
        lower = np.maximum(upper - 1, np.minimum(last, 1))
        return np.where(wanted - running[first + lower] <= running[first + upper] - wanted, lower, upper)

    def level_of_bin(self, answers: int = 3) -> np.ndarray:
        """Each bin's coarse level, laid out by `starts`; -1 for gaps.

        Ordered columns get thirds. Others keep their commonest answers and pool the rest, `answers` in all.
        """
        sizes = self.bins + 1
        position = np.arange(self.starts[-1]) - np.repeat(self.starts[:-1], sizes)
        low, high = self.cuts_near(np.array([1 / 3, 2 / 3])).T
        # Where one value fills the middle, the two cuts coincide; move one aside.
        tied, has_room = low == high, high + 1 < self.bins
        low, high = np.where(tied & ~has_room, low - 1, low), np.where(tied & has_room, high + 1, high)
        levels = np.zeros(len(position), np.int64)
        for cut in (np.repeat(low, sizes), np.repeat(high, sizes)):
            levels += (position >= cut) & (cut > 0)
        for column in np.flatnonzero(self.is_nominal):
            span = slice(self.starts[column], self.starts[column + 1] - 1)
            levels[span] = np.minimum(np.argsort(np.argsort(-self.counts[span], kind="stable")), answers - 1)
        levels[self.starts[1:] - 1] = -1
        return levels

    def coarse(self, answers: int = 3) -> np.ndarray:
        """Each cell's coarse level as int8, columns by rows; -1 for gaps."""
        levels = self.level_of_bin(answers).astype(np.int8)
        return np.vstack([levels.take(places) for places in self._places()])

    def _places(self) -> Iterator[np.ndarray]:
        """Each cell's place in the layout of `starts`, for blocks of columns."""
        step = max(1, _BLOCK_CELLS // max(self.table.rows, 1))
        for first in range(0, max(len(self.bins), 1), step):
            yield self.codes[first : first + step] + self.starts[:-1, None][first : first + step]
