"""Terms of one column: slopes, bends, U shapes, steps, categories and gaps."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, reduce

import numpy as np

from evosift.discovery.basis import SLOPE
from evosift.discovery.proposals import Proposal, as_flags, as_slopes
from evosift.rules.amounts import Amount, Formula
from evosift.rules.expression import Compare, Rule, Variable, holds
from evosift.rules.model import Case, Slope
from evosift.rules.scales import above, below, knot, straight_within
from evosift.rules.simplify import roundest
from evosift.search.conditions import Conditions

_SLOPE, _LOGARITHM, _ROUND_STEPS, _FINE_STEPS, _U_SHAPES, _BENDS = 0.36, 0.04, 0.07, 0.01, 0.13, 0.02
_RAMP, _IN_FULL, _CATEGORIES, _SETS, _FACTOR, _GAP = 0.08, 0.04, 0.3, 0.15, 0.15, 0.04
"""The shapes that suit a column divide its share in these proportions."""

_PLAIN_FACTORS = 0.9

_CUT_REACH = 100
_KNOTS = np.array([0.1, 0.25, 0.5, 0.75, 0.9])
_OCTILES = np.arange(1, 8) / 8
_QUARTILE = 0.675
_MOST_FACTOR_LEVELS = 8
_SKEWED = 0.1
"""A positive column is offered on the log scale if its mean lies this many deviations above its median."""


class ColumnShapes:
    """The same shape is always the same `Proposal`, so that models can be compared as sets."""

    def __init__(self, conditions: Conditions, position: int, limits: np.ndarray, bits: float) -> None:
        """`limits` are the basis's for this column. `bits` names the family and the column."""
        binned = conditions.binned
        self._conditions, self._position, self._columns = conditions, position, frozenset([position])
        self._table, self._codes, self._bins = (
            binned.table,
            binned.codes[position],
            int(binned.bins[position]),
        )
        self._column, self._has_gaps = (
            self._table.columns[position],
            bool(binned.gaps[position] and self._bins),
        )
        self._is_nominal = bool(binned.is_nominal[position])
        self.amount = self._in_full = None
        if self._bins > 2 and not self._is_nominal:
            formula = Formula((Variable(self._column.name),))
            self._values = formula.values(self._table)
            within = partial(straight_within, formula, self._table, self._values)
            self.amount = within(limits[0])
            # The plain slope stops short of far values. Where there are any, it is also offered in full.
            if self.amount and (limits[1, 0] < self.amount.low or limits[1, 2] > self.amount.high):
                self._in_full = within(limits[1])
        self._logarithm = self.amount and self._on_log_scale(self._in_full or self.amount)
        total = _IN_FULL * bool(self._in_full) + _GAP * self._has_gaps + _LOGARITHM * bool(self._logarithm)
        if self._is_nominal:
            total += _CATEGORIES + _SETS * (self._bins > 3) + _FACTOR * (self._bins <= _MOST_FACTOR_LEVELS)
        else:
            total += _SLOPE + (_ROUND_STEPS + _FINE_STEPS + _U_SHAPES + _BENDS + _RAMP) * (self._bins > 2)
        self._naming, self._bits = bits, bits + float(np.log2(total))
        self._flags: dict[bytes, Proposal] = {}
        self._slope: Proposal | None = None
        self._all: list[Proposal] | None = None

    def main(self, code: int) -> Proposal | None:
        """The term for one of the basis's features."""
        if code != SLOPE:
            return self.flag(np.array([code]))
        if self._slope is None and self.amount:
            self._slope = self._sloped((self.amount,), _SLOPE)
        return self._slope

    def flag(self, codes: np.ndarray) -> Proposal:
        """The rows in these bins: a category, a set of them, the gap, or one side of any cut."""
        if (key := codes.tobytes()) not in self._flags:
            is_marked = np.zeros(self._bins + 1, bool)
            is_marked[codes] = True
            rule = partial(self._conditions.rule, self._position, codes)
            self._flags[key] = self._flagged(is_marked[self._codes], rule, self._share_of(codes))
        return self._flags[key]

    def exact_cut(self, term: Proposal, losses: Callable[[np.ndarray], np.ndarray]) -> Proposal | None:
        """A step moved to the best value nearby. `losses` gives each row's loss under other flags."""
        values, is_flagged = self._table.values[self._position], term.features[0] > 0
        if (
            not self.amount
            or self._column.kind != "number"
            or term.is_sloped
            or np.isnan(values[is_flagged]).any()
        ):
            return None
        rows = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
        is_upward, reach = bool(is_flagged[rows[-1]]), len(rows) // _CUT_REACH + 2
        now = int(np.count_nonzero(is_flagged[rows] != is_upward))
        window = rows[max(now - reach, 0) : now + reach]
        places = np.flatnonzero(values[window[1:]] > values[window[:-1]])
        if len(places) < 2:
            return None
        # The rows up to a place lie below the cut, and the others above it.
        flags = np.full(len(values), is_upward)
        totals = (losses(~flags) - losses(flags))[window].cumsum()[places]
        place = places[totals.argmin()]
        cut = roundest(*values[window[place : place + 2]].tolist())
        if (key := np.array([cut, is_upward]).tobytes()) not in self._flags:
            rule = Compare((Variable(self._column.name),), ">=" if is_upward else "<", (cut,))
            self._flags[key] = self._flagged(
                holds(rule, self._table), lambda: rule, _FINE_STEPS / len(rows) / 2
            )
        return self._flags[key]

    def factor_bits(self, term: Proposal) -> float:
        """The bits that name a term's shape as a factor of a product. Most factors are plain slopes."""
        if self.amount and term is self._slope:
            return -float(np.log2(_PLAIN_FACTORS))
        return term.bits - self._naming - float(np.log2(1 - _PLAIN_FACTORS)) * bool(self.amount)

    def all(self) -> list[Proposal]:
        """Every shape that does not depend on the outcome, but for single ones of many categories."""
        if self._all is None:
            self._all = [*self._flag_shapes(), *(self._ordered_shapes(self.amount) if self.amount else ())]
        return self._all

    def _share_of(self, codes: np.ndarray) -> float:
        if codes[0] == self._bins:
            return _GAP
        if not self._is_nominal:
            return (_SLOPE if self._bins == 2 else _FINE_STEPS / (self._bins - 1)) / (1 + self._has_gaps)
        if len(codes) == 1:
            return _CATEGORIES / self._bins
        # Each size of set gets an equal share; of the two ways to write a split, only one is counted.
        members = np.arange(len(codes))
        choices = np.log2((self._bins - members) / (members + 1)).sum()
        return _SETS / max(self._bins // 2 - 1, 1) * 2 ** -min(choices, 1000)

    def _flag_shapes(self) -> Iterator[Proposal]:
        if self._has_gaps:
            yield self.flag(np.array([self._bins]))
        if self._bins == 2:
            yield from (self.flag(np.array([code])) for code in (1, 0)[: 1 + self._has_gaps])
        elif self._is_nominal and 2 < self._bins <= _MOST_FACTOR_LEVELS:
            others = np.argsort(-np.bincount(self._codes, minlength=self._bins)[: self._bins], kind="stable")[
                1:
            ]
            rules = [self._conditions.rule(self._position, code[None]) for code in np.sort(others)]
            yield Proposal.of_rules(rules, self._table, self._bits - np.log2(_FACTOR), "single")
            yield from map(self.flag, np.arange(self._bins)[:, None])

    def _ordered_shapes(self, amount: Amount) -> Iterator[Proposal]:
        values = self._table.values[self._position]
        known = np.sort(values[~np.isnan(values)].clip(amount.low, amount.high))
        yield from filter(None, [self.main(SLOPE)])
        if self._in_full:
            yield self._sloped((self._in_full,), _IN_FULL)
        if self._logarithm:
            yield self._sloped((self._logarithm,), _LOGARITHM)
        yield from self._steps(amount, values, known)
        if self._bins == 3 and np.isfinite(
            self._conditions.costs[1, self._conditions.binned.starts[self._position] + 1]
        ):
            # Any bend in three values is a step, and their U is the middle one against the ends.
            middle = np.array([1])
            yield self._flagged(
                self._codes == 1, partial(self._conditions.rule, self._position, middle), _U_SHAPES
            )
            return
        spread = float(known.std())

        def inner(places: np.ndarray) -> list[float]:
            rounded = (knot(amount, known, place, spread / 10) for place in places.tolist())
            return [place for place in dict.fromkeys(rounded) if amount.low < place < amount.high]

        knots = inner(known[(_KNOTS * len(known)).astype(int)])
        for place in knots:
            for bend in (above, below):
                yield self._sloped((bend(amount, place),), _BENDS / 2 / len(knots))
        # Rising between the quartiles alone, a ramp is close to a step anywhere in the middle.
        ends = inner(known[[len(known) // 4, 3 * len(known) // 4]])
        if len(ends) == 2 and ((ends[0] < known) & (known < ends[1])).any():
            yield self._sloped((above(amount, *ends),), _RAMP)
        # Flat between the quartiles, a U is close to a parabola. A V suits columns of few values.
        troughs = [inner(known.mean() + _QUARTILE * spread * np.array(sides)) for sides in ([-1, 1], [0])]
        troughs = [ends for ends, count in zip(troughs, (2, 1), strict=True) if len(ends) == count]
        for ends in troughs:
            yield self._sloped((below(amount, ends[0]), above(amount, ends[-1])), _U_SHAPES / len(troughs))

    def _steps(self, amount: Amount, values: np.ndarray, known: np.ndarray) -> Iterator[Proposal]:
        """At every value of a short scale, and otherwise at a round number near each octile."""
        binned, sides = self._conditions.binned, 1 + self._has_gaps
        if self._bins <= len(_OCTILES) + 3 or self._column.kind != "number":
            is_short = self._bins <= len(_OCTILES) + 3
            cuts = range(1, self._bins) if is_short else np.unique(binned.cuts_near(_OCTILES)[self._position])
            for cut in cuts:
                for codes in (np.arange(cut, self._bins), np.arange(cut))[:sides]:
                    truth = (self._codes >= codes[0]) & (self._codes <= codes[-1])
                    rule = partial(self._conditions.rule, self._position, codes)
                    yield self._flagged(truth, rule, _ROUND_STEPS / len(cuts) / sides)
            return
        ends = known[((_OCTILES[:, None] + [-1 / 32, 1 / 32]) * len(known)).astype(int)]
        rounded = (knot(amount, known, (low + high) / 2, (high - low) / 2) for low, high in ends.tolist())
        # A cut at the lowest value, which many rows may share, goes just above it.
        places = list(dict.fromkeys(rounded))
        for place in places:
            variable = (Variable(self._column.name),)
            if place <= known[0]:
                options = [
                    (values > place, Compare(variable, ">", (place,))),
                    (values <= place, Compare(variable, "<=", (place,))),
                ]
            else:
                options = [
                    (values >= place, Compare(variable, ">=", (place,))),
                    (values < place, Compare(variable, "<", (place,))),
                ]
            for truth, test in options[:sides]:
                yield self._flagged(
                    truth, partial(lambda rule: rule, test), _ROUND_STEPS / len(places) / sides
                )

    def _on_log_scale(self, amount: Amount) -> Amount | None:
        """Zeros count as the smallest positive value, if there are few."""
        values = self._table.values[self._position]
        known = values[~np.isnan(values)].clip(amount.low, amount.high)
        if self._column.kind != "number" or amount.low < 0 or np.mean(known == 0) > 0.25:
            return None
        low = amount.low or float(known[known > 0].min())
        if known.mean() - amount.typical < _SKEWED * known.std() or amount.high < 4 * low:
            return None
        return replace(
            amount, low=low, typical=max(amount.typical, low), origin=1.0, per=1.0, is_logarithmic=True
        )

    def _sloped(self, amounts: tuple[Amount, ...], share: float) -> Proposal:
        """The amounts are tested as one, with equal points, and then fitted apart."""
        units = [amount.units_at(self._values) for amount in amounts]
        feature = as_slopes(reduce(np.add, units)[None])
        lines = tuple(Slope((amount,), ()) for amount in amounts)
        return Proposal(
            feature, self._columns, self._bits - np.log2(share), len(amounts), "single", lambda: lines
        )

    def _flagged(self, truth: np.ndarray, rule: Callable[[], Rule], share: float) -> Proposal:
        bits = self._bits - np.log2(share)
        return Proposal(as_flags(truth[None]), self._columns, bits, 1, "single", lambda: (Case(rule(), ()),))
