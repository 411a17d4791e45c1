"""Which of the countless terms are worth a closer look, given what a model leaves unexplained."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from evosift.discovery.basis import SLOPE, Basis
from evosift.discovery.fitter import TermsFit
from evosift.discovery.pairs import likeliest
from evosift.discovery.proposals import Proposal, columns_in, family_bits
from evosift.discovery.shapes import ColumnShapes
from evosift.kernels.splits import ABOVE, BELOW, LEVEL, best_splits
from evosift.search.conditions import Conditions
from evosift.stats.evidence import THRESHOLD

_MAIN_EFFECTS, _SHAPED_COLUMNS = 16, 6
_MOST_SPLIT = 300
_LEAST_GAIN = 0.5
_SMOOTHING = 1.0
_BLOCK_CELLS = 2**22


class Catalogue:
    """The terms of one column, and the screening that picks among them."""

    def __init__(self, conditions: Conditions, covariates: "Catalogue | None" = None) -> None:
        """`covariates` are those on which a column's effect may depend."""
        self.covariates = covariates
        self.conditions, self.binned, self.table = conditions, conditions.binned, conditions.binned.table
        self.basis = Basis.of(self.binned)
        self.bits = family_bits(self.binned, conditions.searched_columns, covariates is not None)
        self._shapes: dict[int, ColumnShapes] = {}
        self._split_costs: dict[float, np.ndarray] = {}
        self._costs = conditions.costs.copy()
        # `x = 3` would forget the rows above it, so a number offers only cuts and its gap.
        column = conditions.column_of_bin
        self._costs[
            1, ~self.binned.is_nominal[column] & (conditions.code_of_bin < self.binned.bins[column])
        ] = np.inf

    def shapes(self, column: int) -> ColumnShapes:
        if column not in self._shapes:
            self._shapes[column] = ColumnShapes(
                self.conditions,
                int(column),
                self.basis.limits[column],
                self.bits["single"] + self.conditions.column_bits,
            )
        return self._shapes[column]

    def main(self, feature: int) -> Proposal | None:
        return self.shapes(self.basis.column[feature]).main(self.basis.code[feature])

    def offer(self, fit: TermsFit, gains: np.ndarray, strictness: float) -> list[Proposal]:
        """The best main effects by their `gains`, and all shapes of the model's and likeliest columns."""
        count, used = len(self.binned.bins), sorted(columns_in(fit.terms))
        promise = self.basis.by_column(np.maximum(gains, self._curvature_gains(fit)) - 2, count)
        promise[used] = np.inf
        # A step that could pay for itself among so many columns also shows as a slope or a U.
        tried = np.union1d(
            likeliest(promise, _MOST_SPLIT + count // 8), np.flatnonzero(self.binned.is_nominal)
        )
        splits = Splits(self, fit, np.ones((1, self.table.rows), bool), tried, strictness)
        promise[tried] = np.maximum(promise[tried], splits.gains[0])
        promise[used] = -np.inf
        least = self.conditions.column_bits * np.log(2) / 2 * (strictness == 1)
        # Without a model, even a hopeless term is wanted, to say what came closest.
        fewest = 0 if fit.terms else 2
        mains = _leaders(gains, fewest, _MAIN_EFFECTS, max(least, _LEAST_GAIN))
        offered = [self.main(feature) for feature in mains]
        for column in [*used, *_leaders(promise, fewest, min(_SHAPED_COLUMNS, count - len(used)), least)]:
            offered += [*self.shapes(column).all(), splits.best(0, int(tried.searchsorted(column)))]
        steps = [term for term in fit.terms if term.family == "single" and len(term.features) == 1]
        offered += [
            self.shapes(min(term.columns)).exact_cut(term, partial(fit.losses_with, term)) for term in steps
        ]
        return list(filter(None, offered))

    def _curvature_gains(self, fit: TermsFit) -> np.ndarray:
        """For each slope of the basis, the nats from its absolute value."""
        (residuals, curvatures), gains = fit.standardised_derivatives, np.zeros(len(self.basis.code))
        slopes, step = np.count_nonzero(self.basis.code == SLOPE), max(1, _BLOCK_CELLS // self.table.rows)
        for first in range(0, slopes, step):
            distances = np.abs(self.basis.features[first : min(first + step, slopes)])
            distances -= distances.mean(axis=1, keepdims=True)
            ratios = (distances @ residuals.T) ** 2 / (np.square(distances) @ curvatures.T + _SMOOTHING)
            gains[first : first + len(distances)] = ratios.sum(axis=1) / 2
        return gains

    def split_costs(self, strictness: float) -> np.ndarray:
        """Each category after a set's first must earn its place, or it would ride in on the others."""
        if strictness not in self._split_costs:
            costs = self._split_costs[strictness] = self._costs.copy()
            costs[2] += THRESHOLD * strictness * (self.conditions.code_of_bin > 0)
        return self._split_costs[strictness]


def _leaders(gains: np.ndarray, fewest: int, most: int, least: float) -> np.ndarray:
    """The best `fewest`, and any others up to `most` that gain at least `least`."""
    best = likeliest(gains, most)
    ranked = best[np.argsort(-gains[best], kind="stable")]
    return ranked[: max(np.count_nonzero(gains[ranked] >= least), fewest)]


class Splits:
    """The best cut, category or set of categories of some columns, within each region of the rows."""

    def __init__(
        self, catalogue: Catalogue, fit: TermsFit, regions: np.ndarray, columns: np.ndarray, strictness: float
    ) -> None:
        self._catalogue, self._columns, binned = catalogue, columns, catalogue.binned
        derivatives = np.stack(fit.standardised_derivatives, axis=-1).transpose(1, 0, 2)
        derivatives = np.ascontiguousarray(derivatives, float).reshape(binned.table.rows, -1)
        self.gains = np.empty((len(regions), len(columns)))
        self._forms = np.empty((*self.gains.shape, 2), np.int64)
        self._marked = np.empty((len(regions), binned.starts[-1]), bool)
        layout = binned.codes, binned.starts, binned.is_nominal, catalogue.split_costs(strictness)
        found = self.gains, self._forms, self._marked if binned.is_nominal.any() else None
        best_splits(*layout, derivatives, regions, columns, _SMOOTHING, strictness * np.log(2), *found)

    def best(self, region: int, place: int) -> Proposal | None:
        if self.gains[region, place] == -np.inf:
            return None
        binned, column = self._catalogue.binned, self._columns[place]
        (form, code), start, bins = self._forms[region, place], binned.starts[column], binned.bins[column]
        if form in (ABOVE, BELOW):
            codes = np.arange(code) if form == BELOW and binned.gaps[column] else np.arange(code, bins)
        else:
            codes = (
                np.array([code])
                if form == LEVEL
                else np.flatnonzero(self._marked[region, start : start + bins])
            )
        return self._catalogue.shapes(column).flag(codes)

    def leaders(self, count: int) -> Iterator[tuple[int, Proposal]]:
        for flat in np.argsort(-self.gains, axis=None, kind="stable")[:count]:
            region, place = divmod(int(flat), len(self._columns))
            if proposal := self.best(region, place):
                yield region, proposal
