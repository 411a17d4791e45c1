"""The outcome of a fit, with how much each row counts."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.special import fdtri, ndtri

_NUMERIC_CLASSES = 4
_ROWS_A_BAND, _MOST_BANDS = 40, 25


@dataclass(frozen=True)
class Outcome:
    values: np.ndarray
    """Class codes, or numbers."""
    classes: int
    """Zero for a numeric outcome."""
    weights: np.ndarray
    """Each row's weight in a fit. They add up to about the number of independent rows."""
    credit: np.ndarray
    """Each row's weight as evidence: at most 1, which keeps the bound on chance findings."""
    groups: np.ndarray | None = None
    """Numbered from zero."""
    resemblance: float = 0.0
    """The correlation within groups that the weights and credit allow for."""
    strata: np.ndarray | None = None
    """A few large groups. Evidence is then measured within them, and never from their differences."""

    @classmethod
    def weighted(
        cls, values: np.ndarray, classes: int, weights: np.ndarray | None, groups: np.ndarray | None
    ) -> "Outcome":
        """A weight says how much a row matters, not how many rows it stands for."""
        weights = np.ones(len(values)) if weights is None else weights / weights.mean()
        return cls(values, classes, weights, np.minimum(weights, 1.0), groups).discounted(0.0)

    def discounted(self, expected: np.ndarray | float) -> "Outcome":
        """Count grouped rows for less if what `expected` leaves is more alike within groups."""
        if self.groups is None:
            return self
        sizes = np.bincount(self.groups)
        resemblance = max(self.resemblance, _resemblance(self.targets - expected, self.groups, sizes))
        others = sizes[self.groups] - 1
        credit = self.credit * (1 + others * self.resemblance) / (1 + others * resemblance)
        weights = self.weights * credit.sum() / self.credit.sum()
        return replace(self, weights=weights, credit=credit, resemblance=resemblance)

    def of_strata(self) -> np.ndarray | None:
        """What each row's stratum leads one to expect, as channels by rows."""
        if (strata := self.strata) is None:
            return None
        return np.array(
            [(np.bincount(strata, target) / np.bincount(strata))[strata] for target in self.targets]
        )

    @cached_property
    def targets(self) -> np.ndarray:
        """Channels by rows: the numbers, whether the class is the second of two, or one channel a class."""
        if not self.classes:
            return self.values[None, :]
        return (self.values == np.arange(self.classes == 2, self.classes)[:, None]).astype(float)

    def as_witness(self, expected: np.ndarray | None, rng: Generator) -> "Outcome":
        """The outcome that evidence is measured on, given what covariates lead one to expect.

        Numbers become normal scores, ties broken at random, so that no outlier or skew looks like a finding.
        Residuals are ranked among rows with a like expectation, because their spread often grows with it.
        """
        if self.classes:
            return replace(self, weights=self.credit)
        rows = len(self.values)
        centre = np.zeros(rows) if expected is None else expected[0]
        cuts = np.quantile(centre, np.linspace(0, 1, min(rows // _ROWS_A_BAND, _MOST_BANDS) + 1)[1:-1])
        band = np.searchsorted(cuts, centre)
        sizes = np.bincount(band)
        ranks = (
            np.argsort(np.lexsort((rng.random(rows), self.values - centre, band)))
            - (sizes.cumsum() - sizes)[band]
        )
        return replace(self, values=ndtri((ranks + 0.5) / sizes[band]), weights=self.credit)

    def unexplained(self, expected: np.ndarray | None, rng: Generator) -> np.ndarray:
        """Class codes for a search: what is left of the outcome once `expected` (channels by rows) is known.

        Each row gets its randomised quantile under the expectation, cut at the overall class shares. That
        relabels just enough rows to make the codes independent of whatever the expectation used.
        """
        if not self.classes:
            residuals = self.values if expected is None else self.values - expected[0]
            cuts = np.quantile(residuals, np.arange(1, _NUMERIC_CLASSES) / _NUMERIC_CLASSES, method="lower")
            codes = np.searchsorted(cuts, residuals) + (residuals >= cuts[-1]) * (cuts[-1] == residuals.max())
        elif expected is None:
            codes = self.values
        else:
            chances = np.vstack([1 - expected, expected]) if self.classes == 2 else expected
            own = self.values, np.arange(len(self.values))
            quantiles = chances.cumsum(axis=0)[own] - rng.random(len(self.values)) * chances[own]
            codes = np.sort(self.values)[np.argsort(np.argsort(quantiles))]
        return np.unique(codes, return_inverse=True)[1]

    def folds(self, count: int, rng: Generator) -> np.ndarray:
        """A fold number for each row, spreading the outcome evenly and keeping groups whole."""
        groups = np.arange(len(self.values)) if self.groups is None else self.groups
        means = np.bincount(groups, self.values) / np.bincount(groups)
        return (np.argsort(np.lexsort((rng.random(len(means)), means))) % count)[groups]


def _resemblance(targets: np.ndarray, groups: np.ndarray, sizes: np.ndarray) -> float:
    """An upper confidence bound on the outcome's correlation within groups; at 1, a group counts once."""
    rows, count = len(groups), len(sizes)
    if count < 2 or count == rows:
        return 1.0
    typical_size = (rows - (sizes**2).sum() / rows) / (count - 1)
    bounds = [0.0]
    for target in targets:
        means = np.bincount(groups, target) / sizes
        between = (sizes * (means - target.mean()) ** 2).sum() / (count - 1)
        within = ((target - means[groups]) ** 2).sum() / (rows - count)
        between /= fdtri(count - 1, rows - count, 0.1)
        bounds.append((between - within) / (between + (typical_size - 1) * within) if between else 0.0)
    return max(bounds)
