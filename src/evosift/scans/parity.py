"""The head start: combinations of conditions whose exclusive-or follows the outcome.

Columns that only matter together give evolution no slope, but any dependence on them shows in some such
combination. Pairs and triples are tried in full while the budget allows; fours and fives are sampled.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from math import comb

import numpy as np
from numpy.random import Generator

from evosift.caching import cached_property
from evosift.kernels.bits import pack
from evosift.kernels.parity import PARITY_LANES, match_halves, scan_parities
from evosift.scans.driver import sweep
from evosift.scans.tiling import NOUNS, Coverage, Tile, TiledScan, affordable_members
from evosift.search.budget import Budget
from evosift.search.conditions import Conditions, Ranges

_KEPT = 96
_TILE_WORDS = 1e8
"""About a hundredth of a second, so that even a small scan is shared among the workers."""
_OVERHEAD_WORDS = 6
_WORDS_A_PROBE = 30
_FEWEST_SAMPLES = 12
_FAIR_COVER = 0.4
"""A scan of a smaller share of the columns would hardly ever meet a combination that has no part showing."""


@dataclass(frozen=True)
class Hits:
    """The strongest combinations, each a row of indices into `Conditions.coarse`."""

    pairs: np.ndarray
    triples: np.ndarray
    coverage: Coverage


@dataclass(frozen=True)
class _ParityScan(TiledScan):
    """The arguments that all tiles of a scan share; see `scan_parities`."""

    order: int
    size: int
    cost: int
    blocks: np.ndarray
    split: int
    rates: np.ndarray
    moments: np.ndarray
    following: np.ndarray
    pairs: np.ndarray

    pool = _KEPT
    hit_type = np.dtype([("members", np.int64, 3), ("strength", np.float32)])

    @property
    def tests(self) -> int:
        return comb(self.size, self.order)

    def tiles(self) -> Iterator[Tile]:
        """Runs of first members, each with all the conditions after it."""
        work = (
            np.cumsum((self.size - np.arange(self.size)) ** (self.order - 1.0) / (self.order - 1)) * self.cost
        )
        edges = np.unique(
            [0, *np.searchsorted(work, np.arange(_TILE_WORDS, work[-1], _TILE_WORDS)), self.size]
        )
        return ((range(*ends),) for ends in pairwise(edges.tolist()))

    def count(self, tile: Tile) -> int:
        return comb(self.size - tile[0].start, self.order) - comb(self.size - tile[0].stop, self.order)

    def run(self, tile: Tile) -> np.ndarray:
        strengths, members = np.zeros(_KEPT, np.float32), np.zeros((_KEPT, 3), np.int64)
        data = self.blocks, self.split, self.rates, self.moments, self.following, self.pairs
        scan_parities(*data, self.order, tile[0].start, tile[0].stop, strengths, members)
        return np.rec.fromarrays([members, strengths], self.hit_type)[strengths > 0]

    def best(self, hits: np.ndarray) -> np.ndarray:
        return hits[np.argsort(-hits["strength"], kind="stable")[:_KEPT]]


def scan_conditions(conditions: Conditions, labels: np.ndarray, budget: Budget) -> Hits:
    """Scan each binary digit of the class codes: together they tell any two classes apart."""
    sides = [(labels >> digit & 1).astype(bool) for digit in range(min(int(labels.max()).bit_length(), 3))]
    found: dict[int, list[np.ndarray]] = {2: [np.empty((0, 2), int)], 3: [np.empty((0, 3), int)]}
    owners = conditions.coarse.column
    covered = dict.fromkeys(found, owners)
    for side in sides:
        scanner = _Scanner(conditions, side, budget.share(1 / len(sides)))
        for order in found:
            hits, among = scanner.best(order)
            found[order].append(hits)
            covered[order] = min(covered[order], among, key=len)
    notes = tuple(
        _describe(order, among, owners) for order, among in covered.items() if order <= _distinct(owners)
    )
    exhaustive = 1 if len(covered[2]) < len(owners) else 2 if len(covered[3]) < len(owners) else 3
    return Hits(_interleave(found[2]), _interleave(found[3]), Coverage(exhaustive, notes))


def _describe(order: int, scanned: np.ndarray, offered: np.ndarray) -> str:
    """`scanned` and `offered` give the column of each condition."""
    word, among, columns = NOUNS[order] + "s", _distinct(scanned), _distinct(offered)
    if among == columns:
        coarsely = "" if len(scanned) == len(offered) else ", at their most even cuts"
        return f"All {word} of the {columns:,} columns were scanned{coarsely}."
    if among:
        return f"{word.capitalize()} were scanned among the {among:,} most promising of {columns:,} columns."
    return f"The scan of {word} was cut short."


def _distinct(columns: np.ndarray) -> int:
    """Of columns that are in order."""
    return int(np.count_nonzero(np.diff(columns, prepend=-1)))


def _interleave(rankings: list[np.ndarray]) -> np.ndarray:
    ranks = np.concatenate([np.arange(len(ranking)) for ranking in rankings])
    return np.concatenate(rankings)[np.argsort(ranks, kind="stable")]


class _Scanner:
    """Scans against one two-class outcome."""

    def __init__(self, conditions: Conditions, side: np.ndarray, budget: Budget) -> None:
        self.ranges, self.budget = conditions.coarse, budget
        halves = [
            pack_ranges(conditions, self.ranges, np.flatnonzero(side == value)) for value in (False, True)
        ]
        self.words, self.split = np.hstack(halves), halves[0].shape[1]
        self.rates = np.array([2 / (~side).sum(), -2 / side.sum()], np.float32)
        low, high = (np.bitwise_count(half).sum(axis=1) for half in halves)
        mean = 1 - 2 * (low + high) / len(side)
        # The floor under the variance keeps a few rows of a rare condition from topping the list.
        self.moments = np.array(
            [mean, low * self.rates[0] + high * self.rates[1], 1 / (1.1 - mean**2)], np.float32
        )
        self.promise = np.zeros(len(conditions.binned.bins))
        """For each column, its strongest showing so far."""
        np.maximum.at(self.promise, self.ranges.column, self.moments[1] ** 2 * self.moments[2])

    def best(self, order: int) -> tuple[np.ndarray, np.ndarray]:
        """The strongest combinations, and the column of each condition among which all were tried."""
        chosen = self._affordable(order)
        columns = self.ranges.column[chosen]
        if _distinct(columns) < order:
            return np.empty((0, order), int), columns
        scan = self._prepare(chosen, order)
        if order == 3:
            # Triples are scored from the differences that a scan of their pairs leaves behind.
            replace(scan, order=2).run((range(len(chosen)),))
        n_jobs = self.budget.n_jobs if scan.tests * scan.cost > _TILE_WORDS else 1
        swept = sweep(scan, n_jobs=n_jobs, deadline=self.budget.deadline)
        if swept.interrupted:
            raise KeyboardInterrupt
        hits = chosen[swept.hits["members"][:, -order:]]
        np.maximum.at(self.promise, self.ranges.column[hits], swept.hits["strength"][:, None])
        return hits, columns[:0] if swept.partial else columns

    @property
    def _cost(self) -> int:
        return self.words.shape[1] + _OVERHEAD_WORDS

    def _affordable(self, order: int) -> np.ndarray:
        """As many conditions as the budget covers: each column's most even one first, then its next."""
        column = self.ranges.column
        words = self.budget.words if order == 2 else self.budget.words_beyond_pairs
        most = affordable_members(words, self._cost, order)
        if most >= len(column):
            return np.arange(len(column))
        rank, promise = self._rank_by_evenness, self.promise[column]
        if most < _distinct(column):
            # Too many columns for one condition each: look closely at the promising ones instead.
            rank = rank // 3
            if order == 3 and most < _FAIR_COVER * _distinct(column):
                most //= 3
        return np.sort(np.argsort(rank - promise / (promise.max() + 1), kind="stable")[:most])

    @cached_property
    def _rank_by_evenness(self) -> np.ndarray:
        column = self.ranges.column
        rank = np.empty(len(column), int)
        rank[np.argsort(2.0 * column + np.abs(self.moments[0]), kind="stable")] = np.arange(len(column))
        return rank - np.searchsorted(column, column)

    def _prepare(self, chosen: np.ndarray, order: int) -> _ParityScan:
        padding = -len(chosen) % PARITY_LANES
        count, column = len(chosen) + padding, self.ranges.column[chosen]
        words = np.vstack([self.words[chosen], np.zeros((padding, self.words.shape[1]), np.uint64)])
        return _ParityScan(
            order=order,
            size=len(chosen),
            cost=self._cost,
            blocks=words.reshape(-1, PARITY_LANES, words.shape[1]).transpose(0, 2, 1).copy(),
            split=self.split,
            rates=self.rates,
            moments=np.hstack([self.moments[:, chosen], np.zeros((3, padding), np.float32)]).copy(),
            following=np.concatenate(
                [np.searchsorted(column, column, side="right"), np.full(padding, count)]
            ),
            pairs=np.zeros((count * (order == 3), count), np.float32),
        )


