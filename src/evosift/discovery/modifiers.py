"""The search for what modifies a treatment's effect, with its own prefix code and its own 5% of error.

A candidate's product with the arms is tested against a model that has the candidate itself, so a column that
only predicts the outcome is no modifier. The arms are centred on their expected shares, as in Robinson's
partialling out, so the test holds even where that model misses part of the prognosis.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from evosift.discovery.basis import SLOPE
from evosift.discovery.catalogue import Catalogue
from evosift.discovery.fitter import Fitter
from evosift.discovery.pairs import affordable, best_cells, likeliest
from evosift.discovery.proposals import Proposal, Terms, as_slopes, size_of
from evosift.rules.expression import And, Compare, Rule
from evosift.rules.simplify import negate, simplify
from evosift.stats.evidence import THRESHOLD
from evosift.stats.score_test import NullModel

_RULES, _PARITIES = 0.15, 0.2
"""The share of the code for rules of two columns, and of that for their exclusive-ors."""
_SLOPE, _ROUND_STEPS, _FINE_STEPS, _CURVES, _GAP = 0.35, 0.45, 0.05, 0.1, 0.05
"""How the shapes that suit a column divide its share. Among steps, the even ones are cheapest."""
_FINE_CUTS, _RULE_CUTS = np.arange(1, 32) / 32, np.array([0.25, 0.5, 0.75])
_SHAPED_COLUMNS, _TESTED, _MOST_MODIFIERS = 4, 3, 3
_MOST_PAIRED = 500
_FEWEST_ROWS = 5
"""In each arm, on either side of a condition."""


@dataclass(frozen=True)
class Modifier:
    shape: Proposal
    """The slope, condition or categories along which the effect changes."""
    code_length: float
    tail_bits: float

    @property
    def bits(self) -> float:
        return self.tail_bits - self.code_length


@dataclass
class ModifierSearch:
    catalogue: Catalogue
    fitter: Fitter
    members: np.ndarray
    """Arms by rows, the control first."""
    chances: np.ndarray
    """Each row's chance of each arm."""
    effort: float = 1.0
    _codes: dict[int, dict[Proposal, float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._contrasts = as_slopes((self.members - self.chances)[1:])

    @property
    def column_bits(self) -> float:
        """What it costs to name one column."""
        has_rules = len(self.catalogue.binned.bins) > 1
        return self.catalogue.conditions.column_bits - float(np.log2(1 - _RULES * has_rules))

    def run(self, prognostic: Terms, room: int) -> tuple[list[Modifier], Modifier | None]:
        """Forward selection: the established modifiers, and the best candidate that fell short."""
        found: list[Modifier] = []
        while len(found) < _MOST_MODIFIERS and (left := room - size_of(tuple(one.shape for one in found))):
            best = self._best(prognostic, left)
            if best is None or best.bits < THRESHOLD:
                return found, best
            found.append(best)
            joint = _as_term(products(best.shape.features, self.members[1:]))
            prognostic = (*prognostic, *self._main_effects(best.shape, prognostic), joint)
        return found, None

    def _best(self, given: Terms, room: int) -> Modifier | None:
        null, basis = self.fitter.null(given), self.catalogue.basis
        if not len(basis.features):
            return None
        views = (basis.features, np.sign(basis.features), np.abs(basis.features))
        scores = np.max([self._screen(null, view) for view in views], axis=0)
        promise = basis.by_column(scores, len(self.catalogue.binned.bins))
        columns = np.argsort(-promise, kind="stable")[:_SHAPED_COLUMNS].tolist()
        codes = {
            shape: bits for at in columns for shape, bits in self._shapes(at).items() if shape.size <= room
        }
        rough = {shape: self._screen(null, shape.features).sum() - bits for shape, bits in codes.items()}
        ranked = sorted(rough, key=lambda shape: -rough[shape])
        tested = dict.fromkeys([*ranked[:_TESTED], *(shape for shape in ranked if len(shape.features) > 1)])
        single = _strongest([self._tested(shape, codes[shape], given) for shape in tested])
        rules = self._rules(given, promise) if room > 1 else ()
        rule = _strongest([self._tested(shape, shape.bits, given) for shape in rules])
        if single is None or rule is None:
            return single or rule
        # A rule's second column must not ride in on its first.
        return rule if rule.bits > single.bits + THRESHOLD * (single.bits >= THRESHOLD) else single

    def _screen(self, null: NullModel, features: np.ndarray) -> np.ndarray:
        centred = features - features.mean(axis=1, keepdims=True)
        return np.sum([null.screen(centred * contrast) for contrast in self._contrasts], axis=0)

    def _tested(self, shape: Proposal, code_length: float, given: Terms) -> Modifier:
        null = self.fitter.null((*given, *self._main_effects(shape, given)))
        centred = shape.features - shape.features.mean(axis=1, keepdims=True)
        return Modifier(shape, code_length, null.bits(products(centred, self._contrasts)))

    def _main_effects(self, shape: Proposal, given: Terms) -> Terms:
        """The shape itself, and its columns' plain effects."""
        basis = self.catalogue.basis
        plain = map(self.catalogue.main, np.flatnonzero(np.isin(basis.column, list(shape.columns))).tolist())
        return tuple(term for term in dict.fromkeys([shape, *plain]) if term and term not in given)

    def _shapes(self, column: int) -> dict[Proposal, float]:
        """A column's candidates, with the lengths of their codes."""
        if column not in self._codes:
            shares: dict[Proposal, float] = {}
            for share, group in self._groups(column):
                weights = {shape: _evenness(shape) for shape in group if self._is_usable(shape)}
                for shape, weight in weights.items():
                    shares[shape] = shares.get(shape, 0) + share * weight / sum(weights.values())
            bits = self.column_bits + np.log2(sum(shares.values()) or 1)
            self._codes[column] = {shape: float(bits - np.log2(share)) for shape, share in shares.items()}
        return self._codes[column]

    def _groups(self, column: int) -> Iterator[tuple[float, list[Proposal]]]:
        shapes, binned, basis = self.catalogue.shapes(column), self.catalogue.binned, self.catalogue.basis
        bins, slope = int(binned.bins[column]), shapes.main(SLOPE)
        gap = [shapes.flag(np.array([bins]))] if binned.gaps[column] and bins else []
        others = [shape for shape in shapes.all() if shape is not slope and shape not in gap]
        yield _GAP, gap
        if binned.is_nominal[column]:
            codes = basis.code[(basis.column == column) & (basis.code < bins)]
            yield _SLOPE, others
            yield _ROUND_STEPS, [shapes.flag(code[None]) for code in codes]
            return
        yield _ROUND_STEPS, [shape for shape in others if not shape.is_sloped]
        if slope:
            yield _SLOPE, [slope]
            yield _CURVES, [shape for shape in others if shape.is_sloped]
            cuts = np.unique(binned.cuts_near(_FINE_CUTS)[column])
            yield _FINE_STEPS, [shapes.flag(np.arange(cut, bins)) for cut in cuts]

    def _is_usable(self, shape: Proposal) -> bool:
        if shape.is_sloped or len(shape.features) > 1:
            return True
        inside = np.count_nonzero(self.members & (shape.features > 0), axis=1)
        return bool(min(inside.min(), (self.members.sum(axis=1) - inside).min()) >= _FEWEST_ROWS)

    def _rules(self, given: Terms, promise: np.ndarray) -> list[Proposal]:
        """The best pairs of conditions that hold together, and that differ."""
        catalogue, binned, basis = self.catalogue, self.catalogue.binned, self.catalogue.basis
        cuts, conditions = binned.cuts_near(_RULE_CUTS), []
        for column, code in zip(basis.column.tolist(), basis.code.tolist(), strict=True):
            runs = [(cut, binned.bins[column] - 1) for cut in np.unique(cuts[column])]
            conditions += [(column, *run) for run in (runs if code == SLOPE else [(code, code)])]
        column, low, high = np.array(conditions).T
        costs = np.log2(np.bincount(column)[column])
        work = 8 * self._contrasts.size * self.fitter.outcome.channels
        kept = likeliest(promise[column], min(affordable(work, self.effort), _MOST_PAIRED))
        column, low, high, costs = column[kept], low[kept], high[kept], costs[kept]
        truths = (binned.codes[column] >= low[:, None]) & (binned.codes[column] <= high[:, None])
        corners, parities = self._pair_scores(given, truths.astype(np.float32))
        is_pair, count = column[:, None] < column, catalogue.conditions.searched_columns
        naming = np.log2(max(count * (count - 1) / 2, 1) / _RULES)

        def side(place: int) -> Rule:
            own = place % len(kept)
            rule = catalogue.conditions.rule(column[own], np.arange(low[own], high[own] + 1))
            return negate(rule, catalogue.table) if place >= len(kept) else rule

        def proposal(rule: Rule, places: tuple[int, int], share: float) -> Proposal:
            bits = float(naming + costs[np.mod(places, len(kept))].sum() - np.log2(share))
            return Proposal.of_rules([simplify(rule, catalogue.table)], catalogue.table, bits, "rule")

        best = best_cells(corners * np.tile(is_pair, (2, 2)), _TESTED)
        found = [proposal(And((side(a), side(b))), (a, b), (1 - _PARITIES) / 4) for a, b in best]
        found += [
            proposal(Compare((side(a),), "=", (side(b),)), (a, b), _PARITIES)
            for a, b in best_cells(parities * is_pair, 1)
        ]
        return list(filter(self._is_usable, found))

    def _pair_scores(self, given: Terms, truths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rough chi-squareds for each two conditions or their opposites together, and for their agreeing."""
        count, sides = len(truths), np.vstack([truths, 1 - truths])
        corners, parities = np.zeros((2 * count, 2 * count)), np.zeros((count, count))
        channels = zip(*self.fitter.fit(given).standardised_derivatives, strict=True)
        for (residuals, curvatures), contrast in product(channels, self._contrasts):
            variances = curvatures * contrast**2
            scores, total = residuals * contrast, variances.sum()
            scores -= variances * scores.sum() / total
            both = np.array([(sides * part) @ sides.T for part in (scores, variances)])
            agreeing = both[:, :count, :count] + both[:, count:, count:]
            for sums, (score, variance) in ((corners, both), (parities, agreeing)):
                sums += score**2 / (variance * (1 - variance / total) + _FEWEST_ROWS * total / len(scores))
        return corners, parities


def products(features: np.ndarray, arms: np.ndarray) -> np.ndarray:
    """Each feature times each arm."""
    return (features[:, None] * arms).reshape(-1, features.shape[1])


def _as_term(features: np.ndarray) -> Proposal:
    return Proposal(features, frozenset(), 0.0, 0, "product", tuple)


def _evenness(shape: Proposal) -> float:
    """1 for a slope or an even split, falling to a twelfth for one row in eight."""
    share = float(np.mean(shape.features[0] > 0))
    return 1.0 if shape.is_sloped else (4 * share * (1 - share)) ** 3


def _strongest(modifiers: list[Modifier]) -> Modifier | None:
    return max(modifiers, key=lambda modifier: modifier.bits, default=None)
