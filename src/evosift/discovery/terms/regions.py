"""The next condition of a growing sum. Each splits a region of the rows, and both sides become regions."""

from dataclasses import dataclass

import numpy as np

from evosift.discovery.terms.proposals import Proposal
from evosift.kernels.splits import ABOVE, BELOW, LEVEL, best_splits
from evosift.rules.expression import And, Not
from evosift.rules.simplify import simplify
from evosift.search.conditions import Conditions

_PRICE = 0.5
"""The nats that one bit of a condition's code counts for. It favours round cuts and short sets."""
_JOINT_NATS = 3.0
"""What a condition must gain beyond the others to be tied to an earlier one."""
_SMOOTHING = 2.0
_LONGEST = 3
_PARTNERS = 8
"""Within regions, only the columns in use and this many of the best others are tried."""
_RESCAN, _SHORTLIST = 4, 256
"""All columns are tried at every fourth step, and the best of them in between."""


@dataclass(frozen=True)
class _Test:
    column: int
    codes: np.ndarray
    holds: bool


@dataclass(frozen=True)
class _Options:
    """The best split of each of some columns within each of some regions; see `best_splits`."""

    first_region: int
    columns: np.ndarray
    gains: np.ndarray
    splits: np.ndarray
    marked: np.ndarray


class Regions:
    def __init__(self, conditions: Conditions, is_training: np.ndarray) -> None:
        self._conditions, self._is_training = conditions, is_training
        self._tests: list[tuple[_Test, ...]] = [()]
        self._members = [np.ones(len(is_training), bool)]
        self._taken: set[bytes] = set()
        self._used: list[int] = []
        self._shortlist = np.empty(0, np.int64)
        self._last: tuple[tuple[_Test, ...], float] = ((), 0.0)

    def split(self, derivatives: np.ndarray) -> np.ndarray:
        """Take the best next condition, and return the rows of its term: none if no split is left."""
        columns = np.arange(len(self._conditions.binned.bins))
        batches = [
            self._options(derivatives, 0, 1, self._shortlist if len(self._used) % _RESCAN else columns)
        ]
        ranked = batches[0].columns[np.argsort(-batches[0].gains[0], kind="stable")]
        self._shortlist = np.sort(ranked[:_SHORTLIST])
        if len(self._tests) > 1:
            partners = ranked[:_PARTNERS].tolist()
            batches.append(
                self._options(derivatives, 1, len(self._tests), np.array(sorted({*self._used, *partners})))
            )
            batches[1].gains[:] -= _JOINT_NATS
        while True:
            best = max(batches, key=lambda batch: batch.gains.max())
            region, place = divmod(int(best.gains.argmax()), len(best.columns))
            if best.gains[region, place] == -np.inf:
                return np.zeros(len(self._is_training), bool)
            best.gains[region, place] = -np.inf
            column = int(best.columns[place])
            form, code = best.splits[region, place].tolist()
            codes, bits = self._codes(column, form, code, best.marked[region])
            if (rows := self._take(best.first_region + region, column, codes, bits)) is not None:
                return rows

    def last_term(self) -> Proposal:
        tests, bits = self._last
        table = self._conditions.binned.table
        rules = [self._conditions.rule(test.column, test.codes) for test in tests]
        parts = tuple(rule if test.holds else Not(rule) for rule, test in zip(rules, tests, strict=True))
        return Proposal.of([simplify(And(parts), table)], table, bits, size=1, is_grown=True)

    def _options(self, derivatives: np.ndarray, first: int, last: int, columns: np.ndarray) -> _Options:
        binned, regions = self._conditions.binned, np.array(self._members[first:last]) & self._is_training
        shape = len(regions), len(columns)
        found = (
            np.empty(shape),
            np.empty((*shape, 2), np.int64),
            np.empty((len(regions), binned.starts[-1]), bool),
        )
        layout = binned.codes, binned.starts, binned.is_nominal, self._conditions.costs
        best_splits(*layout, derivatives, regions, columns, _SMOOTHING, _PRICE, *found)
        return _Options(first, columns, *found)

    def _codes(self, column: int, form: int, code: int, marked: np.ndarray) -> tuple[np.ndarray, float]:
        """The codes that a split picks, and the bits that name them given the column."""
        binned, costs = self._conditions.binned, self._conditions.costs
        start, bins = binned.starts[column], binned.bins[column]
        if form in (ABOVE, BELOW):
            codes = np.arange(code, bins) if form == ABOVE else np.arange(code)
            return codes, costs[0, start + code] + (binned.gaps[column] > 0)
        if form == LEVEL:
            return np.array([code]), costs[1, start + code]
        codes = np.flatnonzero(marked[start : start + bins])
        return codes, costs[2, start : start + len(codes)].sum()

    def _take(self, region: int, column: int, codes: np.ndarray, bits: float) -> np.ndarray | None:
        """Split a region, and return its smaller side, unless that is empty or is a term already."""
        binned = self._conditions.binned
        is_chosen = np.zeros(binned.bins[column] + 1, bool)
        is_chosen[codes] = True
        inside = self._members[region] & is_chosen.take(binned.codes[column])
        sides = sorted(
            [(inside, True), (self._members[region] ^ inside, False)],
            key=lambda side: np.count_nonzero(side[0]),
        )
        smaller = sides[0][0]
        if not smaller.any() or smaller.tobytes() in self._taken:
            return None
        self._taken.add(smaller.tobytes())
        tests = [(*self._tests[region], _Test(column, codes, holds)) for _, holds in sides]
        # One bit says that a term follows; from the second on, one more says whether it lies within a region.
        bits += (
            self._conditions.column_bits
            + 1
            + bool(self._used)
            + (np.log2(len(self._tests) - 1) if region else 0)
        )
        self._last = tests[0], float(bits)
        self._used.append(column)
        if len(tests[0]) < _LONGEST:
            self._tests += tests
            self._members += [rows for rows, _ in sides]
        return smaller
