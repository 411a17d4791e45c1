"""The yes/no conditions that each column offers, and the bits that naming one costs. All from X alone."""

from dataclasses import dataclass

import numpy as np

from evosift.caching import cached_property
from evosift.data.binning import Binned
from evosift.rules.expression import And, Compare, Missing, OneOf, Or, Relation, Rule, Variable
from evosift.rules.simplify import roundest

_LANDMARKS = np.arange(1, 8) / 8
_SCAN_SHARES = np.array([0.5, 0.22, 0.78, 0.38, 0.62])
_MOST_GRADES = 10
"""A whole-number column with up to this many values may hold codes, so `x = value` is offered too."""
_DAY = 86_400.0


@dataclass(frozen=True)
class Ranges:
    """Conditions `low <= code <= high`, in parallel arrays."""

    column: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def __getitem__(self, chosen: np.ndarray) -> "Ranges":
        return Ranges(self.column[chosen], self.low[chosen], self.high[chosen])

    def __len__(self) -> int:
        return len(self.column)


@dataclass(frozen=True)
class Conditions:
    binned: Binned
    searched_columns: int
    """How many columns a finding was picked from, an earlier screening included."""

    @property
    def were_screened(self) -> bool:
        return self.searched_columns > len(self.binned.bins)

    @property
    def column_bits(self) -> float:
        return float(np.log2(max(self.searched_columns, 1)))

    @cached_property
    def column_of_bin(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.binned.bins)), self.binned.bins + 1)

    @cached_property
    def code_of_bin(self) -> np.ndarray:
        return np.arange(len(self.column_of_bin)) - self.binned.starts[self.column_of_bin]

    @cached_property
    def costs(self) -> np.ndarray:
        """Given the column, the bits for a cut below each bin, that bin alone, and a set's next member.

        Infinite where there is no such condition. Within a column, the three kinds share one prefix code.
        """
        binned, column, code = self.binned, self.column_of_bin, self.code_of_bin
        bins, is_nominal = binned.bins[column], binned.is_nominal[column]
        is_cut = (code > 0) & (code < bins) & ~is_nominal
        # Half of the cuts' share goes to the octiles, so that a round guess is cheaper than a fine one.
        octiles = np.bincount(
            (binned.starts[:-1, None] + binned.cuts_near(_LANDMARKS)).ravel(), minlength=len(code)
        )
        cuts = is_cut * (0.5 / np.maximum(bins - 1, 1) + 0.5 * octiles / len(_LANDMARKS))
        grades = binned.floors[:, :_MOST_GRADES]
        is_graded = (binned.bins <= _MOST_GRADES) & (grades == grades.round()).all(axis=1)
        levels = (is_cut & (code < bins - 1) & is_graded[column]) * 0.4 / np.maximum(bins - 2, 1)
        levels += (is_nominal & (code < bins)) / np.maximum(bins, 1)
        levels += 0.2 * ((code == bins) & (binned.counts > 0) & (bins > 0))
        sets = binned.is_nominal * 1.0
        shares = (np.add.reduceat(cuts + levels, binned.starts[:-1]) + sets)[column] + 1e-300
        with np.errstate(divide="ignore", invalid="ignore"):
            # Summed over k members, this is the code for k (uniform) and then for which k.
            members = np.log2((bins - code) / (code + 1)) + (code == 0) * np.log2(shares * bins)
            return np.array([-np.log2(cuts / shares), -np.log2(levels / shares), members])

    @cached_property
    def coarse(self) -> Ranges:
        """A few conditions for each column, in column order: what the scans combine."""
        return self._ranges(all_cuts_up_to=3, all_levels_up_to=4, rarest=0.05)

    @cached_property
    def medium(self) -> Ranges:
        """Those, and every condition on a graded column: what one step may add to a rule."""
        return self._ranges(all_cuts_up_to=_MOST_GRADES, all_levels_up_to=_MOST_GRADES, rarest=0.01)

    def _ranges(self, all_cuts_up_to: int, all_levels_up_to: int, rarest: float) -> Ranges:
        binned, column, code = self.binned, self.column_of_bin, self.code_of_bin
        bins = binned.bins[column]
        is_cut = bins <= all_cuts_up_to
        is_cut[(binned.starts[:-1, None] + binned.cuts_near(_SCAN_SHARES)).ravel()] = True
        is_level = (bins <= all_levels_up_to) | binned.is_nominal[column] | (code == bins)
        is_level &= binned.counts >= rarest * binned.table.rows
        cut, level = map(np.flatnonzero, np.array([is_cut, is_level]) & np.isfinite(self.costs[:2]))
        place = np.concatenate([cut, level])
        ranges = Ranges(column[place], code[place], np.concatenate([bins[cut] - 1, code[level]]))
        return ranges[np.argsort(ranges.column, kind="stable")]

    def shares(self, ranges: Ranges) -> np.ndarray:
        """The share of the rows where each condition holds."""
        start, below = self.binned.starts[ranges.column], self.binned.below
        last = start + ranges.high
        return (below[last] + self.binned.counts[last] - below[start + ranges.low]) / self.binned.table.rows

    def rule(self, position: int, codes: np.ndarray) -> Rule:
        """The rule that holds where a column has one of these codes: answers, a run of bins, or the gap."""
        column, bins = self.binned.table.columns[position], self.binned.bins[position]
        if codes[-1] == bins:
            gap = Missing(column.name)
            return gap if len(codes) == 1 else Or((self.rule(position, codes[:-1]), gap))
        if column.is_text:
            return OneOf(column.name, tuple(column.levels[code] for code in codes))
        low, high, floors = int(codes[0]), int(codes[-1]), self.binned.floors[position, :bins]
        is_flag = bins <= 2 and set(floors) <= {0.0, 1.0}
        is_inner_code = 0 < low < bins - 1 and np.isfinite(self.costs[1, self.binned.starts[position] + low])
        if bins == 1 or (low == high and (is_flag or (is_inner_code and column.kind != "date"))):
            return Compare((Variable(column.name),), "=", (float(floors[low]),))
        tests = [
            self._cut(position, code, upward)
            for code, upward in ((low, True), (high + 1, False))
            if 0 < code < bins
        ]
        return tests[0] if len(tests) == 1 else And(tuple(tests))

    def level_rules(self, position: int, answers: int) -> list[Rule]:
        """One for each of a column's coarse levels, in their order, and last one for any gaps."""
        binned = self.binned
        levels = binned.level_of_bin(answers)[binned.starts[position] : binned.starts[position + 1]]
        present = [*np.unique(levels[:-1]), *([-1] if binned.gaps[position] else [])]
        return [self.rule(position, np.flatnonzero(levels == level)) for level in present]

    def _cut(self, position: int, code: int, upward: bool) -> Rule:
        column, values = self.binned.table.columns[position], self.binned.table.values[position]
        above = float(self.binned.floors[position, code])
        below = float(values[values < above].max())
        relation: Relation = ">=" if upward else "<"
        if column.kind == "date":
            midnight = np.ceil((below + above) / 2 / _DAY) * _DAY
            cut = float(midnight) if midnight <= above else roundest(below, above)
        elif above - below == 1 and above.is_integer():
            relation, cut = (">=", above) if upward else ("<=", below)
        else:
            cut = roundest(below, above)
        return Compare((Variable(column.name),), relation, (cut,))
