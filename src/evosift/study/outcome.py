"""Whether an outcome is a class or a number."""

from dataclasses import dataclass
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from pandas.api import types

from evosift.errors import InputError
from evosift.rules.model import Label

Task = Literal["auto", "classes", "number"]
MOST_CLASS_CODES = 15
"""Whole numbers with more different values than this are a count or a measurement."""


@dataclass(frozen=True)
class Outcome:
    name: str
    classes: tuple[Label, ...] | None
    """None for a number."""
    values: np.ndarray
    """Each row's position in `classes`, or its number."""

    @property
    def series(self) -> pd.Series:
        return pd.Series(
            self.values if self.classes is None else np.array(self.classes)[self.values], name=self.name
        )


def as_series(y: Any) -> pd.Series:
    """Any one-column outcome, paired with the rows by position and named `y` if it has no name."""
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    if np.ndim(y) != 1:
        raise InputError(f"the outcome must be one column, not shape {np.shape(y)}")
    name = getattr(y, "name", None)
    cells = pd.Series(y if isinstance(y, pd.Series | pd.Categorical | list) else np.asarray(y))
    return cells.reset_index(drop=True).infer_objects().rename("y" if name in (None, "") else name)


def read_outcome(y: Any, task: Task = "auto") -> Outcome:
    """With `auto`, text, two values and a few whole numbers are classes; other numbers are a number."""
    if task not in get_args(Task):
        raise InputError(f"task must be 'auto', 'classes' or 'number', not {task!r}")
    cells = as_series(y)
    name, distinct = str(cells.name), cells.nunique()
    if cells.isna().any():
        raise InputError(f"the outcome {name!r} is empty in {cells.isna().sum()} rows")
    if distinct < 2:
        raise InputError(f"the outcome {name!r} has only one class or value, so there is nothing to predict")
    if task == "number" or (task == "auto" and _is_measurement(cells, distinct)):
        return Outcome(name, None, _numbers(cells))
    if 2 * distinct > len(cells):
        raise InputError(
            f"the outcome {name!r} has {distinct:,} different values in {len(cells):,} rows, "
            "too many to be classes"
        )
    if types.is_datetime64_any_dtype(cells) or types.is_timedelta64_dtype(cells):
        raise InputError(f"the outcome {name!r} holds dates or times; turn them into numbers or classes")
    codes, classes = pd.factorize(_labels(cells, distinct), sort=True)
    return Outcome(name, tuple(classes.tolist()), codes)


def _is_measurement(cells: pd.Series, distinct: int) -> bool:
    if not types.is_numeric_dtype(cells) or distinct == 2:
        return False
    return distinct > min(MOST_CLASS_CODES, len(cells) // 5) or bool((cells % 1 != 0).any())


def _labels(cells: pd.Series, distinct: int) -> pd.Series:
    """Labels as scikit-learn takes them: of one type, and not fractions if there are more than two."""
    labels = pd.Series(np.asarray(cells)).infer_objects()
    if types.is_numeric_dtype(labels) and (distinct == 2 or (labels % 1 == 0).all()):
        return labels
    return labels.astype(str)


def _numbers(cells: pd.Series) -> np.ndarray:
    if not types.is_numeric_dtype(cells):
        raise InputError(f"the outcome {cells.name!r} is not a number: it holds {str(cells.iloc[0])!r}")
    numbers = cells.to_numpy(float)
    if np.isinf(numbers).any():
        raise InputError(f"the outcome {cells.name!r} is infinite in {np.isinf(numbers).sum()} rows")
    return numbers
