"""Variants as planes of bits in the order of an outcome's layout, and the kernels' view of them."""

from dataclasses import dataclass

import numpy as np

from evosift.data.linkage import FEWEST_SHARED_CALLS, STAND_IN_R2
from evosift.io.genotypes import BLOCK_BYTES, MISSING, Genotypes
from evosift.kernels.genotype_tables import GATE, KEEP, LINK, scan_pairs, scan_triples
from evosift.kernels.simd_variants import LANES, empty_lanes
from evosift.parallel import cluster, map_tasks
from evosift.scans.variants.sorted_outcome import BitLayout

# A level's variance is shrunk toward the overall one, by a prior worth this many people of the rarest class.
PRIOR_PEOPLE = 30


@dataclass(frozen=True)
class Panel:
    planes: np.ndarray
    """Variants by levels by words. The third level is implied, and left out, if no call is missing."""
    gaps: np.ndarray
    margins: np.ndarray
    """Variants by moments by levels."""
    gate_scale: np.ndarray
    """The factor on the screening threshold for combinations with this variant: its lowest level's variance.

    Within a level where a strong variant all but settles the outcome, an interaction moves the mean little.
    """
    layout: BitLayout

    @classmethod
    def pack(cls, genotypes: Genotypes, layout: BitLayout, n_jobs: int | None) -> "Panel":
        variants, words = genotypes.shape[1], layout.segments[-1]
        gaps = genotypes.tally()[:, MISSING] > 0
        planes = np.empty((variants, 2 + gaps.any(), words), np.uint32)
        margins = np.empty((variants, layout.weights.shape[1], 3), np.float32)
        panel = cls(planes, gaps, margins, np.empty(variants, np.float32), layout)
        step = max(1, BLOCK_BYTES // len(layout.slots))
        blocks = [slice(start, start + step) for start in range(0, variants, step)]
        with cluster(None):
            list(map_tasks(panel._fill, genotypes.take(layout.slots), blocks, n_jobs))
        return panel

    def _fill(self, genotypes: Genotypes, block: slice) -> None:
        counts = genotypes.counts(block)
        levels = [np.packbits(counts == level, axis=1, bitorder="little") for level in range(3)]
        planes = np.stack(levels, axis=1).view(np.uint32) & self.layout.present
        self.planes[block] = planes[:, : self.planes.shape[1]]
        people = np.add.reduceat(np.bitwise_count(planes), self.layout.runs[:-1], axis=2, dtype=np.int32)
        weights = self.layout.weights.astype(float)
        moments = people @ weights
        self.margins[block] = moments.transpose(0, 2, 1)
        sizes, squares = moments[..., 0], (weights[:, 1:] ** 2).mean(axis=1)
        spread = people @ squares - (moments[..., 1:] ** 2).mean(axis=2) / np.maximum(sizes, 1)
        prior = PRIOR_PEOPLE * self.largest_square
        self.gate_scale[block] = np.minimum((spread + prior) / (sizes + prior), 1).min(axis=1)

    def __len__(self) -> int:
        return len(self.planes)

    @property
    def moments(self) -> int:
        return self.margins.shape[1]

    @property
    def largest_square(self) -> float:
        """The most that one person weighs: 1 for balanced classes, 99 for a case at a rate of 1%."""
        return float((self.layout.weights[:, 1:] ** 2).mean(axis=1).max())

    def pair_tables(self, heads: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Every table, indexed [block of others * len(heads) + head, moment, row, column, lane]."""
        return self._cross(heads, others, KEEP, np.zeros(3, np.float32))[0]

    def linked(self, heads: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Which `others` can stand in for each head."""
        limits = np.array([STAND_IN_R2, FEWEST_SHARED_CALLS, 0], np.float32)
        lanes, head = _set_bits(self._cross(heads, others, LINK, limits)[1], len(others))
        linked = heads[:, None] == others
        linked[head, lanes] = True
        return linked

    def passing(self, members: list[np.ndarray], gate: np.ndarray) -> np.ndarray:
        """The combinations of one variant from each rising list, in rising order, that pass the gate."""
        if len(members) == 2:
            passed = self._cross(members[0], members[1], GATE, gate)[1]
        else:
            passed = self._triples(members[0], members[1], members[2], gate)
        lanes, *positions = _set_bits(passed, len(members[-1]))
        found = np.column_stack([member[at] for member, at in zip(members, [*positions, lanes], strict=True)])
        return found[found[:, -2] < found[:, -1]]

    def _cross(
        self, heads: np.ndarray, others: np.ndarray, job: int, gate: np.ndarray
    ) -> tuple[np.ndarray, ...]:
        blocks = _in_blocks(others)
        slots = len(blocks) * len(heads) if job == KEEP else 1
        tables = empty_lanes((slots, self.moments, 3, 3), np.float32)
        passed = np.zeros((len(blocks), len(heads)), np.uint16)
        scan_pairs(*self._data(), gate, self.margins, heads, blocks, job, *self._scratch(), tables, passed)
        return tables, passed

    def _triples(
        self, firsts: np.ndarray, seconds: np.ndarray, thirds: np.ndarray, gate: np.ndarray
    ) -> np.ndarray:
        blocks = _in_blocks(thirds)
        sides = (
            self.pair_tables(firsts, seconds),
            self.pair_tables(firsts, thirds),
            self.pair_tables(seconds, thirds),
        )
        heads = np.empty((3, 3, self.planes.shape[2]), np.uint32)
        tables = empty_lanes((1, self.moments, 9, 3), np.float32)
        passed = np.zeros((len(blocks), len(firsts), len(seconds)), np.uint16)
        scan_triples(
            *self._data(), gate, firsts, seconds, blocks, *sides, *self._scratch(), heads, tables, passed
        )
        return passed

    def _data(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        return self.planes, self.gaps, self.layout.runs, self.layout.weights, self.gate_scale

    def _scratch(self) -> tuple[np.ndarray, np.ndarray]:
        return empty_lanes(self.planes.shape[1:], np.uint32), empty_lanes((1 + self.moments, 3), np.float32)


def _in_blocks(variants: np.ndarray) -> np.ndarray:
    """Sixteen variants a row, the last repeated to fill up."""
    return variants.take(np.arange(-(-len(variants) // LANES) * LANES), mode="clip").reshape(-1, LANES)


def _set_bits(passed: np.ndarray, variants: int) -> list[np.ndarray]:
    """For each set bit, its place among the blocks' `variants`, then its index on the other axes."""
    filled = np.flatnonzero(passed != 0)
    which, lane = np.nonzero(passed.ravel()[filled, None] >> np.arange(LANES, dtype=np.uint16) & 1)
    block, *rest = np.unravel_index(filled[which], passed.shape)
    place = block * LANES + lane
    return [index[place < variants] for index in (place, *rest)]
