"""Counts of items: how many of some questions got one answer."""

import numpy as np

from evosift.discovery.catalogue import Catalogue
from evosift.discovery.fitter import TermsFit
from evosift.discovery.pairs import likeliest
from evosift.rules.amounts import Formula
from evosift.rules.expression import Compare, OneOf, Rule, Variable
from evosift.stats.evidence import subset_bits

_COUNT_BITS = np.log2(1 / 0.2)
_FEWEST_ITEMS, _MOST_ITEMS, _MOST_ANSWERS, _MOST_COLUMNS = 3, 10, 10, 150
_BLOCK_CELLS = 2**16


class Items:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue, bins = catalogue, catalogue.binned.bins
        self._columns = np.flatnonzero((bins > 2) & (bins <= _MOST_ANSWERS))
        self._numbers: dict[object, int] = {}
        self._answers = np.full((len(bins), _MOST_ANSWERS + 1), -1)
        """For each column that has been looked at, the number of each bin's answer."""

    def best_count(self, fit: TermsFit, gains: np.ndarray) -> tuple[Formula, float] | None:
        """For the answer that serves best, the count of the items that pull the same way, and its bits."""
        if len(self._columns) < _FEWEST_ITEMS:
            return None
        promise = self._catalogue.basis.by_column(gains, len(self._answers))[self._columns]
        columns = self._columns[likeliest(promise, _MOST_COLUMNS)]
        answers, (scores, variances) = self._answers_of(columns), self._scores(fit, columns)
        cells = np.flatnonzero(answers >= 0)
        answers, scores, variances = (values.ravel()[cells] for values in (answers, scores, variances))
        sizes = np.arange(1, min(_MOST_ITEMS, len(columns)) + 1)
        naming = subset_bits(self._catalogue.conditions.searched_columns, sizes)
        bits = _COUNT_BITS + np.log2(max(len(np.unique(answers)), 1)) + naming
        best: tuple[float, np.ndarray] = 0.0, cells[:0]
        for sign in (1, -1) if len(cells) else ():
            order = np.lexsort((-sign * scores / (variances + 1), answers))
            first = answers[order].searchsorted(answers[order])
            score, variance = (_running(values[order], first) for values in (scores, variances))
            size = np.arange(1, len(order) + 1) - first
            net = score**2 / (variance + 1) / 2 - bits.take(size - 1, mode="clip") * np.log(2)
            net *= (size >= _FEWEST_ITEMS) & (size <= _MOST_ITEMS)
            if net[last := net.argmax()] > best[0]:
                best = net[last], order[first[last] : last + 1]
        if not len(chosen := np.sort(best[1])):
            return None
        answer = list(self._numbers)[answers[chosen[0]]]
        items = (self._item(column, answer) for column in columns[cells[chosen] // (_MOST_ANSWERS + 1)])
        return Formula(tuple(items)), float(bits[len(chosen) - 1])

    def _answers_of(self, columns: np.ndarray) -> np.ndarray:
        binned = self._catalogue.binned
        for column in columns[self._answers[columns, 0] < 0].tolist():
            about, floors = binned.table.columns[column], binned.floors[column, : binned.bins[column]]
            answers = about.levels or floors.tolist() * (about.kind == "number")
            numbers = [self._numbers.setdefault(answer, len(self._numbers)) for answer in answers]
            self._answers[column, : len(numbers)] = numbers
        return self._answers[columns]

    def _scores(self, fit: TermsFit, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The scores and their variances, columns by bins, in the channel with the largest residuals."""
        codes, (residuals, curvatures) = self._catalogue.binned.codes, fit.standardised_derivatives
        channel, width = np.square(residuals).sum(axis=1).argmax(), _MOST_ANSWERS + 1
        step = min(_BLOCK_CELLS // codes.shape[1] + 1, len(columns))
        repeated = [np.tile(part[channel].astype(float), step) for part in (residuals, curvatures)]
        sums = []
        for first in range(0, len(columns), step):
            block = codes[columns[first : first + step]]
            cells = (block + width * np.arange(len(block))[:, None]).ravel()
            sums.append([np.bincount(cells, part[: len(cells)], width * len(block)) for part in repeated])
        scores, weights = np.hstack(sums).reshape(2, -1, width)
        return scores, weights * (1 - weights / weights.sum(axis=1, keepdims=True))

    def _item(self, column: int, answer: object) -> Rule:
        name = self._catalogue.table.columns[column].name
        if isinstance(answer, float):
            return Compare((Variable(name),), "=", (answer,))
        return OneOf(name, (str(answer),))


def _running(values: np.ndarray, first: np.ndarray) -> np.ndarray:
    """Cumulative sums that start afresh at each value's `first` place."""
    sums = values.cumsum()
    return sums - (sums - values)[first]
