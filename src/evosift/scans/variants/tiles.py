"""A scan divided into tiles, and the testing of one tile. Results never depend on how it is divided."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import comb
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import chdtri

from evosift.caching import cached_property
from evosift.data.cohort.panel import Panel
from evosift.scans.checkpoint import Checkpoint
from evosift.scans.tiling import Tile, TiledScan
from evosift.scans.variants.sorted_outcome import SortedOutcome
from evosift.stats.evidence import log_chi2_tail

# Work is counted in pair-rows without gaps. A tile of this much takes well under a second on any processor.
TILE_WORK = 3e10
LONGEST_HEAD_EDGE = {2: 512, 3: 64}
MOST_BLOCKS = {2: 16, 3: 1}
# For each result wanted, the gate lets this many unrelated combinations through to the exact test.
PASSES_PER_RESULT = {2: 20, 3: 50}
FEWEST_RESULTS = 100
SMALLEST_PASSING_SHARE = 2e-6
# The gate sees the covariates coarsely. What passes only for that is under this share of its floor.
SECOND_GATE = 0.6
MOST_HITS = 200_000


def combination_work(order: int, people: int, moments: int, has_gaps: bool) -> float:
    """The cost of one combination in pair-rows: its counted cells, and the gate, which rows do not affect."""
    cells = 3**order if has_gaps else 2**order
    return people * cells / 4 + 70 * 3**order * (moments - 1)


def count_combinations(tile: Tile) -> int:
    """How many ways there are to take a rising member from each span."""
    middle = np.arange(tile[1].start, tile[1].stop)
    ways = (middle - tile[0].start).clip(0, len(tile[0]))
    return int(ways.sum() if len(tile) == 2 else ways @ (tile[2].stop - 1 - middle).clip(0, len(tile[2])))


@dataclass(frozen=True)
class VariantScan(TiledScan):
    """All combinations of `order` variants that hold one of the first `anchors` in the ranking."""

    panel: Panel
    outcome: SortedOutcome
    order: int
    top: int
    anchors: int
    priority: np.ndarray | None = None
    """The variants in the order in which they must be done. By default, any order that is quick."""

    @property
    def tests(self) -> int:
        return comb(len(self.panel), self.order) - comb(len(self.panel) - self.anchors, self.order)

    @cached_property
    def work_per_test(self) -> float:
        panel = self.panel
        return combination_work(self.order, len(panel.layout.slots), panel.moments, panel.has_gaps)

    @cached_property
    def edges(self) -> tuple[int, ...]:
        """The longest span of each member. The last is a whole number of the kernel's blocks."""
        width, longest = self.panel.block_width, LONGEST_HEAD_EDGE[self.order]
        heads = TILE_WORK / self.work_per_test / width
        # Even a small scan gets enough tiles to share among threads.
        edge = int(np.clip(len(self.panel) / 8, longest / 4, longest))
        edge = max(16, min(edge, self.panel.most_heads, int(heads ** (1 / (self.order - 1)))))
        blocks = np.clip(
            min(heads / edge ** (self.order - 1), len(self.panel) / 2 / width), 1, MOST_BLOCKS[self.order]
        )
        return (*[edge] * (self.order - 1), int(blocks) * width)

    @cached_property
    def ranking(self) -> np.ndarray:
        """The order in which tiles take the variants. Rare ones cost least as heads, so they go first."""
        if self.priority is not None:
            return self.priority
        return np.argsort(-self.panel.margins[:, 0].max(axis=1), kind="stable")

    def tiles(self) -> Iterator[Tile]:
        return filter(count_combinations, self._tiles_from((), 0))

    def _tiles_from(self, spans: Tile, lowest: int) -> Iterator[Tile]:
        if len(spans) == self.order:
            yield spans
            return
        end, edge = len(self.panel) if spans else self.anchors, self.edges[len(spans)]
        # Spans are counted from the end, so that the only short one is the first, which few heads meet.
        bounds = list(pairwise([lowest, *reversed(range(end, lowest, -edge))]))
        # If a scan is cut short, the common variants are the ones that could have shown something.
        for start, stop in reversed(bounds) if self.priority is None else bounds:
            yield from self._tiles_from((*spans, range(start, stop)), start + 1)

    @property
    def pool(self) -> int:
        """How many combinations are kept, so that `top` remain once stand-ins are merged."""
        return PASSES_PER_RESULT[self.order] * max(self.top, FEWEST_RESULTS)

    @cached_property
    def gate(self) -> np.ndarray:
        """The screening threshold, as a line in the degrees of freedom, and a ridge for small cells."""
        share, damping = max(self.pool / self.tests, SMALLEST_PASSING_SHARE), self.panel.largest_square / 10
        if share >= 0.5:
            return np.array([-np.inf, 0, damping], np.float32)
        most = 2 * (3 ** (self.order - 1) - 1)
        low, high = chdtri(np.array([1, most]) * (self.panel.moments - 1), share)
        slope = (high - low) / (most - 1)
        return np.array([low - slope, slope, damping], np.float32)

    def count(self, tile: Tile) -> int:
        return count_combinations(tile)

    def checkpoint(self, path: str | PathLike[str] | None) -> Checkpoint | None:
        settings = np.array([self.order, self.pool, self.anchors, *self.edges])
        identity = (
            settings,
            self.ranking,
            self.panel.planes,
            self.panel.layout.slots,
            *self.outcome.test_arguments,
        )
        return None if path is None else Checkpoint(Path(path), identity)

    def run(self, tile: Tile) -> np.ndarray:
        members = [np.arange(span.start, span.stop) for span in tile]
        places = self.panel.passing(members, self.gate, self.ranking)
        return self.best(self.test(np.sort(self.ranking[places], axis=1), SECOND_GATE * self.gate[:2]))

    def test(self, combinations: np.ndarray, floor: Any = (-np.inf, 0)) -> np.ndarray:
        """Test combinations exactly. Each is held to the split and scale on which it adds least."""
        splits = _splits(self.order)
        shape = len(combinations), len(splits) * self.outcome.scales
        statistics, freedoms = np.empty(shape), np.empty(shape, np.int64)
        people = np.empty(len(combinations), np.int64)
        masks = np.empty((3**self.order, self.panel.planes.shape[2]), np.uint32)
        data = self.panel.planes, self.panel.layout.present, np.ascontiguousarray(combinations), splits
        floors = np.outer(self.panel.gate_scale[combinations].prod(axis=1), floor).astype(float)
        self.outcome.tests(*data, *self.outcome.test_arguments, floors, masks, statistics, freedoms, people)
        statistics = np.where(freedoms > 0, np.maximum(statistics, 0), 0)
        log_p = log_chi2_tail(statistics, freedoms)
        weakest = np.arange(len(combinations)), log_p.argmax(axis=1)
        hits = np.empty(len(combinations), self.hit_type)
        hits["members"], hits["rows"] = combinations, people
        hits["log_p"], hits["chi_squared"], hits["df"] = (
            log_p[weakest],
            statistics[weakest],
            freedoms[weakest],
        )
        return hits

    @property
    def hit_type(self) -> np.dtype:
        numbers = [("log_p", float), ("chi_squared", float), ("df", np.int32), ("rows", np.int32)]
        return np.dtype([("members", np.int32, self.order), *numbers])

    def best(self, hits: np.ndarray) -> np.ndarray:
        """The best `pool` hits, plus every significant one."""
        keep = max(self.pool, min(np.count_nonzero(hits["log_p"] < -np.log(float(self.tests))), MOST_HITS))
        return hits[np.lexsort([*hits["members"].T[::-1], hits["log_p"]])[:keep]]


def _splits(order: int) -> np.ndarray:
    """For each choice of the last member, the cells laid out as head levels by its levels."""
    cells = np.arange(3**order).reshape((3,) * order)
    return np.array(
        [np.moveaxis(cells, last, -1).reshape(-1, 3) for last in range(1 if order == 2 else order)]
    )
