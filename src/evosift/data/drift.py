"""An outcome that wanders along a date, so that rows near in time are not independent."""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from evosift.data.table import Table
from evosift.stats.variance import MeanSquares

_FEWEST_DATES = 20
_FEW_PERIODS, _MANY_PERIODS, _ROWS_A_PERIOD = 10, 40, 6
_CHANCE = 0.005
_STEPS = 2


class Drift(NamedTuple):
    column: Hashable
    periods: np.ndarray
    """Each row's stretch of time, numbered in order."""


def find_drift(table: Table, y: np.ndarray) -> Drift | None:
    """The date along which the outcome moves most, beyond the curve and steps that a model could follow."""
    dates = [column.name for column in table.columns if column.kind == "date"]
    chances = {name: _chance(table[name], y.astype(float)) for name in dates}
    name = min(chances, key=chances.__getitem__, default=None)
    if name is None or chances[name] > _CHANCE / len(dates):
        return None
    return Drift(name, _periods(table[name], _MANY_PERIODS))


def _chance(dates: np.ndarray, y: np.ndarray) -> float:
    order = np.argsort(dates, kind="stable")[: np.count_nonzero(~np.isnan(dates))]
    dates, y = dates[order], y[order]
    if len(np.unique(dates)) < _FEWEST_DATES or len(dates) < 5 * _ROWS_A_PERIOD or not np.ptp(y):
        return 1.0
    # Ranks keep one wild value from making its period stand out.
    _, level, sizes = np.unique(y, return_inverse=True, return_counts=True)
    ranks = (sizes.cumsum() - sizes / 2)[level] / len(y)
    left = min(_unexplained(dates, ranks), _unexplained(dates, y), key=np.var)
    groupings = (_periods(dates, count) for count in (_FEW_PERIODS, _MANY_PERIODS))
    return min((MeanSquares.of(left, periods).p_value for periods in groupings if periods.any()), default=1.0)


def _unexplained(dates: np.ndarray, y: np.ndarray) -> np.ndarray:
    """What a parabola and the best few steps leave, in standard deviations of `y`. The dates are in order."""
    axes = np.linalg.qr(np.vander((dates - dates[0]) / np.ptp(dates), 3))[0]
    left, before = (y - axes @ (y @ axes)) / y.std(), np.arange(1, len(y))
    for _ in range(_STEPS):
        information = before - (axes.cumsum(axis=0)[:-1] ** 2).sum(axis=1)
        gains = left.cumsum()[:-1] ** 2 / (information + 1e-6) * (np.diff(dates) > 0)
        step = 1.0 * (np.arange(len(y)) <= gains.argmax())
        axes = np.linalg.qr(np.column_stack([axes, step]))[0]
        left = left - axes @ (left @ axes)
    return left


def _periods(dates: np.ndarray, most: int) -> np.ndarray:
    """Stretches with about as many rows each, which never part a date's rows. Gaps come last."""
    known = dates[~np.isnan(dates)]
    count = min(most, len(known) // _ROWS_A_PERIOD)
    cuts = np.quantile(known, np.arange(1, count + 1) / count, method="lower")
    return np.unique(np.searchsorted(cuts, dates), return_inverse=True)[1]
