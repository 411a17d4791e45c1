"""The outcome of a fit, with how much each row counts."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.special import ndtri

from evosift.data.dataset import Dataset
from evosift.stats.folds import make_folds
from evosift.stats.variance import MeanSquares

_NUMERIC_CLASSES = 4
_MOST_STRATA = 12
_ROWS_A_BAND, _MOST_BANDS = 40, 25


@dataclass(frozen=True)
class Response:
    values: np.ndarray
    """Class codes, or numbers."""
    classes: int
    """Zero for a numeric outcome."""
    weights: np.ndarray
    """Each row's weight in a fit. They add up to about the number of independent rows."""
    evidence_weights: np.ndarray
    """Each row's weight as evidence: at most 1, which keeps the bound on chance findings."""
    groups: np.ndarray | None = None
    """Numbered from zero."""
    correlation: float = 0.0
    """The correlation within groups that the weights and evidence_weights allow for."""
    strata: np.ndarray | None = None
    """A few large groups. Evidence is then measured within them, and never from their differences."""

    @classmethod
    def weighted(
        cls, values: np.ndarray, classes: int, weights: np.ndarray | None, groups: np.ndarray | None
    ) -> "Response":
        """A weight says how much a row matters, not how many rows it stands for."""
        weights = np.ones(len(values)) if weights is None else weights / weights.mean()
        return cls(values, classes, weights, np.minimum(weights, 1.0), groups).discounted(0.0)

    @classmethod
    def of(cls, dataset: Dataset) -> "Response":
        """A few large groups become strata."""
        groups, outcome = dataset.groups, dataset.outcome
        strata = groups if groups is not None and groups.max() < min(_MOST_STRATA, len(groups) / 4) else None
        clusters = dataset.units if strata is None else dataset.repeats
        return replace(
            cls.weighted(outcome.values, len(outcome.classes or ()), dataset.weights, clusters), strata=strata
        )

    def discounted(self, expected: np.ndarray | float) -> "Response":
        """Count grouped rows for less if what `expected` leaves is more alike within groups."""
        if self.groups is None:
            return self
        sizes = np.bincount(self.groups)
        correlation = max(self.correlation, _resemblance(self.targets - expected, self.groups, sizes))
        others = sizes[self.groups] - 1
        evidence_weights = (
            self.evidence_weights * (1 + others * self.correlation) / (1 + others * correlation)
        )
        weights = self.weights * evidence_weights.sum() / self.evidence_weights.sum()
        return replace(self, weights=weights, evidence_weights=evidence_weights, correlation=correlation)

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

    def for_evidence(self, expected: np.ndarray | None, rng: Generator) -> "Response":
        """The outcome that evidence is measured on, given what covariates lead one to expect.

        Numbers become normal scores, ties broken at random, so that no outlier or skew looks like a finding.
        Residuals are ranked among rows with a like expectation, because their spread often grows with it.
        """
        if self.classes:
            return replace(self, weights=self.evidence_weights)
        rows = len(self.values)
        centre = np.zeros(rows) if expected is None else expected[0]
        cuts = np.quantile(centre, np.linspace(0, 1, min(rows // _ROWS_A_BAND, _MOST_BANDS) + 1)[1:-1])
        band = np.searchsorted(cuts, centre)
        sizes = np.bincount(band)
        ranks = (
            np.argsort(np.lexsort((rng.random(rows), self.values - centre, band)))
            - (sizes.cumsum() - sizes)[band]
        )
        return replace(self, values=ndtri((ranks + 0.5) / sizes[band]), weights=self.evidence_weights)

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
        return make_folds(self.values, self.groups, rng.random, count).of_row


def _resemblance(targets: np.ndarray, groups: np.ndarray, sizes: np.ndarray) -> float:
    """An upper confidence bound on the outcome's correlation within groups; at 1, a group counts once."""
    if not 2 <= len(sizes) < len(groups):
        return 1.0
    return max(0.0, *(MeanSquares.of(target, groups).upper_correlation(0.1) for target in targets))
