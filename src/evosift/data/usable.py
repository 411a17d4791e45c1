"""Columns that must not be searched, because they name rows rather than describe them."""

from collections.abc import Hashable

import numpy as np

from evosift.data.binning import MAX_LEVELS
from evosift.data.table import Column, Table

_FEWEST_FOR_IDENTIFIER = 20


def unusable_columns(table: Table) -> dict[Hashable, str]:
    """The reason for leaving out each such column."""
    ordered = np.sort(table.values, axis=1)
    present = table.rows - np.isnan(ordered).sum(axis=1)
    distinct = (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1) + (present > 0)
    suspects = (distinct <= 1) | (distinct > np.minimum(present / 2, MAX_LEVELS))
    is_whole = np.array([column.is_text for column in table.columns]) | (
        ordered[:, :20] == ordered[:, :20].round()
    ).all(axis=1)
    reasons = {}
    for position in np.flatnonzero(suspects & (is_whole | (distinct <= 1))):
        column = table.columns[position]
        if reason := _reason(column, table.values[position], present[position], distinct[position]):
            reasons[column.name] = reason
    return reasons


def _reason(column: Column, values: np.ndarray, present: int, distinct: int) -> str | None:
    if distinct == 0:
        return "it is empty"
    if distinct == 1:
        return "it has one value" if present == len(values) else None
    if distinct < _FEWEST_FOR_IDENTIFIER:
        return None
    if column.kind == "category":
        return "it looks like an identifier or free text"
    if column.kind == "number" and distinct == present >= 0.9 * len(values):
        steps = np.diff(np.sort(values)[:present])
        is_in_row_order = abs(np.sign(np.diff(values[~np.isnan(values)])).sum()) == present - 1
        # Measurements that fill a grid this closely would repeat by chance; a numbering does not.
        if (steps == steps.round()).all() and np.median(steps) <= steps.min() * (
            10 if is_in_row_order else 1
        ):
            return "it looks like a row number or an identifier"
    return None
