"""What new rows hold that training did not: refused if the column is another one, and otherwise counted."""

import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from evosift.data.columns import UNSEEN, Column, factorised
from evosift.data.table import Table, as_date
from evosift.errors import InputError
from evosift.io.cells.quantities import describe_unit
from evosift.io.cells.text import as_text, decimal_value
from evosift.wording import counted, listed, quoted

_MANY_ROWS = 10


def read_new_rows(frame: pd.DataFrame, columns: Sequence[Column]) -> Table:
    """`Table.matching`, with a warning for each remark."""
    table = Table.matching(frame, columns)
    for column, values in zip(table.columns, table.values, strict=True):
        if column.notation.unit and frame[column.name].dtype.kind in "fiu":
            _require_range(column, values[~np.isnan(values)])
    for remark in remarks(table, frame):
        warnings.warn(remark, stacklevel=4)
    return table


def remarks(table: Table, frame: pd.DataFrame) -> list[str]:
    found = []
    for column, values in zip(table.columns, table.values, strict=True):
        if column.is_text and (values == UNSEEN).any():
            found.append(_unseen(column, values, frame[column.name]))
        elif column.span and column.kind != "boolean" and len(far := values[_is_far(values, *column.span)]):
            low, high, *examples = (_shown(column, value) for value in (*column.span, *np.unique(far)[:4]))
            found.append(
                f"In column {quoted(column.name)}, {counted(len(far), 'value')} far outside the "
                f"{low} to {high} of training, such as {', '.join(examples)}."
            )
    return found


def _require_range(column: Column, values: np.ndarray) -> None:
    """Bare numbers do not say their unit, but most of those in the unit of training lie in its range."""
    low, high = column.span or (-np.inf, np.inf)
    if len(values) > 2 and not low <= np.median(values) <= high:
        raise InputError(
            f"column {quoted(column.name)} had {describe_unit(column.notation.unit or '')} in training, from "
            f"{_shown(column, low)} to {_shown(column, high)}, but most of its numbers here lie outside "
            "that; if they are in that unit, give them as text that says so"
        )


def _unseen(column: Column, values: np.ndarray, cells: pd.Series) -> str:
    """One new answer in a few rows is a new site or drug. A whole column of them is coded differently."""
    unseen, given = factorised(cells[values == UNSEEN])[1], factorised(cells[~np.isnan(values)])[1]
    rows, filled = int((values == UNSEEN).sum()), int((~np.isnan(values)).sum())
    own = [*column.levels, *(code for code, _ in column.notation.codes)]
    has_level = not set(map(column.key, own)).isdisjoint(map(column.key, given))
    is_recoded = not has_level and (len(given) > 1 or rows >= _MANY_ROWS)
    is_measured = (
        _share_of_numbers(unseen) == 1 and _share_of_numbers(column.levels) < 0.5 and 2 * rows > filled
    )
    if column.levels and (is_recoded or is_measured):
        raise InputError(
            f"column {quoted(column.name)} had the answers {listed(column.levels)} in training, "
            f"but has {listed(unseen)} here; write them as they were in training"
        )
    return (
        f"In column {quoted(column.name)}, not seen in training: {listed(unseen)} ({counted(rows, 'row')})."
    )


def _share_of_numbers(answers: Sequence[str]) -> float:
    return sum(decimal_value(answer) is not None for answer in answers) / max(len(answers), 1)


def _is_far(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """Beyond the range by half its width; or, like the code -9, whole and negative where nothing was."""
    margin = (high - low) / 2
    is_code = (low >= 0) & (values < 0) & (values == values.round())
    return (values < low - margin) | (values > high + margin) | is_code


def _shown(column: Column, value: float) -> str:
    if column.kind == "date":
        return as_date(value).date().isoformat()
    return f"{value:.6g}" if abs(value) >= 1e15 else as_text(float(f"{value:.6g}"))