def pack_ranges(conditions: Conditions, ranges: Ranges, rows: np.ndarray) -> np.ndarray:
    """Conditions by words, for the given rows in their given order."""
    codes = conditions.binned.codes.take(rows, axis=1)
    low, span = ranges.low.astype(np.uint16)[:, None], (ranges.high - ranges.low).astype(np.uint16)[:, None]
    step = max(1, 2**22 // len(rows))
    parts = [slice(first, first + step) for first in range(0, max(len(ranges), 1), step)]
    return np.vstack([pack(codes[ranges.column[part]] - low[part] <= span[part]) for part in parts])


def sample_long_parity(
    conditions: Conditions, labels: np.ndarray, budget: Budget, rng: Generator
) -> np.ndarray:
    """The best combination of four or five conditions that sampling meets, as indices into `coarse`.

    Only even conditions are tried: a combination with an uneven one already shows without it.
    """
    unevenness = np.abs(conditions.shares(conditions.coarse) - 0.5)
    chosen = np.argsort(unevenness, kind="stable")[: np.count_nonzero(unevenness < 0.17)]
    column = conditions.coarse.column[chosen]
    is_first = np.isin(np.arange(len(chosen)), np.unique(column, return_index=True)[1])
    # A second cut of a finely graded column is nearly its first; a genotype's other condition is not.
    chosen = chosen[is_first | (conditions.binned.bins[column] <= 4)]
    columns = np.count_nonzero(is_first)
    chosen = chosen[: int((6 * budget.words_beyond_pairs / _WORDS_A_PROBE / _FEWEST_SAMPLES) ** (1 / 3))]
    if len(chosen) < max(4, _FAIR_COVER * columns):
        return chosen[:0]
    rows = rng.permutation(len(labels))[:4096]
    side = labels[rows] > (labels.max() - 1) // 2
    words = pack_ranges(conditions, conditions.coarse[chosen], rows)
    words = np.vstack([np.zeros_like(words[:1]), words, pack(side[None])])
    digits = max(int(np.log2(len(chosen) ** 2 / 2)), 6)
    samples = int(
        min(budget.words_beyond_pairs / _WORDS_A_PROBE / comb(len(chosen) + 1, 3), 400 * budget.effort)
    )
    drawn = rng.integers(len(rows), size=(samples, digits + 1))
    flags = (words[:, drawn // 64] >> (drawn % 64).astype(np.uint64) & np.uint64(1)).astype(np.int64)
    # Differences from one more row make the key blind to which class the combination predicts.
    keys = ((flags[..., 1:] ^ flags[..., :1]) << np.arange(digits)).sum(axis=2).T.copy()
    members, best = np.zeros(5, np.int64), (0, chosen[:0])
    for batch in np.array_split(keys, 1 + int(budget.words / _TILE_WORDS / 10)):
        lead = match_halves(words[:-1], words[-1], len(rows), batch, 2**digits, members)
        best = max(best, (lead, chosen[members[members > 0] - 1]), key=lambda match: match[0])
        if budget.is_spent:
            break
    return best[1]
