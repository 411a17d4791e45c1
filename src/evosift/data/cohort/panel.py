"""Variants as planes of bits in the order of a layout, and the kernels' view of them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evosift.data.cohort.layout import BitLayout
from evosift.data.linkage import FEWEST_SHARED_CALLS, STAND_IN_R2
from evosift.io.genotypes import BLOCK_BYTES, MISSING, Genotypes
from evosift.kernels import genotype_tables as kernels
from evosift.kernels.doses import spread_levels
from evosift.kernels.genotype_tables import GATE, HEADS_AT_ONCE, KEEP, KIN, LINK, LONGEST_RUN, STATES
from evosift.kernels.simd_variants import LANES, WORD_BITS, empty_lanes
from evosift.parallel import cluster, map_tasks

# A level's variance is shrunk toward the overall one, by a prior worth this many people of the rarest class.
PRIOR_PEOPLE = 30
FEWEST_ROWS_A_PRODUCT = 32


@dataclass(frozen=True)
class Panel:
    planes: np.ndarray
    """Variants by levels by words. The third level is implied, and left out, if no call is missing."""
    margins: np.ndarray
    """Variants by moments by levels."""
    commonest: np.ndarray
    gate_scale: np.ndarray
    """The factor on the screening threshold for combinations with this variant: its lowest level's variance.

    Within a level where a strong variant all but settles the outcome, an interaction moves the mean little.
    """
    layout: BitLayout

    @classmethod
    def pack(cls, genotypes: Genotypes, layout: BitLayout | None = None, n_jobs: int | None = 1) -> "Panel":
        layout = layout or BitLayout.plain(len(genotypes))
        variants, words = genotypes.shape[1], layout.segments[-1]
        planes = np.empty((variants, 2 + genotypes.tally()[:, MISSING].any(), words), np.uint32)
        margins = np.empty((variants, layout.weights.shape[1], 3), np.float32)
        panel = cls(planes, margins, np.empty(variants, np.uint8), np.ones(variants, np.float32), layout)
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
        self.commonest[block] = moments[..., 0].argmax(axis=1)
        if self.moments > 1:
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
    def has_gaps(self) -> bool:
        return self.planes.shape[1] == 3

    @property
    def block_width(self) -> int:
        """How many variants the kernels cross with a head at once."""
        return kernels.block_width(self.planes.shape[1])

    @property
    def largest_square(self) -> float:
        """The most that one person weighs: 1 for balanced classes, 99 for a case at a rate of 1%."""
        return float((self.layout.weights[:, 1:] ** 2).mean(axis=1).max())

    def levels(self, variants: np.ndarray) -> np.ndarray:
        """All three planes of these variants."""
        planes = self.planes[variants]
        if self.has_gaps:
            return planes
        return np.concatenate([planes, self.layout.present & ~(planes[:, :1] | planes[:, 1:])], axis=1)

    def standardised(self, variants: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Blocks of variants by slots: levels at mean 0 and variance 1, with 0 for a gap.

        Padding is arbitrary. Each block overwrites the last.
        """
        people, dose = self.margins[variants, 0].astype(float), np.arange(3.0)
        shares = people / np.maximum(people.sum(axis=1, keepdims=True), 1)
        centred = dose - shares @ dose[:, None]
        values = (centred / np.sqrt((shares * centred**2).sum(axis=1, keepdims=True) + 1e-12)).astype(
            np.float32
        )
        step = max(FEWEST_ROWS_A_PRODUCT, BLOCK_BYTES // 8 // len(self.layout.slots))
        out = np.empty((step, len(self.layout.slots)), np.float32)
        for start in range(0, len(variants), step):
            block = slice(start, start + step)
            spread_levels(self.planes, variants[block], values[block], out)
            yield block, out[: len(values[block])]

    def pair_tables(self, heads: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Every table, indexed [group of others * len(heads) + head, moment, row, column, lane]."""
        return self._cross(heads, others, KEEP, [0], rising=False)[0]

    def linked(self, heads: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Which `others` can stand in for each head."""
        passed = self._cross(heads, others, LINK, [STAND_IN_R2, FEWEST_SHARED_CALLS], rising=False)[1]
        lanes, head = _set_bits(passed, len(others))
        linked = heads[:, None] == others
        linked[head, lanes] = True
        return linked

    # These take rising lists, and return the combinations of one from each that are in rising order.

    def passing(self, members: list[np.ndarray], gate: np.ndarray) -> np.ndarray:
        """The combinations that pass the gate."""
        if len(members) == 3:
            return _combinations(members, self._triples(members[0], members[1], members[2], gate))
        return _combinations(members, self._cross(members[0], members[1], GATE, gate)[1])

    def correlated(self, heads: np.ndarray, others: np.ndarray, r2: float) -> np.ndarray:
        return _combinations([heads, others], self._cross(heads, others, LINK, [r2, FEWEST_SHARED_CALLS])[1])

    def related(self, heads: np.ndarray, others: np.ndarray, kinship: float) -> np.ndarray:
        """For a panel of transposed calls, the pairs of people with a higher kinship."""
        return _combinations([heads, others], self._cross(heads, others, KIN, [kinship])[1])

    def _cross(
        self,
        heads: np.ndarray,
        others: np.ndarray,
        job: int,
        limits: list[float] | np.ndarray,
        rising: bool = True,
    ) -> tuple[np.ndarray, ...]:
        groups = _in_groups(others)
        tables = empty_lanes(
            (len(groups) * len(heads) if job == KEEP else 1, self.moments, STATES, 3), np.float32
        )
        margins = empty_lanes((len(groups), self.moments, 1, 3), np.float32)
        margins[:, :, 0] = self.margins[groups].transpose(0, 2, 3, 1)
        passed = np.zeros((len(groups), len(heads)), np.uint16)
        lanes = groups, self.gate_scale[groups], margins
        gate = np.array(limits, np.float32)
        kernels.scan_pairs(
            *self._data(), gate, heads, *lanes, job, rising, *self._scratch(STATES), tables, passed
        )
        return tables, passed

    def _triples(
        self, firsts: np.ndarray, seconds: np.ndarray, thirds: np.ndarray, gate: np.ndarray
    ) -> np.ndarray:
        groups = _in_groups(thirds)
        lanes = (
            groups,
            self.gate_scale[groups],
            self.pair_tables(firsts, thirds),
            self.pair_tables(seconds, thirds),
        )
        tables = empty_lanes((1, self.moments, STATES**2, 3), np.float32)
        passed = np.zeros((len(groups), len(firsts), len(seconds)), np.uint16)
        kernels.scan_triples(
            *self._data(), gate, firsts, seconds, *lanes, *self._scratch(STATES**2), tables, passed
        )
        return passed

    def _data(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        layout = self.layout
        return self.planes, layout.present, self.commonest, layout.runs, layout.weights, self.gate_scale

    def _scratch(self, states: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        rows = empty_lanes((len(self.layout.slots) + 1,), np.uint32)
        rows[-1] = 0
        people = np.empty(LONGEST_RUN * WORD_BITS + 8, np.uint32)
        cells = HEADS_AT_ONCE * states, self.moments
        return rows, people, empty_lanes((*cells, WORD_BITS), np.float32), np.empty(cells, np.float32)


def _in_groups(variants: np.ndarray) -> np.ndarray:
    """Sixteen variants a row, the last repeated to fill up."""
    return variants.take(np.arange(-(-len(variants) // LANES) * LANES), mode="clip").reshape(-1, LANES)


def _combinations(members: list[np.ndarray], passed: np.ndarray) -> np.ndarray:
    lanes, *positions = _set_bits(passed, len(members[-1]))
    found = np.column_stack([member[at] for member, at in zip(members, [*positions, lanes], strict=True)])
    return found[found[:, -2] < found[:, -1]]


def _set_bits(passed: np.ndarray, variants: int) -> list[np.ndarray]:
    """For each set bit, its place among the groups' `variants`, then its index on the other axes."""
    filled = np.flatnonzero(passed != 0)
    which, lane = np.nonzero(passed.ravel()[filled, None] >> np.arange(LANES, dtype=np.uint16) & 1)
    group, *rest = np.unravel_index(filled[which], passed.shape)
    place = group * LANES + lane
    return [index[place < variants] for index in (place, *rest)]
