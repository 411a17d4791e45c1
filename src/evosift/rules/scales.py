"""Amounts with round limits and units, chosen from the values alone."""

from dataclasses import replace

import numpy as np

from evosift.data.table import Table
from evosift.rules.amounts import Amount, Formula
from evosift.rules.expression import Variable
from evosift.rules.simplify import roundest

FENCE, WIDE_FENCE = 1.0, 10.0
"""A value is pulled in if it lies this many times the spread of the middle 80% beyond it."""
_LARGEST = 1e100
_ROWS = 4000
_DAY = 86_400.0


def limits(values: np.ndarray, fence: float | np.ndarray = FENCE) -> np.ndarray:
    """The lowest, middle and highest value that a slope follows, for each row of `values` and each fence."""
    finite = np.where(np.abs(values) < _LARGEST, values, np.nan)
    lowest, highest = np.fmin.reduce(finite, axis=1), np.fmax.reduce(finite, axis=1)
    sample = np.sort(finite[:, :: values.shape[1] // _ROWS + 1], axis=1)
    places = (np.count_nonzero(~np.isnan(sample), axis=1)[:, None] * [0.1, 0.5, 0.9]).astype(np.intp)
    low, middle, high = np.take_along_axis(sample, places, axis=1).T
    reach = np.where(high > low, fence * (high - low), np.inf)
    ends = np.broadcast_arrays(
        np.fmax(lowest, low - reach), np.fmax(middle, lowest), np.fmin(highest, high + reach)
    )
    return np.where(np.isnan(ends), 0, ends)


def straight(formula: Formula, table: Table, fence: float = FENCE) -> Amount | None:
    """The formula as a plain slope; None if it does not vary."""
    values = formula.values(table)
    return straight_within(formula, table, values, limits(values[None], fence)[:, 0])


def straight_within(formula: Formula, table: Table, values: np.ndarray, ends: np.ndarray) -> Amount | None:
    """The same, given the formula's values and their `limits`."""
    low, typical, high = ends.tolist()
    if high - low <= 1e-12 * max(abs(low), abs(high)):
        return None
    first = formula.added[0]
    kind = table.column(first.column).kind if isinstance(first, Variable) else "number"
    values = values[~np.isnan(values)]
    spread = float(np.std(values.clip(low, high) / (high - low)) * (high - low))
    if kind == "date":
        unit = _DAY if spread >= _DAY else 1.0
        low, high = float(np.floor(low / unit) * unit), float(np.ceil(high / unit) * unit)
        return Amount(
            formula, low, high, typical // unit * unit, low, unit * max(_round_unit(spread / unit), 1)
        )
    if kind == "ordered":
        return Amount(formula, 0.0, float(np.ceil(high)), typical)
    if _are_whole(values):
        return Amount(
            formula, float(np.floor(low)), float(np.ceil(high)), typical, per=max(_round_unit(spread), 1.0)
        )
    # Rounding must not carry a positive column to zero, or it would lose its logarithm.
    slack = spread / 50
    low = -roundest(-low - 1e-9 * slack, -low + (min(slack, low / 10) if low > 0 else slack)) + 0.0
    high = roundest(high - 1e-9 * slack, high + slack)
    return Amount(formula, low, high, min(max(near(typical, slack), low), high), per=_round_unit(spread))


def near(value: float, slack: float) -> float:
    """The roundest number within `slack`."""
    return roundest(value - slack, value + slack) + 0.0 if value - slack < value else value


def knot(amount: Amount, values: np.ndarray, place: float, slack: float) -> float:
    """A round place near the given one: a whole number for whole numbers, and midnight for dates."""
    if amount.origin and not amount.is_logarithmic:
        unit = _DAY if amount.per >= _DAY else 1.0
        return round(place / unit) * unit
    is_whole = slack < 1 and _are_whole(values)
    return float(round(place)) if is_whole else near(place, slack)


def above(amount: Amount, place: float, end: float | None = None) -> Amount:
    high = amount.high if end is None else end
    return replace(amount, low=place, high=high, origin=place, typical=min(max(amount.typical, place), high))


def below(amount: Amount, place: float) -> Amount:
    return replace(amount, high=place, origin=place, typical=min(amount.typical, place), per=-amount.per)


def _are_whole(values: np.ndarray) -> bool:
    return bool(values[0] == np.floor(values[0]) and (values == np.floor(values)).all())


def _round_unit(spread: float) -> float:
    """1 or 5 times a power of ten, at most the spread."""
    power = int(np.floor(np.log10(spread + 1e-300)))
    return float(f"{5 if spread >= 5 * 10.0**power else 1}e{power}")
