"""Every column as standardised features, from X alone: what each round screens in one matrix product."""

from dataclasses import dataclass

import numpy as np

from evosift.data.binning import Binned
from evosift.discovery.proposals import as_slopes
from evosift.rules.scales import FENCE, WIDE_FENCE, limits

SLOPE = -1
_FENCES = np.array([[FENCE], [WIDE_FENCE]])
_MOST_CATEGORIES = 16
_BLOCK_CELLS = 2**20


@dataclass(frozen=True)
class Basis:
    features: np.ndarray
    """float32, features by rows."""
    column: np.ndarray
    code: np.ndarray
    """The bin that a yes/no feature marks, or `SLOPE`."""
    limits: np.ndarray
    """For each column with a slope, its `limits` within the plain fence and within the wide one."""

    @classmethod
    def of(cls, binned: Binned) -> "Basis":
        """A slope for each ordered column; a flag for each two-valued one, common category and gap."""
        table = binned.table
        sloped = np.flatnonzero(~binned.is_nominal & (binned.bins > 2))
        flags = [(column, 1) for column in np.flatnonzero(binned.bins == 2)]
        for column in np.flatnonzero(binned.is_nominal):
            counts = binned.counts[binned.starts[column] : binned.starts[column + 1] - 1]
            flags += [
                (column, code)
                for code in np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]
                if counts[code] > 1
            ]
        flags += [
            (column, binned.bins[column]) for column in np.flatnonzero((binned.gaps > 1) & (binned.bins > 0))
        ]
        column, code = np.array([*((column, SLOPE) for column in sloped), *flags], int).reshape(-1, 2).T
        features, step = np.empty((len(column), table.rows), np.float32), max(1, _BLOCK_CELLS // table.rows)
        ends = np.zeros((len(table.columns), 2, 3))
        for first in range(0, len(sloped), step):
            values = table.values[sloped[first : first + step]]
            ends[sloped[first : first + step]] = found = limits(values, _FENCES).T
            low, typical, high = found[:, 0].T[..., None]
            features[first : first + len(values)] = as_slopes(
                np.where(np.isnan(values), typical, values.clip(low, high))
            )
        for first in range(len(sloped), len(column), step):
            part = slice(first, first + step)
            features[part] = as_slopes((binned.codes[column[part]] == code[part, None]).astype(np.float32))
        return cls(features, column, code, ends)

    def by_column(self, values: np.ndarray, columns: int) -> np.ndarray:
        """The highest of each column's values; minus infinity where it has no feature."""
        best = np.full(columns, -np.inf)
        np.maximum.at(best, self.column, values)
        return best
