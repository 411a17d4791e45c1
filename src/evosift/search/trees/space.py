"""The rows and columns that trees are evaluated on, and the leaves that they offer."""

from dataclasses import dataclass

import numpy as np
from joblib import effective_n_jobs
from numpy.random import Generator

from evosift.caching import cached_property
from evosift.kernels.bits import pack
from evosift.kernels.interpreter import count_true_rows, workspace
from evosift.kernels.nodes import CONDITION, NUMBER, node
from evosift.parallel import map_here
from evosift.search.conditions import Conditions, Ranges
from evosift.search.trees.grammar import LEAF_BITS, NUMBER_BITS
from evosift.stats.evidence import CountEvidence

_RACE_BITS, _FEWEST_RACE_WORDS = 200, 8
"""Rows that hold this much evidence for a tree are enough to tell which of its neighbours are hopeless."""
_FINALISTS, _FINALIST_SHARE = 32, 0.04
_WORDS_A_WORKER = 100_000


@dataclass(frozen=True)
class Leaves:
    """Conditions as nodes, in parallel arrays."""

    places: np.ndarray
    nodes: np.ndarray
    opposites: np.ndarray
    """For a cut, the node of its other side; otherwise zero."""

    def on(self, places: np.ndarray | int) -> "Leaves":
        """Those on the given columns, in the order of the columns."""
        chosen = np.nonzero(np.reshape(places, (-1, 1)) == self.places)[1]
        return Leaves(self.places[chosen], self.nodes[chosen], self.opposites[chosen])

    @property
    def both_ways(self) -> np.ndarray:
        both = np.column_stack([self.nodes, self.opposites])
        return both[both != 0]


