"""People sorted into words by their outcome, so that counting bits sums the outcome over a cell."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import ndtri

from evosift.data.cohort.layout import BitLayout
from evosift.data.table import Table
from evosift.kernels.interaction_tests import class_tests, number_tests
from evosift.outcomes.base import Outcome
from evosift.outcomes.multiclass import of_classes
from evosift.outcomes.numeric import NumericOutcome
from evosift.scans.variants.adjusting import covariate_design, evened, residuals, risk_groups

# The gate sees a measurement as this many steps, which keeps nine tenths of its variance.
STEPS = 5
SPREAD_LEFT_BY_TIES = 0.97
# It sees risk groups as the fewest bands that add no more than this share to the variance of the residuals.
BANDING_LOSS = 0.1
MOST_SKEW = 2.0


@dataclass(frozen=True)
class SortedClasses:
    layout: BitLayout
    rates: np.ndarray
    """Each risk group's class probabilities under the covariates alone."""
    outcomes: tuple[Outcome, ...]
    design: np.ndarray
    """The covariates, as features by people."""

    tests: ClassVar[Any] = staticmethod(class_tests)
    scales = 1

    @classmethod
    def from_labels(cls, labels: np.ndarray, covariates: Table | None = None) -> "SortedClasses":
        design = covariate_design(covariates, _as_classes(labels))
        return cls.from_design(labels, design, must_vary=True)

    @classmethod
    def from_design(cls, labels: np.ndarray, design: np.ndarray, must_vary: bool = False) -> "SortedClasses":
        """With `must_vary`, an outcome that the design all but determines is refused."""
        outcome = _as_classes(labels)
        labels, classes = outcome.values, outcome.values.max() + 1
        if len(design) == 1:
            group_of, rates = np.zeros(len(labels), int), np.bincount(labels)[None] / len(labels)
        else:
            group_of, rates = risk_groups(outcome, design, must_vary)
        surprises = np.eye(classes)[:, None] - _banded(rates, np.bincount(group_of))
        scores = surprises.reshape(-1, classes)[:, 1:]
        return cls(BitLayout.from_segments(labels * len(rates) + group_of, scores), rates, (outcome,), design)

    @property
    def test_arguments(self) -> tuple[np.ndarray, np.ndarray]:
        return self.layout.segments, self.rates


@dataclass(frozen=True)
class SortedNumbers:
    """A measurement, less what the covariates explain, on two scales.

    An interaction must show on both. Skew fakes one on the measured scale, and large separate effects fake
    one on the scale of ranks.
    """

    layout: BitLayout
    values: np.ndarray
    spent: int
    """The degrees of freedom that the covariates took."""
    design: np.ndarray

    tests: ClassVar[Any] = staticmethod(number_tests)
    scales = 2

    @classmethod
    def from_values(cls, values: np.ndarray, covariates: Table | None = None) -> "SortedNumbers":
        clipped, ranked, spent = _without_far_outliers(values), ndtri(_mid_ranks(values)), 0
        clipped = (clipped - clipped.mean()) / clipped.std()
        design = covariate_design(covariates, NumericOutcome("clipped", clipped))
        if covariates is not None:
            clipped = residuals(clipped, design)[0]
            # What a strong covariate leaves can be skewed again, so it is ranked a second time.
            ranked = ndtri(_mid_ranks(evened(residuals(ranked, design)[0], design).round(9)))
            ranked, spent = residuals(ranked, design)
        step = np.floor(STEPS * _mid_ranks(ranked))
        step_of = np.unique(step, return_inverse=True)[1]
        means = np.bincount(step_of, ranked) / np.bincount(step_of)
        layout = BitLayout.from_segments(step_of, means[:, None])
        return cls(layout, np.column_stack([clipped, ranked])[layout.slots], spent, design)

    @property
    def test_arguments(self) -> tuple[np.ndarray, int]:
        return self.values, self.spent

    @property
    def outcomes(self) -> tuple[Outcome, ...]:
        return tuple(NumericOutcome("scale", values) for values in self.values[self.layout.slot_of].T.copy())


SortedOutcome = SortedClasses | SortedNumbers


def measured(values: np.ndarray, covariates: Table | None) -> SortedOutcome:
    """A measurement; or its thirds as classes, where ties such as many zeros leave no scale near normal."""
    ranks = _mid_ranks(values)
    if ndtri(ranks).std() < SPREAD_LEFT_BY_TIES * ndtri(_mid_ranks(np.arange(len(values)))).std():
        return SortedClasses.from_labels(np.floor(3 * ranks), covariates)
    return SortedNumbers.from_values(values, covariates)


def scored(residuals: np.ndarray) -> SortedOutcome:
    """Score residuals, which rank the hits for a retest by the outcome's own likelihood.

    Where a few rows stand far above the rest, as with rare events, only the test of classes is sound.
    """
    residuals = residuals.round(9)
    if np.mean((residuals - residuals.mean()) ** 3) > MOST_SKEW * residuals.std() ** 3:
        return SortedClasses.from_labels(1 * (residuals > residuals.std() / 2))
    return measured(residuals, None)


def _as_classes(labels: np.ndarray) -> Outcome:
    classes, codes = np.unique(labels, return_inverse=True)
    return of_classes("class", codes, tuple(range(len(classes))))


def _banded(rates: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Give neighbouring groups their joint rates, the closest first. Each band costs the scan time."""

    def joint(band_of: np.ndarray) -> np.ndarray:
        shares = (band_of[:, None] == band_of) * sizes
        return (shares @ rates / shares.sum(axis=1, keepdims=True))[np.searchsorted(band_of, band_of)]

    def loss(band_of: np.ndarray) -> float:
        return float(sizes @ ((joint(band_of) - rates) ** 2).sum(axis=1))

    band_of, allowed = np.arange(len(rates)), BANDING_LOSS * sizes @ (rates * (1 - rates)).sum(axis=1)
    while band_of[-1]:
        merged = min((band_of - (band_of > band) for band in range(band_of[-1])), key=loss)
        if loss(merged) > allowed:
            break
        band_of = merged
    return joint(band_of)


def _without_far_outliers(values: np.ndarray) -> np.ndarray:
    """Pull values in to Tukey's outer fences."""
    low, high = np.quantile(values, [0.25, 0.75])
    return np.clip(values, low - 3 * (high - low), high + 3 * (high - low)) if high > low else values


def _mid_ranks(values: np.ndarray) -> np.ndarray:
    """Each value's place between 0 and 1. Ties share the middle of their places."""
    from scipy.stats import rankdata  # slow to import, and classes do not need it

    return (rankdata(values) - 0.5) / len(values)
