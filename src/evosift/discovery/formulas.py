"""Slopes on formulas: the difference or ratio of two columns, and counts of items."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from evosift.discovery.basis import SLOPE
from evosift.discovery.catalogue import Catalogue
from evosift.discovery.fitter import TermsFit
from evosift.discovery.items import Items
from evosift.discovery.pairs import CLOSE, LEAST_SCORE, affordable, best_cells, likeliest, neighbours
from evosift.discovery.proposals import Proposal, as_slopes, columns_in
from evosift.rules.amounts import Formula
from evosift.rules.expression import Variable
from evosift.rules.model import Slope
from evosift.rules.scales import straight
from evosift.search.budget import Budget

_PAIRS = 3
_PAIR_BITS = np.log2(1 / 0.4)
"""Differences and ratios get two fifths of the family's share each, and counts the rest."""


class Formulas:
    def __init__(self, catalogue: Catalogue, budget: Budget) -> None:
        self._catalogue, self._table, self._budget = catalogue, catalogue.table, budget
        self._made: dict[tuple[Formula, bool], Proposal | None] = {}
        basis = catalogue.basis
        is_number = np.array([column.kind == "number" for column in self._table.columns])
        self._numbers = np.flatnonzero((basis.code == SLOPE) & is_number[basis.column])
        self._items = Items(catalogue)
        self._neighbours: tuple[np.ndarray, np.ndarray] | None = None
        self._ranks: dict[tuple[int, int], int] = {}
        self._scales: tuple[bytes, list[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]] = (b"", [])

    def offer(self, fit: TermsFit, gains: np.ndarray) -> tuple[list[Proposal], list[tuple[Proposal, ...]]]:
        """Formulas; and pairs of slopes that gain far more together than apart, which growth would miss."""
        count, pairs = self._items.best_count(fit, gains), []
        offered = [self._sloped(*count)] if count else []
        if len(self._numbers) < 2:
            return list(filter(None, offered)), []
        catalogue, residuals = self._catalogue, fit.standardised_derivatives[0]
        residuals = residuals / np.sqrt(fit.derivatives()[1].sum(axis=1, keepdims=True), dtype=np.float32)
        close = self._close(fit, gains, residuals)
        for is_ratio, (chosen, features, spreads, correlations) in enumerate(self._on_both_scales(close)):
            scores = features @ residuals.T
            scaled, squares = scores * spreads[:, None], np.square(scores).sum(axis=1)
            variances = spreads[:, None] ** 2 + spreads**2 - 2 * correlations * np.outer(spreads, spreads)
            lengths = np.square(scaled).sum(axis=1)
            alone = np.maximum(squares[:, None], squares)
            differences = (lengths[:, None] + lengths - 2 * scaled @ scaled.T) / (
                variances + 1e-5 * spreads**2 + 1e-30
            )
            columns = catalogue.basis.column[chosen]
            is_clear = differences > 2 * LEAST_SCORE + catalogue.conditions.column_bits
            found = best_cells(np.triu(differences - alone, 1) * is_clear, _PAIRS)
            # Two of the model's own columns may be one formula.
            used = np.flatnonzero(np.isin(columns, list(columns_in(fit.terms)))).tolist()
            found += [(a, b) for a, b in combinations(used, 2) if correlations[a, b] > 0.7]
            for a, b in found:
                offered += self._of_pair(chosen[a], chosen[b], bool(is_ratio))
            if not is_ratio:
                synergy = _synergy(squares[:, None] + squares, scores @ scores.T, correlations)
                cells = best_cells(np.triu(synergy, 1), _PAIRS, 1.0)
                pairs += [
                    tuple(filter(None, (catalogue.main(chosen[a]), catalogue.main(chosen[b]))))
                    for a, b in cells
                ]
        return list(filter(None, offered)), pairs

    def _close(self, fit: TermsFit, gains: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """Of many numbers: the likeliest, the model's own, and neighbours that gain most together."""
        basis, numbers = self._catalogue.basis, self._numbers
        if len(numbers) <= CLOSE:
            return numbers
        if self._neighbours is None:
            chosen = numbers[likeliest(gains[numbers], affordable(self._table.rows, self._budget.effort / 2))]
            pairs, correlations = neighbours(basis.features[chosen], self._budget.n_jobs)
            self._neighbours = chosen[pairs], correlations
        pairs, correlations = self._neighbours
        first, second = (basis.features @ residuals.T)[pairs]
        synergy = _synergy((first**2 + second**2).sum(axis=1), np.vecdot(first, second), correlations)
        used = numbers[np.isin(basis.column[numbers], list(columns_in(fit.terms)))]
        noted = pairs[:, likeliest(synergy, 4 * _PAIRS)].ravel()
        return np.unique(np.concatenate([numbers[likeliest(gains[numbers], CLOSE // 2)], used, noted]))

    def _on_both_scales(
        self, chosen: np.ndarray
    ) -> list[tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]]:
        """Numbers, then the positive ones' logarithms: their places, features, spreads and correlations."""
        if chosen.tobytes() != self._scales[0]:
            columns = self._catalogue.basis.column[chosen]
            values = self._table.values[columns]
            low, typical, high = self._catalogue.basis.limits[columns, 0].T[..., None]
            values, is_positive = np.where(np.isnan(values), typical, values.clip(low, high)), low[:, 0] > 0
            scales = []
            for places, numbers in ((chosen, values), (chosen[is_positive], np.log(values[is_positive]))):
                features, spreads = as_slopes(numbers), numbers.std(axis=1)
                spreads = (
                    (spreads / (np.median(spreads) + 1e-300)).clip(1e-6, 1e6) if len(spreads) else spreads
                )
                scales.append(
                    (places, features, spreads.astype(np.float32), features @ features.T / self._table.rows)
                )
            self._scales = chosen.tobytes(), scales
        return self._scales[1]

    def _of_pair(self, first: int, second: int, is_ratio: bool) -> list[Proposal | None]:
        """One feature is named by the rank of its correlation with the other, a fact of X alone."""
        basis = self._catalogue.basis
        if (first, second) not in self._ranks:
            correlations = (basis.features[[first, second]] @ basis.features.T)[:, self._numbers]
            own = correlations[[0, 1], self._numbers.searchsorted([second, first])]
            self._ranks[first, second] = max(int((correlations >= own[:, None]).sum(axis=1).min()) - 1, 1)
        rank = self._ranks[first, second]
        bits = _PAIR_BITS + self._catalogue.conditions.column_bits + np.log2(rank * (rank + 1))
        a, b = (Variable(self._table.columns[column].name) for column in basis.column[[first, second]])
        if not is_ratio:
            return [self._sloped(Formula((b,), (a,)), bits)]
        forms = [
            (Formula((a,), divisor=b), False),
            (Formula((b,), divisor=a), False),
            (Formula((a,), divisor=b), True),
        ]
        return [self._sloped(formula, bits + np.log2(3), is_logarithmic) for formula, is_logarithmic in forms]

    def _sloped(self, formula: Formula, bits: float, is_logarithmic: bool = False) -> Proposal | None:
        if (key := (formula, is_logarithmic)) not in self._made:
            self._made[key], amount = None, straight(formula, self._table)
            if amount and (amount.low > 0 or not is_logarithmic):
                amount = (
                    replace(amount, origin=1.0, per=1.0, is_logarithmic=True) if is_logarithmic else amount
                )
                columns, lines = (
                    [self._table.positions[name] for name in formula.mentions],
                    (Slope((amount,), ()),),
                )
                feature, bits = (
                    as_slopes(amount.units(self._table)[None]),
                    self._catalogue.bits["formula"] + float(bits),
                )
                self._made[key] = Proposal(
                    feature, frozenset(columns), bits, len(columns), "formula", lambda: lines
                )
        return self._made[key]


def _synergy(squares: np.ndarray, cross: np.ndarray, correlations: np.ndarray) -> np.ndarray:
    """Two slopes' joint chi-squared beyond the sum of their own, from their scores' squares and product."""
    return (squares - 2 * correlations * cross) / (1.0001 - correlations**2) - squares
