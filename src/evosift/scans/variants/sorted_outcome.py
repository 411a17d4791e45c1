"""People sorted into words by their outcome, so that counting bits sums the outcome over a cell."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy.special import ndtri

from evosift.data.table import Table
from evosift.kernels.interaction_tests import class_tests, number_tests
from evosift.kernels.simd_variants import LONGEST_RUN, WORD_BITS
from evosift.scans.variants.adjusting import residuals, risk_groups

# The gate sees a measurement as this many steps, which keeps nine tenths of its variance.
STEPS = 5
SPREAD_LEFT_BY_TIES = 0.97
PADDING = -1


@dataclass(frozen=True)
class BitLayout:
    slots: np.ndarray
    """The person at each bit, or `PADDING`. Each segment of like people starts a new word."""
    segments: np.ndarray
    """The first word of each segment, then the end."""
    runs: np.ndarray
    """The same for pieces of segments that are short enough to tally."""
    weights: np.ndarray
    """By run: 1, then scores with mean 0 and unit covariance over the people."""

    @classmethod
    def from_segments(cls, segment_of: np.ndarray, scores: np.ndarray) -> "BitLayout":
        sizes = np.bincount(segment_of, minlength=len(scores))
        words = -(-sizes // WORD_BITS)
        segments = np.concatenate([[0], np.cumsum(words)])
        slots = np.full(segments[-1] * WORD_BITS, PADDING)
        shift = segments[:-1] * WORD_BITS - (np.cumsum(sizes) - sizes)
        slots[np.arange(len(segment_of)) + np.repeat(shift, sizes)] = np.argsort(segment_of, kind="stable")
        pieces = -(-words // LONGEST_RUN)
        starts = [
            first + np.arange(count) * length // max(count, 1)
            for first, length, count in zip(segments[:-1], words, pieces, strict=True)
        ]
        weights = np.column_stack([np.ones(len(scores)), _whiten(scores, sizes)]).astype(np.float32)
        runs = np.concatenate([*starts, segments[-1:]]).astype(np.uint32)
        return cls(slots, segments, runs, np.ascontiguousarray(np.repeat(weights, pieces, axis=0)))

    @property
    def present(self) -> np.ndarray:
        return np.packbits(self.slots != PADDING, bitorder="little").view(np.uint32)


@dataclass(frozen=True)
class SortedClasses:
    layout: BitLayout
    rates: np.ndarray
    """Each risk group's class probabilities under the covariates alone."""

    tests: ClassVar[Any] = staticmethod(class_tests)
    scales = 1

    @classmethod
    def from_labels(cls, labels: np.ndarray, covariates: Table | None = None) -> "SortedClasses":
        labels = np.unique(labels, return_inverse=True)[1]
        classes = labels.max() + 1
        if covariates is None:
            group_of, rates = np.zeros(len(labels), int), np.bincount(labels)[None] / len(labels)
        else:
            group_of, rates = risk_groups(labels, covariates)
        surprises = (np.eye(classes) - rates[:, None]).reshape(-1, classes)[:, 1:]
        return cls(BitLayout.from_segments(group_of * classes + labels, surprises), rates)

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

    tests: ClassVar[Any] = staticmethod(number_tests)
    scales = 2

    @classmethod
    def from_values(cls, values: np.ndarray, covariates: Table | None = None) -> "SortedNumbers":
        clipped, ranked, spent = _without_far_outliers(values), ndtri(_mid_ranks(values)), 0
        clipped = (clipped - clipped.mean()) / clipped.std()
        if covariates is not None:
            clipped = residuals(clipped, covariates)[0]
            # What a strong covariate leaves can be skewed again, so it is ranked a second time.
            ranked = ndtri(_mid_ranks(residuals(ranked, covariates)[0].round(9)))
            ranked, spent = residuals(ranked, covariates)
        step = np.floor(STEPS * _mid_ranks(ranked))
        step_of = np.unique(step, return_inverse=True)[1]
        means = np.bincount(step_of, ranked) / np.bincount(step_of)
        layout = BitLayout.from_segments(step_of, means[:, None])
        return cls(layout, np.column_stack([clipped, ranked])[layout.slots], spent)

    @property
    def test_arguments(self) -> tuple[np.ndarray, int]:
        return self.values, self.spent


SortedOutcome = SortedClasses | SortedNumbers


def measured(values: np.ndarray, covariates: Table | None) -> SortedOutcome:
    """A measurement; or its thirds as classes, where ties such as many zeros leave no scale near normal."""
    ranks = _mid_ranks(values)
    if ndtri(ranks).std() < SPREAD_LEFT_BY_TIES * ndtri(_mid_ranks(np.arange(len(values)))).std():
        return SortedClasses.from_labels(np.floor(3 * ranks), covariates)
    return SortedNumbers.from_values(values, covariates)


def _whiten(scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    shares = sizes / sizes.sum()
    centred = scores - shares @ scores
    variances, axes = np.linalg.eigh(centred.T @ (centred * shares[:, None]))
    return centred @ axes / np.sqrt(np.maximum(variances, 1e-12))


def _without_far_outliers(values: np.ndarray) -> np.ndarray:
    """Pull values in to Tukey's outer fences."""
    low, high = np.quantile(values, [0.25, 0.75])
    return np.clip(values, low - 3 * (high - low), high + 3 * (high - low)) if high > low else values


def _mid_ranks(values: np.ndarray) -> np.ndarray:
    """Each value's place between 0 and 1. Ties share the middle of their places."""
    from scipy.stats import rankdata  # slow to import, and classes do not need it

    return (rankdata(values) - 0.5) / len(values)
