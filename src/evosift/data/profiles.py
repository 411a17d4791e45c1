"""A column's distribution in a few numbers: for Table 1, and to see how a second cohort differs."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
import scipy

from evosift.data.table import Column

_FEW_VALUES = 6
_SHARES = (0.1, 0.25, 0.5, 0.75, 0.9)


@dataclass(frozen=True)
class Profile:
    name: Hashable
    cuts: tuple[float, ...]
    """The values or answers' places, if each is counted; otherwise the upper ends of the bins."""
    quartiles: tuple[float, ...]
    """Empty where each value is counted, or there is none."""
    counts: tuple[int, ...]
    """The rows for each cut, then those that no cut takes, then the gaps."""

    @classmethod
    def of(cls, column: Column, values: np.ndarray) -> "Profile":
        known = values[np.isfinite(values)]
        cuts = np.arange(len(column.levels), dtype=float) if column.is_text else np.unique(known)
        if column.is_text or (len(cuts) <= _FEW_VALUES and column.kind != "date"):
            return cls(column.name, tuple(cuts.tolist()), (), ()).on(values)
        cuts = np.quantile(known, _SHARES, method="lower") if len(known) else known
        return cls(column.name, tuple(np.unique(cuts).tolist()), (0.0,), ()).on(values)

    def on(self, values: np.ndarray) -> "Profile":
        """Other rows, counted in the same bins."""
        known, cuts = values[np.isfinite(values)], np.array(self.cuts)
        bins = np.searchsorted(cuts, known)
        if not self.quartiles:
            bins[~np.isin(known, cuts)] = len(cuts)
        quartiles = np.quantile(known, _SHARES[1:4]).tolist() if self.quartiles and len(known) else []
        counts = [*np.bincount(bins, minlength=len(cuts) + 1).tolist(), len(values) - len(known)]
        return replace(self, quartiles=tuple(quartiles), counts=tuple(counts))

    @property
    def rows(self) -> int:
        return sum(self.counts)

    @property
    def gaps(self) -> int:
        return self.counts[-1]

    def distance(self, other: "Profile") -> tuple[float, float]:
        """The population stability index, and the p-value of Pearson's test that the two are alike."""
        counts = np.array([self.counts, other.counts], float)
        counts = counts[:, counts.any(axis=0)]
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
        first, second = (counts + 0.5) / (counts + 0.5).sum(axis=1, keepdims=True)
        tail = scipy.special.chdtrc(max(counts.shape[1] - 1, 1), ((counts - expected) ** 2 / expected).sum())
        return float((first - second) @ np.log(first / second)), float(tail)
