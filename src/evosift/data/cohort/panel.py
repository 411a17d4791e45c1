"""Variants as planes of bits in the order of a layout, and the kernels' view of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from evosift.data.cohort.layout import BitLayout
from evosift.data.linkage import FEWEST_SHARED_CALLS, STAND_IN_R2
from evosift.io.genotypes import BLOCK_BYTES, Genotypes, levels_of_codes
from evosift.kernels import genotype_tables as kernels
from evosift.kernels.doses import gather_codes, spread_levels
from evosift.kernels.genotype_tables import GATE, KEEP, KIN, LINK, STATES
from evosift.kernels.simd_variants import LANES, WORD_BITS, empty_lanes
from evosift.parallel import cluster, map_tasks

# A level's variance is shrunk toward the overall one, by a prior worth this many people of the rarest class.
PRIOR_PEOPLE = 30
FEWEST_ROWS_A_PRODUCT = 64
MOST_LISTED = 1 << 23
# Beyond this many people a block's rows outgrow the cache, and heads take turns at each part of them.
CACHED_PEOPLE, HEADS_AT_ONCE = 6000, 16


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
        planes = np.empty((variants, 2 + genotypes.has_gaps(), words), np.uint32)
        margins = np.empty((variants, layout.weights.shape[1], 3), np.float32)
        panel = cls(planes, margins, np.empty(variants, np.uint8), np.ones(variants, np.float32), layout)
        step = max(1, BLOCK_BYTES // genotypes.calls.shape[1])
        blocks = [slice(start, start + step) for start in range(0, variants, step)]
        with cluster(None):
            list(map_tasks(panel._fill, genotypes, blocks, n_jobs))
        return panel

    def _fill(self, genotypes: Genotypes, block: slice) -> None:
        stored = genotypes.stored_variants[block]
        low, high = bits = np.empty((2, len(stored), self.planes.shape[2]), np.uint32)
        gather_codes(genotypes.calls[stored], genotypes.stored_people[self.layout.slots], bits)
        planes = np.stack(levels_of_codes(low, high), axis=1) & self.layout.present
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
    def most_heads(self) -> int:
        """How many heads have their lists of people in memory at once."""
        return max(4 * HEADS_AT_ONCE, MOST_LISTED // len(self.layout.slots))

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
        """Every table, indexed [head, group of others, moment, row, column, lane]."""
        return self._cross(heads, others, KEEP, [0])[0]

    def linked(self, heads: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Which `others` can stand in for each head."""
        passed = self._cross(heads, others, LINK, [STAND_IN_R2, FEWEST_SHARED_CALLS])[1]
        lanes, head = _set_bits(passed, len(others))
        linked = heads[:, None] == others
        linked[head, lanes] = True
        return linked

    # These take rising lists, and return the combinations of one from each that are in rising order.

    def passing(
        self, members: list[np.ndarray], gate: np.ndarray, ranking: np.ndarray | None = None
    ) -> np.ndarray:
        """The combinations that pass the gate. With a `ranking` of variants, the lists are places in it."""
        variants = members if ranking is None else [ranking[places] for places in members]
        before = np.searchsorted(members[-2], _in_groups(members[-1])[:, -1].copy())
        if len(members) == 2:
            return _combinations(members, self._cross(variants[0], variants[1], GATE, gate, before)[1])
        return _combinations(
            members, self._triples(variants, gate, np.searchsorted(members[0], members[1]), before)
        )

    def correlated(self, heads: np.ndarray, others: np.ndarray, r2: float) -> np.ndarray:
        return self._rising(heads, others, LINK, [r2, FEWEST_SHARED_CALLS])

    def related(self, heads: np.ndarray, others: np.ndarray, kinship: float) -> np.ndarray:
        """For a panel of transposed calls, the pairs of people with a higher kinship."""
        return self._rising(heads, others, KIN, [kinship])

    def _rising(self, heads: np.ndarray, others: np.ndarray, job: int, limits: Any) -> np.ndarray:
        before = np.searchsorted(heads, _in_groups(others)[:, -1].copy())
        return _combinations([heads, others], self._cross(heads, others, job, limits, before)[1])

    def _cross(
        self, heads: np.ndarray, others: np.ndarray, job: int, limits: Any, before: np.ndarray | None = None
    ) -> tuple[np.ndarray, ...]:
        groups, gate = _in_groups(others), np.array(limits, np.float32)
        slots = (len(heads), len(groups)) if job == KEEP else (1, self.block_width // LANES)
        tables = empty_lanes((*slots, self.moments, STATES, 3), np.float32)
        margins = empty_lanes((len(groups), self.moments, 1, 3), np.float32)
        margins[:, :, 0] = self.margins[groups].transpose(0, 2, 3, 1)
        before = np.full(len(groups), len(heads)) if before is None else before
        step = max(1, min(self.most_heads, len(heads)))
        lists = np.empty((step, len(self.layout.weights), STATES, 2), np.intp)
        scratch, passed = self._scratch(STATES, step), [np.zeros((len(groups), 0), np.uint16)]
        for start in range(0, len(heads), step):
            some, own = heads[start : start + step], tables[start:] if job == KEEP else tables
            lanes = groups, self.gate_scale[groups], margins, (before - start).clip(0, len(some))
            passed.append(np.zeros((len(groups), len(some)), np.uint16))
            kernels.scan_pairs(*self._data(), gate, some, *lanes, job, lists, *scratch, own, passed[-1])
        return tables, np.hstack(passed)

    def _triples(
        self,
        members: list[np.ndarray],
        gate: np.ndarray,
        firsts_before: np.ndarray,
        seconds_before: np.ndarray,
    ) -> np.ndarray:
        firsts, seconds, thirds = members
        groups = _in_groups(thirds)
        sides = self.pair_tables(firsts, thirds), self.pair_tables(seconds, thirds)
        tables = empty_lanes((self.block_width // LANES, self.moments, STATES**2, 3), np.float32)
        passed = np.zeros((len(groups), len(firsts), len(seconds)), np.uint16)
        lanes = groups, self.gate_scale[groups], *sides, firsts_before, seconds_before
        kernels.scan_triples(
            *self._data(), gate, firsts, seconds, *lanes, *self._scratch(STATES**2, 1), tables, passed
        )
        return passed

    def _data(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        layout = self.layout
        return self.planes, layout.present, self.commonest, layout.runs, layout.weights, self.gate_scale

    def _scratch(self, states: int, heads: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        rows = empty_lanes((len(self.layout.slots) + 1,), np.uint32)
        rows[-1] = 0
        people = np.empty(
            heads * (len(rows) + kernels.PADDING * STATES * len(self.layout.weights)), np.uint32
        )
        cells = (HEADS_AT_ONCE if len(rows) > CACHED_PEOPLE else 1) * states, self.moments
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
