"""The rows and columns that a search may use, checked, with notes on what was set aside."""

from collections import defaultdict
from collections.abc import Collection, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from evosift.data.repeats import merge_groups, repeat_groups
from evosift.data.table import Table
from evosift.data.usable import unusable_columns
from evosift.errors import InputError
from evosift.fitness.outcome import Outcome

MAX_CLASSES = 100
_FEW_ROWS_A_CLASS = 5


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
    outcome = Outcome.weighted(
        values, 0 if classes is None else len(classes), weights, merge_groups(groups, repeats)
    )
    notes = _left_out(reasons)
    if repeats is not None:
        copies = len(repeats) - repeats.max() - 1
        notes.append(f"Rows that repeat an earlier row: {copies:,}. They add no evidence of their own.")
    if classes is not None and len(rare := classes[np.bincount(values) < _FEW_ROWS_A_CLASS]):
        notes.append(f"Too few rows to estimate a rule for these classes: {_listed(rare.tolist())}.")
    return Sample(table, outcome, classes, tuple(notes), rows)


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
        if not np.isfinite(numbers).all():
            raise InputError("the outcome contains infinity")
        return numbers, None
    codes, classes = pd.factorize(y, sort=True)
    if len(classes) < 2:
        raise InputError(
            f"the outcome has one class, {classes.tolist()[0]!r}, so there is nothing to predict"
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(f"the outcome has {len(classes):,} classes; the limit is {MAX_CLASSES}")
    return codes, classes


def _left_out(reasons: dict[Hashable, str]) -> list[str]:
    by_reason = defaultdict(list)
    for name, reason in reasons.items():
        by_reason[reason].append(name)
    return [
        f"Left out {_listed(names)}: {'each' + reason[2:] if names[1:] else reason}."
        for reason, names in by_reason.items()
    ]


def _listed(names: list[Any]) -> str:
    return ", ".join(map(repr, names[:8])) + (f" and {len(names) - 8:,} more" if len(names) > 8 else "")
