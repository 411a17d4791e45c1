"""Terms of two columns that multiply: products, slopes within a condition, and conditions together."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from evosift.data.table import Table
from evosift.discovery.catalogue import Catalogue, Splits
from evosift.discovery.fitter import TermsFit
from evosift.discovery.pairs import (
    CLOSE,
    LEAST_SCORE,
    affordable,
    best_cells,
    likeliest,
    product_scores,
    strongest_products,
)
from evosift.discovery.proposals import Proposal, as_flags, as_slopes, columns_in
from evosift.discovery.shapes import ColumnShapes
from evosift.rules.amounts import Amount
from evosift.rules.expression import And, Compare, Rule
from evosift.rules.model import Case, Slope
from evosift.rules.scales import knot
from evosift.rules.simplify import negate, simplify
from evosift.search.baseline import Lines
from evosift.search.budget import Budget

_PAIRS, _EXTENSIONS, _NARROWINGS, _SET_PAIRS = 6, 4, 3, 2
_PARTNERS = 12
_FEWEST_ROWS = 5
_FULL_CORNER, _ALIKE = 0.04, 0.95
_MOST_CHANNELS, _MOST_CATEGORIES = 3, 2000
_CLEAR_NATS = 4.0
_ALIKE_RESIDUALS = 0.9
"""A survey holds until the residuals' correlation with those that it saw falls below this."""


