"""The order of people along a plane of bits."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from evosift.caching import cached_property
from evosift.kernels.genotype_tables import LONGEST_RUN
from evosift.kernels.simd_variants import WORD_BITS

PADDING = -1


@dataclass(frozen=True)
class BitLayout:
    slots: np.ndarray
    """The person at each bit, or `PADDING`. Each segment of like people starts a new word."""
    present: np.ndarray
    """Words with a bit for each real person."""
    segments: np.ndarray
    """The first word of each segment, then the end."""
    runs: np.ndarray
    """The same for short stretches of people with one score."""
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
        changes = 1 + np.flatnonzero((scores[1:] != scores[:-1]).any(axis=1))
        starts = [
            np.linspace(first, end, -((first - end) // LONGEST_RUN), endpoint=False).astype(int)
            for first, end in pairwise(segments[[0, *changes, -1]])
        ]
        runs = np.concatenate([*starts, segments[-1:]])
        weights = np.column_stack([np.ones(len(scores)), _whiten(scores, sizes)]).astype(np.float32)
        weights = np.ascontiguousarray(weights[np.searchsorted(segments, runs[:-1], side="right") - 1])
        present = np.packbits(slots != PADDING, bitorder="little").view(np.uint32)
        return cls(slots, present, segments, runs.astype(np.uint32), weights)

    @cached_property
    def slot_of(self) -> np.ndarray:
        """Each person's bit."""
        return np.argsort(self.slots)[np.count_nonzero(self.slots == PADDING) :]

    @classmethod
    def plain(cls, people: int) -> "BitLayout":
        """People in their own order, to be counted and no more."""
        return cls.from_segments(np.zeros(people, int), np.zeros((1, 0)))


def _whiten(scores: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    shares = sizes / sizes.sum()
    centred = scores - shares @ scores
    variances, axes = np.linalg.eigh(centred.T @ (centred * shares[:, None]))
    return centred @ axes / np.sqrt(np.maximum(variances, 1e-12))
