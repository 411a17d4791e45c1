"""The rows and columns that a search may use, checked, with notes on what was set aside."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from evosift.data.repeats import merge_groups, repeat_groups
from evosift.data.table import Table
from evosift.data.usable import left_out_notes, unusable_columns
from evosift.data.wording import listed
from evosift.errors import InputError
from evosift.fitness.outcome import Outcome

MAX_CLASSES = 100
_FEW_ROWS_A_CLASS = 5
_MOST_STRATA = 12
_LARGEST_NUMBER = 1e100


@dataclass(frozen=True)
class Sample:
    table: Table
    outcome: Outcome
    classes: np.ndarray | None
    notes: tuple[str, ...]
    rows: np.ndarray
    """Which of the given rows these are."""


def prepare_sample(
    table: Table, y: Any, *, numeric: bool | None, groups: Any, weights: Any, keep: Collection[Hashable] = ()
) -> Sample:
    """Pair X and y by position. With `numeric=None`, y counts as numbers if it has many numeric values.

    Rows of weight zero and unusable columns are dropped, except the columns to `keep`.
    """
    y = _one_a_row("y", y, table.rows)
    groups = None if groups is None else _one_a_row("groups", groups, table.rows)
    rows = np.arange(table.rows)
    if weights is not None:
        weights = _checked_weights(weights, table.rows)
        if not weights.all():
            rows = np.flatnonzero(weights)
            table = Table(table.columns, table.values.take(rows, axis=1))
            y, weights, groups = y[rows], weights[rows], None if groups is None else groups[rows]
    values, classes = _encode(y, numeric)
    reasons = {name: why for name, why in unusable_columns(table).items() if name not in keep}
    table = table.take_columns(
        index for index, column in enumerate(table.columns) if column.name not in reasons
    )
    repeats = repeat_groups(table)
    strata = _as_strata(groups)
    clusters = merge_groups(groups if strata is None else None, repeats)
    outcome = Outcome.weighted(values, 0 if classes is None else len(classes), weights, clusters)
    notes = left_out_notes(reasons)
    if repeats is not None:
        copies = len(repeats) - repeats.max() - 1
        notes.append(
            f"Rows that repeat an earlier row, in all or most columns: {copies:,}. They count as groups."
        )
    if strata is not None:
        notes.append(
            f"There are only {strata.max() + 1} groups, so rows were compared within them, never between."
        )
    if classes is not None and len(rare := classes[np.bincount(values) < _FEW_ROWS_A_CLASS]):
        notes.append(f"Too few rows to estimate a rule for these classes: {listed(rare.tolist(), most=8)}.")
    return Sample(table, replace(outcome, strata=strata), classes, tuple(notes), rows)


def _as_strata(groups: np.ndarray | None) -> np.ndarray | None:
    """Groups too few to be compared with one another, and large enough to be searched within."""
    numbers = merge_groups(groups, None)
    return numbers if numbers is not None and numbers.max() < min(_MOST_STRATA, len(numbers) / 4) else None


def _one_a_row(name: str, given: Any, rows: int) -> np.ndarray:
    array = np.asarray(given)
    if array.shape != (rows,):
        raise InputError(
            f"{name} must have one value for each of the {rows:,} rows of X; its shape is {array.shape}"
        )
    return array


def _checked_weights(given: Any, rows: int) -> np.ndarray:
    weights = _one_a_row("sample_weight", given, rows).astype(float)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("every sample weight must be a finite number, zero or more")
    if not weights.any():
        raise InputError("every sample weight is zero")
    return weights


def _encode(y: np.ndarray, numeric: bool | None) -> tuple[np.ndarray, np.ndarray | None]:
    if gaps := pd.isna(y).sum():
        raise InputError(f"the outcome contains NaN or gaps in {gaps:,} rows; leave those rows out")
    if numeric is None:
        numeric = y.dtype.kind in "iuf" and (len(np.unique(y)) > 20 or bool((y % 1).any()))
    if numeric:
        try:
            numbers = y.astype(float)
        except (ValueError, TypeError) as error:
            raise InputError(f"the outcome must hold numbers: {error}") from error
        if np.abs(numbers).max() > _LARGEST_NUMBER:
            raise InputError(f"the outcome contains infinity or a number beyond {_LARGEST_NUMBER:g}")
        return numbers, None
    codes, classes = pd.factorize(y, sort=True)
    if len(classes) < 2:
        raise InputError(
            f"the outcome has one class, {classes.tolist()[0]!r}, so there is nothing to predict"
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(f"the outcome has {len(classes):,} classes; the limit is {MAX_CLASSES}")
    return codes, classes