class Products:
    def __init__(self, catalogue: Catalogue, budget: Budget) -> None:
        self._catalogue, self._table, self._budget = catalogue, catalogue.table, budget
        self._made: dict[frozenset[Proposal], list[Proposal]] = {}
        self._agreements: dict[Rule, Proposal] = {}
        self._noted = np.empty(0, int)
        self._surveyed: tuple[np.ndarray, np.ndarray] = np.empty(0), np.empty(0)

    def offer(self, fit: TermsFit, gains: np.ndarray, strictness: float) -> list[Proposal]:
        catalogue, basis = self._catalogue, self._catalogue.basis
        residuals, curvatures = fit.standardised_derivatives
        channels = np.argsort(-np.square(residuals).sum(axis=1), kind="stable")[:_MOST_CHANNELS]
        residuals, curvatures = residuals[channels], curvatures[channels]
        scan = partial(product_scores, residuals=residuals, curvatures=curvatures)
        chosen = likeliest(gains, CLOSE)
        # A clear main effect is about to change the residuals, so the survey waits for it.
        if len(gains) > CLOSE and (fit.terms or gains.max() < np.log(len(gains)) + _CLEAR_NATS):
            if not len(self._noted) or (strictness == 1 and self._have_moved(residuals, channels)):
                self._noted, self._surveyed = (
                    self._survey(gains, residuals, curvatures),
                    (residuals, channels),
                )
            chosen = np.union1d(chosen, self._noted)
        features, columns = basis.features[chosen], basis.column[chosen]
        scores = np.triu(scan(features, features) * (columns[:, None] != columns))
        cells = best_cells(scores, _PAIRS, LEAST_SCORE)
        pairs = [(catalogue.main(chosen[a]), catalogue.main(chosen[b])) for a, b in cells]
        # The model's own bends and steps are factors too, each with every feature.
        if factors := [term for term in fit.terms if term.size == len(term.lines) == 1]:
            extensions = scan(as_slopes(np.vstack([term.features for term in factors])), basis.features)
            extensions *= np.array([min(term.columns) for term in factors])[:, None] != basis.column
            pairs += [
                (factors[a], catalogue.main(b)) for a, b in best_cells(extensions, _EXTENSIONS, LEAST_SCORE)
            ]
            pairs += self._narrowings(fit, factors, gains, strictness)
        offered = [term for first, second in pairs if first and second for term in self._of(first, second)]
        return offered + list(self._set_pairs(self._tabled(scores, columns), residuals[0]))

    def _have_moved(self, residuals: np.ndarray, channels: np.ndarray) -> bool:
        old, old_channels = self._surveyed
        old, new = old[old_channels.argsort()], residuals[channels.argsort()]
        return bool(np.vdot(old, new) < _ALIKE_RESIDUALS * np.linalg.norm(old) * np.linalg.norm(new))

    def _survey(self, gains: np.ndarray, residuals: np.ndarray, curvatures: np.ndarray) -> np.ndarray:
        """The features that show something in a pair, among as many as the effort covers."""
        basis = self._catalogue.basis
        chosen = likeliest(gains, affordable(residuals.size, self._budget.effort))
        noted = chosen[strongest_products(basis.features[chosen], residuals, curvatures, self._budget.n_jobs)]
        flags = chosen[self._catalogue.binned.is_nominal[basis.column[chosen]]][:_MOST_CATEGORIES]
        features, columns = basis.features[flags], basis.column[flags]
        scores = np.triu(
            product_scores(features, features, residuals, curvatures) * (columns[:, None] != columns)
        )
        return np.union1d(noted, flags[np.isin(columns, self._tabled(scores, columns))])

    def _narrowings(
        self, fit: TermsFit, factors: list[Proposal], gains: np.ndarray, strictness: float
    ) -> list[tuple[Proposal, Proposal]]:
        """The best second condition on either side of each of the model's own."""
        catalogue, flags = self._catalogue, [term for term in factors if isinstance(term.lines[0], Case)]
        if not flags:
            return []
        promise = catalogue.basis.by_column(gains, len(self._table.columns))
        partners = sorted({*columns_in(fit.terms), *np.argsort(-promise, kind="stable")[:_PARTNERS].tolist()})
        regions = np.array([(term.features[0] > 0) == side for term in flags for side in (True, False)])
        splits = Splits(catalogue, fit, regions, np.array(partners), strictness)
        found = [(flags[region // 2], term) for region, term in splits.leaders(_NARROWINGS)]
        return [(first, second) for first, second in found if first.columns != second.columns]

    def _of(self, first: Proposal, second: Proposal) -> list[Proposal]:
        if (key := frozenset([first, second])) not in self._made:
            first, second = sorted(key, key=lambda term: (isinstance(term.lines[0], Case), min(term.columns)))
            forms = self._forms(first, second)
            columns = self._catalogue.conditions.searched_columns
            naming = self._catalogue.bits["product"] + np.log2(columns * (columns - 1) / 2)
            naming += sum(
                self._catalogue.shapes(min(term.columns)).factor_bits(term) for term in (first, second)
            )
            self._made[key] = [
                Proposal(
                    feature[None],
                    first.columns | second.columns,
                    naming - np.log2(share),
                    2,
                    "product",
                    build,
                )
                for share, feature, build in forms
            ]
        return self._made[key]

    def _forms(
        self, first: Proposal, second: Proposal
    ) -> Iterator[tuple[float, np.ndarray, Callable[[], Lines]]]:
        """Each way to multiply two terms: its share of the pair's code, its feature and its lines' maker."""
        table, (one,), (other,) = self._table, first.lines, second.lines
        if isinstance(other, Slope):
            assert isinstance(one, Slope)
            amounts = one.factors[0], other.factors[0]
            options = [tuple(map(self._centred, amounts))]
            if all(amount.low >= 0 and not amount.origin for amount in amounts):
                options.append(amounts)
            for share, factors in zip((0.9, 0.1), options, strict=False):
                line = Slope(factors, ())
                yield share, as_slopes(line.units(table)), partial(tuple, [line])
            return
        holds = second.features[0] > 0
        if isinstance(one, Slope):
            amount = self._centred(one.factors[0])
            units = amount.units(table)

            def within(*sides: bool) -> Lines:
                return tuple(Slope((amount,), (), _side(other.rule, side, table)) for side in sides)

            if min(holds.sum(), (~holds).sum()) >= 2 * _FEWEST_ROWS:
                yield 0.6, as_slopes(units * (holds - holds.mean())), partial(within, True, False)
            for side in (side for side in (True, False) if np.sum(holds == side) >= 2 * _FEWEST_ROWS):
                yield 0.2, as_slopes(units * (holds == side)), partial(within, side)
            return
        own = first.features[0] > 0

        def cells(*corners: tuple[bool, bool]) -> Lines:
            rules = (And((_side(one.rule, a, table), _side(other.rule, b, table))) for a, b in corners)
            return tuple(Case(simplify(rule, table), ()) for rule in rules)

        sizes = {(a, b): np.sum((own == a) & (holds == b)) for a in (True, False) for b in (True, False)}
        corners = sorted((corner for corner in sizes if sizes[corner] >= _FEWEST_ROWS), key=sizes.__getitem__)
        if len(corners) == 4:
            centred = as_slopes((own - own.mean()) * (holds - holds.mean()))
            # Of even flags, the centred product is their exclusive-or. With a corner nearly empty, that is an
            # "and" in disguise.
            is_even = abs(centred @ as_slopes(1.0 * (own != holds))) > _ALIKE * len(own)
            if sizes[corners[0]] >= _FULL_CORNER * len(own):
                either = Compare((_side(one.rule, False, table),), "=", (other.rule,))
                yield (
                    0.25 + 0.2 * is_even,
                    as_flags(own != holds),
                    lambda: (Case(simplify(either, table), ()),),
                )
            if not is_even:
                yield 0.2, centred, partial(cells, *corners[:3])
        for a, b in corners:
            yield 0.1375, as_flags((own == a) & (holds == b)), partial(cells, (a, b))

    def _shapes_of(self, name: Hashable) -> ColumnShapes:
        return self._catalogue.shapes(self._table.positions[name])

    def _centred(self, amount: Amount) -> Amount:
        """A plain slope is counted from near its mean. A bend keeps its knot."""
        if (
            amount.origin in (amount.low, amount.high)
            and amount != self._shapes_of(amount.formula.mentions[0]).amount
        ):
            return amount
        values = amount.formula.values(self._table)
        known = values[~np.isnan(values)].clip(amount.low, amount.high)
        middle = float(np.exp(np.log(known).mean()) if amount.is_logarithmic else known.mean())
        slack = min(float(known.std()), middle if amount.is_logarithmic else np.inf) / 12
        # Whole numbers may be far from the mean of a short scale, so only dates are held to their unit.
        origin = (
            knot(amount, known + 0.5, middle, slack)
            if not self._table.column(amount.formula.mentions[0]).is_text
            else round(middle)
        )
        return replace(amount, origin=float(origin if origin or not amount.is_logarithmic else middle))

    def _tabled(self, scores: np.ndarray, columns: np.ndarray) -> list[np.ndarray]:
        """The pairs of unordered columns whose categories' products show most, taken together."""
        owners = np.unique(columns[self._catalogue.binned.is_nominal[columns]])
        if len(owners) < 2:
            return []
        members = (owners[:, None] == columns).astype(np.float32)
        degrees = np.outer(members.sum(axis=1), members.sum(axis=1))
        excess = (members @ (scores + scores.T) @ members.T - degrees) / np.sqrt(degrees)
        return [owners[list(places)] for places in best_cells(np.triu(excess, 1), _SET_PAIRS)]

    def _set_pairs(self, pairs: list[np.ndarray], residuals: np.ndarray) -> Iterator[Proposal]:
        """Sets of two columns' categories that agree or disagree, from their table's singular vectors."""
        binned, conditions = self._catalogue.binned, self._catalogue.conditions
        for pair in pairs:
            shape = binned.bins[pair] + 1
            if shape.prod() > len(residuals):
                continue
            cells = np.ravel_multi_index(tuple(binned.codes[pair]), shape)
            sums = np.bincount(cells, residuals, shape.prod()).reshape(shape)[:-1, :-1]
            down = np.linalg.svd(sums, full_matrices=False)[0][:, 0] > 0
            for _ in range(3):
                across = (2 * down - 1) @ sums > 0
                down = sums @ (2 * across - 1) > 0
            if np.ptp(down.astype(int)) and np.ptp(across.astype(int)):
                sets = [
                    conditions.rule(column, np.flatnonzero(side ^ (side.mean() > 0.5)))
                    for column, side in zip(pair, (down, across), strict=True)
                ]
                rule = Compare((sets[0],), "=", (sets[1],))
                bits = self._catalogue.bits["table"] + 2 * conditions.column_bits + binned.bins[pair].sum()
                yield self._agreements.setdefault(
                    rule, Proposal.of_rules([rule], self._table, float(bits), "rule")
                )


def _side(rule: Rule, side: bool, table: Table) -> Rule:
    return rule if side else negate(rule, table)