class TreeSpace:
    """Nodes name a column by its place in `columns`, which holds positions in the table."""

    def __init__(
        self, conditions: Conditions, columns: np.ndarray, rng: Generator, most_rows: int | None = None
    ) -> None:
        binned = conditions.binned
        self.conditions, self.columns = conditions, columns
        self.place_of = np.full(len(binned.bins), -1)
        self.place_of[columns] = np.arange(len(columns))
        # Shuffled, because offsets come from the first rows, and files are often sorted by outcome.
        self.rows = rng.permutation(binned.table.rows)[:most_rows]
        shape = len(columns), -(-len(self.rows) // 64) * 64
        self.codes, self.values = np.zeros(shape, np.uint16), np.full(shape, np.nan)
        for place, column in enumerate(columns):
            binned.codes[column].take(self.rows, out=self.codes[place, : len(self.rows)])
            binned.table.values[column].take(self.rows, out=self.values[place, : len(self.rows)])
        self.is_number = np.array(
            [binned.table.columns[column].kind in ("number", "boolean") for column in columns], bool
        )
        self._all_leaves: dict[int, np.ndarray] = {}

    def leaves(self, ranges: Ranges) -> np.ndarray:
        """Conditions as nodes."""
        binned, costs = self.conditions.binned, self.conditions.costs
        start, bins = binned.starts[ranges.column], binned.bins[ranges.column]
        is_level = (ranges.low == ranges.high) & np.isfinite(costs[1, start + ranges.low])
        cut = np.where(ranges.low == 0, np.minimum(ranges.high + 1, bins), ranges.low)
        bits = np.where(is_level, costs[1, start + ranges.low], costs[0, start + cut] + 1)
        return node(
            CONDITION,
            np.minimum(LEAF_BITS + self.conditions.column_bits + bits, 63),
            column=self.place_of[ranges.column],
            low=ranges.low,
            high=ranges.high,
            signless=~is_level & (binned.gaps[ranges.column] == 0),
        )

    def within(self, combinations: np.ndarray) -> Ranges:
        """Those rows of indices into the scan's conditions whose columns are all here."""
        ranges = self.conditions.coarse[combinations]
        return ranges[(self.place_of[ranges.column] >= 0).all(axis=1)]

    def all_leaves(self, place: int) -> np.ndarray:
        """Every condition on one column."""
        if place not in self._all_leaves:
            column, binned = self.columns[place], self.conditions.binned
            allowed = np.isfinite(
                self.conditions.costs[:2, binned.starts[column] : binned.starts[column + 1]]
            )
            cuts, levels = np.flatnonzero(allowed[0]), np.flatnonzero(allowed[1])
            low = np.concatenate([cuts, 0 * cuts, levels])
            high = np.concatenate([0 * cuts + binned.bins[column] - 1, cuts - 1, levels])
            self._all_leaves[place] = self.leaves(Ranges(0 * low + column, low, high))
        return self._all_leaves[place]

    @cached_property
    def coarse(self) -> Leaves:
        return self._offer(self.conditions.coarse)

    @cached_property
    def medium(self) -> Leaves:
        return self._offer(self.conditions.medium)

    def _offer(self, ranges: Ranges) -> Leaves:
        ranges = ranges[self.place_of[ranges.column] >= 0]
        binned = self.conditions.binned
        is_cut = (
            (ranges.high == binned.bins[ranges.column] - 1)
            & ~binned.is_nominal[ranges.column]
            & (ranges.low > 0)
        )
        opposites = self.leaves(Ranges(ranges.column, 0 * ranges.low, np.maximum(ranges.low - 1, 0)))
        return Leaves(self.place_of[ranges.column], self.leaves(ranges), opposites * is_cut)

    def numbers(self, places: np.ndarray) -> np.ndarray:
        """Those of the columns that can be added up, as nodes."""
        return node(NUMBER, NUMBER_BITS + self.conditions.column_bits, column=places[self.is_number[places]])


class TreeFitness:
    """Scores populations of trees, and keeps the best tree of each size that it has seen."""

    def __init__(
        self,
        space: TreeSpace,
        labels: np.ndarray,
        row_weight: float,
        max_size: int,
        width: int,
        by_error: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        labels = np.unique(labels[space.rows], return_inverse=True)[1]
        self.space, self.width, self._by_error = space, width, by_error
        self._classes = pack(labels == np.arange(labels.max() + 1)[:, None])
        self._evidence = CountEvidence(labels, row_weight)
        self._stacks = [workspace(width) for _ in range(effective_n_jobs(n_jobs))]
        self.max_size = min(max_size, width)
        self.front = np.zeros((width + 1, width), np.int64)
        self.front_scores = np.full(width + 1, -np.inf)
        self.front_bits = np.zeros(width + 1)
        """The best tree of each size, its score and its code length."""

    def __call__(self, trees: np.ndarray) -> np.ndarray:
        counts, bits, sizes = self._count(trees, self._classes)
        if self._by_error:
            totals = self._evidence.totals
            scores = (counts[:, -1] - counts[:, :-1].sum(axis=1) - totals[-1]) / totals.sum()
        else:
            scores = self._evidence.of_rules(counts) - bits
        scores[sizes > self.max_size] = -np.inf
        record_breakers = np.flatnonzero(scores > self.front_scores[sizes])
        if len(record_breakers):
            ranked = record_breakers[np.argsort(-scores[record_breakers], kind="stable")]
            new_sizes, first = np.unique(sizes[ranked], return_index=True)
            best = ranked[first]
            self.front[new_sizes], self.front_scores[new_sizes] = trees[best], scores[best]
            self.front_bits[new_sizes] = bits[best]
        return scores

    def raced(self, trees: np.ndarray, score: float) -> np.ndarray:
        """Of trees near one with this score, those of each size that do best on the first few rows."""
        words = max(int(self._classes.shape[1] * _RACE_BITS / max(score, 1)), _FEWEST_RACE_WORDS)
        if 3 * words > self._classes.shape[1] or len(trees) < 8 * _FINALISTS:
            return trees
        classes = self._classes[:, :words].copy()
        counts, bits, sizes = self._count(trees, classes)
        counts = (
            counts * self._evidence.totals // np.maximum(np.bitwise_count(classes).sum(axis=1, dtype=int), 1)
        )
        ranked = np.lexsort((bits - self._evidence.of_rules(counts), sizes))
        sizes = sizes[ranked]
        rank = np.arange(len(sizes)) - np.searchsorted(sizes, sizes)
        return trees[ranked[rank < _FINALISTS + np.bincount(sizes)[sizes] * _FINALIST_SHARE]]

    def _count(self, trees: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        counts = np.zeros((len(trees), len(classes)), np.int64)
        bits, sizes = np.empty(len(trees)), np.empty(len(trees), np.int64)
        data = self.space.codes, self.space.values, classes
        workers = min(len(self._stacks), 1 + len(trees) * classes.shape[1] // _WORDS_A_WORKER)

        def count(worker: int) -> None:
            own = slice(worker * len(trees) // workers, (worker + 1) * len(trees) // workers)
            results = counts[own], bits[own], sizes[own]
            count_true_rows(trees[own], *data, self.max_size, self._stacks[worker], *results)

        map_here(count, range(workers), workers)
        return counts, bits, sizes
